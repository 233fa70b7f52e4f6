"""A cost with its standard error and interval."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from bootfold.core.columns import Floats
from bootfold.inference.costs.base import Cost
from bootfold.inference.evidence import Evidence
from bootfold.inference.interval import Interval
from bootfold.inference.units import linearised, splits_of, units_of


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


def estimate(cost: Cost, evidence: Evidence, interval: Interval) -> Estimate:
    plan = evidence.plan
    with np.errstate(all="ignore"):
        (value, influence), units = linearised(cost, evidence.held_out, plan, evidence.scoring, units_of(plan))
        spread, count, factor = influence, units.count, 1.0
        if len(plan) > 1:
            (_, spread), splits = linearised(cost, evidence.held_out, plan, evidence.scoring, splits_of(plan))
            count, factor = splits.count, 1 + len(plan.layout.rows) / (plan.n * plan.train_share)
        se = math.sqrt(factor * float(spread @ spread) / (count * (count - 1))) if count > 1 else math.nan
    least, most = cost.bounds(evidence.scoring)
    low, high = (value + se * float(stdtrit(count - 1, tail)) for tail in interval.tails)
    low = -math.inf if interval.side == "upper" else max(low, least)
    high = math.inf if interval.side == "lower" else min(high, most)
    return Estimate(
        value, se, low, high, "corrected_t", (), units.on_first_predictions(influence), {"units": units.count}
    )
