"""Named choices for a config group: the user's in ./conf, then those shipped."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

from bootfold.config.paths import PACKAGE

PRESET_GROUPS = ("dataset", "model", "resampling", "cost", "tracking")
USER_PRESETS = Path("conf")
SHIPPED_PRESETS = PACKAGE / "conf"
SUFFIXES = (".yaml", ".yml")

_NAME = re.compile(r"[\w\-]{1,100}")


def preset(group: str, name: object) -> dict[str, Any] | None:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        return None
    if os.access(USER_PRESETS, os.R_OK) and (path := _files(USER_PRESETS / group).get(name.casefold())):
        return _read(group, path.resolve(), path.stat().st_mtime_ns, path)
    path = _shipped_files(group).get(name.casefold())
    return _read(group, path, 0, path) if path else None


def preset_names(group: str) -> list[str]:
    return sorted(path.stem for path in {**_shipped_files(group), **_files(USER_PRESETS / group)}.values())


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem.casefold(): path for path in folder.glob("*") if path.suffix in SUFFIXES and path.is_file()}


@cache
def _shipped_files(group: str) -> dict[str, Path]:
    return _files(SHIPPED_PRESETS / group)


@cache
def _read(group: str, real_path: Path, modified: int, path: Path) -> dict[str, Any]:
    """The real path and the time are there to key the cache."""
    from bootfold.config.files import read_preset

    return read_preset(group, path)
