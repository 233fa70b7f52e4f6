"""Cuts work into parts that fit the processor's cache, or a bound on memory."""

from collections.abc import Iterator

from bootfold.core.columns import Ints

_CELLS_A_BATCH = 4_000_000
_CELLS_IN_CACHE = 250_000


def chunks(n: int, width: int, least: int = 256) -> list[slice]:
    """Ranges of rows whose blocks stay in the processor's cache."""
    size = max(least, _CELLS_IN_CACHE // max(width, 1), min(4 * width, 4096))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def batches(numbers: Ints, cells_each: int) -> Iterator[Ints]:
    size = max(1, _CELLS_A_BATCH // max(cells_each, 1))
    return (numbers[start : start + size] for start in range(0, len(numbers), size))
