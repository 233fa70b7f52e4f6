"""Axes that show the values that matter, however wild or many the rest are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from bootfold.core.columns import Floats, Ints, Mask
from bootfold.core.records import CandidateRecord

MOST_POINTS = 4000
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DRAWABLE = 1e150  # matplotlib overflows on wider axes


@dataclass(frozen=True)
class Window:
    low: float
    high: float
    log: bool = False

    def holds(self, values: Floats) -> Mask:
        return (values >= self.low) & (values <= self.high)

    def clipped(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)

    def set_x(self, axes: Axes) -> None:
        if self.log:
            axes.set_xscale("log")
            plain_log_ticks(axes.xaxis, self.high / self.low)
        axes.set_xlim(self.low, self.high)

    def set_y(self, axes: Axes) -> None:
        if self.log:
            axes.set_yscale("log")
            plain_log_ticks(axes.yaxis, self.high / self.low)
        axes.set_ylim(self.low, self.high)


def around(*values: Floats | Sequence[float], margin: float = 0.06) -> Window:
    """The window that holds every finite value."""
    finite = drawable(np.concatenate([np.ravel(some) for some in values]))
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    size = max(abs(low), abs(high))
    pad = margin * (high - low) if high - low > 1e-13 * size else 0.05 * size or 1.0
    return Window(low - pad, high + pad)


def around_bulk(values: Floats, *always: Floats | Sequence[float]) -> Window:
    """The window that leaves out values so far from the others that they would flatten them."""
    finite = drawable(values)
    if len(finite):
        low, high = np.quantile(finite[thinned(len(finite), 100_000)], [0.05, 0.95], method="nearest")
        reach = 3 * (high - low) or np.inf
        finite = finite[(finite >= low - reach) & (finite <= high + reach)]
    return around([finite.min(), finite.max()] if len(finite) else [], *always, margin=0.04)


def around_best(
    values: Floats, lows: Floats, highs: Floats, best: int, *also: Floats, kept: Mask | bool = False
) -> Window:
    """The window for comparing costs with the best one. If most are many times the best, its scale is logarithmic.

    It leaves out costs that are far beyond the others, unless they are `kept`.
    """
    finite = drawable(values)
    if len(finite) < 2 or not np.isfinite(values[best]):
        return around(values, lows, highs, *also)
    rest = drawable(np.concatenate([lows, highs, *also]))
    if finite.min() > 0 and np.quantile(finite, 0.5, method="higher") > 10 * finite.min():
        shown = np.concatenate([finite, rest[(rest > finite.min() / 30) & (rest < finite.max() * 30)]])
        logs = around(np.log(shown))
        return Window(float(np.exp(logs.low)), float(np.exp(logs.high)), log=True)
    distances = np.abs(finite - values[best])
    width = drawable(np.abs(np.array([lows[best], highs[best]]) - values[best])).sum()
    reach = max(6 * np.quantile(distances, 0.5, method="higher"), 2.5 * width, 0.5 * abs(values[best]))
    reach = max(reach, drawable(np.abs(values - values[best]) * kept).max())
    near = np.abs(values - values[best]) <= reach
    rest = drawable(np.concatenate([lows[near], highs[near], *also]))
    return around(values[near], rest[np.abs(rest - values[best]) <= max(2 * reach, abs(values[best]))])


def plain_log_ticks(axis: Axis, span: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(plain_tick))
    axis.set_minor_formatter(NullFormatter())


def plain_tick(value: float, position: int | None = None) -> str:
    """In place of matplotlib's powers of ten, which are written as mathematics."""
    mantissa, _, power = f"{value:.3e}".partition("e")
    text = f"{value:,.6g}"
    if not -5 < int(power) < 5:
        text = f"{float(mantissa):g}\N{MULTIPLICATION SIGN}10{str(int(power)).translate(_RAISED)}"
    return re.sub("^(-?)1\N{MULTIPLICATION SIGN}", r"\1", text).replace("-", "\N{MINUS SIGN}")


def drawable(values: Floats) -> Floats:
    return values[np.abs(values) < _DRAWABLE]


def thinned(count: int, most: int = MOST_POINTS) -> Ints:
    """At most `most` positions, the same every time. They are drawn at random, because rows may repeat in cycles."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def metric(candidates: Sequence[CandidateRecord], name: str) -> Floats:
    return np.array([candidate.metrics.get(name, np.nan) for candidate in candidates], dtype=float)
