"""Which jobs ask one question, and which of their candidates are only earlier runs of others."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from bootfold.core.records import CandidateRecord, JobRecord
from bootfold.reporting.labels import Values, label_of
from bootfold.reporting.parameters import flattened

Place: TypeAlias = tuple[int, int]  # of a job among the jobs, and of a candidate in that job


def current_candidates(jobs: Sequence[JobRecord], members: list[int]) -> dict[int, list[int]]:
    """By job, the candidates that no other job has repeated with as many costs, and with `select` if they had it."""
    alike: dict[str, list[tuple[Place, set[str]]]] = {}
    for at in members:
        for position, one in enumerate(jobs[at].candidates):
            costs = [json.dumps(cost, sort_keys=True) for cost in one.settings["cost"]]
            work = [
                flattened({**one.settings, "select": None, "cost": costs[:1]}),
                f"{one.metrics.get(one.quantities[0].name):.9g}",
            ]
            extras = {*costs, *filter(None, [one.settings["select"]])}
            alike.setdefault(json.dumps(work, sort_keys=True), []).append(((at, position), extras))
    current: dict[int, list[int]] = {}
    for at, position in sorted(place for same in alike.values() for place in _unsurpassed(same)):
        current.setdefault(at, []).append(position)
    return current


def _unsurpassed(same: list[tuple[Place, set[str]]]) -> list[Place]:
    """Of two with equal extras, the later stays."""
    return [
        place
        for place, extras in same
        if not any(
            more > extras if other[0] < place[0] else other[0] > place[0] and more >= extras for other, more in same
        )
    ]


def question_of(job: JobRecord, values: Values) -> Hashable:
    """Equal for jobs that can be ranked together. Statistics are never ranked, so only a rerun joins one."""
    if job.candidates[0].task == "statistic":
        return label_of(values), tuple(candidate.label for candidate in job.candidates)
    scored = {
        (replace(one.quantities[0], interval_method=""), one.facts["scale"], _ranking_expression(one))
        for one in job.candidates
    }
    return job.digests["splits"], frozenset(scored)


def _ranking_expression(candidate: CandidateRecord) -> str:
    """Two custom costs may share a name."""
    cost = next(iter(candidate.settings["cost"]), None)
    return str(cost.get("expr") if isinstance(cost, Mapping) else cost or None)
