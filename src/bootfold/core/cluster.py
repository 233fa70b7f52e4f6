"""Runs a job's tasks on a Ray cluster. Ray reruns the tasks of a worker or a node that dies."""

import logging
import os
import socket
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import cloudpickle

from bootfold.core.errors import BootfoldError, install_extra, shortened

T = TypeVar("T")
R = TypeVar("R")

_PARCELS_PER_CORE = 4
_LARGEST_PARCEL = 256
_RETRIES = 10


def spread(work: Callable[[T], R], tasks: Sequence[T], address: str) -> Iterator[R]:
    ray = _connected(address)
    in_flight = _PARCELS_PER_CORE * max(1, int(ray.cluster_resources().get("CPU", 1)))
    size = min(-(-len(tasks) // in_flight), _LARGEST_PARCEL)
    # The work holds the table, so it is shipped once. Inside a list, Ray leaves the fetching to `_fetched`.
    shipped = [ray.put(cloudpickle.dumps(work))]
    run_parcel = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_run_parcel)
    running: deque[Any] = deque()
    try:
        for start in range(0, len(tasks), size):
            running.append(run_parcel.remote(shipped, tasks[start : start + size]))
            if len(running) >= in_flight:
                yield from ray.get(running.popleft())
        while running:
            yield from ray.get(running.popleft())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as error:
        raise BootfoldError(f"workers: the Ray cluster failed. {shortened(error, 300)}") from None
    finally:
        for parcel in running:
            ray.cancel(parcel)


def _run_parcel(shipped: list[Any], tasks: Sequence[T]) -> list[Any]:
    return list(map(_fetched(shipped[0]), tasks))


@lru_cache(maxsize=1)
def _fetched(reference: Any) -> Callable[[Any], Any]:
    import ray

    return cloudpickle.loads(ray.get(reference))


def disconnect() -> None:
    """Ray holds repeated messages back, and prints them when it disconnects."""
    if ray := sys.modules.get("ray"):
        ray.shutdown()


def _connected(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise BootfoldError(f"workers names a Ray cluster. {install_extra('ray')}") from None
    if ray.is_initialized():
        return ray
    try:
        # Ray would keep trying a dead address for minutes.
        if address != "auto":
            host, _, port = address.removeprefix("ray://").rpartition(":")
            socket.create_connection((host, int(port)), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise BootfoldError(
            f"workers names a Ray cluster, but none answers at {address}: {shortened(error, 200).rstrip('.')}. "
            "Start one with `ray start --head`, or give its host:port."
        ) from None
    return ray
