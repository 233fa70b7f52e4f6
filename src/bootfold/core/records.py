"""What a job leaves behind. Reports, figures and the store read these records and nothing else."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

Scalar: TypeAlias = str | int | float | bool | None
Task: TypeAlias = Literal["regression", "classification", "statistic", "simulation"]


class Lazy(Mapping[str, Any]):
    """Values that are worked out when first read, so that a caller who wants only metrics pays for no more."""

    def __init__(self, **makers: Callable[[], Any]) -> None:
        self._makers = makers
        self._made: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True)
class Quantity:
    """A cost or a statistic: the `Q` that its metrics are named after."""

    name: str
    title: str
    larger_is_better: bool | None  # None for a statistic
    interval_method: str  # the one that was used, which may not be the one asked for
    level: float
    side: Literal["both", "lower", "upper"]


@dataclass(frozen=True)
class CandidateRecord:
    """One candidate's result, which becomes one MLflow run.

    `tables` holds, where they apply:

    - `predictions`: `row` (from 1, in the source), `repeat`, `fold`, `y`, `yhat`, and `weight` if weighted.
      For two classes `y` is 0 or 1 and `yhat` the probability of 1. For more, `y` and `yhat` are positions
      in `facts["classes"]`, and `p0`, `p1`, ... are the probabilities. With one numeric predictor, `x`.
    - `curve`: `x`, `yhat` of the fit to all rows, with one numeric predictor.
    - `coefficients`: `term`, `estimate`, `std_error`, `statistic`, `p_value` of the fit to all rows.
    - `replicates`: a column per quantity, a row per bootstrap resample.
    - `jackknife`: `left_out` (a row number or group), and a column per quantity.
    - `boundary`: `x1`, `x2`, `truth`, `yhat` on a grid, and `sample`: `x1`, `x2`, `y`, from a simulation.

    `facts` holds JSON values: `scheme` and `model` (phrases for a sentence), `response`, and where they apply
    `classes` (the positive one last), `threshold`, `predictors`, and `path` ("shortcut" or "refit").
    """

    label: str
    task: Task
    varied: Mapping[str, Scalar]  # the values that tell it from the job's other candidates
    settings: Mapping[str, Any]  # its experiment as JSON, defaults filled in
    quantities: tuple[Quantity, ...]  # the first one ranks
    metrics: Mapping[str, float]
    notes: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


@dataclass(frozen=True)
class JobRecord:
    """The candidates of one question, in declared order, on the same rows and splits."""

    name: str
    candidates: tuple[CandidateRecord, ...]
    finding: str  # one plain sentence
    config: Mapping[str, Any]  # as composed, with ${oc.env:...} unresolved: enough to run the job again
    dataset: Mapping[str, Any]  # name, source, rows, inferred (what the reader worked out)
    # Hashes of `data` (all values in use), `rows` (equal where the same responses of the same rows are predicted),
    # `splits` (equal for jobs that are paired) and `functions` (or "").
    digests: Mapping[str, str]
    notes: tuple[str, ...] = ()
