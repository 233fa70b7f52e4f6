"""A design matrix that is written out block by block, so that a large table is never copied whole."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bootfold.core.columns import Floats, Ints, Rows
from bootfold.language.syntax import Node, deparse

_FEW_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Numeric:
    """A numeric variable's columns, one a row of `values`."""

    variable: Node
    values: Floats

    @property
    def width(self) -> int:
        return len(self.values)

    def names(self) -> list[str]:
        return [deparse(self.variable) + (str(number + 1) if self.width > 1 else "") for number in range(self.width)]

    def block(self, rows: Rows) -> Floats:
        return self.values[:, rows]


@dataclass(frozen=True, eq=False)
class Indicators:
    """A factor's columns. A row whose level the training rows lack has code -1, and gets each level's share."""

    variable: Node
    codes: Ints
    levels: tuple[str, ...]
    shares: Floats
    first: int  # 1 leaves out the baseline level

    @property
    def width(self) -> int:
        return len(self.levels) - self.first

    def names(self) -> list[str]:
        return [deparse(self.variable) + level for level in self.levels[self.first :]]

    def block(self, rows: Rows) -> Floats:
        codes = self.codes[rows]
        block = np.zeros((len(self.levels), len(codes)))
        block[codes, np.arange(len(codes))] = 1
        block[:, codes < 0] = self.shares[:, np.newaxis]
        return block[self.first :]


Part = Numeric | Indicators
Run = tuple[tuple[Part, ...], slice]


@dataclass(frozen=True, eq=False)
class Design:
    n: int
    intercept: bool
    terms: tuple[tuple[Part, ...], ...]
    offset: Floats | None
    learned: Mapping[Node, Any]  # bases, levels and aggregates, from the training rows

    @cached_property
    def spans(self) -> list[slice]:
        """The columns of each term."""
        widths = [math.prod(part.width for part in term) for term in self.terms]
        ends = itertools.accumulate(widths, initial=int(self.intercept))
        return [slice(start, stop) for start, stop in itertools.pairwise(ends)]

    @property
    def width(self) -> int:
        return self.spans[-1].stop if self.terms else int(self.intercept)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The columns' names, as R gives them."""
        return ("(Intercept)",) * self.intercept + tuple(name for term in self.terms for name in _names(term))

    def block(self, rows: Rows = slice(None), centres: Floats | None = None, out: Floats | None = None) -> Floats:
        """The transposed matrix on some rows, width by rows, less `centres` if these are given."""
        if out is None:
            out = np.empty((self.width, len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)))
        out[: self.intercept] = 1
        for term, span in self._runs:
            columns = term[0].block(rows)
            for part in term[1:]:
                columns = (part.block(rows)[:, np.newaxis] * columns).reshape(-1, out.shape[1])
            np.subtract(columns, 0.0 if centres is None else centres[span, np.newaxis], out=out[span])
        return out

    @cached_property
    def _runs(self) -> list[Run]:
        """The terms, with neighbours joined where they lie side by side in one array, as a DataFrame's columns do."""
        runs = list(zip(self.terms, self.spans, strict=True))
        if self.n <= _FEW_ROWS:
            return runs
        joined = []
        for _, neighbours in itertools.groupby(runs, lambda run: _storage(run[0])):
            joined += _side_by_side(list(neighbours))
        return joined

    def predictors(self) -> Floats:
        """Rows by columns, without the intercept: what a learner that brings its own is given."""
        return self.block()[self.intercept :].T


def _storage(term: tuple[Part, ...]) -> object:
    """Equal for terms that are single columns of one array."""
    match term:
        case (Numeric(_, values),) if len(values) == 1 and values.base is not None:
            return id(values.base), values.strides[1]
    return object()


def _side_by_side(runs: list[Run]) -> list[Run]:
    """Columns of one array as a single view, if they are evenly spaced in it."""
    columns = [term[0] for term, _ in runs if isinstance(term[0], Numeric)]
    distances = set(np.diff([column.values.ctypes.data for column in columns]).tolist())
    if len(distances) != 1:
        return runs
    first = columns[0].values
    view = as_strided(first, (len(columns), first.shape[1]), (distances.pop(), first.strides[1]), writeable=False)
    return [((Numeric(columns[0].variable, view),), slice(runs[0][1].start, runs[-1][1].stop))]


def _names(term: tuple[Part, ...]) -> Iterator[str]:
    for combination in itertools.product(*(part.names() for part in reversed(term))):
        yield ":".join(reversed(combination))
