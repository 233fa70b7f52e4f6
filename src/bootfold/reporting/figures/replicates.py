"""A statistic's bootstrap distribution, and its leave-one-out values."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from bootfold.core.columns import Floats, Ints
from bootfold.core.records import CandidateRecord, Quantity
from bootfold.reporting.figures.predictions import dot_look
from bootfold.reporting.figures.scales import Window, around, around_bulk, drawable, thinned
from bootfold.reporting.figures.style import BLUE, GREY, INK, SKY, VERMILION, Look, Plot, wrapped
from bootfold.reporting.methods import method_name
from bootfold.reporting.numbers import interval_heading

MOST_PANELS = 12
_MOST_SPIKES = 60  # a statistic with no more distinct values than this is drawn value by value
_MOST_NAMED = 4


def bootstrap_plot(candidate: CandidateRecord) -> Plot:
    table = candidate.tables["replicates"]
    caption = f"The {len(table):,} bootstrap replicates, with the estimate from all rows and its interval."
    plot = _panelled(candidate, "Bootstrap distribution", caption)
    for axes, quantity in _panels(plot, candidate):
        values = table[quantity.name].to_numpy(float)
        estimate, *ends = (candidate.metrics.get(quantity.name + end, math.nan) for end in ("", "_ci_low", "_ci_high"))
        window = around_bulk(values, [estimate, *ends])
        _histogram(axes, values[window.holds(values)])
        if math.isfinite(estimate):
            axes.axvline(estimate, color=INK, label="Estimate")
        for end in drawable(np.array(ends)):
            label = f"{interval_heading(quantity)} ({method_name(quantity.interval_method)})"
            axes.axvline(end, color=VERMILION, linestyle="--", label=label)
        window.set_x(axes)
        axes.locator_params(axis="y", integer=True)
        axes.grid(False, axis="x")
        axes.set(xlabel=wrapped(quantity.title, 80 if len(candidate.quantities) == 1 else 32), ylabel="Replicates")
        _say_not_drawn(axes, values, window)
    return plot.finished()


def _histogram(axes: Axes, values: Floats) -> None:
    if len(np.unique(values[:10_000])) <= _MOST_SPIKES:
        levels, counts = np.unique(values, return_counts=True)
        if len(levels) <= _MOST_SPIKES:
            axes.vlines(levels, 0, counts, color=SKY, linewidth=np.clip(90 / max(len(levels), 1), 2.5, 9))
            axes.set_ylim(bottom=0)
            return
    edges = np.linspace(values.min(), values.max(), int(np.clip(math.sqrt(len(values)), 10, 60)) + 1)
    axes.stairs(np.histogram(values, edges)[0], edges, fill=True, color=SKY)


def jackknife_plot(candidate: CandidateRecord) -> Plot:
    table = candidate.tables["jackknife"]
    left_out = table["left_out"]
    unit = "group" if candidate.settings["resampling"].get("groups") else "row"
    x = left_out.to_numpy(float) if unit == "row" else np.arange(1.0, len(table) + 1)
    caption = f"The statistic with each {unit} left out in turn. The {unit}s that move it most are named."
    shown = thinned(len(table))
    caption += f" Of the others, a random {len(shown):,} are shown." * (len(shown) < len(table))
    plot = _panelled(candidate, "Leave-one-out values", caption)
    for axes, quantity in _panels(plot, candidate):
        values, estimate = table[quantity.name].to_numpy(float), candidate.metrics[quantity.name]
        named = influential(values)
        window = around(values[shown], values[named], [estimate], margin=0.1)
        if math.isfinite(estimate):
            axes.axhline(estimate, color=INK, linewidth=1, label="Estimate from all rows")
        axes.plot(x[shown], values[shown], "o", color=BLUE, label=f"One {unit} left out", **dot_look(len(shown)))
        if len(named):
            axes.plot(x[named], values[named], "D", color=VERMILION, label="Influential")
        for at in named:
            side = -1 if x[at] > x.mean() else 1
            place: Look = {
                "xytext": (6 * side, 0),
                "textcoords": "offset points",
                "ha": "left" if side > 0 else "right",
            }
            name = f"row {x[at]:.0f}" if unit == "row" else wrapped(left_out.iloc[at], 20, 1)
            axes.annotate(name, (x[at], values[at]), va="center", fontsize=8, **place)
        window.set_y(axes)
        axes.locator_params(axis="x", integer=True)
        axes.set(xlabel=f"{unit.title()} left out", ylabel=wrapped(quantity.title, 36 if len(plot.axes) == 1 else 22))
        _say_not_drawn(axes, values, around(values))
    return plot.finished()


def influential(values: Floats) -> Ints:
    """Positions of the few values that lie furthest from the others, if they stand out."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) < 2:
        return finite[:0]
    distances = np.abs(values[finite] - np.median(values[finite[thinned(len(finite), 100_000)]]))
    far = np.flatnonzero(distances > 1.9 * np.sqrt(np.mean(distances**2)))
    return finite[far[np.argsort(-distances[far], kind="stable")[:_MOST_NAMED]]]


def _panelled(candidate: CandidateRecord, title: str, caption: str) -> Plot:
    total = len(candidate.quantities)
    caption += f" The first {MOST_PANELS} of {total:,} statistics are shown." * (total > MOST_PANELS)
    rows = math.ceil(min(total, MOST_PANELS) / _across(total))
    title += f": {candidate.label}" * bool(candidate.varied)
    return Plot(title, caption, height=3.6 if total == 1 else 1 + 2 * rows)


def _panels(plot: Plot, candidate: CandidateRecord) -> Iterator[tuple[Axes, Quantity]]:
    quantities = candidate.quantities[:MOST_PANELS]
    for axes, quantity in zip(plot.panels(len(quantities), _across(len(quantities))), quantities, strict=True):
        if len(quantities) > 1:
            axes.locator_params(nbins=4)
        yield axes, quantity


def _across(panels: int) -> int:
    return 2 if panels in (2, 4) else 3


def _say_not_drawn(axes: Axes, values: Floats, window: Window) -> None:
    counts = {
        "at -Inf": np.isneginf(values).sum(),
        "beyond the axis": (np.isfinite(values) & ~window.holds(values)).sum(),
        "at Inf": np.isposinf(values).sum(),
        "undefined": np.isnan(values).sum(),
    }
    if parts := [f"{count:,} {where}" for where, count in counts.items() if count]:
        width = 90 if len(axes.figure.axes) == 1 else 30
        axes.set_title(wrapped(f"Not drawn: {', '.join(parts)}", width, 3), loc="right", fontsize=8, color=GREY)
