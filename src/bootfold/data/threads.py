"""Works on long columns side by side. Arrow and NumPy release the GIL for it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bootfold.core.workers import all_cores

T = TypeVar("T")
R = TypeVar("R")
_ROWS_WORTH_A_THREAD = 250_000


def each_column(work: Callable[[T], R], columns: Sequence[T], rows: int) -> list[R]:
    if rows < _ROWS_WORTH_A_THREAD or len(columns) < 2:
        return list(map(work, columns))
    with ThreadPoolExecutor(all_cores()) as pool:
        return list(pool.map(work, columns))
