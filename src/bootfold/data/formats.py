"""Picks the reader for a file."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.csv

from bootfold.data.dataset import Dataset
from bootfold.data.reader import Cells, Reader


class _Csv(Reader):
    has_types = False

    def __init__(self, path: Path, name: str) -> None:
        self._table = pyarrow.csv.read_csv(path)
        super().__init__(name, self._table.column_names)

    def read(self, positions: Sequence[int]) -> list[Cells]:
        return [self._table.column(position) for position in positions]


def file_reader(path: Path, name: str, dataset: Dataset) -> Reader:
    return _Csv(path, name)
