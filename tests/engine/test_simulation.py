"""Against closed forms."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bootfold

N, NOISE = 30, 0.5
LINE = {"simulate": {"n": N, "columns": {"x": "normal(0, 1)"}, "mean": "1 + 2 * x", "noise": NOISE}}


def test_the_parts_of_a_mean_and_of_a_line():
    scheme = {"kind": "simulation", "times": 800, "test": 20_000}
    found = bootfold.run(dataset=LINE, formula=["y ~ 1", "y ~ x"], resampling=scheme, cost="mse").table
    variances = np.array([(4 + NOISE**2) / N, NOISE**2 * (1 / N + (1 + 1 / N) / (N - 3))])
    assert list(found.bias2) == pytest.approx([4, 0], rel=0.03, abs=2e-4)
    assert list(found.variance) == pytest.approx(variances, rel=0.12)
    assert list(found.irreducible) == pytest.approx([NOISE**2] * 2)
    assert list(found.mse) == pytest.approx(list(found.bias2 + found.variance + found.irreducible))
    assert (abs(found.mse - ([4, 0] + variances + NOISE**2)) < 3 * found.mse_se).all()
    assert found.mse_train[1] == pytest.approx(NOISE**2 * (N - 2) / N, rel=0.04)
    assert list(found["rank"]) == [2, 1]


def test_the_bayes_error_and_the_limit_of_one_neighbour():
    def mean_of(function):
        return integrate.quad(lambda x: function(special.expit(2 * x)) * stats.norm.pdf(x), -9, 9, points=[0])[0]

    truth = {"simulate": {"n": 1000, "columns": {"x": "normal(0, 1)"}, "probability": "expit(2 * x)"}}
    models = ["logistic", {"kind": "knn", "k": 1}]
    found = bootfold.run(
        dataset=truth, formula="y ~ x", model=models, resampling={"kind": "simulation", "times": 20}
    ).table
    assert found.bayes_error[0] == pytest.approx(mean_of(lambda p: min(p, 1 - p)), abs=0.006)
    assert 0 <= found.error_rate[0] - found.bayes_error[0] < 0.002
    assert found.error_rate[1] == pytest.approx(mean_of(lambda p: 2 * p * (1 - p)), abs=0.012)


def test_the_boundary_table_holds_the_truth_beside_the_fit():
    columns = {"u": "normal(0, 1)", "v": "normal(0, 1)"}
    truth = {"simulate": {"n": 2000, "columns": columns, "probability": "expit(u - 2 * v)"}}
    found = bootfold.run(dataset=truth, formula="y ~ u + v", model="lda", resampling={"kind": "simulation", "times": 2})
    grid = found.jobs[0].candidates[0].tables["boundary"]
    np.testing.assert_allclose(grid.truth, special.expit(grid.x1 - 2 * grid.x2))
    assert np.mean((grid.truth > 0.5) == (grid.yhat > 0.5)) > 0.97


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"dataset": "mtcars", "formula": "mpg ~ wt"}, "needs dataset.simulate"),
        ({"formula": "exp(y) ~ x"}, "truth is of y"),
        ({"select": "nested"}, "select"),
    ],
)
def test_mistakes(experiment, message):
    with pytest.raises(bootfold.BootfoldError, match=message):
        bootfold.run(**{"dataset": LINE, "formula": "y ~ x", "resampling": "simulation"} | experiment)
