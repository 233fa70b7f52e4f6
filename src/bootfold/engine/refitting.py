"""The plain loop, which defines the right answer: learn the design, fit and predict, split by split."""

from collections.abc import Sequence
from typing import NamedTuple

from bootfold.core.columns import Floats
from bootfold.engine.problem import Problem
from bootfold.language.frame import ALL
from bootfold.models.base import Fit, Model, Sample, Trouble
from bootfold.schemes.plans import Plan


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
