"""The notes, facts and tables that go with an assessment's figures."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bootfold.core.columns import Factor, Floats
from bootfold.core.errors import BootfoldError, counted
from bootfold.core.records import Lazy
from bootfold.engine.assessment import Assessment
from bootfold.engine.problem import Problem
from bootfold.models.base import Model
from bootfold.models.linear import Parametric

_CURVE_POINTS = 200
_MOST_CELLS_FOR_A_COEFFICIENT_TABLE = 20_000_000
_TROUBLES = {
    "separated": (
        "The predictors separate the responses perfectly in {where}, so some coefficients have no finite estimate "
        "and some predictions are at the end of their range. Merge rare levels, drop terms, or use model: ridge."
    ),
    "unconverged": (
        "The fit did not converge in {where}, so those predictions may be off. Simplify the model, or raise its "
        "max_iter if it has one."
    ),
}


def trouble_notes(troubles: Mapping[str, int], fits: str, in_full_fit: str | None = None) -> list[str]:
    notes = []
    for trouble, note in _TROUBLES.items():
        places = [f"{troubles[trouble]:,} of {fits}"] if troubles.get(trouble) else []
        places += ["the fit to all rows"] if in_full_fit == trouble else []
        notes += [note.format(where=" and in ".join(places))] if places else []
    return notes


def notes_on(assessment: Assessment) -> list[str]:
    outcome, width = assessment.outcome, assessment.problem.frame.full.width
    assert outcome.full is not None
    notes = trouble_notes(outcome.troubles, counted(len(assessment.plan), "split"), outcome.full.trouble)
    if outcome.unseen_level_rows:
        notes.append(
            f"{counted(outcome.unseen_level_rows, 'held-out row')} had a level that the training rows lacked, and "
            "got the average of those rows' levels."
        )
    if isinstance(assessment.model, Parametric) and (aliased := width - (assessment.coefficients or 0)):
        notes.append(f"Dropped {counted(aliased, 'column')} of {width:,} that the earlier columns already determine.")
    return notes


def facts_on(problem: Problem, model: Model, scheme: str) -> dict[str, Any]:
    response = problem.response
    facts = {
        "scheme": scheme,
        "model": model.phrase(),
        "response": response.name,
        "predictors": list(problem.frame.formula.predictor_names),
    }
    return facts | ({"classes": list(response.classes)} if response.classified else {})


def flexibilities(models: list[Model], coefficients: list[float | None]) -> list[float] | None:
    """Numbers that order the candidates from simple to flexible, if they are alike enough to be ordered."""
    by_option = [model.flexibility for model in models] if len({model.kind for model in models}) == 1 else [None]
    for values in (by_option, coefficients):
        if None not in values and len(set(values)) > 1:
            return [float(value) for value in values if value is not None]
    return None


def tables_of(assessment: Assessment, influence: Floats) -> Mapping[str, pd.DataFrame]:
    problem, model = assessment.problem, assessment.model
    makers: dict[str, Any] = {"predictions": partial(_predictions, assessment, influence)}
    predictors = numeric_predictors(problem)
    if len(predictors) == 1 and problem.whole.classes <= 2:
        makers["curve"] = partial(_curve, assessment, predictors[0])
    if (
        isinstance(model, Parametric)
        and problem.frame.full.width * problem.frame.n <= _MOST_CELLS_FOR_A_COEFFICIENT_TABLE
    ):
        makers["coefficients"] = partial(model.coefficient_table, problem.whole)
    return Lazy(**makers)


def numeric_predictors(problem: Problem) -> list[str]:
    """The predictors' columns, if the model reads all of them as numbers."""
    frame = problem.frame
    names = [name for name in frame.formula.predictor_names if name in frame.columns]
    return [] if frame.factors or any(isinstance(frame.columns[name], Factor) for name in names) else names


def _predictions(assessment: Assessment, influence: Floats) -> pd.DataFrame:
    problem, plan, yhat = assessment.problem, assessment.plan, assessment.held_out.yhat
    _, repeats, splits = plan.layout
    columns = {
        "row": problem.frame.row_numbers[plan.predicted],
        "repeat": np.add(repeats, 1, dtype=np.int32),
        "fold": np.add(splits % (len(plan) // (int(repeats[-1]) + 1)), 1, dtype=np.int32),
        "y": problem.response.y[plan.predicted],
        "yhat": yhat if yhat.ndim == 1 else yhat.argmax(axis=1).astype(float),
    }
    if yhat.ndim > 1:
        columns |= {f"p{position}": probabilities for position, probabilities in enumerate(yhat.T)}
    if (weights := assessment.held_out.weights) is not None:
        columns["weight"] = weights
    if len(predictors := numeric_predictors(problem)) == 1:
        columns["x"] = np.array(problem.frame.columns[predictors[0]][plan.predicted], float)
    return pd.DataFrame({**columns, "influence": influence}, copy=False)


def _curve(assessment: Assessment, predictor: str) -> pd.DataFrame:
    frame, fit = assessment.problem.frame, assessment.outcome.full
    assert fit is not None
    x = np.asarray(frame.columns[predictor], float)
    grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)
    try:
        return pd.DataFrame(
            {"x": grid, "yhat": fit.predict(frame.elsewhere({predictor: grid}).design(like=frame.full))}
        )
    except BootfoldError:  # a transform is undefined somewhere between the rows
        return pd.DataFrame({"x": x, "yhat": assessment.outcome.fitted}).sort_values("x", ignore_index=True)
