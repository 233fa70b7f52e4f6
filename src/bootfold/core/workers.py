"""Spreads a job's independent tasks over threads, processes or a Ray cluster. Results keep the tasks' order."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from bootfold.core.progress import tracked

T = TypeVar("T")
R = TypeVar("R")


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


def travels(work: object) -> bool:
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
