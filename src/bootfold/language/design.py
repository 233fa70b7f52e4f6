"""A design matrix that is written out block by block, so that a large table is never copied whole."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootfold.core.columns import Floats, Ints, Rows
from bootfold.language.syntax import Node, deparse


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

    def block(self, rows: Rows = slice(None), out: Floats | None = None) -> Floats:
        """The transposed matrix on some rows: width by rows."""
        if out is None:
            out = np.empty((self.width, len(range(self.n)[rows]) if isinstance(rows, slice) else len(rows)))
        out[: self.intercept] = 1
        for term, span in zip(self.terms, self.spans, strict=True):
            columns = term[0].block(rows)
            for part in term[1:]:
                columns = (part.block(rows)[:, np.newaxis] * columns).reshape(-1, out.shape[1])
            out[span] = columns
        return out

    def predictors(self) -> Floats:
        """Rows by columns, without the intercept: what a learner that brings its own is given."""
        return self.block()[self.intercept :].T


def _names(term: tuple[Part, ...]) -> Iterator[str]:
    for combination in itertools.product(*(part.names() for part in reversed(term))):
        yield ":".join(reversed(combination))
