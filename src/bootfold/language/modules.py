"""The source of a user's own modules, so that a change to one is never taken for finished work."""

import ast
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

_INSTALLED = {"site-packages", "dist-packages"}


def own_source(modules: Iterable[str]) -> bytes:
    """Of these modules' packages and of all that they import, without running any. Installed ones are passed over."""
    sources: dict[str, list[bytes]] = {}
    waiting = list(modules)
    while waiting:
        if (package := waiting.pop().partition(".")[0]) not in sources:
            sources[package] = [file.read_bytes() for file in _own_files(package)]
            waiting += [name for source in sources[package] for name in imported_by(source)]
    return b"".join(source for package in sorted(sources) for source in sources[package])


def imported_by(source: bytes) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # running it will say what is wrong
        return []
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [
        node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level
    ]


def _own_files(package: str) -> list[Path]:
    if not package.isidentifier() or package in (*sys.stdlib_module_names, "__main__", "bootfold"):
        return []
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a module that was made in memory
        return []
    places = map(Path, spec.submodule_search_locations or [spec.origin or ""]) if spec else ()
    own = [place for place in places if _INSTALLED.isdisjoint(place.parts)]
    return [
        file
        for place in own
        for file in (sorted(place.rglob("*.py")) if place.name and place.is_dir() else [place])
        if file.is_file()
    ]
