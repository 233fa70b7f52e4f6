"""Groups that are drawn twice, strata of several columns, and the options of aggregates."""

import numpy as np
import pandas as pd
import pytest

from bootfold import BootfoldError


def mean_of_means(values, labels):
    return pd.Series(values).groupby(labels).mean().mean()


@pytest.mark.parametrize("labels", [np.arange(8), [*"abcdefgh"]], ids=["numbers", "text"])
@pytest.mark.parametrize("statistic", [lambda rows: mean_of_means(rows.x, rows.g), "own(x, g)"], ids=["frame", "file"])
def test_a_group_that_is_drawn_twice_counts_twice(record, labels, statistic):
    table = {"g": np.repeat(labels, 3), "x": np.random.default_rng(0).normal(size=24)}
    found = record(table, [statistic, "mean(x)"], 50, groups="g", functions={"own": mean_of_means})
    of_groups, of_rows = found.tables["replicates"].to_numpy().T
    np.testing.assert_allclose(of_groups, of_rows)


@pytest.mark.parametrize(
    ("function", "expression"),
    [
        (lambda rows: rows.mpg.corr(rows.carb), "cor(mpg, carb)"),
        (lambda rows: (rows.carb == 4).mean(), "mean(carb == 4)"),
    ],
)
def test_a_function_that_reads_the_groups_values_keeps_them(record, function, expression):
    ours, theirs = record("mtcars", [function, expression], 50, groups="carb").tables["replicates"].to_numpy().T
    np.testing.assert_allclose(ours, theirs)


def test_strata_of_two_columns_are_rs_interaction(record):
    found = record("mtcars", "mean(mpg)", 200, strata=["am", "vs"], rng="r", seed=3)
    assert found.metrics["statistic_se"] == pytest.approx(0.565607604399)
    assert "stratified by am and vs" in found.facts["scheme"]


@pytest.mark.parametrize(
    ("expression", "in_r"),
    [
        ("mean(mpg, trim = 0.1)", 19.696153846154),
        ("mean(hp, 0.25)", 136.5625),
        ("mean(hp, trim = 0.6)", 123),
        ('cor(mpg, cyl, method = "spearman")', -0.910801310862),
        ('cor(mpg, cyl, use = "complete.obs", method = "kendall")', -0.79531340862),
    ],
)
def test_options_mean_what_they_mean_in_r(record, expression, in_r):
    found = record("mtcars", expression, 50, engine="verify")
    assert found.metrics["statistic"] == pytest.approx(in_r)
    assert found.metrics["statistic_valid"] == 50


@pytest.mark.parametrize(
    ("expression", "keys", "message"),
    [
        ("mean(mpg, trim = 0.1)", {"weights": "wt"}, "trim can't be used with weights"),
        ("mean(mpg, wt)", {}, "trim must be one share"),
        ('cor(mpg, wt, method = "rank")', {}, "spearman"),
        ("diff(tapply(mpg, am, middle))", {}, r"calls diff\(\)"),
    ],
)
def test_mistakes(record, expression, keys, message):
    with pytest.raises(BootfoldError, match=message):
        record("mtcars", expression, 50, **keys)
