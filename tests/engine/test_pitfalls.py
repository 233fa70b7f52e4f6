"""Jobs that are valid, but would answer another question than the one that was meant."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import bootfold
from bootfold import BootfoldError

CELLS = pd.DataFrame({"dose": [1, 1, 2, 2, 3, 3], "ill": [0, 1, 0, 1, 0, 1], "people": [20, 3, 12, 9, 0, 18]})


@pytest.mark.parametrize("question", [{"formula": "ill ~ .", "model": "logistic"}, {"statistic": "cor(ill, dose)"}])
def test_counts_give_what_a_row_for_each_case_gives(question):
    cases = CELLS.loc[CELLS.index.repeat(CELLS.people)].drop(columns="people")
    (counted,), (spelled,) = (
        bootfold.run(dataset=dataset, **question).jobs[0].candidates
        for dataset in ({"frame": CELLS, "counts": "people"}, cases)
    )
    assert counted.metrics == pytest.approx(spelled.metrics)


@pytest.mark.parametrize(("people", "message"), [(1.5, "whole numbers"), (-1, "whole"), (1e12, "adds up to")])
def test_bad_counts(people, message):
    with pytest.raises(BootfoldError, match=message):
        bootfold.run(dataset={"frame": CELLS.assign(people=people), "counts": "people"}, statistic="mean(ill)")


def test_weights_that_may_be_counts_get_a_note():
    for scale, noted in [(1, True), (0.1, False)]:
        results = bootfold.run(dataset=CELLS.assign(w=CELLS.people * scale), statistic="mean(ill)", weights="w")
        assert ("dataset.counts" in " ".join(results.notes)) == noted


def test_missing_values_cannot_be_counted_once_they_are_dropped():
    table = pd.DataFrame({"x": [1, 2, np.nan, 4, 8]})
    with pytest.raises(BootfoldError, match="never true"):
        bootfold.run(dataset=table, statistic="mean(is.na(x))")
    assert bootfold.run(dataset=table, statistic="mean(x[!is.na(x)])").best.statistic == 3.75


def test_rolling_does_not_predict_the_past():
    table = pd.DataFrame({"Date": pd.date_range("2024-01-01", periods=40), "y": np.arange(40.0) ** 2})
    forwards = bootfold.run(dataset=table, formula="y ~ 1", resampling="rolling")
    assert "10 origins; the first trains on 20 rows and predicts 2" in " ".join(repr(forwards).split())
    with pytest.raises(BootfoldError, match=r"Set resampling\.order: Date"):
        bootfold.run(dataset=table[::-1], formula="y ~ 1", resampling="rolling")


@pytest.mark.parametrize(
    ("cost", "larger_is_better"),
    [
        ("cor(y, yhat)", True),
        ("mean(abs(y - yhat) < 2)", True),
        ("max(abs(y - yhat))", False),
        ("mean(y - yhat)", False),
        ("sum(yhat - y)", False),
        ({"expr": "cor(y, yhat)", "maximise": False}, False),
    ],
)
def test_an_expressions_direction(cost, larger_is_better):
    for seed in range(5):
        dataset = {"name": "auto", "sample": 100, "seed": seed}
        (found,) = bootfold.run(dataset=dataset, formula="mpg ~ weight", cost=cost).jobs[0].candidates
        assert found.quantities[0].larger_is_better is larger_is_better


@pytest.mark.parametrize(
    ("cost", "model", "larger_is_better"),
    [
        (f1_score, {"kind": "knn", "k": 1}, True),
        ("mean(y * log(yhat) + (1 - y) * log(1 - yhat))", "ridge", True),
        ("mean(abs(y - yhat) > 0.5)", "ridge", False),
    ],
)
def test_the_direction_for_classes(cost, model, larger_is_better):
    (found,) = bootfold.run(dataset="mtcars", formula="am ~ wt + hp", model=model, cost=cost).jobs[0].candidates
    assert found.quantities[0].larger_is_better is larger_is_better


def test_a_probability_is_not_compared_with_a_class():
    keys = {"dataset": "mtcars", "formula": "am ~ wt + hp", "cost": ["mean(y != yhat)", "error_rate"]}
    with pytest.raises(BootfoldError, match="never equals y"):
        bootfold.run(model="logistic", **keys)
    best = bootfold.run(model={"kind": "knn", "k": 1}, **keys).best
    assert best.cost == best.error_rate


def test_a_baseline_for_three_classes_predicts_their_shares():
    keys = {"dataset": "mtcars", "formula": "factor(gear) ~ 1", "resampling": "loocv", "cost": "log_loss"}
    counts = np.array([15, 12, 5])
    assert bootfold.run(model="multinomial", **keys).best.log_loss == pytest.approx(
        -counts @ np.log((counts - 1) / 31) / 32
    )
