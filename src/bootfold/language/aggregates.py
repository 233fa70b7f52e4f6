"""Functions of whole columns, as R defines them. A weight counts as that many copies of its row."""

from collections.abc import Callable

import numpy as np

from bootfold.core.columns import Factor, Floats
from bootfold.language.elementwise import Unsuitable, Value, numbers

Weights = Floats | None


def _column(x: Value) -> Floats:
    return np.atleast_1d(numbers(x))


def _n(weights: Weights, x: Value) -> float:
    if weights is not None:
        return weights.sum()
    return np.float64(len(x) if isinstance(x, Factor) else np.size(x))


def _sum(weights: Weights, x: Value) -> float:
    return _column(x).sum() if weights is None else _column(x) @ weights


def _mean(weights: Weights, x: Value) -> float:
    return _sum(weights, x) / _n(weights, x)


def _cov(weights: Weights, x: Value, y: Value) -> float:
    n = _n(weights, x)
    products = (_column(x) - _mean(weights, x)) * (_column(y) - _mean(weights, y))
    return _sum(weights, products) / (n - 1) if n > 1 else np.float64(np.nan)


def _var(weights: Weights, x: Value) -> float:
    return _cov(weights, x, x)


def _sd(weights: Weights, x: Value) -> float:
    return np.sqrt(_var(weights, x))


def _cor(weights: Weights, x: Value, y: Value) -> float:
    return _cov(weights, x, y) / (_sd(weights, x) * _sd(weights, y))


def _quantile(weights: Weights, x: Value, probs: Value) -> float:
    if np.ndim(numbers(probs)) or not 0 <= probs <= 1:
        raise Unsuitable("its probability must be one number from 0 to 1")
    values = _column(x)
    position = (_n(weights, values) - 1) * probs
    if not len(values) or position < 0 or np.isnan(values).any():
        return np.float64(np.nan)
    ranks = np.array([np.floor(position), np.ceil(position)], np.intp)
    if weights is None:
        low, high = np.partition(values, ranks)[ranks]
    else:
        order = np.argsort(values)
        low, high = values[order[np.searchsorted(np.cumsum(weights[order])[:-1], ranks, side="right")]]
    share = position - ranks[0]
    return low if low == high else (1 - share) * low + share * high


def _median(weights: Weights, x: Value) -> float:
    return _quantile(weights, x, 0.5)


def _iqr(weights: Weights, x: Value) -> float:
    return _quantile(weights, x, 0.75) - _quantile(weights, x, 0.25)


def _mad(weights: Weights, x: Value) -> float:
    return 1.4826 * _median(weights, np.abs(_column(x) - _median(weights, x)))


def _extreme(pick: Callable[[Floats], float]) -> Callable[[Weights, Value], float]:
    def extreme(weights: Weights, x: Value) -> float:
        present = _column(x) if weights is None else _column(x)[weights > 0]
        return pick(present) if len(present) else np.float64(np.nan)

    return extreme


AGGREGATES: dict[str, Callable[..., float]] = {
    "n": _n,
    "length": _n,
    "sum": _sum,
    "mean": _mean,
    "var": _var,
    "sd": _sd,
    "cov": _cov,
    "cor": _cor,
    "min": _extreme(np.min),
    "max": _extreme(np.max),
    "median": _median,
    "quantile": _quantile,
    "iqr": _iqr,
    "IQR": _iqr,
    "mad": _mad,
}
