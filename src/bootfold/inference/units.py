"""The independent units of a plan, and how much each moves a cost."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bootfold.core.columns import Floats, Ints, Mask
from bootfold.inference.costs.base import Cost, Linear, defined_mean, repeats_of
from bootfold.inference.evidence import Predictions, Scoring
from bootfold.schemes.plans import Partition, Plan

# A Hadamard matrix less its constant column. Its rows choose 32 balanced half-samples of 31 blocks.
_HALVES = reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 5)[:, 1:]


@dataclass(frozen=True)
class Units:
    """Sets of held-out predictions, numbered from 0, that vary independently of each other."""

    count: int
    of_predictions: Ints | None = None  # None where each prediction is its own unit
    in_sequence: bool = False  # whether neighbours in the numbering belong together

    def merged(self, count: int) -> "Units":
        """At most `count` units, of nearly equal numbers of these."""
        if count >= self.count:
            return self
        # Rows are often sorted, so blocks of neighbours would differ by more than chance.
        places = np.arange(self.count) if self.in_sequence else np.random.default_rng(0).permutation(self.count)
        blocks = places * count // self.count
        return Units(count, blocks if self.of_predictions is None else blocks[self.of_predictions], self.in_sequence)

    def influence(self, of_predictions: Floats) -> Floats:
        """A value for each unit, with the same mean."""
        if self.of_predictions is None:
            return of_predictions
        totals = np.bincount(self.of_predictions, of_predictions, self.count).astype(np.float64, copy=False)
        return totals * self.count / len(of_predictions)

    def on_first_predictions(self, values: Floats) -> Floats:
        """Each unit's value on its first prediction, and 0 on its others."""
        if self.of_predictions is None:
            return values
        places = np.arange(len(self.of_predictions))
        first = np.empty(self.count, np.intp)
        first[self.of_predictions[::-1]] = places[::-1]
        spread = np.zeros(len(places))
        spread[first] = values
        return spread


def units_of(plan: Plan) -> Units:
    """Rows, however often each is predicted; whole groups; or, for rows in time order, runs of neighbours."""
    if plan.times is not None:
        return _runs(plan.times[plan.layout.rows])
    if plan.units is not None:
        return numbered(plan.units[plan.layout.rows])
    if isinstance(plan, Partition) and plan.repeats == 1:
        return Units(len(plan.layout.rows))
    return numbered(plan.layout.rows)


def splits_of(plan: Plan) -> Units:
    return numbered(plan.layout.splits)


def _runs(times: Ints) -> Units:
    """Batch means: runs as long as the square root of the series, whose means are nearly independent."""
    moments = numbered(times)
    count = max(math.isqrt(moments.count), min(moments.count, 4))
    return Units(moments.count, moments.of_predictions, in_sequence=True).merged(count)


def numbered(labels: Ints) -> Units:
    present = np.bincount(labels) > 0
    return Units(int(present.sum()), labels if present.all() else (np.cumsum(present) - 1)[labels])


def linearised(
    cost: Cost, predictions: Predictions, plan: Plan, scoring: Scoring, units: Units
) -> tuple[Linear, Units]:
    """The pooled cost with an influence value for each unit, and those units, which half-sampling may have merged."""
    repeats = repeats_of(plan)
    parts = []
    for repeat in repeats:
        if (part := cost.linearised(predictions[repeat], scoring)) is None:
            blocks = units.merged(_HALVES.shape[1])
            return _by_half_samples(cost, predictions, plan, scoring, blocks), blocks
        parts.append(part)
    value, influence = parts[0] if len(parts) == 1 else _over_repeats(parts)
    return Linear(value, units.influence(influence)), units


def _over_repeats(parts: list[Linear]) -> Linear:
    """Each repeat in which the cost is defined counts the same, whatever its size."""
    value = defined_mean([part.value for part in parts])
    defined = sum(not math.isnan(part.value) for part in parts)
    predictions = sum(len(part.influence) for part in parts)
    influence = [
        np.zeros(len(within))
        if math.isnan(score)
        else (within + (score - value)) * (predictions / (defined * len(within)))
        for score, within in parts
    ]
    return Linear(value, np.concatenate(influence))


def _by_half_samples(cost: Cost, predictions: Predictions, plan: Plan, scoring: Scoring, blocks: Units) -> Linear:
    """Balanced repeated replication: exact for a mean, and unlike the jackknife sound for a quantile too."""
    labels = np.arange(blocks.count) if blocks.of_predictions is None else blocks.of_predictions
    repeats = [(predictions[repeat], labels[repeat]) for repeat in repeats_of(plan)]
    value = cost.pooled(predictions, plan, scoring)
    signs = _HALVES[:, : blocks.count]

    def moved(chosen: Mask) -> float:
        """The total influence of the chosen blocks."""
        kept = [(repeat, np.flatnonzero(chosen[own])) for repeat, own in repeats]
        score = defined_mean(
            [cost.score(repeat[_refilled(rows, len(repeat.y))], scoring) for repeat, rows in kept if len(rows)]
        )
        share = sum(len(rows) for _, rows in kept) / len(labels)
        return (score - value) * share * blocks.count if math.isfinite(score) else 0.0

    return Linear(value, np.array([moved(half > 0) for half in signs]) @ signs * (2 / len(signs)))


def _refilled(rows: Ints, size: int) -> Ints:
    """The rows, repeated evenly up to the full size, so that a sum keeps its scale."""
    return rows[np.arange(size) * len(rows) // size]
