"""Functions of whole columns, as R defines them. Only `sum` and `n` depend on the scale of the weights."""

from collections.abc import Callable

import numpy as np

from bootfold.core.columns import Factor, Floats
from bootfold.language.elementwise import Unsuitable, Value, numbers
from bootfold.numerics.quantiles import between, ranks_for

Weights = Floats | None


def _column(x: Value) -> Floats:
    return np.atleast_1d(numbers(x))


def _n(weights: Weights, x: Value) -> float:
    if weights is not None:
        return weights.sum()
    return np.float64(len(x) if isinstance(x, Factor) else np.size(x))


def _sum(weights: Weights, x: Value) -> float:
    return _column(x).sum() if weights is None else np.dot(_column(x), weights)


def _mean(weights: Weights, x: Value, trim: Value = 0) -> float:
    if np.ndim(numbers(trim)) or not trim >= 0:
        raise Unsuitable("trim must be one share from 0 to 0.5")
    if not trim:
        return _sum(weights, x) / _n(weights, x)
    _refuse_weights(weights, "trim")
    values = _column(x)
    if trim >= 0.5 or not len(values) or np.isnan(values).any():
        return _median(None, x)
    cut = int(len(values) * trim)
    return np.partition(values, (cut, len(values) - cut - 1))[cut : len(values) - cut].mean()


def _refuse_weights(weights: Weights, option: str) -> None:
    if weights is not None:
        raise Unsuitable(f"{option} can't be used with weights")


def _centred(weights: Weights, x: Value) -> Floats:
    shifted = _column(x) - _column(x)[:1]  # so that a constant column gives exact zeros
    return shifted - _mean(weights, shifted)


def _cov(weights: Weights, x: Value, y: Value) -> float:
    """With weights, the unbiased estimate of R's `cov.wt`."""
    n = _n(weights, x)
    if (n if weights is None else np.count_nonzero(weights)) < 2:
        return np.float64(np.nan)
    first = _centred(weights, x)
    products = first * (first if y is x else _centred(weights, y))
    return _sum(weights, products) / (n - (1 if weights is None else np.dot(weights, weights) / n))


def _var(weights: Weights, x: Value) -> float:
    return _cov(weights, x, x)


def _sd(weights: Weights, x: Value) -> float:
    return np.sqrt(_var(weights, x))


def _cor(weights: Weights, x: Value, y: Value, use: Value = None, method: Value = "pearson") -> float:
    """`use` changes nothing, since rows with missing values are already gone."""
    if not isinstance(method, str) or method not in ("pearson", "spearman", "kendall"):
        raise Unsuitable('method must be "pearson", "spearman" or "kendall"')
    if method == "pearson":
        return _cov(weights, x, y) / (_sd(weights, x) * _sd(weights, y))
    from scipy.stats import kendalltau, rankdata

    _refuse_weights(weights, f'method = "{method}"')
    if method == "spearman":
        return _cor(None, rankdata(_column(x)), rankdata(_column(y)))
    return (
        kendalltau(_column(x), _column(y), method="asymptotic").statistic
        if len(_column(x)) > 2
        else np.sign(_cor(None, x, y))
    )


def _quantile(weights: Weights, x: Value, probs: Value) -> float:
    if np.ndim(numbers(probs)) or not 0 <= probs <= 1:
        raise Unsuitable("its probability must be one number from 0 to 1")
    values = _column(x)
    if weights is not None:
        values, weights = values[weights > 0], weights[weights > 0]
    if not len(values) or np.isnan(values).any():
        return np.float64(np.nan)
    if weights is not None:
        return _weighted_quantile(values, weights, probs)
    below, above, share = ranks_for(len(values), probs)
    values = np.partition(values, above)
    return np.float64(between(values[: below + 1].max(), values[above], share).item())


def _weighted_quantile(values: Floats, weights: Floats, probability: float) -> float:
    """Sorted values lie end to end, as long as their weights. Type 7 is their mean over one average length."""
    order = np.argsort(values)
    edges = np.append(0, np.cumsum(weights[order] / weights.mean())) - (len(values) - 1) * probability
    shares = np.diff(edges.clip(0, 1))
    covered, shares = values[order][shares > 1e-9], shares[shares > 1e-9]
    return covered[0] if covered[0] == covered[-1] else np.average(covered, weights=shares)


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

# Each aggregate in terms of simpler ones, down to `n`, `sum`, `quantile` and `freedom` (n - 1 without weights).
# A recipe gives it a fast bootstrap and jackknife. Without one it is recomputed on each resample.
RECIPES = {
    "length": "n(x)",
    "mean": "sum(x) / n(x)",
    "var": "cov(x, x)",
    "sd": "sqrt(var(x))",
    "cov": "sum((x - mean(x)) * (y - mean(y))) / freedom(x)",
    "cor": "cov(x, y) / (sd(x) * sd(y))",
    "min": "quantile(x, 0)",
    "max": "quantile(x, 1)",
    "median": "quantile(x, 0.5)",
    "iqr": "quantile(x, 0.75) - quantile(x, 0.25)",
    "IQR": "iqr(x)",
    "mad": "1.4826 * median(abs(x - median(x)))",
}
