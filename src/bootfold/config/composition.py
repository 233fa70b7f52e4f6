"""Has Hydra work out what a `defaults:` list includes, and in what order.

Hydra sees only the lists. The files are read by our reader, and laid over each other by our rules: OmegaConf's
merge would keep the options of one kind under another.
"""

import re
import warnings
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.config_search_path_impl import ConfigSearchPathImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.defaults_list import create_defaults_list
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bootfold.config.documents import Document, read_document
from bootfold.config.paths import PACKAGE
from bootfold.config.presets import PRESET_GROUPS, SHIPPED_PRESETS, SUFFIXES, USER_PRESETS
from bootfold.core import limits
from bootfold.core.errors import BootfoldError, shortened

_PRIMARY = "_file_"
_GROUP_ENTRY = re.compile(r"(override\s+)?/?(hydra/[\w/]+|\w+)")


class _Files(FileConfigSource):
    """The files that a list may name: beside the first file, in ./conf or the working folder, or shipped."""

    def __init__(self, first: Path, group: str) -> None:
        super().__init__("bootfold", str(first.parent))
        self.first = first
        self.folders = [first.parent, USER_PRESETS / group, SHIPPED_PRESETS / group, Path(), PACKAGE]
        self.folders += [USER_PRESETS, SHIPPED_PRESETS]
        self.read: dict[str, tuple[Path, Document]] = {}
        self.launching: dict[str, Any] = {}
        self.loads = 0

    def _found(self, config_path: str) -> Path | None:
        if config_path == _PRIMARY:
            return self.first
        name = re.sub(r"^experiment/", "experiments/", config_path)
        paths = (folder / f"{name}{suffix}" for folder in self.folders for suffix in (*SUFFIXES, ""))
        return next((path for path in paths if path.is_file()), None)

    def is_config(self, config_path: str) -> bool:
        return self._found(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return any((folder / config_path).is_dir() for folder in self.folders)

    def list(self, config_path: str, results_filter: Any) -> list[str]:
        return sorted({path.stem for folder in self.folders for path in (folder / config_path).glob("*.y*ml")})

    def load_config(self, config_path: str) -> ConfigResult:
        self.loads += 1
        if self.loads > 10 * limits.YAML_DEPTH:
            raise RecursionError
        if config_path not in self.read:
            path = self._found(config_path) or self.first
            self.read[config_path] = path, read_document(path)
        entries = self.read[config_path][1].content.get("defaults") or []
        if not isinstance(entries, list) or len(entries) > limits.YAML_DEPTH or "${" in repr(entries):
            raise ValueError(f"it should be a list of at most {limits.YAML_DEPTH} entries, with no ${{...}}")
        defaults = [kept for entry in entries if (kept := self._for_hydra(entry))]
        is_preset = config_path.partition("/")[0] in PRESET_GROUPS
        header = {"package": None if is_preset or config_path == _PRIMARY else "_global_"}
        return ConfigResult(self.provider, self.path, OmegaConf.create({"defaults": defaults}), header)

    def _for_hydra(self, entry: Any) -> Any:
        """`override` needs no earlier choice here, and launchers are the command's business."""
        if not isinstance(entry, dict) or len(entry) != 1:
            return entry
        ((key, choice),) = entry.items()
        found = _GROUP_ENTRY.fullmatch(key)
        if found and found[2].startswith("hydra/"):
            self.launching[found[2]] = choice
            return None
        return f"/{found[2]}/{choice}" if found and isinstance(choice, str) else entry


def layers(path: Path, group: str) -> list[tuple[Path, str, dict[str, Any], dict[str, int]]]:
    """From first to last: each file, the key that its content goes under (if any), the content, and its lines."""
    files = _Files(path, group)
    repository = ConfigRepository(ConfigSearchPathImpl())
    repository.sources = [files]
    try:
        with warnings.catch_warnings(action="ignore"):
            order = create_defaults_list(repository, _PRIMARY, [], prepend_hydra=False, skip_missing=False).defaults
    except RecursionError:
        raise BootfoldError(f"{path}: defaults includes a file in itself, or too many files.") from None
    except (HydraException, OmegaConfBaseException, ValueError, AssertionError, OSError) as error:
        reason = str(error).partition("Config search path")[0].replace(_PRIMARY, path.stem)
        raise BootfoldError(f"{path}: defaults can't be composed. {shortened(' '.join(reason.split()), 400)}") from None
    found = []
    for entry in order:
        source, document = files.read[str(entry.config_path)]
        content = {key: value for key, value in document.content.items() if key != "defaults"}
        package = (entry.package or "").partition(".")[0]
        found.append((source, "" if content.keys() == {package} else package, content, document.lines))
    return [*found, (path, "", files.launching, {})]
