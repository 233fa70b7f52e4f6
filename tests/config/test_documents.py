"""Experiment files as people type them."""

import contextlib
import os

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bootfold import BootfoldError
from bootfold.config.documents import read_document, read_value

CLEAN = """\
dataset: mtcars
formula: mpg ~ wt + hp
resampling:
  kind: kfold
  k: 10
interval: {level: 0.9}
"""


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("  k", "\tk"),
        CLEAN.replace("  k:", "\tk:"),
        f"```yaml\n{CLEAN}```\n",
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace("  k", "\xa0\xa0k"),
        CLEAN.replace("mpg ~ wt + hp", "\u201cmpg ~ wt + hp\u201d"),
        CLEAN.replace("mtcars", "\u2018mtcars\u2019"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"# Qualit\xe9 du mod\xe8le \u2013 d\xe9j\xe0 vu\n{CLEAN}".encode("cp1252"),
        f"---\n{CLEAN}...\n",
        f"# @package _global_\n{CLEAN}",
        CLEAN.replace("k: 10", 'k: "10"'),
        CLEAN.replace("k: 10", "k: 1e1"),
        CLEAN.replace("k: 10", "k: 1_0"),
        CLEAN.replace("k: 10", "k: 010"),
        CLEAN.replace("0.9", "90%"),
        CLEAN.replace("{level: 0.9}", "90 %"),
        CLEAN.replace("kfold", "K-Fold"),
        CLEAN.replace("wt + hp", "wt\n  + hp"),
        CLEAN.replace("mpg ~ wt + hp", "|\n  mpg ~ wt +\n    hp"),
        CLEAN.replace("mpg ~ wt + hp", ">\n  mpg ~ wt +\n  hp"),
        CLEAN + "weights:\nselect: none\n",
    ],
)
def test_a_typed_file_equals_the_clean_one(experiment_of, typed):
    assert experiment_of(typed).settings() == experiment_of(CLEAN).settings()


def test_a_kind_may_be_in_capitals(experiment_of):
    assert experiment_of("dataset: mtcars\nformula: mpg ~ wt\nresampling: LOOCV").resampling.kind == "loocv"


@pytest.mark.parametrize("times", ["1e4", "10_000", "1.0e+4", '"10000"', '"10_000"'])
def test_ten_thousand(experiment_of, times):
    assert (
        experiment_of(f"dataset: mtcars\nstatistic: mean(mpg)\nresampling: {{times: {times}}}").resampling.times
        == 10000
    )


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("`miles per gallon` ~ wt", "`miles per gallon` ~ wt"),
        ("[y ~ poly(x, 2), `a, b` ~ x]", ["y ~ poly(x, 2)", "`a, b` ~ x"]),
        ("[y ~ a:b, mean(x[g == 1])]", ["y ~ a:b", "mean(x[g == 1])"]),
        ("{expr: quantile(x, 0.9), label: top}  # a comment", {"expr": "quantile(x, 0.9)", "label": "top"}),
        ("{kind: knn, n_neighbors: ${k}}", {"kind": "knn", "n_neighbors": "${k}"}),
        ("{url: ${oc.env:URL,a}, where: g == 'a, b'}", {"url": "${oc.env:URL,a}", "where": "g == 'a, b'"}),
        ("[yes, No, off, 010, 2024-01-02, 1:10, true]", ["yes", "No", "off", "010", "2024-01-02", "1:10", True]),
        ('name == "O\u2019Brien"', 'name == "O\u2019Brien"'),
        (r'"C:\new\table.csv"', "C:/new/table.csv"),
        (r"C:\Users\me\table.csv", r"C:\Users\me\table.csv"),
        ('"\t"', "\t"),
    ],
)
def test_values_stay_whole(write, typed, read):
    assert read_document(write("a.yaml", f"key: {typed}")).content == {"key": read}


