"""Batches of resamples. Each can list a resample's rows for the plain loop, and sum or rank all of them at once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootfold.core.columns import Floats, Ints
from bootfold.numerics.quantiles import Ordering, of_counted
from bootfold.numerics.units import Units

# Up to this many columns are summed faster by fetching the drawn values than by counting the draws first.
FEW_COLUMNS = 2


@dataclass(frozen=True, eq=False)
class Batch(ABC):
    units: Units

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def counts(self) -> Floats:
        """Resamples by units: how often each is drawn."""

    @property
    def size(self) -> int:
        """How many units each resample holds."""
        return self.units.total

    def drawn(self, number: int) -> Ints:
        """The units of one resample."""
        return np.repeat(np.arange(self.units.count), self.counts[number].astype(np.intp))

    def rows(self, number: int) -> Ints:
        return self.units.rows_of(self.drawn(number))

    @cached_property
    def row_counts(self) -> Floats:
        return self.units.by_row(self.counts)

    def sums(self, summands: Floats) -> Floats:
        """From summands by units to summands by resamples."""
        return summands @ self.counts.T

    def quantiles(self, ordering: Ordering, probability: float) -> Floats:
        rows = ordering.rows
        return of_counted(ordering.values[rows], self.row_counts.take(rows, axis=1), probability)


@dataclass(frozen=True, eq=False)
class Counted(Batch):
    tallies: Ints | Floats

    def __len__(self) -> int:
        return len(self.tallies)

    @property
    def size(self) -> int:
        return int(self.tallies[0].sum())

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(self.tallies, np.float64)


@dataclass(frozen=True, eq=False)
class Picked(Batch):
    """Resamples whose units stand in the order in which they were drawn."""

    picks: Ints

    def __len__(self) -> int:
        return len(self.picks)

    @cached_property
    def counts(self) -> Floats:
        return counts_of(self.picks)

    def drawn(self, number: int) -> Ints:
        return self.picks[number]

    def sums(self, summands: Floats) -> Floats:
        if len(summands) > FEW_COLUMNS:
            return super().sums(summands)
        return summands.take(self.picks, axis=1).sum(axis=2)


def counts_of(picks: Ints) -> Floats:
    cells = picks + np.arange(0, picks.size, picks.shape[1])[:, np.newaxis]
    return np.bincount(cells.ravel(), minlength=picks.size).reshape(picks.shape).astype(np.float64)


def whole(units: Units) -> Picked | Counted:
    """The table itself, as a batch of one."""
    if units.copies is None:
        return Picked(units, np.arange(units.count)[np.newaxis])
    return Counted(units, units.copies[np.newaxis])
