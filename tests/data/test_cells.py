"""What the text in a column is taken to mean."""

import numpy as np
import pytest

from bootfold.core.levels import sort_key
from bootfold.data.cells.numerals import numeral


@pytest.fixture
def column(saved):
    """A function from cells to a file that holds them as column x."""

    def write(*cells, separator=",", beside="a"):
        return saved(
            "".join(f'{left}{separator}"{cell}"\n' for left, cell in [("k", "x"), *((beside, c) for c in cells)])
        )

    return write


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1,234,567", "1,234", "700,000"], [1234567, 1234, 700000]),
        (["1,23,456", "12"], [123456, 12]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234", "12\u00a0345"], [1234, 12345]),
        (["$5", "-$1,200.50", "($3)", "$(4)", "7"], [5, -1200.5, -3, -4, 7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["\u22121.5", "2.5-", "+3", "1E3", ".5", "5."], [-1.5, -2.5, 3, 1000, 0.5, 5]),
        (["\uff11\uff12\uff0e\uff15", "'7"], [12.5, 7]),
        (["007", "12", "1500"], [7, 12, 1500]),
        (["TRUE", "false", "NA", "True"], [True, False, True]),
        (["None", "Some", "NA", "na", "#N/A", ""], ["None", "Some", "na"]),
        (["T", "F"], ["T", "F"]),
        (["1st", "2nd", "3rd", "crew"], ["1st", "2nd", "3rd", "crew"]),
        (["2WD", "4WD"], ["2WD", "4WD"]),
        (["<25", "25-29", "30-35", ">35"], ["<25", "25-29", "30-35", ">35"]),
        (["0", "1", "2", "3+"] * 3, ["0", "1", "2", "3+"] * 3),
        (["4-4-2", "4-3-3"], ["4-4-2", "4-3-3"]),
    ],
)
def test_cells(cells, expected, column, load, contents):
    assert contents(load(column(*cells), "x")) == {"x": expected}


@pytest.mark.parametrize(
    ("cells", "words", "fix", "expected"),
    [
        (["1", "2", "unknown", "4"], "(line 4): column x has 'unknown'", {"missing": ["unknown"]}, [1, 2, 4]),
        (["1", "2", "-", "4"], "dataset.missing", {"missing": "-"}, [1, 2, 4]),
        (["1", "2", "None"], "{x: text}", {"types": {"x": "text"}}, ["1", "2", "None"]),
        (["1", "2", "3", *["dk"] * 9], "'dk'", {"missing": "dk"}, [1, 2, 3]),
        (["1", "2", "3 kg"], "{x: number}", {"types": {"X": "number"}}, [1, 2, 3]),
        (["70 kg", "81.5kg", "66 kg"], "{x: number}", {"types": {"x": "number"}}, [70, 81.5, 66]),
        (["12%", "50 %"], "{x: percent}", {"types": {"x": "percent"}}, [0.12, 0.5]),
        (["1,234", "987"], "dataset.decimal", {"decimal": "."}, [1234, 987]),
        (["1,234", "987"], "(line 2): column x has '1,234'", {"decimal": ","}, [1.234, 987]),
        (["2.62", "3.44", "2,875"], "'2,875'", {"decimal": "."}, [2.62, 3.44, 2875]),
        (["10115", "01067"], "(line 3): column x has '01067'", {"types": {"x": "text"}}, ["10115", "01067"]),
        (["10115", "01067"], "like a code", {"types": {"x": "number"}}, [10115, 1067]),
        (["Male", "Male", "male"], "(line 4): column x has 'male'", {"letter_case": "merge"}, ["Male"] * 3),
        (["AA", "Aa", "aa"], "dataset.letter_case", {"letter_case": "keep"}, ["AA", "Aa", "aa"]),
        (["EMEA", "NA", "APAC"], "not_missing", {"not_missing": "NA"}, ["EMEA", "NA", "APAC"]),
        (["DE", "NA", "FR"], "(line 3)", {"missing": "NA"}, ["DE", "FR"]),
        (["1", "-Inf", "3"], "(line 3): column x has '-Inf'", {"missing": "-Inf"}, [1, 3]),
        (["1970-01-02", "1970-02-01"], "a date", {"types": {"x": "number"}}, [1, 31]),
        (["12:00", "18:00"], "a date", {"types": {"x": "number"}}, [0.5, 0.75]),
        (["Jan 2024", "Feb 2024"], "a date", {"types": {"x": "text"}}, ["Jan 2024", "Feb 2024"]),
    ],
)
def test_a_doubtful_column_gets_a_message_and_its_fix_works(
    cells, words, fix, expected, column, load, refusal, contents
):
    path = column(*cells)
    assert words in refusal(path, "x")
    assert contents(load(path, "x", **fix)) == {"x": expected}


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2,5", "3.5"],
        ["$5", "€5"],
        ["5k", "1.2M", "7k", "3M", "800k"],
        ["4.5", "3-Mar", "2.2"],
        ["0.1", "0.2", "30%"],
        ["1", "2", "<0.5", "4"],
        [f"{size} {unit}" for size in range(1, 9) for unit in ("kg", "g")],
        [f"{feet}ft {inches}in" for feet in range(6) for inches in range(12)],
        [*map(str, range(300)), "ten", "n.d.", "see note"],
    ],
)
def test_measurements_never_become_levels(cells, column, refusal):
    assert "column x has" in refusal(column(*cells), "x")


