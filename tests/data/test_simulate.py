import numpy as np
import pytest
from scipy import stats

from bootfold.data.simulate import Simulate
from bootfold.language.functions import Functions
from bootfold.schemes.streams import Streams

N = 20_000


def drawn(**options):
    return Simulate(n=N, **options).draw(N, np.random.default_rng(0), Functions())


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("normal()", stats.norm()),
        ("normal(sd = 3, 1)", stats.norm(1, 3)),
        ("uniform(-1, 3)", stats.uniform(-1, 4)),
        ("t(4)", stats.t(4)),
        ("exponential(2)", stats.expon(scale=0.5)),
        ("gamma(3, rate = 2)", stats.gamma(3, scale=0.5)),
        ("lognormal(1, 0.5)", stats.lognorm(0.5, scale=np.e)),
        ("chisq(3)", stats.chi2(3)),
        ("beta(2, 5)", stats.beta(2, 5)),
        ("bernoulli(0.3)", stats.bernoulli(0.3)),
        ("binomial(10, 0.3)", stats.binom(10, 0.3)),
        ("poisson(4)", stats.poisson(4)),
        ("normal() + normal()", stats.norm(0, np.sqrt(2))),
    ],
)
def test_distributions(text, law):
    x = drawn(columns={"x": text})["x"]
    points = law.ppf([0.1, 0.3, 0.5, 0.9])
    assert (x[:, None] <= points).mean(axis=0) == pytest.approx(law.cdf(points), abs=0.012)


def test_columns_refer_to_earlier_ones():
    columns = drawn(columns={"x": "normal()", "z": "normal(0.6 * x, 0.8)", "g": "ifelse(x > 0, 'up', 'down')"})
    assert np.corrcoef(columns["x"], columns["z"])[0, 1] == pytest.approx(0.6, abs=0.02)
    assert ((columns["g"].texts() == "up") == (columns["x"] > 0)).all()


@pytest.mark.parametrize(("noise", "sd"), [(0.5, lambda x: 0.5), ("x", lambda x: x), (None, lambda x: 1)])
def test_noise(noise, sd):
    columns = drawn(columns={"x": "uniform(1, 2)"}, mean="1 + 2 * x", noise=noise)
    assert stats.kstest((columns["y"] - 1 - 2 * columns["x"]) / sd(columns["x"]), "norm").pvalue > 0.01


def test_no_noise():
    assert (drawn(columns={"x": "normal()"}, mean=3, noise=0)["y"] == 3).all()


def test_two_classes():
    columns = drawn(columns={"x": "bernoulli()"}, probability="0.2 + 0.5 * x")
    assert [columns["y"][columns["x"] == x].mean() for x in (0, 1)] == pytest.approx([0.2, 0.7], abs=0.015)


def test_the_datasets_seed_overrules_the_experiments(load):
    model = {"simulate": {"n": 5, "columns": {"x": "normal()"}, "mean": "x"}}
    assert load(model, streams=Streams(1)).digest != load(model, streams=Streams(2)).digest
    assert load({**model, "seed": 1}, streams=Streams(2)).digest == load(model, streams=Streams(1)).digest


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"columns": {"x": "normall()"}}, "Did you mean normal?"),
        ({"columns": {"x": "normal(0, 1, 2)"}}, "the form is normal(mean, sd)"),
        ({"columns": {"x": "normal(scale = 2)"}}, "the form is normal(mean, sd)"),
        ({"columns": {"x": "t()"}}, "the form is t(df)"),
        ({"columns": {"x": "normal(0, -1)"}}, "in range"),
        ({"columns": {"x": "normal('a')"}}, "in range"),
        ({"columns": {"x": "binomial(2.5, 0.5)"}}, "in range"),
        ({"columns": {"x": "z", "z": "normal()"}}, "dataset.simulate.columns.x: z is not a known name"),
        ({"columns": {"x": "log(normal())"}}, "finite number"),
        ({"mean": "x", "noise": -1}, "dataset.simulate.noise"),
        ({"probability": "x"}, "expit()"),
        ({"probability": 0.5, "mean": 1}, "one or the other"),
        ({"columns": {"y": "normal()"}, "mean": 1}, "y is the response"),
        ({"n": 10**12}, "limit"),
        ({"meen": 1}, "dataset.simulate.meen is not a known key. Did you mean mean?"),
    ],
)
def test_mistakes(options, words, refusal):
    assert words in refusal({"simulate": {"n": 50, "columns": {"x": "normal()"}, **options}})
