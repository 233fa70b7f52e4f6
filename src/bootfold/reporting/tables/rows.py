"""What the tables of costs and of statistics share: a row, and the columns that name it."""

from collections.abc import Sequence
from typing import NamedTuple

from bootfold.core.errors import counted
from bootfold.core.records import CandidateRecord, Quantity
from bootfold.reporting.grid import Grid
from bootfold.reporting.numbers import difference, interval, interval_heading, number
from bootfold.reporting.overview import rank_of


class Row(NamedTuple):
    group: str
    candidate: CandidateRecord
    quantity: Quantity

    def metric(self, suffix: str = "") -> float | None:
        return self.candidate.metrics.get(self.quantity.name + suffix)

    def estimate(self, digits: int, suffix: str = "") -> str:
        return number(self.metric(suffix), digits, self.metric("_se"))

    def interval(self, suffix: str = "") -> str:
        return interval(self.metric(f"{suffix}_ci_low"), self.metric(f"{suffix}_ci_high"))

    def difference(self) -> str:
        """From the best. Empty for the best itself, and where there is none."""
        value, low, high = (self.metric(f"_diff{end}") for end in ("", "_ci_low", "_ci_high"))
        if value is None or low is None or high is None or rank_of(self.candidate) == 1:
            return ""
        return difference(value, low, high)


def add_groups(grid: Grid, rows: Sequence[Row]) -> None:
    """Subheadings if the groups have several rows, else a column."""
    starts = {at: row.group for at, row in enumerate(rows) if not at or row.group != rows[at - 1].group}
    if 1 < len(starts) < len(rows):
        grid.sections = starts
    else:
        add_varying(grid, "Settings", [row.group for row in rows])


def add_varying(grid: Grid, heading: str, labels: Sequence[str]) -> bool:
    """Add a column of labels, unless it says the same in every row."""
    if varies := len(set(labels)) > 1:
        grid.add(heading, labels, "label")
    return varies


def add_intervals(grid: Grid, rows: Sequence[Row]) -> None:
    headings = [interval_heading(row.quantity) for row in rows]
    grid.add(headings[0] if len(set(headings)) == 1 else "Interval", [row.interval() for row in rows], "interval")


def left_out(number_of_rows: int, noun: str) -> str:
    return f"Not shown: {counted(number_of_rows, f'more {noun}')}." if number_of_rows > 0 else ""
