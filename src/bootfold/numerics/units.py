"""The units that a resample draws or leaves out: single rows, or whole groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootfold.core.columns import Floats, Ints


@dataclass(frozen=True, eq=False)
class Units:
    count: int
    of_row: Ints | None = None  # each row's group, or None if every row is its own unit
    strata: Ints | None = None  # of each unit, numbered without gaps
    copies: Ints | None = None  # how many identical rows each one stands for, where repeats were collapsed

    @cached_property
    def total(self) -> int:
        """How many units a resample draws."""
        return self.count if self.copies is None else int(self.copies.sum())

    @property
    def row_count(self) -> int:
        return self.count if self.of_row is None else len(self.of_row)

    @property
    def frequencies(self) -> Ints:
        return np.ones(self.count, np.intp) if self.copies is None else self.copies

    @cached_property
    def sizes(self) -> Floats:
        """The rows in each unit."""
        return self.totals(np.ones(self.row_count))

    def totals(self, values: Floats) -> Floats:
        """From a column a row to a column a unit."""
        if self.of_row is None:
            return values
        order, ends = self._members
        return np.add.reduceat(values.take(order, axis=-1), ends[:-1], axis=-1)

    def by_row(self, values: Floats) -> Floats:
        """From a column a unit to a column a row."""
        return values if self.of_row is None else values.take(self.of_row, axis=-1)

    def rows_of(self, drawn: Ints) -> Ints:
        """The rows of these units, one unit after another."""
        if self.of_row is None:
            return drawn
        order, ends = self._members
        sizes = ends[drawn + 1] - ends[drawn]
        return order[np.arange(sizes.sum()) + np.repeat(ends[drawn + 1] - np.cumsum(sizes), sizes)]

    def of_resample(self, drawn: Ints) -> "Units":
        """The units of the table that `rows_of(drawn)` makes, in which each copy is a unit of its own."""
        of_row = None if self.of_row is None else np.repeat(np.arange(len(drawn)), self.sizes[drawn].astype(np.intp))
        return Units(len(drawn), of_row, None if self.strata is None else self.strata[drawn])

    @cached_property
    def by_stratum(self) -> list[Ints]:
        return members_of(np.zeros(self.count, np.int8) if self.strata is None else self.strata)

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        assert self.of_row is not None
        return np.argsort(self.of_row, kind="stable"), np.append(0, np.cumsum(np.bincount(self.of_row)))


def members_of(codes: Ints) -> list[Ints]:
    """For each code, where it stands."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])


def runs_of(n: int, length: int) -> Units:
    """Runs of neighbouring rows."""
    return Units(-(-n // length), np.arange(n) // length)
