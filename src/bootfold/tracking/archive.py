"""The stored form of a result: JSON and Parquet, which keep every digit and run no code when read."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from functools import partial
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bootfold.core.errors import BootfoldError, shortened
from bootfold.core.records import CandidateRecord, JobRecord, Lazy, Quantity
from bootfold.tracking.result import Origin, Result

VERSION = 1
RESULT = "result.json"

Reader: TypeAlias = Callable[[str], bytes]  # from a file's name to its content


def candidate_files(result: Result, position: int) -> dict[str, bytes]:
    """Each candidate carries its job's description too, so that any one run can be read alone."""
    candidate = result.record.candidates[position]
    document = {
        "position": position,
        "candidate": {
            **_fields(candidate),
            "quantities": [asdict(quantity) for quantity in candidate.quantities],
            "metrics": {name: _json_number(value) for name, value in candidate.metrics.items()},
            "tables": list(candidate.tables),
        },
        "job": {name: value for name, value in _fields(result.record).items() if name != "candidates"},
        "origin": _fields(result.origin),
    }
    tables = {f"{name}.parquet": _parquet(table) for name, table in candidate.tables.items()}
    return {RESULT: dumped(document), **tables}


def read_result(readers: Sequence[Reader], run_ids: Sequence[str] = ()) -> Result:
    """A job from some or all of its candidates, in any order. Tables are fetched when first used."""
    with checking_form():
        documents = [loaded(read(RESULT)) for read in readers]
        order = sorted(range(len(readers)), key=lambda at: documents[at]["position"])
        candidates = tuple(_candidate(documents[at]["candidate"], readers[at]) for at in order)
        origin, job = Origin(**documents[0]["origin"]), documents[0]["job"]
        finding = job["finding"] if len(candidates) == origin.candidates else ""
        record = JobRecord(**{**job, "candidates": candidates, "finding": finding, "notes": tuple(job["notes"])})
    return Result(origin, record, tuple(run_ids[at] for at in order) if run_ids else ())


def dumped(document: dict[str, Any]) -> bytes:
    return json.dumps({"format": VERSION, **document}, indent=1, default=_plain).encode()


def loaded(content: bytes) -> dict[str, Any]:
    document = json.loads(content)
    if document["format"] > VERSION:
        raise BootfoldError(
            f"These results are in format {document['format']}, and this bootfold reads up to format {VERSION}. "
            "Upgrade bootfold."
        )
    return document


@contextmanager
def checking_form() -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        raise BootfoldError(f"A stored result is damaged: {shortened(repr(error), 200)}.") from None


def _candidate(stored: dict[str, Any], read: Reader) -> CandidateRecord:
    # A name is used as a path, and the store may be someone else's.
    tables = {name: partial(_table, read, name) for name in stored["tables"] if name.isidentifier()}
    restored = {
        "quantities": tuple(Quantity(**quantity) for quantity in stored["quantities"]),
        "metrics": {
            name: float(value) if isinstance(value, str) else value for name, value in stored["metrics"].items()
        },
        "notes": tuple(stored["notes"]),
        "tables": Lazy(**tables),
    }
    return CandidateRecord(**{**stored, **restored})


def _parquet(table: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pandas(table, preserve_index=False, nthreads=1), sink)
    return sink.getvalue().to_pybytes()


def _table(read: Reader, name: str) -> pd.DataFrame:
    with checking_form():
        return pq.ParquetFile(pa.BufferReader(read(f"{name}.parquet"))).read().to_pandas()


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _json_number(value: float) -> float | str:
    """JSON has no infinity or NaN."""
    return value if math.isfinite(value) else str(value)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else dict(value)
