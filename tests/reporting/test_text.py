import csv
import io
import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bootfold.reporting.export import csv_text
from bootfold.reporting.numbers import interval, number
from bootfold.reporting.parameters import flattened
from bootfold.reporting.text import markdown_text, printable


@pytest.mark.parametrize(
    ("value", "digits", "shown"),
    [
        (2.79173208118724, 7, "2.791732"),
        (14.3509817145076, 7, "14.35098"),
        (-0.000123456, 4, "-0.0001235"),
        (544365.16, 4, "544365"),
        (9.99996, 4, "10.00"),
        (1.2e-12, 4, "1.200e-12"),
        (3e15, 4, "3.000e+15"),
        (-0.0, 4, "0"),
        (math.inf, 4, "Inf"),
        (math.nan, 4, "undefined"),
    ],
)
def test_numbers_keep_their_significant_digits(value, digits, shown):
    assert number(value, digits) == shown


def test_the_ends_of_a_narrow_interval_far_from_zero_differ():
    assert interval(1e9 + 0.12, 1e9 + 0.56) == "[1000000000.12, 1000000000.56]"


def test_settings_are_named_as_on_the_command_line():
    settings = {
        "resampling": {"kind": "kfold", "k": 5, "strata": None},
        "cost": [{"kind": "error_rate", "threshold": 0.4}, {"kind": "auc"}],
        "statistic": [],
        "model": {"kind": "mlp", "hidden_layer_sizes": [8, 4]},
    }
    assert flattened(settings) == {
        "resampling": "kfold",
        "resampling.k": 5,
        "cost.1": "error_rate",
        "cost.1.threshold": 0.4,
        "cost.2": "auc",
        "model": "mlp",
        "model.hidden_layer_sizes": "8, 4",
    }


def test_control_characters_are_written_out():
    assert printable("a\x1b[2J\r\nb\u202e\x9b é") == "a\\x1b[2J b\\u202e\\x9b é"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("ab1 *_`~[]()<>!#&;$|\\:/.-+=", min_size=1).map(str.strip).filter(bool))
def test_markdown_shows_any_text_as_it_is(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for page in (f"| {markdown_text(text)} |\n| --- |", f"- {markdown_text(text)}", markdown_text(text)):
        (inline,) = [token for token in parser.parse(page) if token.type == "inline"]
        assert [(child.type, child.content) for child in inline.children] == [("text", text)]


def test_csv_defuses_formulas_and_keeps_every_digit():
    frame = pd.DataFrame({"=name": ["=1+1", " @x", "-2+3", "plain"], "value": [-1.2e-12, 1 / 3, math.inf, -2.0]})
    heading, *rows = csv.reader(io.StringIO(csv_text(frame)))
    assert heading == ["'=name", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "' @x", "'-2+3", "plain"]
    assert [float(row[1]) for row in rows] == frame["value"].tolist()
