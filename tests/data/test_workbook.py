import datetime
from pathlib import Path

import openpyxl
import pytest


@pytest.fixture
def workbook(tmp_path):
    """A function from sheets' rows to a file. `change` edits the book before it is saved."""

    def write(change=None, name="book.xlsx", **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        if change:
            change(book)
        book.save(tmp_path / name)
        return tmp_path / name

    return write


def rows_of(frame):
    return [list(frame.columns), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


NOTES = [["About"], ["Collected by hand"], ["Do not share"]]
SAME_AS_CLEAN = {
    "clean": lambda rows: {"data": rows},
    "title and margin": lambda rows: {"data": [[], ["Survey"], [], *([None, *row] for row in rows)]},
    "blank rows and a note": lambda rows: {"data": [*rows[:4], [], *rows[4:], [], ["Source: us"]]},
    "all stored as text": lambda rows: {
        "data": [[cell if cell is None else str(cell) for cell in row] for row in rows]
    },
    "some stored as text": lambda rows: {"data": [*rows[:2], [str(cell) for cell in rows[2]], *rows[3:]]},
    "error cell": lambda rows: {"data": [["#DIV/0!" if cell is None else cell for cell in row] for row in rows]},
    "notes before": lambda rows: {"about": NOTES, "blank": [], "data": rows},
    "notes after": lambda rows: {"data": rows, "about": NOTES},
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_workbook_gives_what_the_frame_gives(form, people, workbook, load):
    table = load(workbook(**SAME_AS_CLEAN[form](rows_of(people))))
    assert (table.digest, table.rows_dropped) == (load(people).digest, 1)


def test_the_first_bytes_overrule_the_extension(people, workbook, saved, load):
    assert load(workbook(name="book.csv", data=rows_of(people))).digest == load(people).digest
    assert load(saved(people.to_csv(sep="\t"), "export.xls")).digest == load(people).digest


def test_choosing_a_sheet(workbook, load, refusal, contents):
    path = workbook(**{"Old": [["x"], [1], [2]], "2024": [["x", "z"], [3, 0], [4, 0]]})
    first = load(path)
    assert (contents(first), first.inferred) == ({"x": [1, 2]}, {"sheet": "Old"})
    assert "also has 2024" in first.notes[0]
    assert "also has 2024" in refusal(path, "z")
    for sheet in ("2024", 2024, 2):
        assert contents(load(path, "x", sheet=sheet)) == {"x": [3, 4]}
    assert "Did you mean Old?" in refusal(path, sheet="Olt")


def test_a_hidden_sheet_is_read_only_by_name(workbook, load, contents):
    def hide(book):
        book["draft"].sheet_state = "hidden"
        book.active = 1

    path = workbook(hide, draft=[["x"], [1], [2]], final=[["x"], [3], [4]])
    assert contents(load(path)) == {"x": [3, 4]}
    assert contents(load(path, sheet="draft")) == {"x": [1, 2]}


def test_merged_cells_fill_their_rows(workbook, load, contents):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "A3:A4"):
            book.active.merge_cells(cells)

    path = workbook(merge, data=[["arm", "size"], [None, "x", "y"], ["a", 1, 2], [None, 3, 4], ["b", 5, 6]])
    assert contents(load(path)) == {"arm": ["a", "a", "b"], "x": [1, 3, 5], "y": [2, 4, 6]}


def test_a_message_names_the_cell(workbook, refusal):
    path = workbook(data=[["Title"], ["x", "y"], [1, 1.234], [], [2, "ten"], [3, 2.5], [4, 3]])
    assert "book.xlsx, data row 2 (cell B5): column y has 'ten'" in refusal(path)


def test_totals(workbook, load, refusal):
    path = workbook(data=[["x", "y"], [1, 2], [3, 4], [5, 6], ["Total", 12]])
    assert "row 5: column x has 'Total'" in refusal(path, "y")
    assert load(path, totals="drop").columns["x"].tolist() == [1, 3, 5]


def test_dates_order_rows_but_are_no_predictors(workbook, load, refusal):
    path = workbook(data=[["day"], [datetime.datetime(2024, 2, 1, 6)], [datetime.date(2023, 12, 31)]])
    assert load(path, labels=("day",)).columns["day"].levels == ("2023-12-31", "2024-02-01 06:00:00")
    assert "(cell A2): column day" in refusal(path, "day")


def test_an_empty_or_damaged_workbook(workbook, saved, refusal):
    assert "book.xlsx is empty" in refusal(workbook(data=[]))
    assert "cut.xlsx can't be read" in refusal(saved(workbook(data=[["x"], [1]]).read_bytes()[:900], "cut.xlsx"))


@pytest.mark.parametrize("name", ["cars.xls", "cars.ods"])
def test_other_kinds_of_workbook(name, load, contents):
    """Saved by xlwt and by odfpy."""
    found = contents(load(Path(__file__).with_name("files") / name))
    assert found == {"car": ["Fiat", "Lotus", "Volvo"], "mpg": [32.4, 30.4, 21.4]}
