"""Turns the cells that a reader gives, whatever their type, into a column."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bootfold.core.columns import Factor, Floats, Ints, as_factor, number_text
from bootfold.core.errors import BootfoldError, listed
from bootfold.data.levels import relabelled, tidied
from bootfold.data.missing import is_marker, means_missing
from bootfold.data.numerals import PLAIN, could_be_codes, numeral, plain_mark
from bootfold.data.reader import Arrow, Cells, Labelled
from bootfold.data.words import Origin, Variable, Words, date_objection

_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM"})
_LARGEST_EXACT = 2**53
_SAMPLE = 200


def interpreted(cells: Cells, origin: Origin) -> Variable:
    if isinstance(cells, np.ndarray):
        variable = _from_numpy(cells, origin)
    elif isinstance(cells, Factor):
        variable = _from_text(cells.codes, list(cells.levels), origin, is_factor=True)
    elif isinstance(cells, Labelled):
        variable = _from_labelled(cells, origin)
    else:
        variable = _from_arrow(cells, origin)
    column = variable.column
    if isinstance(column, Factor):
        return variable
    if not variable.logical and column.dtype != np.bool_:
        column = _without_missing_codes(column, origin)
    if origin.declared == "text":
        return Variable(as_factor(column))
    if origin.declared == "percent":
        column = column / 100
    return variable if column is variable.column else replace(variable, column=column)


def _without_missing_codes(values: Floats, origin: Origin) -> Floats:
    codes = [found.point for found in map(numeral, origin.dataset.missing) if found and found.point is not None]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _from_numpy(values: Floats, origin: Origin) -> Variable:
    if values.dtype.kind == "b" and origin.declared in (None, "text"):
        return Variable(values)
    if values.dtype.kind in "iu" and len(values) and max(int(values.max()), -int(values.min())) > _LARGEST_EXACT:
        return _from_arrow(pa.array(values), origin)
    return Variable(values.astype(np.float64, copy=False))


def _from_labelled(cells: Labelled, origin: Origin) -> Variable:
    values = _without_missing_codes(cells.values, origin)
    values = np.where(
        np.isin(values, [c for c, text in cells.labels.items() if text in origin.dataset.missing]), np.nan, values
    )
    distinct = np.unique(values[~np.isnan(values)]).tolist()
    labelled = [value for value in distinct if value in cells.labels]
    if not labelled or origin.declared in ("number", "percent"):
        return Variable(values)
    if len(labelled) < len(distinct) and not origin.declared:
        code = number_text(labelled[-1])
        problem = (
            f"the label of code {code}, among numbers without labels. If it means no value, set dataset.missing: "
            f"[{code}]. Else set {origin.typed('number')} or {origin.typed('text')}."
        )
        row = int((values == labelled[-1]).argmax())
        return Variable(values, objection=origin.message(row, cells.labels[labelled[-1]], problem))
    labels = [cells.labels.get(value) or number_text(value) for value in distinct]
    return replace(
        _from_text(as_factor(values).codes, labels, origin, is_factor=True), inferred="value labels as levels"
    )


def _from_arrow(cells: Arrow, origin: Origin) -> Variable:
    kind, types = cells.type, pa.types
    if types.is_boolean(kind):
        return Variable(_floats(cells), logical=origin.declared is None)
    if types.is_floating(kind) or types.is_null(kind):
        return Variable(_floats(cells))
    if types.is_integer(kind) and not (np.abs(values := _floats(cells)) >= _LARGEST_EXACT).any():
        return Variable(values)
    if types.is_duration(kind):
        return Variable(cells.to_numpy(False) / np.timedelta64(1, "D"), "a duration, in days")
    if types.is_date(kind) or types.is_timestamp(kind):
        return _from_times(cells, origin)
    try:
        if types.is_dictionary(kind):
            return _from_dictionary(cells, origin, is_factor=origin.reader.has_types)
        texts = cells if types.is_string(kind) else cells.cast(pa.large_string())
    except pa.ArrowException:
        raise BootfoldError(
            f"{origin.reader.name}: column {origin.name} holds {kind} values. Give it one number or text in each row."
        ) from None
    if types.is_decimal(kind):  # Arrow's direct cast can miss the nearest float
        return Variable(_floats(texts))
    return _plain_numbers(texts, origin) or _from_dictionary(texts.dictionary_encode(), origin, is_factor=False)


def _floats(cells: Arrow) -> Floats:
    return (cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)).to_numpy(False)


def _from_dictionary(cells: Arrow, origin: Origin, is_factor: bool) -> Variable:
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.chunk(0) if cells.num_chunks == 1 else cells.unify_dictionaries().combine_chunks()
    indices = cells.indices.cast(pa.int64())
    codes = (indices.fill_null(-1) if indices.null_count else indices).to_numpy()
    texts = [text or "" for text in cells.dictionary.cast(pa.large_string()).to_pylist()]
    return _from_text(codes, texts, origin, is_factor)


def _plain_numbers(texts: Arrow, origin: Origin) -> Variable | None:
    """What `Words` would make of a long column of plain numbers and missing values, without a loop in Python."""
    dataset = origin.dataset
    if len(texts) <= _SAMPLE or origin.declared == "text" or origin.reader.has_types:
        return None
    first = {text for text in map(tidied, texts[:_SAMPLE].drop_null().to_pylist()) if numeral(text)}
    mark = plain_mark(first, dataset.decimal, origin.reader.decimal_mark)
    if mark is None or (could_be_codes(first) and _has_codes(texts)):
        return None
    texts = pc.ascii_trim_whitespace(texts)
    pattern = PLAIN.replace("[.]", f"[{mark}]") if mark else "[-+]?[0-9]{1,15}"
    is_plain = pc.match_substring_regex(texts, f"^{pattern}$")
    others = {tidied(text) for text in texts.filter(pc.invert(is_plain)).unique().to_pylist()}
    if not all(means_missing(text, dataset) for text in others):
        return None
    numbers = pc.if_else(is_plain, texts, pa.scalar(None, texts.type))
    values = _floats(pc.replace_substring(numbers, ",", ".") if mark == "," else numbers)
    return _noting_markers(Variable(values, "decimal mark ','" * (mark == "," and not dataset.decimal)), others, origin)


def _has_codes(texts: Arrow) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, r"^\s*0[0-9]")).as_py())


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
    # A dictionary can keep the texts of rows that were left out.
    is_used = np.bincount(codes + 1, minlength=len(tidy) + 1)[1:].tolist()
    used = list(dict.fromkeys(text for text, count in zip(tidy, is_used, strict=True) if count or is_factor))
    absent = _absent(used, origin, is_factor)
    if "NA" in absent and _could_be_a_code(used, absent, origin):
        problem = "which could be a code or a missing value. Set dataset.not_missing: [NA] or dataset.missing: [NA]."
        raise BootfoldError(origin.message(int((codes == tidy.index("NA")).argmax()), "NA", problem))
    texts = [text for text in used if text not in absent]
    words = Words(codes if texts == written else relabelled(codes, tidy, texts).codes, texts, origin)
    keeps_order = is_factor and origin.declared in (None, "text")
    return _noting_markers(Variable(words.factor(texts)) if keeps_order else words.variable(), absent, origin)


def _absent(texts: list[str], origin: Origin, is_factor: bool) -> set[str]:
    """The texts that stand for a missing value."""
    absent = {text for text in texts if means_missing(text, origin.dataset)}
    declared = absent.intersection(("", *origin.dataset.missing))
    if absent == declared:
        return absent
    others = [text for text in texts if text not in absent]
    if not is_factor and 2 * sum(numeral(text) is not None for text in others) >= len(others):
        return absent
    # A source with types has its own way to say that text is missing.
    return declared if origin.reader.has_types else declared | set(filter(is_marker, absent))


def _could_be_a_code(texts: list[str], absent: set[str], origin: Origin) -> bool:
    """Whether NA stands among codes for countries or regions."""
    others = [text for text in texts if text not in absent]
    are_codes = len(others) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in others)
    return "NA" not in origin.dataset.missing and (are_codes or not _REGIONS.isdisjoint(others))


def _noting_markers(variable: Variable, absent: set[str], origin: Origin) -> Variable:
    if markers := sorted(absent - {"", *origin.dataset.missing}):
        return replace(variable, inferred=", ".join(filter(None, [variable.inferred, f"{listed(markers)} as missing"])))
    return variable
