"""Times bootfold beside a peer on the same fresh data, in one process, and checks that their answers agree."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

SECONDS_A_SIDE = 1.0
MOST_ROUNDS = 15


@dataclass(frozen=True)
class Race:
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    agree: Callable[[Any, Any], bool]


@dataclass(frozen=True)
class Case:
    name: str
    peer: str
    target: float  # how many times faster than the peer
    prepare: Callable[[np.random.Generator], Race]


@dataclass(frozen=True)
class Outcome:
    our_seconds: float
    their_seconds: float
    our_peak_bytes: int
    agrees: bool


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The answer and the median time. Quick work gets an untimed first call for its imports and compiling."""
    times: list[float] = []
    while len(times) < MOST_ROUNDS and sum(times[1:]) < SECONDS_A_SIDE and sum(times) < 4 * SECONDS_A_SIDE:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return answer, float(np.median(times[1:] or times))


def peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(case: Case, generator: np.random.Generator) -> Outcome:
    race = case.prepare(generator)
    race.ours()
    our_answer, our_seconds = timed(race.ours)
    their_answer, their_seconds = timed(race.theirs)
    return Outcome(our_seconds, their_seconds, peak_bytes(race.ours), bool(race.agree(our_answer, their_answer)))
