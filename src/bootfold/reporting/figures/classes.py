"""Held-out predictions of classes: the confusion matrix, the ROC curve and cost against threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap

from bootfold.core.columns import Floats
from bootfold.core.records import CandidateRecord
from bootfold.reporting.figures.style import BLUE, GREEN, GREY, INK, ORANGE, SERIES, VERMILION, Look, Plot, wrapped
from bootfold.reporting.numbers import count, number

MOST_CLASSES = 20
_STEPS = 2**16  # more predictions than this are binned instead of sorted


class Rates(NamedTuple):
    """What calling `yhat > threshold` positive gives, at each threshold where that changes."""

    thresholds: Floats
    sensitivity: Floats
    specificity: Floats
    error_rate: Floats

    def at(self, threshold: float) -> int:
        return int(np.searchsorted(self.thresholds, threshold, side="right")) - 1


def class_plots(candidate: CandidateRecord) -> dict[str, Plot]:
    table, classes = candidate.tables["predictions"], candidate.facts["classes"]
    y, yhat = table["y"].to_numpy(float), table["yhat"].to_numpy(float)
    weights = table["weight"].to_numpy(float) if "weight" in table else np.ones(len(table))
    if len(classes) > 2:
        counts = _crossed(y, yhat, weights, len(classes))
        commonest = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: len(SERIES)])
        curves = {classes[at]: rates((y == at) * 1.0, table[f"p{at}"].to_numpy(float), weights) for at in commonest}
        return {
            "confusion": _confusion(candidate, table, counts, "the likeliest class"),
            "roc": _roc(candidate, curves),
        }
    threshold = candidate.facts.get("threshold", 0.5)
    counts = np.array([np.bincount(yhat > threshold, weights * share, minlength=2) for share in (1 - y, y)])
    found = rates(y, yhat, weights)
    return {
        "confusion": _confusion(candidate, table, counts, f"{classes[1]} if its probability is above {threshold:g}"),
        "roc": _roc(candidate, {classes[1]: found}, threshold),
        "threshold": _thresholds(candidate, found, threshold),
    }


def rates(y: Floats, yhat: Floats, weights: Floats) -> Rates:
    scores = np.nan_to_num(yhat)
    if len(scores) <= _STEPS:
        levels, step = np.unique(scores, return_inverse=True)
    else:
        levels, step = np.arange(_STEPS + 1) / _STEPS, np.ceil(scores.clip(0, 1) * _STEPS).astype(np.intp)
    positives, rows = (np.append(0, np.bincount(step, mass, len(levels)).cumsum()) for mass in (weights * y, weights))
    negatives = rows - positives  # at or below each threshold
    wrong = positives + negatives[-1] - negatives
    return Rates(np.append(-1, levels), 1 - positives / positives[-1], negatives / negatives[-1], wrong / rows[-1])


def _crossed(y: Floats, yhat: Floats, weights: Floats, size: int) -> Floats:
    return np.bincount((y * size + yhat).astype(np.intp), weights, size * size).reshape(size, size).astype(float)


def _confusion(candidate: CandidateRecord, table: pd.DataFrame, counts: Floats, rule: str) -> Plot:
    shares = np.nan_to_num(counts / counts.sum(axis=1, keepdims=True))
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:MOST_CLASSES])
    caption = (
        f"Held-out rows by true and predicted class, with their share of the true class. The prediction is {rule}."
    )
    caption += " Counts are weighted." * ("weight" in table) + " Counts add up over the repeats." * bool(
        table["repeat"].min() < table["repeat"].max()
    )
    caption += f" The {MOST_CLASSES} commonest classes are shown." * (len(shown) < len(counts))
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    plot = Plot(f"Confusion matrix: {candidate.label}", caption, height=min(2.2 + 0.45 * len(shown), 7))
    axes, few = plot.add_subplot(), len(shown) <= 7
    shades = LinearSegmentedColormap.from_list("shares", ["#f6f8fa", BLUE])
    axes.pcolormesh(shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=2)
    for (row, column), value in np.ndenumerate(counts):
        text = count(value) if value >= 100 or value.is_integer() else number(value, 3)
        text += f"\n{shares[row, column]:.1%}" * few
        look: Look = {"color": "white" if shares[row, column] > 0.7 else INK, "fontsize": 9 if few else 6.5}
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", **look)
    names: Sequence[str] = [candidate.facts["classes"][at] for at in shown]
    middles = np.arange(len(shown)) + 0.5
    across = [wrapped(name, max(56 // len(shown), 8) if few else 16, 2 if few else 1) for name in names]
    axes.set_xticks(middles, across, rotation=0 if few else 90)
    axes.set_yticks(middles, [wrapped(name, 20, 2 if few else 1) for name in names])
    axes.set(xlabel="Predicted", ylabel=f"True {wrapped(candidate.facts['response'], 24)}", ylim=(len(shown), 0))
    axes.set_box_aspect(0.62 if len(shown) <= 3 else None)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    return plot.finished()


def _roc(candidate: CandidateRecord, curves: dict[str, Rates], threshold: float | None = None) -> Plot:
    caption = "Sensitivity against the false positive rate over all thresholds, from the pooled held-out predictions."
    caption += " Each class is set against all the others." * (threshold is None) + " The diagonal is guessing."
    if threshold is None and len(curves) < len(candidate.facts["classes"]):
        caption += f" The {len(curves)} commonest classes are shown."
    plot = Plot(f"ROC curve: {candidate.label}", caption, height=4.2)
    axes = plot.add_subplot()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.9)
    dashes = ("-", "--", "-.", ":") * 2
    for (name, found), (colour, _), line in zip(curves.items(), SERIES, dashes, strict=False):
        area = number(float(np.trapezoid(found.sensitivity, found.specificity)), 3)
        axes.plot(
            1 - found.specificity, found.sensitivity, line, color=colour, label=f"{wrapped(name, 24, 1)}: area {area}"
        )
        if threshold is not None:
            at = found.at(threshold)
            axes.plot(
                1 - found.specificity[at], found.sensitivity[at], "D", color=VERMILION, label=f"Threshold {threshold:g}"
            )
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="False positive rate", ylabel="Sensitivity", aspect=1)
    return plot.finished()


def _thresholds(candidate: CandidateRecord, found: Rates, threshold: float) -> Plot:
    caption = (
        "Held-out error rate, sensitivity and specificity at each threshold. "
        "The error at a threshold picked from this plot is optimistic."
    )
    plot = Plot(f"Errors against threshold: {candidate.label}", caption)
    cost, kinds = plot.panels(2)
    x = np.linspace(0, 1, 501)
    at = np.searchsorted(found.thresholds, x, side="right") - 1
    cost.plot(x, found.error_rate[at], color=BLUE, label="Error rate")
    cost.set(ylim=(0, min(1.02, max(1.05 * found.error_rate[at[10:-10]].max(), 0.01))), ylabel="Error rate")
    kinds.plot(x, found.sensitivity[at], "--", color=ORANGE, label="Sensitivity")
    kinds.plot(x, found.specificity[at], "-.", color=GREEN, label="Specificity")
    kinds.set(ylim=(0, 1.02), ylabel="Sensitivity and specificity")
    for axes in (cost, kinds):
        axes.axvline(threshold, color=VERMILION, linewidth=1, label=f"Threshold {threshold:g}")
        axes.set(xlim=(0, 1), xlabel="Threshold")
    return plot.finished()
