import contextlib
import random

import numpy as np
import pandas as pd
import pytest

import bootfold
from bootfold.core.columns import Factor
from bootfold.language.elementwise import ELEMENTWISE
from bootfold.language.evaluate import evaluate
from bootfold.language.functions import Functions
from bootfold.language.parser import parse
from bootfold.language.syntax import deparse

COLUMNS = {"x": np.array([1.0, 2, np.nan, 4]), "g": Factor(np.array([0, 1, 1, -1]), ("a", "b"))}
NAN = np.nan


@pytest.mark.parametrize(
    ("text", "in_r"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-1", 0.5),
        ("2 ** 3", 8),
        ("7 - 2 - 1", 4),
        ("8 / 2 / 2", 2),
        ("-7 %% 3", 2),
        ("7 %/% 2 * 2", 6),
        ("!1 == 2", True),
        ("TRUE + TRUE", 2),
        ("1 > 2 | 2 > 1 & 3 > 4", False),
        ("round(2.5) + log(8, base = 2)", 5),
        ("3 %in% 1:4", True),
        ("x > 1", [0, 1, NAN, 1]),
        ("x != 2", [1, 0, NAN, 1]),
        ("x > 1 & FALSE", [0, 0, 0, 0]),
        ("x > 1 | g == 'b'", [0, 1, 1, 1]),
        ("g != \N{LEFT DOUBLE QUOTATION MARK}a\N{RIGHT DOUBLE QUOTATION MARK}", [0, 1, 1, NAN]),
        ("ifelse(x < 2, 10, x)", [10, 2, NAN, 4]),
        ("is.na(x) + is.na(g)", [0, 0, 1, 1]),
        ("5 \N{MINUS SIGN} 1e0", 4),
    ],
)
def test_expressions_mean_what_they_mean_in_r(text, in_r):
    np.testing.assert_array_equal(evaluate(parse(text, "key"), COLUMNS, Functions()), in_r)


ATOMS = [
    "wt",
    "hp",
    "cyl",
    "am",
    ".",
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "1e308",
    "'a'",
    "TRUE",
    "pi",
    "c(1, 2)",
    "factor(cyl)",
]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|", "~"]
CALLS = [name for name in ELEMENTWISE if name[0].isalpha()] + 6 * ["poly", "ns", "bs", "scale", "offset", "cbind", "I"]
CALLS += 2 * ["mean", "n", "cor", "quantile", "min", "sd", "s", "factor", "ifelse"]
KEYWORDS = ["", "", "", "", "df = ", "raw = ", "knots = ", "degree = ", "center = ", "levels = ", "na.rm = "]


def random_expression(draw, depth):
    kind = draw.random() if depth else 0
    inner = lambda: random_expression(draw, depth - 1)  # noqa: E731
    if kind < 0.3:
        return draw.choice(ATOMS)
    if kind < 0.55:
        return f"({inner()} {draw.choice(OPERATORS)} {inner()})"
    if kind < 0.6:
        return draw.choice([f"{inner()}[{inner()}]", f"-{inner()}", f"!{inner()}"])
    later = [draw.choice(KEYWORDS) + inner() for _ in range(draw.choice([0, 0, 1, 1, 2]))]
    return f"{draw.choice(CALLS)}({', '.join([inner(), *later][: draw.choice([0] + 19 * [3])])})"


def test_printing_a_tree_and_parsing_it_gives_the_same_tree():
    draw, checked = random.Random(0), 0
    for _ in range(1500):
        with contextlib.suppress(bootfold.BootfoldError):
            tree = parse(random_expression(draw, 4), "key")
            checked += 1
            assert parse(deparse(tree), "key") == tree
    assert checked > 1000


@pytest.mark.filterwarnings("error")
def test_any_formula_runs_or_gets_a_message(seed=0, count=1200):
    draw, ran = random.Random(seed), 0
    for _ in range(count):
        left = "mpg" if draw.random() < 0.8 else random_expression(draw, 2)
        text = f"{left} ~ {random_expression(draw, draw.choice([1, 2, 3]))}"
        if draw.random() < 0.1:
            place = draw.randrange(len(text))
            text = text[:place] + draw.choice("()[]`'\",=$\\\0é ") + text[place + 1 :]
        try:
            ran += len(bootfold.run(dataset="mtcars", formula=text, resampling={"kind": "kfold", "k": 2}).table)
        except bootfold.BootfoldError:
            continue
        except Exception as error:
            error.add_note(text)
            raise
    assert ran > count / 10


def test_dates_compare_in_time_order():
    days = pd.DataFrame({"day": pd.date_range("2023-12-25", periods=20), "x": np.arange(20.0) % 7})
    assert bootfold.run(dataset={"frame": days, "where": 'day >= "2024-01-01"'}, formula="x ~ 1").table.n[0] == 13


@pytest.mark.parametrize("statistic", ["cov(1, wt)", "cor(wt, 1)", "sd(1, na.rm = am)"])
def test_a_weighted_aggregate_of_one_number_gets_a_message(statistic):
    with pytest.raises(bootfold.BootfoldError, match="needs a column"):
        bootfold.run(dataset="mtcars", statistic=statistic, weights="hp")
