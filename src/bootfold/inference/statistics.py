"""Statistics: what the jackknife and the bootstrap recompute."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import Field, field_validator
from pydantic.json_schema import SkipJsonSchema

from bootfold.core.component import Component, validated
from bootfold.core.errors import BootfoldError, shortened
from bootfold.language.parser import parse
from bootfold.language.syntax import Node, names_in

KEY = "statistic"


class Statistic(Component):
    """An expression over the columns, a formula's coefficients, or a Python function of a DataFrame."""

    expr: str | SkipJsonSchema[Callable[..., Any]] = Field(
        description="An expression that gives one number, such as `median(x)`, or `coef` for the formula's "
        "coefficients. From Python, also a function of a DataFrame that returns a number or named numbers."
    )
    label: str | None = Field(None, min_length=1, max_length=100, description="What its metrics are named after.")

    @field_validator("label", mode="before")
    @classmethod
    def _as_text(cls, label: object) -> object:
        return str(label) if isinstance(label, int | float) else label

    @property
    def is_coef(self) -> bool:
        return isinstance(self.expr, str) and self.expr.strip().casefold() in ("coef", "coefs", "coefficients")

    @property
    def tree(self) -> Node | None:
        """The parsed expression, if it is one."""
        return parse(self.expr, KEY) if isinstance(self.expr, str) and not self.is_coef else None

    def column_names(self) -> tuple[str, ...] | None:
        """The names that it uses, or None for a function, which sees every column."""
        if callable(self.expr):
            return None
        return () if self.tree is None else names_in(self.tree)


def build_statistics(value: object) -> tuple[Statistic, ...]:
    """Read the value of the `statistic` key: an expression, a function, a mapping, or a list of these."""
    if value is None:
        return ()
    statistics = tuple(_built(choice) for choice in (value if isinstance(value, list | tuple) else [value]))
    labels = [statistic.label for statistic in statistics if statistic.label]
    for statistic in statistics:
        if statistic.label and labels.count(statistic.label) > 1:
            raise BootfoldError(f"{KEY}.label is {statistic.label!r} twice. Give each statistic its own label.")
        statistic.column_names()  # refuses bad syntax
    return statistics


def _built(choice: object) -> Statistic:
    if isinstance(choice, Statistic):
        return choice
    options = choice if isinstance(choice, Mapping) else {"expr": choice}
    if "expr" in options and not isinstance(options["expr"], str) and not callable(options["expr"]):
        raise BootfoldError(
            f"{KEY} is {shortened(repr(options['expr']))}. It should be an expression such as mean(x), or coef."
        )
    return validated(Statistic, options, KEY)
