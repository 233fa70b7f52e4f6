"""Plans for held-out prediction: which rows train and which are predicted, split by split."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bootfold.core.columns import Ints

ALWAYS_TRAINS = -1


class Split(NamedTuple):
    train: Ints  # a row may repeat
    test: Ints


class Layout(NamedTuple):
    """For each held-out prediction of a plan: its row, its repeat and its split. Repeats are contiguous."""

    rows: Ints
    repeats: Ints
    splits: Ints


class Plan(ABC):
    """An immutable description of splits. Within a split, predictions are in the order of `Split.test`."""

    n: int
    units: Ints | None  # the group of each row, where whole groups are held out

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def split(self, number: int) -> Split: ...

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @property
    @abstractmethod
    def train_share(self) -> float:
        """The mean share of the rows that a split trains on."""

    @cached_property
    def _by_split(self) -> tuple[Ints, Ints]:
        splits = self.layout.splits
        order = np.argsort(splits.astype(np.min_scalar_type(len(self))), kind="stable")
        return order, np.concatenate([[0], np.cumsum(np.bincount(splits, minlength=len(self)))])

    def slots(self, number: int) -> Ints:
        """Where a split's predictions stand in the layout."""
        order, ends = self._by_split
        return order[ends[number] : ends[number + 1]]


@dataclass(frozen=True, eq=False)
class Partition(Plan):
    """Each repeat labels the rows with folds 0 to k - 1, and each fold is predicted from all other rows.

    A holdout is one fold beside rows that always train; leave-one-out is k = n.
    """

    labels: Ints  # repeats by rows
    k: int
    units: Ints | None = None

    @property
    def n(self) -> int:  # type: ignore[override]
        return self.labels.shape[1]

    @property
    def repeats(self) -> int:
        return len(self.labels)

    @property
    def leaves_one_out(self) -> bool:
        return self.k == self.n

    def __len__(self) -> int:
        return self.repeats * self.k

    def split(self, number: int) -> Split:
        repeat, fold = divmod(number, self.k)
        held = self.labels[repeat] == fold
        return Split(np.flatnonzero(~held), np.flatnonzero(held))

    @cached_property
    def layout(self) -> Layout:
        if self.repeats == 1 and self.labels.min() > ALWAYS_TRAINS:
            return Layout(np.arange(self.n), np.zeros(self.n, np.int8), self.labels[0])
        repeats, rows = np.nonzero(self.labels > ALWAYS_TRAINS)
        return Layout(rows, repeats, repeats * self.k + self.labels[repeats, rows])

    @property
    def train_share(self) -> float:
        return 1 - len(self.layout.rows) / (len(self) * self.n)


def leave_one_out(n: int) -> Partition:
    return Partition(np.arange(n)[np.newaxis], n)
