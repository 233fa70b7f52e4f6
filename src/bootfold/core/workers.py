"""Spreads a job's independent tasks over threads, processes or a Ray cluster. Results keep the tasks' order."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal, TypeVar

from bootfold.core.progress import tracked

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_WORTH_A_THREAD = 0.02  # for one task; quicker ones mostly hold the interpreter's lock
_SECONDS_WORTH_PROCESSES = 5.0  # for all the tasks; processes take a second or two to start
_ROWS_WORTH_A_THREAD = 250_000
_PARCELS_A_WORKER = 64


@dataclass(frozen=True)
class Workers:
    count: int = 1
    ray_address: str | None = None

    def map(
        self, work: Callable[[T], R], tasks: Sequence[T], label: str, using: Literal["threads", "processes"] = "threads"
    ) -> Iterator[R]:
        """Do `work` on each task. It must pickle, and take its randomness from the task alone.

        Threads suit work that releases the GIL. Processes take about a second to start, so suit only long work.
        """
        _keep_freed_memory()
        return tracked(self._results(work, tasks, using), label, len(tasks))

    def paced(
        self,
        work: Callable[[T], R],
        tasks: Sequence[T],
        label: str,
        seconds_each: float | None = None,
        thread_safe: bool = True,
    ) -> Iterator[R]:
        """As `map`, for work in Python. How long a task takes picks the kind of worker, which changes no result."""
        if seconds_each is None and tasks:
            start = time.perf_counter()
            first = work(tasks[0])
            seconds_each, tasks = time.perf_counter() - start, tasks[1:]
            yield first
        if not tasks or seconds_each is None:
            return
        is_long = seconds_each * len(tasks) > _SECONDS_WORTH_PROCESSES and _travels(work)
        spreads = is_long or self.ray_address or (thread_safe and seconds_each > _SECONDS_WORTH_A_THREAD)
        size = -(-len(tasks) // (_PARCELS_A_WORKER * self.count))
        parcels = [tasks[start : start + size] for start in range(0, len(tasks), size)]
        workers = self if spreads else Workers()
        for results in workers.map(partial(_each, work), parcels, label, "processes" if is_long else "threads"):
            yield from results

    def _results(self, work: Callable[[T], R], tasks: Sequence[T], using: str) -> Iterator[R]:
        if self.ray_address and len(tasks) > 1:
            from bootfold.core.cluster import spread

            yield from spread(work, tasks, self.ray_address)
        elif self.count == 1 or len(tasks) < 2:
            yield from map(work, tasks)
        elif using == "processes":
            from joblib import Parallel, delayed

            yield from Parallel(self.count, return_as="generator")(delayed(work)(task) for task in tasks)
        else:
            # BLAS's own threads would compete with ours.
            with thread_pools().limit(limits=1), ThreadPoolExecutor(self.count) as pool:
                yield from pool.map(work, tasks)


def for_columns_of(rows: int) -> Workers:
    """Arrow and NumPy release the GIL while they work on a long column."""
    return Workers(all_cores() if rows >= _ROWS_WORTH_A_THREAD else 1)


def _each(work: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    return list(map(work, tasks))


def _travels(work: object) -> bool:
    """Whether work can go to another process. A function that holds a lock or a connection can't."""
    import cloudpickle

    try:
        cloudpickle.dumps(work, protocol=5, buffer_callback=lambda _: None)
    except Exception:
        return False
    return True


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses tasks' temporaries and stops paging in fresh ones."""
    bytes(31 << 20)


@cache
def thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
