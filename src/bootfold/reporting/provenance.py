"""Where results came from: the software that made them and the runs that hold them."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

# The packages that can change a number.
PACKAGES = ("bootfold", "numpy", "scipy", "pandas", "numba", "statsmodels", "scikit-learn")


@dataclass(frozen=True)
class Provenance:
    """`versions` and `run_ids` each have an entry for every job. A job that wasn't logged has no ids."""

    versions: Sequence[Mapping[str, str]]
    run_ids: Sequence[Sequence[str]]


@cache
def installed_versions() -> Mapping[str, str]:
    from importlib.metadata import version

    return {"python": platform.python_version(), **{package: version(package) for package in PACKAGES}}
