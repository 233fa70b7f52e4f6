"""The base of the schema. A component's fields give its defaults, its checks and its reference entry."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from bootfold.core.errors import BootfoldError, shortened, suggestion


class Component(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


C = TypeVar("C", bound=Component)


def validated(component: type[C], options: Mapping[str, Any], key: str = "") -> C:
    """Build a component from the options that a user wrote under `key`."""
    try:
        return component.model_validate(options)
    except ValidationError as error:
        # An unknown key goes first: a misspelling also leaves the real key missing.
        fault = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise BootfoldError(_explained(fault, component, key)) from None


def _explained(fault: ErrorDetails, component: type[Component], key: str) -> str:
    field = str(fault["loc"][0]) if fault["loc"] else ""
    path = ".".join(filter(None, [key, field]))
    rule = fault["msg"].removeprefix("Value error, ").replace("Input should", "It should").rstrip(".")
    if fault["type"] == "extra_forbidden":
        return f"{path} is not a known key. {suggestion(field, component.model_fields)}"
    if fault["type"] == "missing":
        return f"{path} is required."
    if not field:
        return f"{path}: {rule}." if path else f"{rule}."
    hint = ""
    if fault["type"] == "literal_error":
        hint = suggestion(str(fault["input"]), fault["ctx"]["expected"].split("'")[1::2])
    return f"{path} is {shortened(repr(fault['input']))}. {rule}. {hint if hint.endswith('?') else ''}".strip()


class Group(Generic[C]):
    """The kinds that a key accepts: every subclass of `base` in `package` that gives `kind` a default."""

    def __init__(self, key: str, base: type[C], package: str) -> None:
        self.key, self.base, self.package = key, base, package

    @cached_property
    def kinds(self) -> dict[str, type[C]]:
        for module in pkgutil.iter_modules(importlib.import_module(self.package).__path__):
            importlib.import_module(f"{self.package}.{module.name}")
        found: dict[str, type[C]] = {}
        unvisited = [self.base]
        while unvisited:
            component = unvisited.pop(0)
            unvisited += component.__subclasses__()
            if isinstance(kind := component.model_fields["kind"].default, str):
                found.setdefault(kind, component)
        return found

    def build(self, choice: object) -> C:
        """A component from a kind's name, or from a mapping of `kind` and its options."""
        if isinstance(choice, self.base):
            return choice
        options = dict(choice) if isinstance(choice, Mapping) else {"kind": choice}
        if "kind" not in options:
            raise BootfoldError(f"{self.key} has options but no kind. {suggestion('', self.kinds)}")
        kind = str(options["kind"]).strip().casefold().replace("-", "_").replace(" ", "_")
        kind = {name.replace("_", ""): name for name in self.kinds}.get(kind.replace("_", ""), kind)
        if kind not in self.kinds:
            raise BootfoldError(
                f"{self.key} is {shortened(repr(options['kind']))}, which is not a known kind. "
                + suggestion(kind, self.kinds)
            )
        return validated(self.kinds[kind], {**options, "kind": kind}, self.key)
