"""Makes an empty store, safely. As a program, it does so while the first job is still being computed."""

import gc
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from bootfold.tracking.address import Address
from bootfold.tracking.entities import ROOT
from bootfold.tracking.environment import calling_mlflow


def create(database: Path) -> None:
    """MLflow's own set-up survives neither a second process nor an interruption, so the name comes last."""
    if database.exists():
        return
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f"{database.name}.lock")):
        if database.exists():
            return
        draft = database.with_name(f"{database.name}.draft")
        for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
            leftover.unlink(missing_ok=True)
        with calling_mlflow():
            from mlflow.entities import ExperimentTag
            from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

            uri, root = Address.of_database(draft).uri, artifact_root(database).as_uri()
            store: Any = SqlAlchemyStore(uri, root)  # type: ignore[no-untyped-call]
            store.set_experiment_tag(store.DEFAULT_EXPERIMENT_ID, ExperimentTag(ROOT, root))
            store.engine.dispose()
        draft.rename(database)


def create_in_background(database: Path) -> subprocess.Popen[bytes]:
    """Only a head start: if it fails, `create` meets the same fault and can say what it is."""
    command = [sys.executable, "-P", "-m", __name__, str(database)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def artifact_root(database: Path) -> Path:
    return database.parent / "artifacts"


if __name__ == "__main__":
    gc.disable()  # collecting garbage while MLflow loads is much of this short life
    create(Path(sys.argv[1]))
    os._exit(0)
