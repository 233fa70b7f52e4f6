"""A cost with its standard error and interval."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from bootfold.core.columns import Floats
from bootfold.core.errors import BootfoldError, counted, listed
from bootfold.inference.costs.base import Cost, repeats_of
from bootfold.inference.ends import gamma_end, largest, student_end, unseen_loss, wilson_end
from bootfold.inference.evidence import Evidence
from bootfold.inference.influence import linearised, variance_of_mean
from bootfold.inference.interval import COST_METHODS, Interval
from bootfold.inference.nested import check_nestable, nested_cv
from bootfold.inference.spread import Overlap, corrected_variance, overlap
from bootfold.inference.units import HeldOutUnits, units_of
from bootfold.schemes.plans import Plan

DEFAULT_METHOD = "covariance"
_ROWS_FOR_A_TYPICAL_MISS = 1000


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float
    low: float
    high: float
    method: str  # the one that was used
    notes: tuple[str, ...]
    influence: Floats  # one value a held-out prediction: each independent unit's, on its first prediction
    pairing: Mapping[str, Any]  # what else a paired difference needs, as JSON


class _Distribution(NamedTuple):
    """What a method makes of the true cost: its variance, and the end that has a given probability below it."""

    variance: float
    end: Callable[[float], float]


@dataclass(frozen=True)
class _Sample:
    """A cost as a mean over independent units."""

    cost: Cost
    evidence: Evidence
    value: float
    influence: Floats
    units: HeldOutUnits
    variance: float
    overlap: Overlap


def check_method(interval: Interval, plan: Plan) -> None:
    """Refuse a method that can't serve a cost under this plan."""
    if interval.method not in (None, *COST_METHODS):
        raise BootfoldError(
            f"interval.method is {interval.method}, which is for a statistic. "
            f"The methods for a cost are {listed(COST_METHODS)}."
        )
    if interval.method == "nested_cv":
        check_nestable(plan)


def estimate(cost: Cost, evidence: Evidence, interval: Interval) -> Estimate:
    """The pooled cost, and an interval for the true cost of the model fitted to every row."""
    plan, scoring = evidence.plan, evidence.scoring
    with np.errstate(all="ignore"):
        (value, influence), units = linearised(cost, evidence.held_out, plan, scoring, units_of(plan))
        variance = variance_of_mean(influence, units.count)
        if not math.isfinite(value + variance):
            method, unknown = interval.method or DEFAULT_METHOD, np.zeros(len(plan.layout.rows))
            return Estimate(value, math.nan, math.nan, math.nan, method, (_why_none(cost, value, units),), unknown, {})
        shared = overlap(cost, evidence, value, variance, units)
        sample = _Sample(cost, evidence, value, influence, units, variance, shared)
        method, distribution, notes = _by_method(sample, interval.method or DEFAULT_METHOD)
        least, most = cost.bounds(scoring)
        low, high = interval.ends(lambda tail: min(max(distribution.end(tail), least), most))
        pairing = {"units": units.count, "coefficients": evidence.coefficients, **asdict(shared)}
        if not cost.continuous and math.isfinite(most - least):
            pairing["step"] = (most - least) / _trials(sample)
        notes += _undefined_repeats(cost, evidence)
    se = math.sqrt(distribution.variance)
    return Estimate(value, se, low, high, method, notes, units.on_first_predictions(influence), pairing)


def _by_method(sample: _Sample, method: str) -> tuple[str, _Distribution, tuple[str, ...]]:
    """The method that was asked for, or the default where that one has no spread to go by."""
    if method == DEFAULT_METHOD:
        return method, _covariance(sample), ()
    centre, variance, units = sample.value, sample.variance, math.inf
    if method == "corrected_t":
        variance, units = corrected_variance(sample.cost, sample.evidence)
    elif method == "nested_cv":
        centre, variance = nested_cv(sample.cost, sample.evidence, sample.variance)
    # Rounding leaves equal splits with a variance just above 0.
    if math.isfinite(centre + variance) and variance > 1e-20 * sample.variance:
        return method, _symmetric(sample, centre, variance, units), ()
    cause = "needs more than one split" if units == 1 else "finds no spread to measure"
    note = f"The {method} interval {cause}, so {sample.cost.title} has the {DEFAULT_METHOD} interval."
    return DEFAULT_METHOD, _covariance(sample), (note,)


def _symmetric(sample: _Sample, centre: float, variance: float, units: float) -> _Distribution:
    if sample.cost.power == 1:
        return _Distribution(variance, lambda tail: student_end(centre, variance, units, tail))
    # The interval of a root is the root of the interval.
    of_square = variance * (2 * sample.value) ** 2
    return _Distribution(variance, lambda tail: math.sqrt(max(student_end(centre**2, of_square, units, tail), 0)))


