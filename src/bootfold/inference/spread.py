"""How far a resampled cost may lie from the true cost of the model fitted to every row."""

import math
from dataclasses import dataclass

from bootfold.core.columns import Floats
from bootfold.inference.costs.base import Cost
from bootfold.inference.evidence import Evidence
from bootfold.inference.units import Units, linearised, splits_of
from bootfold.schemes.plans import Plan

# The correlation of a normal score with its own sign, squared: see `Overlap`.
_SIGN_SHARE = 2 / math.pi


def variance_of_mean(influence: Floats, units: int) -> float:
    """From the influence of independent units. Entries beyond one a unit are 0."""
    return float(influence @ influence) / (units * (units - 1)) if units > 1 else math.nan


@dataclass(frozen=True)
class Overlap:
    """What follows from each row training the fits that predict the others.

    To second order, training on row j changes the loss of row i by K(i, j), which is symmetric. So the two losses
    covary by K(i, j)^2, and the mean of n losses gains the variance sum(K^2) / n^2. The gap between held-out and
    training cost is trace(K) / n. With p coefficients K has p like eigenvalues, so the gain is gap^2 / p. At most,
    where all of a loss's variance comes from training, the variance doubles.
    """

    gap: float  # how much worse the held-out cost is than that of the same rows in training
    variance: float  # to add to that of independent losses
    pessimism: float  # how much worse the cost is for training on fewer rows than all


def overlap(cost: Cost, evidence: Evidence, value: float, variance: float, units: Units) -> Overlap:
    plan, coefficients = evidence.plan, evidence.coefficients
    rows = plan.layout.rows
    each_once = units.of_predictions is None and len(rows) == plan.n
    in_training = cost.pooled(evidence.fitted if each_once else evidence.fitted[rows], plan, evidence.scoring)
    gap = in_training - value if cost.larger_is_better else value - in_training
    gap = gap if 0 < gap < math.inf else 0.0

    if coefficients:
        # Leverage moves a training residual by 1 - p / n, which hides that much of the gap.
        gained = gap * gap / coefficients * (plan.n / max(plan.n - coefficients, 1)) ** 2
    else:
        # Least squares with p coefficients has the gap sqrt(2) sd(loss) p / n, which gives an effective p.
        gained = min(gap * math.sqrt(2 * variance / units.count), variance)
    if not cost.continuous:
        # A count's gap is too noisy to show that the gain is small, so allow for that of a model with no signal,
        # whose scores are all training noise. Only pairs of rows that are both held out covary.
        gained = max(min(gained, variance), _SIGN_SHARE * variance * min(len(rows) / plan.n, 1))

    # If fitting costs e on n rows and e / f on a share f of them, the gap is e + e / f. Flexible learners improve
    # more slowly, taken as the square root of the rows.
    share = _distinct_train_share(plan) ** (1 if coefficients else 0.5)
    return Overlap(gap, gained, gap * (1 - share) / (1 + share))


def _distinct_train_share(plan: Plan) -> float:
    """A bootstrap trains on n rows, but not on those that it holds out."""
    return min(plan.train_share, 1 - len(plan.layout.rows) / (len(plan) * plan.n))


def corrected_variance(cost: Cost, evidence: Evidence) -> tuple[float, int]:
    """Nadeau and Bengio's (1 / splits + test rows / training rows) times the variance over splits, and the splits."""
    plan = evidence.plan
    linear, splits = linearised(cost, evidence.held_out, plan, evidence.scoring, splits_of(plan))
    correction = 1 + len(plan.layout.rows) / (plan.n * _distinct_train_share(plan))
    return correction * variance_of_mean(linear.influence, splits.count), splits.count
