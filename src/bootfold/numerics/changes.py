"""How much a result changes when its arguments do, worked out without subtracting two nearly equal results.

Leaving one of a million rows out moves a mean of 1e9 by less than its last digit, yet the jackknife needs that move.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np


class Moved(NamedTuple):
    base: Any  # on all rows
    change: Any


def _sum(*terms: Moved) -> Any:
    return reduce(np.add, (term.change for term in terms))


def _negation(x: Moved) -> Any:
    return -x.change


def _product(x: Moved, y: Moved) -> Any:
    return x.change * (y.base + y.change) + x.base * y.change


def _quotient(x: Moved, y: Moved) -> Any:
    return (x.change - x.base / y.base * y.change) / (y.base + y.change)


def _power(x: Moved, power: Moved) -> Any:
    return np.nan if np.any(power.change) else x.base**power.base * np.expm1(power.base * _log(x))


def _root(x: Moved) -> Any:
    return x.change / (np.sqrt(x.base + x.change) + np.sqrt(x.base))


def _log(x: Moved, base: Moved | None = None) -> Any:
    return np.log1p(x.change / x.base) if base is None else np.nan


def _exp(x: Moved) -> Any:
    return np.exp(x.base) * np.expm1(x.change)


# A rule gives NaN where it doesn't apply. The plain difference is then used, as it is for other functions.
CHANGES: dict[str, Callable[..., Any]] = {
    "+": _sum, "-": _negation, "*": _product, "/": _quotient, "^": _power, "sqrt": _root, "log": _log, "exp": _exp
}  # fmt: skip
