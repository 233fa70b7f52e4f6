"""The rows and columns that a job works on: filtered, complete and sampled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xxhash

from bootfold.core.columns import Column, Columns, Factor, Floats, Ints, Mask
from bootfold.core.errors import BootfoldError, counted, listed, shortened
from bootfold.data.source import Source
from bootfold.data.words import Variable
from bootfold.language.evaluate import CONSTANTS, check_calls, evaluate
from bootfold.language.functions import Functions
from bootfold.language.syntax import names_in, parse
from bootfold.schemes.streams import Streams

_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|row|obs|no\.?|nr\.?|#)|.*[a-z](Id|ID)")
_ROWS_TO_TELL_A_COUNTER = 20
_ROWS_TO_TELL_A_NAME = 6


@dataclass(frozen=True)
class Wanted:
    """Names as typed. `labels` only group, stratify or order; `swept` are the `values` that came from `.`."""

    values: tuple[str, ...]
    labels: tuple[str, ...] = ()
    swept: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    source: str
    columns: Columns
    row_numbers: Ints
    rows_dropped: int
    notes: tuple[str, ...]
    inferred: Mapping[str, str]

    @property
    def n(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def digest(self) -> str:
        """A hash of the values in use, whatever the format and the place that they came from."""
        digest = xxhash.xxh3_128(str(self.n).encode())
        for name in sorted(self.columns):
            column = self.columns[name]
            if isinstance(column, Factor):
                digest.update(ascii((name, column.levels)).encode())
                digest.update(np.ascontiguousarray(column.codes, "<i4").data)
            else:
                digest.update(ascii((name, column.dtype.kind)).encode())
                digest.update(np.ascontiguousarray(column).data)
        return digest.hexdigest()


def load_table(source: Source, wanted: Wanted, streams: Streams, functions: Functions) -> Table:
    dataset = source.dataset
    values = _columns_among(wanted.values, source)
    used = [*values, *wanted.labels]
    filters = _columns_among(names_in(parse(dataset.where, "dataset.where")), source) if dataset.where else []
    # Even a job that names no column needs the number of rows.
    variables = source.variables([*used, *dataset.complete, *filters] or source.names[:1])
    for name in values:
        if variables[name].objection:
            raise BootfoldError(variables[name].objection)
    n = len(next(iter(variables.values())).column) if variables else 0
    if not n:
        raise BootfoldError(f"{source.name} is empty: it has a header, but no rows.")

    gaps = _gaps({name: variables[name].column for name in (*used, *dataset.complete)})
    rows, lacking = _chosen_rows(source, gaps, {name: variables[name].column for name in filters}, n, functions)
    dropped, reasons = lacking.pop("", 0), listed(f"{name} ({count:,})" for name, count in lacking.items())
    if rows is not None and not len(rows):
        raise BootfoldError(f"{source.name} has no complete rows: values are missing in {reasons}. Use other columns.")
    notes = [f"Dropped {counted(dropped, 'row')} with missing values in {reasons}."] if dropped else []
    for name in (name for name in values if name in gaps):
        _check_finite(source, name, variables[name].column, rows)
    for name in wanted.swept:
        _check_is_no_identifier(source, name, variables[name].column, alone=len(wanted.swept) == 1)
    if dataset.sample:
        rows = _sampled(source, np.arange(n) if rows is None else rows, dataset.sample, streams)

    inferred = source.reader.inferred | {
        f"column {source.resolve(name)}": variable.inferred for name, variable in variables.items() if variable.inferred
    }
    inferred |= {f"name {name}": source.resolve(name) for name in variables if name not in source}
    columns = {name: _on_rows(variables[name], rows) for name in used}
    row_numbers = np.arange(1, n + 1) if rows is None else rows + 1
    return Table(source.name, source.location, columns, row_numbers, dropped, tuple(notes), inferred)


def _columns_among(names: Iterable[str], source: Source) -> list[str]:
    return [name for name in names if name not in CONSTANTS or name in source]


def _gaps(columns: Columns) -> dict[str, Mask]:
    """The missing rows of each column that has a missing or an infinite value."""
    gaps = {}
    finite_blocks: dict[int, bool] = {}
    with np.errstate(all="ignore"):
        for name, column in columns.items():
            if isinstance(column, Factor):
                if column.codes.min() < 0:
                    gaps[name] = column.codes < 0
            elif column.dtype != np.bool_:
                block = _block_of(column, len(columns))
                if id(block) not in finite_blocks:
                    flat = block.ravel("K")
                    finite_blocks[id(block)] = bool(np.isfinite(flat @ flat))
                if not finite_blocks[id(block)] and not np.isfinite(column).all():
                    gaps[name] = np.isnan(column)
    return gaps


def _block_of(column: Floats, columns_in_use: int) -> Floats:
    """The matrix that a column is a view of, if one pass over it costs less than a pass over each column."""
    base = column.base
    if isinstance(base, np.ndarray) and base.dtype == column.dtype and (base.flags.c_contiguous or base.flags.fortran):
        return base if base.size <= len(column) * columns_in_use * (1.25 if column.flags.contiguous else 8) else column
    return column


def _chosen_rows(
    source: Source, gaps: Mapping[str, Mask], filters: Columns, n: int, functions: Functions
) -> tuple[Ints | None, dict[str, int]]:
    """The rows to use, or None for all; and how many were lost to each column, with their total under ''."""
    if not gaps and not source.dataset.where:
        return None, {}
    eligible = np.ones(n, bool)
    if where := source.dataset.where:
        verdict = _verdict(where, filters, n, functions)
        eligible = verdict != 0
        if not (verdict == 1).any():
            raise BootfoldError(f"dataset.where is {shortened(where)}, which is true on no row of {source.name}.")
        gaps = {**gaps, "dataset.where": np.isnan(verdict)}
    kept = eligible.copy()
    lacking = {}
    for name, missing in gaps.items():
        kept &= ~missing
        if count := int(np.count_nonzero(missing & eligible)):
            lacking[name] = count
    lacking[""] = int(np.count_nonzero(eligible) - np.count_nonzero(kept))
    return None if kept.all() else np.flatnonzero(kept), lacking


def _verdict(where: str, columns: Columns, n: int, functions: Functions) -> Floats:
    """1 where the condition holds, 0 where it fails and NaN where a missing value leaves it open."""
    node = parse(where, "dataset.where")
    check_calls(node, functions, "dataset.where")
    value = evaluate(node, columns, functions)
    if isinstance(value, np.ndarray | np.generic) and value.shape in ((), (n,)):
        verdict = np.full(n, value, np.float64)
        if np.isin(verdict[~np.isnan(verdict)], (0, 1)).all():
            return verdict
    raise BootfoldError(
        f"dataset.where is {shortened(where)}, but it must be true or false on each row, as age > 30 is."
    )


def _sampled(source: Source, rows: Ints, size: int, streams: Streams) -> Ints:
    if size > len(rows):
        raise BootfoldError(
            f"dataset.sample is {size:,}, but {source.name} has {counted(len(rows), 'usable row')}. "
            f"Use sample <= {len(rows):,}."
        )
    return rows[source.dataset.streams(streams).sampler("sample").without_replacement(len(rows), size)]


def _on_rows(variable: Variable, rows: Ints | None) -> Column:
    column = variable.column if rows is None else variable.column[rows]
    if isinstance(column, Factor):
        return column.without_unused_levels()
    return column == 1 if variable.logical else column


def _check_finite(source: Source, name: str, column: Column, rows: Ints | None) -> None:
    if isinstance(column, Factor):
        return
    infinite = np.flatnonzero(np.isinf(column))
    if len(infinite := infinite if rows is None else np.intersect1d(infinite, rows)):
        value = "Inf" if column[infinite[0]] > 0 else "-Inf"
        problem = f"an infinite value. Correct it, or set dataset.missing: [{value}] to drop such rows."
        raise BootfoldError(source.origin(source.position(name)).message(int(infinite[0]), value, problem))


def _check_is_no_identifier(source: Source, name: str, column: Column, alone: bool) -> None:
    n = len(column)
    if isinstance(column, Factor):
        distinct = len(column.without_unused_levels().levels)
        if distinct < _ROWS_TO_TELL_A_NAME or 2 * distinct <= n:
            return
        evidence = f"has {distinct:,} different values in {n:,} rows"
    elif column.dtype == np.bool_ or alone:
        return
    elif _IDENTIFIER_NAME.fullmatch(name) and not (column % 1 > 0).any() and 2 * len(np.unique(column)) > n:
        evidence = "has a different whole number in most rows"
    elif n >= _ROWS_TO_TELL_A_COUNTER and column[-1] in (n - 1, n) and (np.diff(column) == 1).all():
        evidence = "counts the rows"
    else:
        return
    origin = source.origin(source.position(name))
    if origin.declared is None:
        raise BootfoldError(
            f"{source.name}: column {name} {evidence}, like an identifier, and `.` would make it a predictor. "
            f"Write `. - {name}`, or set {origin.typed('text' if isinstance(column, Factor) else 'number')} to use it."
        )
