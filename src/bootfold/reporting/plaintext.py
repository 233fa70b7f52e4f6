"""Results as lines of text that fit a width. Numbers are never cut or wrapped."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from bootfold.reporting.grid import Column, Grid
from bootfold.reporting.methods import headline
from bootfold.reporting.notes import gathered_notes
from bootfold.reporting.numbers import R_DIGITS
from bootfold.reporting.overview import Failure, Overview
from bootfold.reporting.tables import result_grids
from bootfold.reporting.text import printable

MOST_ROWS = 50
MOST_NOTES = 20
_GAP = "  "


class Line(NamedTuple):
    text: str
    style: str = ""


def result_lines(overview: Overview, failures: Sequence[Failure], width: int) -> Iterator[Line]:
    """A heading, the tables, the notes, the failures and, last, the finding."""
    if overview.jobs:
        yield from _wrapped(f"{overview.jobs[0].name}: {headline(overview)}", width, "bold")
        yield Line("")
    for grid in result_grids(overview, R_DIGITS, MOST_ROWS):
        yield from grid_lines(grid, width)
        yield Line("")
    notes = gathered_notes(overview)
    if len(notes) > MOST_NOTES:
        notes[MOST_NOTES:] = [f"{len(notes) - MOST_NOTES:,} more are in the report and in output=json."]
    for note in notes:
        yield from _wrapped(f"Note: {note}", width, indent=_GAP)
    for failure in failures:
        yield from _wrapped(f"Failed: {failure.label}: {failure.reason}", width, "red", indent=_GAP)
    if notes or failures:
        yield Line("")
    yield from _wrapped(overview.finding, width, "bold")


def grid_lines(grid: Grid, width: int) -> Iterator[Line]:
    """Labels too long to stand beside their numbers go above them. Columns that still don't fit go underneath."""
    labels = [column for column in grid.columns if column.is_label]
    figures = [column for column in grid.columns if not column.is_label]
    margin = _width(labels) + len(_GAP) if labels else 0
    beside = margin + _width(figures) <= width or (margin <= width // 3 and len(_GAP) + _width(figures) > width)
    yield from _wrapped(grid.title, width)
    for count, block in enumerate(_blocks(figures, width - (margin if beside else len(_GAP)))):
        if count:
            yield Line("")
        shown = [column for column in grid.columns if column in block or (beside and column.is_label)]
        heading, *rows = (_GAP.join(cells).rstrip() for cells in zip(*map(_padded, shown), strict=True))
        indent = "" if beside else _GAP
        yield Line(indent + heading, "dim")
        yield Line("-" * (len(indent) + _width(shown)), "dim")
        for at, row in enumerate(rows):
            style = "bold" if at in grid.strong else ""
            if not beside:
                yield from _wrapped(", ".join(column.cells[at] for column in labels), width, style, indent=_GAP * 2)
            yield Line(indent + row, style)
    yield from _wrapped(grid.footnote, width, "dim")


def _blocks(columns: Sequence[Column], width: int) -> list[list[Column]]:
    blocks: list[list[Column]] = []
    for column in columns:
        if blocks and _width([*blocks[-1], column]) <= width:
            blocks[-1].append(column)
        else:
            blocks.append([column])
    return blocks


def _padded(column: Column) -> list[str]:
    cells = [column.heading, *column.aligned(" ")]
    width = max(map(cell_len, cells))
    spaces = [" " * (width - cell_len(cell)) for cell in cells]
    return [cell + space if column.is_label else space + cell for cell, space in zip(cells, spaces, strict=True)]


def _width(columns: Sequence[Column]) -> int:
    return cell_len(_GAP.join(_padded(column)[0] for column in columns))


def _wrapped(text: str, width: int, style: str = "", indent: str = "") -> Iterator[Line]:
    for line in textwrap.wrap(printable(text), width, subsequent_indent=indent, break_on_hyphens=False):
        yield Line(line, style)
