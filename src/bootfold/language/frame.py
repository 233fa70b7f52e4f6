"""A formula on a table: learns knots, scales and levels from some rows, and makes designs for any rows."""

import inspect
from functools import cache, cached_property
from typing import Any, TypeGuard

import numpy as np

from bootfold.core import limits
from bootfold.core.columns import Column, Columns, Factor, Floats, Ints, Rows, as_factor
from bootfold.core.errors import BootfoldError, listed, shortened
from bootfold.language.bases import BASES, OPTION_NAMES, Basis
from bootfold.language.contrasts import coded, coded_in_full
from bootfold.language.design import Design, Indicators
from bootfold.language.elementwise import Unsuitable, Value
from bootfold.language.evaluate import check_calls, evaluate, is_column
from bootfold.language.formula import Formula
from bootfold.language.functions import Functions
from bootfold.language.syntax import Call, Logical, Name, Node, deparse, names_in, walk

ALL = slice(None)
_signature = cache(inspect.signature)


class ModelFrame:
    def __init__(self, formula: Formula, columns: Columns, row_numbers: Ints, functions: Functions) -> None:
        self.formula, self.columns, self.row_numbers, self.functions = formula, columns, row_numbers, functions
        self.n = len(row_numbers)
        self._row_wise: dict[Node, Value] = {}
        self._learning: dict[Node, Node] = {}  # expressions that hold an aggregate, with scale() written out
        for variable in formula.variables:
            for expression in variable.children if self.is_basis(variable) else (variable,):
                self._prepare(expression)
        for offset in formula.offsets:
            self._prepare(offset)

    @cached_property
    def full(self) -> Design:
        """The design of every row, learned from every row."""
        design = self.design()
        if design.width > limits.DESIGN_COLUMNS or design.width * self.n > limits.DESIGN_CELLS:
            raise BootfoldError(
                f"formula is {shortened(self.formula.text)!r}, which makes {design.width:,} columns of {self.n:,} "
                f"rows. The limits are {limits.DESIGN_COLUMNS:,} columns and {limits.DESIGN_CELLS:,} cells. "
                "Use fewer terms or levels, or dataset.sample."
            )
        return design

    def elsewhere(self, columns: Columns) -> "ModelFrame":
        """The same formula at new points."""
        return ModelFrame(self.formula, columns, np.arange(1, len(next(iter(columns.values()))) + 1), self.functions)

    def is_basis(self, variable: Node) -> TypeGuard[Call]:
        return isinstance(variable, Call) and variable.function in BASES and variable.function not in self.functions

    def learns(self, expression: Node) -> bool:
        """Whether a value depends on other rows through an aggregate or scale()."""
        self._prepare(expression)
        return expression in self._learning

    def column(self, expression: Node) -> Column:
        """An expression on every row, which must have a finite value on each."""
        self._prepare(expression)
        return self._one_a_row(expression, self.value(expression, ALL, {}))

    def design(self, rows: Rows = ALL, like: Design | None = None) -> Design:
        """The design of some rows. What must be learned is learned from them, unless `like` has learned it."""
        learned = dict(like.learned) if like else {}
        values = {variable: self._variable(variable, rows, learned) for variable in self.formula.variables}
        factors = {variable for variable, value in values.items() if isinstance(value, Factor)}
        in_full = coded_in_full(self.formula, factors)
        terms = tuple(
            tuple(coded(variable, values[variable], (term, variable) in in_full, learned) for variable in term)
            for term in self.formula.terms
        )
        offsets = [self._one_a_row(offset, self.value(offset, rows, learned)) for offset in self.formula.offsets]
        if any(isinstance(offset, Factor) for offset in offsets):
            raise BootfoldError(
                f"formula is {shortened(self.formula.text)!r}, but an offset must be numbers, not text."
            )
        offset = np.array(offsets, float).sum(axis=0) if offsets else None
        return Design(len(self.row_numbers[rows]), self.formula.intercept, terms, offset, learned)

    @cached_property
    def factors(self) -> list[Ints]:
        """The codes of each factor, on every row."""
        parts = {part.variable: part for term in self.full.terms for part in term}
        return [part.codes for part in parts.values() if isinstance(part, Indicators)]

    def value(self, expression: Node, rows: Rows, learned: dict[Node, Any]) -> Value:
        if expression in self._row_wise:
            value = self._row_wise[expression]
            return value[rows] if is_column(value) else value
        columns = {name: self.columns[name][rows] for name in names_in(expression) if name in self.columns}
        aggregates = learned.setdefault(Call("aggregates", (expression,)), {})
        value = evaluate(self._learning[expression], columns, self.functions, learned=aggregates)
        return self._finite(expression, value, rows)

    def learn_basis(self, variable: Call, rows: Rows, learned: dict[Node, Any]) -> Basis:
        args = [self.value(arg, rows, learned) for arg in variable.args]
        options = {OPTION_NAMES.get(key, key): self.value(arg, rows, learned) for key, arg in variable.keywords}
        try:
            _signature(BASES[variable.function]).bind(*args, **options)
        except TypeError as error:
            raise BootfoldError(f"formula has {shortened(deparse(variable))}, which is wrong: {error}.") from None
        try:
            with np.errstate(all="ignore"):
                return BASES[variable.function](*args, **options)
        except Unsuitable as fault:
            raise BootfoldError(f"formula has {shortened(deparse(variable))}, but {fault}.") from None

    def _prepare(self, expression: Node) -> None:
        if expression in self._row_wise or expression in self._learning:
            return
        if isinstance(expression, Name) and expression.name in self.columns:
            self._row_wise[expression] = self.columns[expression.name]
            return
        for part in walk(expression):
            if isinstance(part, Call) and (self.is_basis(part) or part.function in ("offset", "cbind")):
                raise BootfoldError(
                    f"formula has {shortened(deparse(part))} in the wrong place, or with the wrong arguments. "
                    "It must be a term of its own."
                )
        written_out = expression if "scale" in self.functions else _without_scale(expression)
        check_calls(written_out, self.functions, "formula")
        aggregates: dict[Node, Value] = {}
        value = self._finite(expression, evaluate(written_out, self.columns, self.functions, learned=aggregates), ALL)
        if any(isinstance(part, Call) and part.function in self.functions for part in walk(expression)):
            self._check_row_wise(written_out, value, aggregates)
        if aggregates:
            self._learning[expression] = written_out
        else:
            self._row_wise[expression] = value

    def _check_row_wise(self, expression: Node, value: Value, aggregates: dict[Node, Value]) -> None:
        if not isinstance(value, np.ndarray) or value.shape != (self.n,):
            return
        for some in (slice(1, None, 2), slice(self.n // 2), slice(-1, None)):
            columns = {name: self.columns[name][some] for name in names_in(expression) if name in self.columns}
            alone = evaluate(expression, columns, self.functions, learned=aggregates)
            if np.shape(alone) != value[some].shape or not np.allclose(alone, value[some], rtol=1e-9, atol=0):
                raise BootfoldError(
                    f"formula has {shortened(deparse(expression))}, whose value on a row depends on other rows, so "
                    "held-out rows would leak into training. Pass it what it needs instead: f(x, mean(x), sd(x))."
                )

    def _variable(self, variable: Node, rows: Rows, learned: dict[Node, Any]) -> Floats | Factor:
        if self.is_basis(variable):
            if variable not in learned:
                learned[variable] = self.learn_basis(variable, rows, learned)
            arguments = [self.value(arg, rows, learned) for arg in variable.children]
            with np.errstate(all="ignore"):
                expanded = learned[variable].expand(*(np.asarray(x, float) for x in arguments if is_column(x)))
                expanded = np.ascontiguousarray(expanded)
                self._finite(variable, expanded.sum(axis=0), rows)
            return expanded
        column = self._one_a_row(variable, self.value(variable, rows, learned))
        if isinstance(column, Factor):
            return column
        return as_factor(column) if column.dtype == np.bool_ else column[np.newaxis]  # type: ignore[return-value]

    def _one_a_row(self, expression: Node, value: Value) -> Column:
        if not is_column(value):
            raise BootfoldError(
                f"formula has {shortened(deparse(expression))}, which doesn't give a value for each row."
            )
        return value

    def _finite(self, expression: Node, value: Value, rows: Rows) -> Value:
        if not is_column(value):
            return value
        numbers = self.row_numbers[rows]
        if (np.shape(value.codes) if isinstance(value, Factor) else value.shape) != numbers.shape:
            raise BootfoldError(
                f"formula has {shortened(deparse(expression))}, which doesn't give one value for each row. "
                "To keep only some rows, use dataset.where."
            )
        broken = value.codes < 0 if isinstance(value, Factor) else ~np.isfinite(value)
        if broken.any():
            raise BootfoldError(
                f"formula has {shortened(deparse(expression))}, which is undefined or infinite for the "
                f"{listed(names_in(expression))} of row{'s' * int(broken.sum() > 1)} {listed(numbers[broken])}. "
                "Change the transform, or leave those rows out with dataset.where."
            )
        return value


def _without_scale(node: Node) -> Node:
    """Write scale(x) as (x - mean(x)) / sd(x), whose aggregates are learned like any other."""
    if not isinstance(node, Call):
        return node
    args = tuple(map(_without_scale, node.args))
    if node.function != "scale":
        return Call(node.function, args, tuple((key, _without_scale(value)) for key, value in node.keywords))
    options = {**dict(zip(("x", "center", "scale"), args, strict=False)), **dict(node.keywords)}
    x, centre, spread = (
        options.pop("x", None),
        options.pop("center", Logical(True)),
        options.pop("scale", Logical(True)),
    )
    if (
        x is None
        or options
        or len(args) > 3
        or any(isinstance(part, Call) and part.function == "scale" for part in walk(Call("c", node.children)))
    ):
        raise BootfoldError(
            f"formula has {shortened(deparse(node))}, but scale takes an unscaled column, center and scale."
        )
    on, off = (Logical(True), Name("T")), (Logical(False), Name("F"))
    if centre not in off:
        x = Call("+", (x, Call("-", (Call("mean", (x,)) if centre in on else centre,))))
    if spread in on:
        mean_square = Call("/", (Call("sum", (Call("*", (x, x)),)), Call("+", (Call("n", (x,)), Call("-", (on[0],))))))
        spread = Call("sqrt", (mean_square,))
    return x if spread in off else Call("/", (x, spread))