@pytest.mark.parametrize(
    ("separator", "beside", "cell", "expected"),
    [
        (",", "0.5", "1,234", 1234),
        (";", "0,5", "1,234", 1.234),
        (";", "0,5", "1.234", 1234),
        (";", "0.5", "1.234", 1.234),
        ("\t", "a", "1.234", 1.234),
        (";", "a", "1.234", None),
        (";", "a", "1,234", None),
        (";", "0.5", "1,234", None),
        ("\t", "a", "1,234", None),
        (",", '"0,5"', "1.234", None),
    ],
)
def test_other_columns_settle_a_twofold_number(separator, beside, cell, expected, column, load, refusal):
    path = column(cell, cell, separator=separator, beside=beside)
    if expected is None:
        assert "dataset.decimal" in refusal(path, "x")
    else:
        assert load(path, "x").columns["x"].tolist() == [expected] * 2


def test_tabs_with_the_shape_of_thousands_are_ambiguous(column, refusal):
    assert "dataset.decimal" in refusal(column("987", "1.234", separator="\t"), "x")


def test_codes_and_long_numbers_keep_groups_apart(column, load):
    for cells in (["007", "070", "700"], ["17", "17a", "17b", "17c", "18", "19"], [str(2**60), str(2**60 + 1)]):
        assert len(load(column(*cells), labels=("x",)).columns["x"].levels) == len(cells)


def test_a_number_can_be_declared_missing(column, load, contents):
    assert contents(load(column("1.5", "-999.0", "-999"), "x", missing=[-999])) == {"x": [1.5]}


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2023-12-31"],
        ["1/2/2024", "31/12/2023"],
        ["2/1/24", "12/31/23"],
        ["01.02.2024", "31.12.2023"],
        ["1 Feb 2024", "31-Dec-23"],
        ["February 1, 2024", "Sun, Dec 31 2023"],
        ["2024-02-01T01:00:00+01:00", "12/31/2023 12:00 AM"],
    ],
)
def test_dates_are_labels_in_the_order_of_time(cells, column, load):
    dates = load(column(*cells), labels=("x",)).columns["x"]
    assert (dates.levels, dates.codes.tolist()) == (("2023-12-31", "2024-02-01"), [1, 0])


def test_an_ambiguous_date_needs_its_order(column, load, refusal):
    path = column("01/02/2024", "02/01/2024")
    assert "dataset.date_order" in refusal(path, labels=("x",))
    assert load(path, labels=("x",), date_order="dmy").columns["x"].codes.tolist() == [1, 0]
    assert load(path, labels=("x",), date_order="mdy").columns["x"].codes.tolist() == [0, 1]


def test_a_stray_among_dates_is_refused(column, refusal):
    assert "'soon'" in refusal(column("2024-01-01", "2024-01-02", "soon"), labels=("x",))


def test_levels_sort_as_in_r():
    # sort() in R 4.2 with icuSetCollate(locale = "en_US")
    in_r = ["_x", "-1", "(a)", "<1l", "<25", ">35", "1-1.5l", "1.5-2l", "10", "2", "a", "A", "a b", "a_b", "a-b", "ab"]
    in_r += ["e", "E", "é", "ez", "no", "Ø", "p", "Yes", "Zürich", "Zut"]
    assert sorted(np.random.default_rng(0).permutation(in_r).tolist(), key=sort_key) == in_r


@pytest.mark.parametrize("text", ["", "-", "1,2,3", "1.2.3", "12 34", "--1", "(1", "1e", "1/2", "10²5", "0x1F", "e5"])
def test_not_plain_numbers(text):
    found = numeral(text)
    assert found is None or found.unit
