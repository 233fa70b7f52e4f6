"""Finds missing and infinite values in one quick pass."""

import numpy as np

from bootfold.core.columns import Columns, Factor, Floats, Mask
from bootfold.data.columns.variable import is_numbers

_BLOCK_LIMIT_IF_CONTIGUOUS = 1.25
# A strided column pulls in a whole cache line for each value.
_BLOCK_LIMIT_IF_STRIDED = 8


def gaps_in(columns: Columns) -> dict[str, Mask]:
    """The missing rows of each column that has a missing or an infinite value."""
    gaps = {}
    is_finite: dict[int, bool] = {}
    with np.errstate(all="ignore"):
        for name, column in columns.items():
            if isinstance(column, Factor):
                if column.codes.min() < 0:
                    gaps[name] = column.codes < 0
            elif is_numbers(column):
                block = _block_of(column, len(columns))
                if id(block) not in is_finite:
                    # A sum of squares is finite only if every value is, and BLAS reads memory fastest.
                    flat = block if block.ndim == 1 else block.ravel("K")
                    is_finite[id(block)] = bool(np.isfinite(flat @ flat))
                if not is_finite[id(block)] and not np.isfinite(column).all():
                    gaps[name] = np.isnan(column)
    return gaps


def _block_of(column: Floats, columns_in_use: int) -> Floats:
    """The matrix that a column is a view of, if one pass over it costs less than a pass over each column."""
    base = column.base
    if not isinstance(base, np.ndarray) or base.dtype != column.dtype or not base.flags.forc:
        return column
    limit = _BLOCK_LIMIT_IF_CONTIGUOUS if column.flags.c_contiguous else _BLOCK_LIMIT_IF_STRIDED
    return base if base.size <= limit * len(column) * columns_in_use else column
