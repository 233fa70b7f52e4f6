"""Quantiles of R's type 7: of one sample, of many resamples, and with each unit left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootfold.core.columns import Floats, Ints, Mask
from bootfold.numerics.units import Units


def ranks_for(size: Any, probability: Any) -> tuple[Ints, Ints, Floats]:
    """The two ranks, from 0, that a quantile lies between, and how far along it lies. That is NaN for no values."""
    position = np.maximum(size - 1, 0) * probability
    below = np.floor(position)
    return below.astype(np.intp), np.ceil(position).astype(np.intp), np.where(size > 0, position - below, np.nan)


def between(low: Floats, high: Floats, share: Floats) -> Floats:
    """Exact where the two are equal, and infinite where one is."""
    with np.errstate(invalid="ignore"):
        return np.where((low == high) & (share >= 0), low, (1 - share) * low + share * high)


def of_sorted(values: Floats, probability: Any) -> Floats:
    below, above, share = ranks_for(len(values), probability)
    return between(values[below], values[above], share)


def of_counted(values: Floats, counts: Floats, probability: float) -> Floats:
    """For each row of `counts`. `values` are in rising order: one row for all, or a row each."""
    running = np.cumsum(counts.astype(np.intp))
    ends = running[counts.shape[1] - 1 :: counts.shape[1]]
    sizes = np.diff(ends, prepend=0)
    below, above, share = ranks_for(sizes, probability)
    places = np.searchsorted(running, ends - sizes + np.array([below, above]), side="right") % counts.shape[1]
    low, high = np.broadcast_to(values, counts.shape)[np.arange(len(counts)), places]
    return between(low, high, share)


@dataclass(frozen=True, eq=False)
class Ordering:
    """A column whose quantiles are wanted, on the rows that `kept` marks."""

    key: str  # equal for equal columns on equal rows
    values: Floats
    kept: Mask
    units: Units

    @cached_property
    def rows(self) -> Ints:
        """The kept rows, in rising order of value."""
        rows = np.flatnonzero(self.kept)
        return rows[np.argsort(self.values[rows])]

    @cached_property
    def rising(self) -> Floats:
        """The kept values, with every copy."""
        values, copies = self.values[self.kept], self.units.copies
        return np.sort(values if copies is None else np.repeat(values, copies[self.kept]))

    def without(self, left_out: slice, probability: float) -> Floats:
        """The quantile without each of these units. Each row removed below a rank moves that rank up by one."""
        if self.units.of_row is not None:
            return self._without_groups(self.units.of_row[self.rows], probability)[left_out]
        rising, values = self.rising, self.values[left_out]
        below, above, share = ranks_for(len(rising) - 1, probability)
        low, high = rising.take([[below, below, below + 1], [above, above + 1, above + 1]], mode="clip")
        moved = (values <= rising[below]).astype(np.int8) + (values <= rising[above])
        return np.where(self.kept[left_out], between(low, high, share).take(moved), of_sorted(rising, probability))

    def _without_groups(self, groups: Ints, probability: float) -> Floats:
        sizes = np.bincount(groups, minlength=self.units.count)
        places = np.argsort(groups, kind="stable")
        others_below = places - (np.arange(len(places)) - np.repeat(np.cumsum(sizes) - sizes, sizes))
        groups = groups[places]
        below, above, share = ranks_for(len(groups) - sizes, probability)
        low, high = (
            self.rising.take(rank + np.bincount(groups[others_below <= rank[groups]], minlength=len(rank)), mode="clip")
            for rank in (below, above)
        )
        return between(low, high, share)
