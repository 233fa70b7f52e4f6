"""The plain loop, which defines the right answer: learn the design, fit and predict, split by split."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from bootfold.core.columns import Floats, Ints
from bootfold.core.workers import Workers, travels
from bootfold.engine.problem import Problem
from bootfold.language.frame import ALL
from bootfold.models.base import Fit, Model, Sample, Trouble
from bootfold.schemes.plans import Plan

R = TypeVar("R")

_MOST_TASKS = 64
_WORTH_THREADS = 0.02  # seconds for one fit; quicker ones mostly hold the interpreter's lock
_WORTH_PROCESSES = 6.0  # seconds for all the fits; processes take a second or two to start


class Refit(NamedTuple):
    held_out: Floats
    everywhere: Floats | None
    trouble: Trouble
    shared: bool


def fit_each(models: Sequence[Model], sample: Sample, share: bool) -> tuple[list[Fit], bool]:
    """The fits, and whether they came from one shared path."""
    together = models[0].fits(models, sample) if share else None
    return together or [model.fit(sample) for model in models], bool(together and models[0].path_option)


def refits(
    problem: Problem, models: Sequence[Model], plan: Plan, share: bool, everywhere: bool, number: int
) -> list[Refit]:
    train, test = plan.split(number)
    sample = problem.sample(train)
    design = problem.frame.design(ALL if everywhere else test, like=sample.design)
    fits, shared = fit_each(models, sample, share)
    predictions = [fit.predict(design) for fit in fits]
    return [
        Refit(own[test] if everywhere else own, own if everywhere else None, fit.trouble, shared)
        for fit, own in zip(fits, predictions, strict=True)
    ]


def spread(
    work: Callable[[int], R], numbers: Ints, workers: Workers, label: str, seconds_each: float | None = None
) -> Iterator[R]:
    """Do the work for each number, in order. How long one takes picks the kind of worker, which changes no result."""
    if seconds_each is None and len(numbers):
        start = time.perf_counter()
        yield work(int(numbers[0]))
        seconds_each, numbers = time.perf_counter() - start, numbers[1:]
    if not len(numbers):
        return
    assert seconds_each is not None
    long = seconds_each * len(numbers) > _WORTH_PROCESSES and travels(work)
    using: Literal["threads", "processes"] = "processes" if long else "threads"
    if not long and seconds_each < _WORTH_THREADS and workers.ray_address is None:
        workers = Workers()
    tasks = np.array_split(numbers, min(len(numbers), _MOST_TASKS * workers.count))
    for results in workers.map(partial(_each, work), tasks, label, using):
        yield from results


def _each(work: Callable[[int], R], numbers: Ints) -> list[R]:
    return [work(number) for number in numbers.tolist()]
