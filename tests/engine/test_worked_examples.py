"""The figures that R prints for the textbook examples in experiments/."""

from pathlib import Path

import pytest

import bootfold

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def table(name):
    return bootfold.run(EXPERIMENTS / f"{name}.yaml").table


def printed(*figures):
    return pytest.approx(list(figures), rel=5e-7)


@pytest.mark.parametrize(("seed", "degree", "figures"), [(1234, 4, (3.299353, 1.164305)), (1, 2, (4.658177, 1.885572))])
def test_holdout(seed, degree, figures):
    best = table(f"mtcars_holdout_seed{seed}").set_index("rank").loc[1]
    assert best.degree == degree
    assert [best.rmse, best.absolute_mean_error] == printed(*figures)


def test_leave_one_out_picks_a_quadratic_without_refitting():
    results = bootfold.run(EXPERIMENTS / "mtcars_loocv.yaml")
    best = results.table.set_index("rank").loc[1]
    assert [best.degree, best.rmse] == printed(2, 2.791732)
    assert [candidate.facts["shortcut_splits"] for candidate in results.jobs[0].candidates] == [32] * 10


def test_auto():
    found = table("auto_loocv")
    assert [*found.mse, *found.mse_adjusted] == printed(11.89897, 12.00069, 11.89865, 12.00019)
    assert [round(found.anova_p[1], 4), round(found.anova_deviance[1], 3), found.anova_df[1]] == [0.5509, 14.061, 2]
    found = table("auto_10_fold")
    assert [found.mse[0], found.mse_adjusted[0]] == printed(11.88056, 11.86819)


def test_titanic(titanic):
    found = table("titanic_loocv").loc[0, ["mse", "mse_adjusted", "error_rate", "error_rate_adjusted"]]
    assert list(found) == printed(0.1666763, 0.1666713, 0.24, 0.2399939)
    found = table("titanic_10_fold")
    assert list(found.error_rate) == printed(0.24, 0.2371429, 0.2585714)
    assert list(found.error_rate_adjusted) == printed(0.2415714, 0.2367143, 0.2598571)


def test_an_unseen_level_gets_the_average_effect():
    found = bootfold.run(dataset="mtcars", formula="mpg ~ wt + factor(carb)", resampling="loocv", cost="mse").table
    assert [found.mse[0], found.unseen_level_rows[0]] == printed(10.7518863885907, 2)


@pytest.mark.parametrize(
    ("formula", "in_r"), [("mpg ~ ns(hp, df = 4)", 11.0115120398288), ("mpg ~ 0 + scale(wt) + hp", 84.5101419283594)]
)
def test_knots_and_scales_come_from_the_training_rows(formula, in_r):
    assert list(bootfold.run(dataset="mtcars", formula=formula, resampling="loocv", cost="mse").table.mse) == printed(
        in_r
    )


def test_an_aliased_column_is_dropped():
    """The figure of lm, glm and cv.glm. With epsilon = 1e-13 glm keeps the column, and its answer is rounding noise."""
    found = bootfold.run(dataset="mtcars", formula="mpg ~ wt + hp + I(wt + hp)", resampling="loocv", cost="mse").table
    assert list(found.mse) == printed(7.70332059486786)
