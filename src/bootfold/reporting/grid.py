"""A table of finished text, which the terminal, Markdown and HTML each lay out in their own way."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from bootfold.reporting.text import printable


@dataclass
class Column:
    heading: str
    cells: list[str]
    is_label: bool = False  # it names the row, so it may be long, and is repeated if the table is split

    def aligned(self, pad: str) -> list[str]:
        """Plain numbers padded on the right so that their decimal points line up."""
        found = [None if self.is_label else re.fullmatch(r"-?\d+\.?(\d*)", cell) for cell in self.cells]
        longest = max((len(match[1]) for match in found if match), default=0)
        return [
            cell + pad * (longest - len(match[1]) + bool(longest and not match[1])) if match else cell
            for cell, match in zip(self.cells, found, strict=True)
        ]


@dataclass
class Grid:
    title: str
    strong: set[int] = field(default_factory=set)  # the winners' rows
    footnote: str = ""
    columns: list[Column] = field(default_factory=list)

    def add(self, heading: str, cells: Iterable[str], is_label: bool = False) -> None:
        """A column with nothing in it is left out."""
        texts = [printable(cell) for cell in cells]
        if any(texts):
            self.columns.append(Column(printable(heading), texts, is_label))

    @property
    def has_figures(self) -> bool:
        return any(not column.is_label for column in self.columns)

    def rows(self, pad: str = "") -> list[tuple[str, ...]]:
        return list(zip(*(column.aligned(pad) for column in self.columns), strict=True))
