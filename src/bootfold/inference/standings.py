"""Where each candidate stands among those that share its rows and splits."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bootfold.core.records import CandidateRecord


def ranked(candidates: Sequence[CandidateRecord]) -> tuple[tuple[CandidateRecord, ...], str]:
    quantity = candidates[0].quantities[0]
    sign = -1 if quantity.larger_is_better else 1
    costs = [sign * candidate.metrics[quantity.name] for candidate in candidates]
    costs = [math.inf if math.isnan(cost) else cost for cost in costs]
    best = candidates[costs.index(min(costs))]
    standing = [
        replace(candidate, metrics={**candidate.metrics, "rank": 1 + sum(other < cost for other in costs)})
        for candidate, cost in zip(candidates, costs, strict=True)
    ]
    return tuple(standing), f"{best.label} has the best {quantity.title}, {best.metrics[quantity.name]:.7g}."
