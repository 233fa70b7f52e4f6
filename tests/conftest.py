import os
from pathlib import Path

import pytest

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


@pytest.fixture
def titanic():
    """The name of the Titanic table, which has no open licence and which tests never download."""
    folder = os.environ.get("BOOTFOLD_DATA")
    if not folder or not Path(folder, "titanic_dalex.csv").exists():
        pytest.skip("BOOTFOLD_DATA does not name a folder that holds titanic_dalex.csv")
    return "titanic"


@pytest.fixture(scope="session")
def built_in():
    """A function from a built-in table's name to a fresh DataFrame of it."""
    import pandas as pd

    import bootfold

    return lambda name: pd.read_csv(next(Path(bootfold.__file__).parent.glob(f"data/*/{name}.csv*")))
