"""A cost that the user writes as an expression."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from bootfold.core.columns import Columns, Factor, Floats, Ints
from bootfold.core.errors import BootfoldError, shortened, suggestion
from bootfold.inference.costs.base import Cost, Linear, linear_mean, weighted_mean
from bootfold.inference.evidence import Predictions, Scoring
from bootfold.language.aggregates import AGGREGATES
from bootfold.language.evaluate import CONSTANTS, check_calls, evaluate
from bootfold.language.functions import Functions
from bootfold.language.parser import parse
from bootfold.language.syntax import Call, Logical, Name, Node, Number, names_in, walk

_KEY = "cost.expr"
_OWN = "cost"  # what messages call a function that was given from Python
_COLUMNS = ("y", "yhat")
_TESTS = frozenset({"<", "<=", ">", ">=", "==", "!=", "!", "&", "|", "%in%"})
_NEVER_NEGATIVE = frozenset({"abs", "sqrt", "exp", "var", "sd", "iqr", "IQR", "mad", "n", "length"})
_WITHIN_FIRST_ARGUMENT = frozenset({"mean", "median", "quantile", "min", "max", "[", "I"})
_NEARLY_CERTAIN = 0.01
_ANY_NUMBER = (-math.inf, math.inf)


class Expression(Cost):
    """An expression over `y` and `yhat`, such as `mean(abs(y - yhat) / y)`."""

    kind: Literal["expression"] = "expression"
    expr: str | SkipJsonSchema[Callable[..., Any]] = Field(
        description="Gives one number, or a loss for each row, which is averaged. For two classes `yhat` is the "
        "probability of class 1; for more, `y` and `yhat` are the true and the most probable class. "
        "From Python, also a function of `y` and `yhat`."
    )
    maximise: bool | None = Field(
        None, description="Whether larger is better. By default, if perfect predictions score more than shuffled ones."
    )

    @property
    def name(self) -> str:
        return "cost" if self.label is None else super().name

    @property
    def title(self) -> str:
        written = self.expr if isinstance(self.expr, str) else getattr(self.expr, "__name__", _OWN)
        return self.label or written.replace("<lambda>", _OWN)

    @property
    def larger_is_better(self) -> bool:
        return bool(self.maximise)

    @property
    def continuous(self) -> bool:
        return not any(isinstance(node, Call) and node.function in _TESTS for node in walk(self._tree))

    @property
    def _tree(self) -> Node:
        return parse(self.expr, _KEY) if isinstance(self.expr, str) else Call(_OWN, tuple(map(Name, _COLUMNS)))

    @property
    def _equates(self) -> bool:
        tests = (node for node in walk(self._tree) if isinstance(node, Call) and node.function in ("==", "!="))
        return any(set(test.args) == set(map(Name, _COLUMNS)) for test in tests)

    def _functions(self, scoring: Scoring) -> Functions:
        return scoring.functions if isinstance(self.expr, str) else Functions({_OWN: self.expr})

    def bounds(self, scoring: Scoring) -> tuple[float, float]:
        return _bounds(self._tree, scoring)

    def check(self, scoring: Scoring) -> None:
        check_calls(self._tree, self._functions(scoring), _KEY)
        names = [name for name in names_in(self._tree) if name not in CONSTANTS]
        for name in names:
            if name not in _COLUMNS:
                raise BootfoldError(
                    f"{_KEY} names {shortened(name)}, but a cost sees only y, the truth, and yhat, the prediction. "
                    + suggestion(name, _COLUMNS)
                )
        if not names:
            raise BootfoldError(f"{_KEY} is {shortened(self.expr)}, which uses neither y nor yhat.")

    def oriented(self, y: Floats, scoring: Scoring) -> Self:
        if self.maximise is not None:
            return self
        classes = len(scoring.classes)
        perfect = np.eye(classes)[y.astype(np.intp)] if classes > 2 else y
        if classes == 2 and not self._equates:
            perfect = y.clip(_NEARLY_CERTAIN, 1 - _NEARLY_CERTAIN)
        shuffled = np.random.default_rng(0).permutation(perfect)
        try:
            best, chance = (self.score(Predictions(y, yhat, None), scoring) for yhat in (perfect, shuffled))
        except BootfoldError:  # the real predictions will meet it too, or else it doesn't matter
            return self
        rounding = 1e-12 * (abs(chance) + float(np.abs(y).sum()) * (best == 0))  # a bias is 0 for both
        return self.model_copy(update={"maximise": best - chance > rounding})

    def score(self, predictions: Predictions, scoring: Scoring) -> float:
        value = self._evaluated(self._tree, predictions, scoring)
        if value.ndim and value.shape != predictions.y.shape:
            raise BootfoldError(
                f"{_KEY} is {shortened(self.expr)}, which gives values for only some rows. Wrap it in mean()."
            )
        with np.errstate(all="ignore"):
            return weighted_mean(value, predictions.weights) if value.ndim else float(value)

    def linearised(self, predictions: Predictions, scoring: Scoring) -> Linear | None:
        if (loss := self._loss(scoring)) is None:
            return None
        losses = self._evaluated(loss, predictions, scoring)
        return linear_mean(losses.copy(), predictions.weights) if losses.shape == predictions.y.shape else None

    def jump(self, predictions: Predictions, rows: Ints, scoring: Scoring) -> float:
        """A precision may rest on three rows of a thousand. One more row of each extreme kind shows that."""
        if (not scoring.classes and self.continuous) or self.linearised(predictions, scoring) is not None:
            return 0.0
        y, yhat, weights = predictions.y, predictions.yhat, predictions.weights
        if weights is not None:
            weights = np.append(weights, weights.sum() / len(np.unique(rows)))
        scores = [
            self.score(Predictions(np.append(y, truth), np.concatenate([yhat, [guess]]), weights), scoring)
            for truth, guess in _extreme_rows(predictions, len(scoring.classes))
        ]
        finite = [score for score in scores if math.isfinite(score)]
        return max(finite) - min(finite) if finite else 0.0

    def _loss(self, scoring: Scoring) -> Node | None:
        """The expression for each row, if the cost is its plain mean."""
        match loss := self._tree:
            case Call("mean", (averaged,), keywords) if "mean" not in scoring.functions and "trim" not in dict(
                keywords
            ):
                loss = averaged
        summarises = (*AGGREGATES, "[")
        return None if any(isinstance(node, Call) and node.function in summarises for node in walk(loss)) else loss

    def _evaluated(self, node: Node, predictions: Predictions, scoring: Scoring) -> Floats:
        if len(scoring.classes) == 2 and self._equates and (predictions.yhat % 1).any():
            raise BootfoldError(
                f"{_KEY} is {shortened(self.expr)}, but for two classes yhat is a probability, which never equals y. "
                "Compare y with (yhat > 0.5), or use cost: error_rate."
            )
        columns: Columns = {"y": predictions.y, "yhat": predictions.yhat}
        if predictions.yhat.ndim == 2:
            columns = {
                "y": Factor(predictions.y.astype(np.intp), scoring.classes),
                "yhat": Factor(predictions.yhat.argmax(axis=1), scoring.classes),
            }
        value = evaluate(node, columns, self._functions(scoring), predictions.weights)
        if isinstance(value, Factor | str | tuple | dict):
            raise BootfoldError(f"{_KEY} is {shortened(self.expr)}, which must give a number, as mean(y != yhat) does.")
        return np.asarray(value, np.float64)


def _extreme_rows(predictions: Predictions, classes: int) -> list[tuple[float, Any]]:
    y, yhat = predictions.y, predictions.yhat
    if classes > 2:
        return [((own + miss) % classes, np.eye(classes)[own]) for own in range(classes) for miss in (0, 1)]
    if classes and (yhat % 1).any():
        return list(product((0.0, 1.0), (min(yhat.min(), _NEARLY_CERTAIN), max(yhat.max(), 1 - _NEARLY_CERTAIN))))
    return list(product((y.min(), y.max()), (yhat.min(), yhat.max(), y.min(), y.max())))


def _bounds(node: Node, scoring: Scoring) -> tuple[float, float]:
    """A range that holds every value of an expression, as far as its form shows."""
    match node:
        case Number(value) | Logical(value):
            return float(value), float(value)
        case Name(name) if name in _COLUMNS and scoring.classes:
            return 0.0, 1.0
        case Call(function, args) if args and function not in scoring.functions:
            return _bounds_of_call(function, [_bounds(argument, scoring) for argument in args])
    return _ANY_NUMBER


def _bounds_of_call(function: str, args: list[tuple[float, float]]) -> tuple[float, float]:
    lows, highs = zip(*args, strict=True)
    if function in _TESTS:
        return 0.0, 1.0
    if function in _WITHIN_FIRST_ARGUMENT:
        return args[0]
    match function, args:
        case "cor", _:
            return -1.0, 1.0
        case "+", _:
            return sum(lows), sum(highs)
        case "-", [(low, high)]:
            return -high, -low
        case "ifelse", [_, _, _]:
            return min(lows[1:]), max(highs[1:])
        case "pmax", _:
            return max(lows), max(highs)
        case "pmin", _:
            return min(lows), min(highs)
        case "abs", [(low, high)]:
            return 0.0, max(-low, high)
        case "^", [(low, high), (power, same)] if power == same > 0 and (low >= 0 or power % 2 == 0):
            return 0.0, 1.0 if max(-low, high) <= 1 else math.inf
        case "*", [first, second]:
            corners = [a * b if a and b else 0.0 for a in first for b in second]
            return min(corners), max(corners)
    if function in _NEVER_NEGATIVE or (function in ("/", "sum") and min(lows) >= 0):
        return 0.0, math.inf
    return _ANY_NUMBER