def _covariance(sample: _Sample) -> _Distribution:
    """The variance with the covariance of `Overlap`, in a shape that suits the cost's range."""
    cost = sample.cost
    least, most = cost.bounds(sample.evidence.scoring)
    variance = sample.variance + sample.overlap.variance
    if not cost.continuous and 0 < most - least < math.inf:
        shaped = _rate_ends(sample, least, most)
    elif math.isfinite(most) and (cost.larger_is_better or not math.isfinite(least)):
        shaped = _loss_ends(sample, most, -1)
    elif math.isfinite(least):
        shaped = _loss_ends(sample, least, 1)
    else:
        shaped = lambda centre, tail: student_end(centre, variance, sample.units.count, tail)  # noqa: E731

    def end(tail: float) -> float:
        # The fit to every row may be better than those that were tested, so only the good end moves.
        if (tail > 0.5) != cost.larger_is_better:
            return shaped(sample.value, tail)
        better = sample.value + sample.overlap.pessimism * (1 if cost.larger_is_better else -1)
        return shaped(min(max(better, least), most), tail)

    return _Distribution(variance, end)


def _rate_ends(sample: _Sample, least: float, most: float) -> Callable[[float, float], float]:
    """Wilson's interval, on as many independent trials as would give the same variance."""
    span, trials, count = most - least, _trials(sample), sample.units.count
    rate = (sample.value - least) / span
    # With one more event in the observed and in the binomial sum of squares, a rate of 0 has a ratio too.
    design_effect = (sample.variance * (count - 1) / count * (trials / span) ** 2 + 1) / (
        rate * (1 - rate) * trials + 1
    )
    inflation = 1 + (sample.overlap.variance / sample.variance if sample.variance else 0)
    effective = trials / (design_effect * inflation)
    # Rows that are right or wrong have a variance that follows from the rate; that of groups is estimated.
    estimated = sample.units.in_sequence or sample.evidence.plan.units is not None

    def end(centre: float, tail: float) -> float:
        quantile = stdtrit(count - 1, tail) if estimated else ndtri(tail)
        return least + span * wilson_end((centre - least) / span, effective, float(quantile))

    return end


def _trials(sample: _Sample) -> float:
    """How many rows a rate is taken over, counting rows of unequal weight as Kish does."""
    evidence = sample.evidence
    plan, weights = evidence.plan, evidence.held_out.weights
    rows = plan.layout.rows
    distinct = len(rows) if sample.units.of_predictions is None else np.count_nonzero(np.bincount(rows))
    evenness = 1.0 if weights is None else float(weights.mean() ** 2 / np.square(weights).mean())
    return max(float(distinct) * evenness * sample.cost.deciding_share(evidence.held_out, evidence.scoring), 1.0)


def _loss_ends(sample: _Sample, bound: float, sign: int) -> Callable[[float, float], float]:
    """The gamma interval, for a cost's distance from its bound: MSE from 0, or R squared down from 1."""
    power, count = sample.cost.power, sample.units.count
    distance = max(sign * (sample.value - bound), 0.0)
    slope = power * distance ** (power - 1)
    variance = (sample.variance + sample.overlap.variance) * slope * slope

    def end(centre: float, tail: float) -> float:
        mean, outward = max(sign * (centre - bound), 0.0) ** power, tail if sign > 0 else 1 - tail
        unseen = 0.0
        if outward > 0.5:
            losses = distance**power + slope * largest(sample.influence if sign > 0 else -sample.influence)
            unseen = max(unseen_loss(losses), _typical_miss(sample, bound, sign) ** power)
        return bound + sign * gamma_end(mean, variance, count, outward, unseen) ** (1 / power)

    return end


def _typical_miss(sample: _Sample, bound: float, sign: int) -> float:
    """The loss of a row of the wrong class, which classes that look separable have not shown yet."""
    held_out, scoring = sample.evidence.held_out, sample.evidence.scoring
    if not scoring.classes:
        return 0.0
    some = held_out[:: len(held_out.y) // _ROWS_FOR_A_TYPICAL_MISS + 1]
    if (some.y % 1).any():
        return 0.0
    miss = sign * (sample.cost.score(replace(some, y=(some.y + 1) % len(scoring.classes)), scoring) - bound)
    return miss if 0 < miss < math.inf else 0.0


def _why_none(cost: Cost, value: float, units: HeldOutUnits) -> str:
    if math.isnan(value):
        return f"{cost.title} is undefined on the held-out rows, as it is when they lack a class or don't vary."
    if units.count < 2:
        return f"{cost.title} has no interval, since that takes at least two held-out rows or groups."
    return f"{cost.title} has no interval, since a held-out loss is infinite or too large to square."


def _undefined_repeats(cost: Cost, evidence: Evidence) -> tuple[str, ...]:
    repeats = repeats_of(evidence.plan)
    if len(repeats) == 1:
        return ()
    undefined = sum(math.isnan(cost.score(evidence.held_out[repeat], evidence.scoring)) for repeat in repeats)
    if not undefined:
        return ()
    return (f"{cost.title} is undefined in {undefined:,} of {counted(len(repeats), 'repeat')}, which are left out.",)
