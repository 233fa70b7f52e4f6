"""Turns the cells that a reader gives, whatever their type, into a column."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from bootfold.core.columns import Factor, Floats, Ints, as_factor
from bootfold.core.errors import BootfoldError, listed
from bootfold.data.dataset import Dataset
from bootfold.data.levels import relabelled, tidied
from bootfold.data.numerals import numeral
from bootfold.data.reader import Arrow, Cells
from bootfold.data.words import Origin, Variable, Words, date_objection

MISSING = frozenset({"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "."})
# Among levels these could be sodium, a name or an answer.
_MISSING_NUMBER = re.compile(r"n[./]?a\.?|nan|null|\?|\.\.+", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(
    r"#(?:N/A|NV|N/D|GETTING_DATA|[^\W\d][\w/\u00a1\u00bf]*[!?])|#[\u00a1\u00bf]\S+|Err:\d+"
)
_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM"})
_LARGEST_EXACT = 2**53


def interpreted(cells: Cells, origin: Origin) -> Variable:
    if isinstance(cells, np.ndarray):
        variable = _from_numpy(cells, origin)
    elif isinstance(cells, Factor):
        variable = _from_text(cells.codes, list(cells.levels), origin, is_factor=True)
    else:
        variable = _from_arrow(cells, origin)
    column = variable.column
    if isinstance(column, Factor):
        return variable
    if origin.dataset.missing and not variable.logical and column.dtype != np.bool_:
        column = np.where(np.isin(column, _missing_codes(origin.dataset)), np.nan, column)
    if origin.declared == "text":
        return Variable(as_factor(column))
    if origin.declared == "percent":
        column = column / 100
    return variable if column is variable.column else replace(variable, column=column)


def means_missing(text: str, dataset: Dataset) -> bool:
    """Whether tidied text stands for a missing number."""
    return not text or text in dataset.missing or _is_marker(text) or bool(_MISSING_NUMBER.fullmatch(text))


def _is_marker(text: str) -> bool:
    return text in MISSING or bool(_SPREADSHEET_ERROR.fullmatch(text))


def _missing_codes(dataset: Dataset) -> list[float]:
    return [found.point for found in map(numeral, dataset.missing) if found and found.point is not None]


def _from_numpy(values: Floats, origin: Origin) -> Variable:
    if values.dtype.kind == "b" and origin.declared in (None, "text"):
        return Variable(values)
    if values.dtype.kind in "iu" and len(values) and max(int(values.max()), -int(values.min())) > _LARGEST_EXACT:
        return _from_arrow(pa.array(values), origin)
    return Variable(values.astype(np.float64, copy=False))


def _from_arrow(cells: Arrow, origin: Origin) -> Variable:
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        cells = _whole(cells)
        levels = [level or "" for level in cells.dictionary.cast(pa.large_string()).to_pylist()]
        return _from_text(_codes(cells), levels, origin, is_factor=True)
    if types.is_boolean(kind):
        return Variable(_floats(cells), logical=origin.declared is None)
    if types.is_floating(kind) or types.is_null(kind):
        return Variable(_floats(cells))
    if types.is_integer(kind) and not (np.abs(values := _floats(cells)) >= _LARGEST_EXACT).any():
        return Variable(values)
    if types.is_duration(kind):
        days = cells.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
        return Variable(days, "a duration, in days")
    if types.is_date(kind) or types.is_timestamp(kind):
        return _from_times(cells, origin)
    try:
        if types.is_decimal(kind):  # Arrow's direct cast can miss the nearest float
            return Variable(_floats(cells.cast(pa.large_string())))
        cells = _whole(cells.cast(pa.large_string()).dictionary_encode())
    except pa.ArrowException:
        raise BootfoldError(
            f"{origin.reader.name}: column {origin.name} holds {kind} values. Give it one number or text in each row."
        ) from None
    return _from_text(_codes(cells), cells.dictionary.to_pylist(), origin, is_factor=False)


def _whole(cells: Arrow) -> Arrow:
    return cells.unify_dictionaries().combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _codes(cells: Arrow) -> Ints:
    indices = cells.indices.cast(pa.int64())
    return (indices.fill_null(-1) if indices.null_count else indices).to_numpy()


def _floats(cells: Arrow) -> Floats:
    return (cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)).to_numpy(False)


def _from_times(cells: Arrow, origin: Origin) -> Variable:
    times = cells.to_numpy(False)
    if origin.declared in ("number", "percent"):
        return Variable((times - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))
    distinct, codes = np.unique(times, return_inverse=True)
    distinct = distinct[~np.isnat(distinct)]
    written = np.datetime_as_string(distinct.astype("datetime64[us]")).tolist()
    labels = [text.replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00") for text in written]
    factor = relabelled(codes, labels, list(dict.fromkeys(labels)))
    if origin.declared or not labels:
        return Variable(factor)
    row = int((factor.codes >= 0).argmax())
    return Variable(factor, objection=origin.message(row, factor.levels[factor.codes[row]], date_objection(origin)))


def _from_text(codes: Ints, written: list[str], origin: Origin, is_factor: bool) -> Variable:
    tidy = [tidied(text) for text in written]
    absent = _absent(dict.fromkeys(tidy), codes, tidy, origin, is_factor)
    texts = [text for text in dict.fromkeys(tidy) if text not in absent]
    words = Words(codes if texts == written else relabelled(codes, tidy, texts).codes, texts, origin)
    is_ordered = is_factor and origin.declared in (None, "text")
    variable = Variable(words.factor(texts)) if is_ordered else words.variable()
    if markers := sorted(absent - {"", *origin.dataset.missing}):
        inferred = ", ".join(filter(None, [variable.inferred, f"{listed(markers)} as missing"]))
        return replace(variable, inferred=inferred)
    return variable


def _absent(texts: dict[str, None], codes: Ints, tidy: list[str], origin: Origin, is_factor: bool) -> set[str]:
    """The texts that stand for a missing value."""
    dataset = origin.dataset
    declared = {text for text in ("", *dataset.missing) if text in texts}
    likely = {text for text in texts if means_missing(text, dataset)} - declared - set(dataset.not_missing)
    if not likely:
        return declared
    others = [text for text in texts if text not in likely and text not in declared]
    if not is_factor and 2 * sum(numeral(text) is not None for text in others) >= len(others):
        return declared | likely
    if origin.reader.has_types:  # the source has its own way to say that a value is missing
        return declared
    are_codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in others)
    if "NA" in likely and (are_codes or _REGIONS.intersection(others)):
        problem = "which could be a code or a missing value. Set dataset.not_missing: [NA] or dataset.missing: [NA]."
        raise BootfoldError(origin.message(int((codes == tidy.index("NA")).argmax()), "NA", problem))
    return declared | set(filter(_is_marker, likely))
