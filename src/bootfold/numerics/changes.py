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


def _power(x: Moved, power: Moved) -> Any:
    if np.any(power.change) or not x.base:
        return np.nan
    return x.base**power.base * np.expm1(power.base * np.log1p(x.change / x.base))


def _log(x: Moved, base: Moved | None = None) -> Any:
    return np.log1p(x.change / x.base) if base is None else np.nan


# A rule may give NaN where it doesn't apply. The plain difference is then used.
CHANGES: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, (term.change for term in terms)),
    "-": lambda x: -x.change,
    "*": lambda x, y: x.change * (y.base + y.change) + x.base * y.change,
    "/": lambda x, y: (x.change - x.base / y.base * y.change) / (y.base + y.change),
    "^": _power,
    "sqrt": lambda x: x.change / (np.sqrt(x.base + x.change) + np.sqrt(x.base)),
    "log": _log,
    "exp": lambda x: np.exp(x.base) * np.expm1(x.change),
}