def test_a_class_label_stays_text(experiment_of):
    assert experiment_of("dataset: default\nformula: default ~ balance\npositive: yes").positive == "yes"
    assert experiment_of("dataset: default\nformula: default ~ balance\npositive: 010").positive == "010"


def test_a_windows_path_is_relative_to_the_file(experiment_of, tmp_path):
    experiment = experiment_of("dataset: data\\new.csv\nformula: y ~ x", name="study/a.yaml")
    assert experiment.dataset.path == str(tmp_path / "study/data/new.csv")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (CLEAN + "dataset: auto\n", "line 7.*dataset is already set on line 1"),
        (CLEAN.replace("{level: 0.9}", "{level: 0.9") + "seed: 1\n", "line 6.*not closed"),
        (CLEAN.replace("mpg ~", '"mpg ~'), "line 2.*quote is not closed"),
        (CLEAN.replace("formula: ", "formula:"), "line 2.*space after the colon"),
        (CLEAN.replace("  k: 10", "     k: 10"), "line 5.*indentation"),
        (CLEAN.replace("  k: 10", " k: 10"), "line 5.*indentation"),
        (CLEAN.replace("mtcars", r'"data\my.csv"'), "line 1.*backslash"),
        (CLEAN.replace("mtcars", r'"data\new.csv"'), "line 1.*backslash"),
        (CLEAN.replace("k: 10", "k: ten"), "line 5: resampling.k is 'ten'"),
        (CLEAN.replace("k: 10", "repeat_s: 3"), "line 5: resampling.repeat_s .* repeats"),
        (CLEAN.replace("formula", "Formula"), "line 2: Formula .* Did you mean formula"),
        (CLEAN + "k: 5\n", "line 7: k .* Did you mean resampling.k"),
        (CLEAN + "seed: \x07\n", "line 7.*control character"),
        (CLEAN + "seed: !!python/object/apply:os.getpid []\n", "line 7.*not allowed"),
        (CLEAN + "---\n" + CLEAN, "line 7"),
        ("- a\n- b\n", "line 1.*key: value"),
        ("", "line 1.*key: value"),
    ],
)
def test_a_mistake_names_its_line(study_of, typed, words):
    with pytest.raises(BootfoldError, match=f"trial.yaml, {words}"):
        study_of(typed)


def test_aliases_and_merge_keys_work(write):
    text = "base: &base {kind: kfold, k: 5}\nresampling: {<<: *base, k: 3}"
    assert read_document(write("a.yaml", text)).content["resampling"] == {"kind": "kfold", "k": 3}


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)),
        "a0: &a0 {x: 1}\n" + "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9}]}}\n" for n in range(1, 12)),
        "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000)),
        "a: &a [*a]",
        "a: " + "[" * 100_000,
        "a: " + "x" * 3_000_000,
    ],
    ids=["aliases", "merges", "chain", "cycle", "depth", "size"],
)
def test_a_file_past_a_limit_is_refused(write, text):
    with pytest.raises(BootfoldError, match="limit"):
        read_document(write("a.yaml", text))


EXAMPLES = settings(max_examples=int(os.environ.get("BOOTFOLD_FUZZ", 100)), derandomize=True, deadline=None)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("ab 1.:#,[]{}()$~`-_'\"\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=3),
    max_leaves=8,
)


@EXAMPLES
@given(value=json_values, flow=st.booleans())
def test_what_pyyaml_writes_reads_back(tmp_path_factory, value, flow):
    path = tmp_path_factory.getbasetemp() / "dumped.yaml"
    path.write_text(yaml.safe_dump({"key": value}, default_flow_style=flow, default_style="'" if flow else None))
    assert read_document(path).content == {"key": value}


@EXAMPLES
@given(text=st.text(" \t\n:-?[]{},&*!|>'\"%@`#\\$()~.a1e_<\0\x85\u201c\u201d", max_size=30))
def test_any_value_is_read_or_refused(text):
    with contextlib.suppress(BootfoldError):
        assert isinstance(read_value(text, "key"), str | int | float | list | dict | None)
