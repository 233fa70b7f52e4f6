"""Candidates as a DataFrame: a row each, and a column for each parameter and metric."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

from bootfold.core.records import CandidateRecord, Scalar
from bootfold.reporting.parameters import flat_params

_COUNTS = ("n", "rows_dropped", "rank", "within_one_se")


def row_of(candidate: CandidateRecord, **first: Scalar) -> dict[str, Any]:
    """A parameter that shares a metric's name, as `statistic` may, is called `params.statistic`."""
    metrics = dict(candidate.metrics)
    metrics.update({name: int(metrics[name]) for name in _COUNTS if math.isfinite(metrics.get(name, math.nan))})
    params = {f"params.{key}" if key in metrics else key: value for key, value in flat_params(candidate).items()}
    varied = {key: params[key] for key in candidate.varied if key in params}
    return {**first, "candidate": candidate.label, **varied, **metrics, **params}


def frame_of(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    # One block for each type: `pd.DataFrame(rows)` infers column by column, and costs as much as a small job.
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    columns = [[row.get(name, math.nan) for row in rows] for name in names]
    places: dict[type, list[int]] = {}
    for place, column in enumerate(columns):
        places.setdefault(_common_type(column), []).append(place)
    blocks: list[Any] = [
        (np.array([columns[at] for at in some], dtype=kind), np.array(some)) for kind, some in places.items()
    ]
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(rows)), pd.Index(names))


def _common_type(column: list[Any]) -> type:
    kinds = set(map(type, column))
    if kinds == {bool}:
        return bool
    if kinds == {int}:
        return int if max(map(abs, column)) < 2**63 else object
    return float if kinds <= {int, float, np.float64} else object
