"""What every format offers: its names at once, and the cells of only those columns that are asked for."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from bootfold.core.columns import Factor, Floats, Mask, number_text

Arrow: TypeAlias = Any
Cells: TypeAlias = Floats | Mask | Factor | Arrow


class Reader(ABC):
    # False where every cell is text, so that quotes around 4 don't say that it is a category.
    has_types = True
    # The decimal marks that the file as a whole leaves open for a cell like 1,234.
    decimal_marks = ".,"
    # The positions of columns that name the rows, beside those with no header.
    row_names: Sequence[int] = ()
    # The memory that the reader itself holds.
    nbytes = 0

    def __init__(self, name: str, headers: Sequence[str]) -> None:
        self.name, self.headers = name, headers
        self.inferred: dict[str, str] = {}

    @abstractmethod
    def read(self, positions: Sequence[int]) -> list[Cells]:
        """The cells of these columns. Every call gives the same rows."""

    def place(self, row: int, position: int) -> str:
        """Where a user finds a cell, given its place from 0 in what `read` returns."""
        return f"row {row + 1}"

    def hint(self, name: str) -> str:
        """A likelier reason than a misspelling why no column has this name, if there is one."""
        return ""


def cell_text(value: object) -> str:
    """A cell of any type, as text that is read back as the same value."""
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | np.floating):
        text = number_text(float(value))
        # A fourth decimal keeps 1.234 from looking like a number of thousands.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def arrow_from(values: Iterable[object]) -> Arrow:
    """Python values as an Arrow array: of their type if they share one, else as text."""
    values = list(values)
    if (
        len({type(value) for value in values} - {type(None), int, float})
        + any(type(value) in (int, float) for value in values)
        <= 1
    ):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass
    return pa.array([cell_text(value).encode(errors="replace") for value in values], pa.large_string())
