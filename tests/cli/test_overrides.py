import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bootfold import BootfoldError
from bootfold.cli.overrides import read_overrides
from bootfold.config.expansion import expand
from bootfold.config.keys import KEYS


@pytest.mark.parametrize(
    ("word", "key", "value"),
    [
        ("formula=mpg ~ poly(wt, 2) + a:b", "formula", "mpg ~ poly(wt, 2) + a:b"),
        ("formula=`gr\xf6\xdfe, cm` ~ .", "formula", "`gr\xf6\xdfe, cm` ~ ."),
        ("formula='y ~ x'", "formula", "y ~ x"),
        ("formula=[y ~ poly(x, 2), y ~ a:b]", "formula", ["y ~ poly(x, 2)", "y ~ a:b"]),
        ("statistic=mean(x[g == 'a, b']) # 1", "statistic", "mean(x[g == 'a, b']) # 1"),
        ("dataset.where='a' == g & h == 'b'", "dataset.where", "'a' == g & h == 'b'"),
        ("dataset=https://example.test/a.csv?x=1", "dataset", "https://example.test/a.csv?x=1"),
        ("dataset.separator=,", "dataset.separator", ","),
        ("resampling={kind:kfold,k:5}", "resampling", {"kind": "kfold", "k": 5}),
        ("model=[lm,{kind: knn, n_neighbors: ${k}}]", "model", ["lm", {"kind": "knn", "n_neighbors": "${k}"}]),
        ("sweep={formula:[y~a,y~b+a:b],seed:[1,2]}", "sweep", {"formula": ["y~a", "y~b+a:b"], "seed": [1, 2]}),
        ("dataset={url:https://example.test/a.csv}", "dataset", {"url": "https://example.test/a.csv"}),
        ("cost=rmse,mae", "cost", ["rmse", "mae"]),
        ("compare.degree=1,2", "compare.degree", [1, 2]),
        ("+resampling.k=5", "resampling.k", 5),
        ("++resampling.times=1e4", "resampling.times", 10000),
        ("~weights", "weights", None),
        ("positive=yes", "positive", "yes"),
        ("resume=true", "resume", True),
    ],
)
def test_one_value(word, key, value):
    assert read_overrides([word], multirun=False).values == {key: [value]}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("loocv,kfold", ["loocv", "kfold"]),
        ("y ~ poly(x, 2), y ~ x", ["y ~ poly(x, 2)", "y ~ x"]),
        ("{kind: kfold, k: 5},[a,b]", [{"kind": "kfold", "k": 5}, ["a", "b"]]),
        ("range(3)", [0, 1, 2]),
        ("range(1,6,2),9", [1, 3, 5, 9]),
        ("range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("1..3", [1, 2, 3]),
        ("choice(a,'b c')", ["a", "b c"]),
        ("sort(3,1,2)", [1, 2, 3]),
        ("glob(k*)", ["kfold"]),
    ],
)
def test_values_to_sweep(text, values):
    assert read_overrides([f"resampling={text}"], multirun=True).values == {"resampling": values}


@pytest.mark.parametrize(
    ("word", "multirun", "words"),
    [
        ("seed=1,2", False, "Add -m"),
        ("seed=range(1000000000000)", True, "limit"),
        ("seed=range(0,1,1e-12)", True, "limit"),
        ("seed=shuffle(range(1000000000000))", True, "limit"),
        ("seed=range(a)", True, "Hydra can't read"),
        ("seed=range(0)", True, "no values"),
        ("model={kind: knn", False, "not closed"),
    ],
)
def test_mistakes(word, multirun, words):
    with pytest.raises(BootfoldError, match=words):
        read_overrides([word], multirun)


keys = st.builds(
    "{}{}".format,
    st.sampled_from([*KEYS, "v"]),
    st.sampled_from(
        ["", "", "", ".kind", ".k", ".0", ".v", ".expr", ".model", ".path", ".alpha", ".simulate.n", ".seed"]
    ),
)
WORDS = (
    "${v}|${|${seed}|1..3|range(|choice(|interval(|glob(|kind: |null|true|2|0.5|1e999|knn|loocv|mse|mpg ~ wt|mean(mpg)"
)
pieces = st.sampled_from([*"[]{}(),:'\"`~$\\. -#0%", *WORDS.split("|"), "[]", "{}", "{v: 1}", "oc.env:", "expr: "])


@settings(max_examples=int(os.environ.get("BOOTFOLD_FUZZ", 200)), derandomize=True, deadline=None)
@given(
    words=st.lists(st.builds("{}={}".format, keys, st.lists(pieces, max_size=4).map("".join)), max_size=3),
    multirun=st.booleans(),
)
def test_any_overrides_give_jobs_or_a_message(words, multirun):
    with contextlib.suppress(BootfoldError):
        study = expand({"dataset": "mtcars", "formula": "mpg ~ wt"}, read_overrides(words, multirun).values)
        assert all(candidate.experiment.settings() for job in study.jobs for candidate in job.candidates)
