"""Loading a large CSV, beside pyarrow reading the same columns of it."""

import atexit
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Case, Race
from bootfold.core.columns import Factor
from bootfold.data.dataset import Dataset
from bootfold.data.opening import open_source
from bootfold.data.table import Table, Wanted, load_table
from bootfold.language.functions import Functions
from bootfold.schemes.streams import Streams

MEGABYTES = int(os.environ.get("BOOTFOLD_BENCHMARK_MB", 1000))
ROWS_A_BATCH = 100_000


def batch(generator: np.random.Generator) -> pa.Table:
    """Measurements, one with gaps, whole numbers and text."""
    n = ROWS_A_BATCH
    columns = {f"x{k}": generator.normal(size=n).round(6) * 10**k for k in range(8)}
    columns["y"] = np.where(generator.random(n) < 0.01, np.nan, generator.normal(size=n))
    columns["count"] = generator.poisson(100, n)
    columns["year"] = generator.integers(1990, 2025, n)
    columns["site"] = generator.choice(["north", "south", "east", "west"], n)
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})


def large_csv(generator: np.random.Generator) -> Path:
    with tempfile.NamedTemporaryFile(suffix=".csv", delete=False) as file:
        atexit.register(os.unlink, file.name)
        while file.tell() < MEGABYTES * 10**6:
            pyarrow.csv.write_csv(batch(generator), file, pyarrow.csv.WriteOptions(include_header=not file.tell()))
    return Path(file.name)


def loading(names: tuple[str, ...], generator: np.random.Generator) -> Race:
    path = large_csv(generator)

    def ours() -> Table:
        path.touch()  # or the columns would come from memory
        source = open_source(Dataset(path=str(path)), Streams(0), Functions())
        return load_table(source, Wanted(names or source.names), Streams(0), Functions())

    def agree(table: Table, peer: pa.Table) -> bool:
        peer = peer.drop_null()
        return all(
            np.array_equal(column.texts() if isinstance(column, Factor) else column, peer[name].to_numpy())
            for name, column in table.columns.items()
        )

    options = pyarrow.csv.ConvertOptions(include_columns=list(names))
    return Race(ours, lambda: pyarrow.csv.read_csv(path, convert_options=options), agree)


CASES = [
    Case(f"Load a CSV of {MEGABYTES:,} MB, {part}", "pyarrow", 1 / 1.5, partial(loading, names))
    for part, names in [("all 12 columns", ()), ("3 of 12 columns", ("y", "x3", "site"))]
]
