"""Decides what a column of text holds: numbers, truth values, dates or levels. Each distinct text is read once."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from bootfold.core.columns import Column, Factor, Floats, Ints
from bootfold.core.errors import BootfoldError, shortened
from bootfold.data import dates
from bootfold.data.dataset import ColumnType, Dataset
from bootfold.data.levels import relabelled, sort_key
from bootfold.data.numerals import CURRENCY, EXACT_DIGITS, Numeral, decimal_marks, numeral
from bootfold.data.reader import Reader

_FEW_LEVELS = 20
_MANY_LEVELS = 50


@dataclass(frozen=True)
class Variable:
    """A column as read, with what was inferred about it."""

    column: Column
    inferred: str = ""
    # Why it can only group, order or filter rows. A formula or a statistic that uses it gets this message.
    objection: str = ""
    # Whether 0 and 1 stand for FALSE and TRUE, because some values are missing.
    logical: bool = False


@dataclass(frozen=True)
class Origin:
    """The column being read, for options that apply to it and messages about it."""

    reader: Reader
    position: int
    name: str
    dataset: Dataset
    declared: ColumnType | None

    def message(self, row: int, value: object, problem: str) -> str:
        place = self.reader.place(row, self.position)
        return f"{self.reader.name}, {place}: column {self.name} has {shortened(repr(value), 50)}, {problem}"

    def typed(self, kind: ColumnType) -> str:
        """The option that settles this column's type."""
        key = self.name if re.fullmatch(r"[\w. ]+", self.name) else repr(self.name)
        return f"dataset.types: {{{key}: {kind}}}"


@dataclass(frozen=True)
class Words:
    """A column as `texts[code]`. A code of -1 is missing, and no text is."""

    codes: Ints
    texts: Sequence[str]
    origin: Origin

    def variable(self) -> Variable:
        declared = self.origin.declared
        if declared == "text":
            return self.levels()
        if self.texts and all(text.casefold() in ("true", "false") for text in self.texts):
            truths = self._spread([text.casefold() == "true" for text in self.texts])
            return Variable(truths, logical=not declared)
        if not declared and not any(character.isdigit() for text in self.texts for character in text[:12]):
            return self.levels()
        if 2 * sum(map(dates.looks_like_a_date, self.texts)) > len(self.texts):
            return self._dates()
        return self._numbers() if declared else self._numbers_or_levels()

    def levels(self, objection: str = "", inferred: str = "") -> Variable:
        return Variable(self.factor(sorted(self.texts, key=sort_key)), inferred, objection)

    def factor(self, order: Sequence[str]) -> Factor:
        """The levels in this order. Of spellings that differ only in case, the commonest stands for all."""
        choice = self.origin.dataset.letter_case
        if choice == "keep" or len({text.casefold() for text in self.texts}) == len(self.texts):
            return relabelled(self.codes, self.texts, order)
        usual: dict[str, str] = {}
        for code in np.argsort(-self._counts, kind="stable"):
            text = self.texts[code]
            if usual.setdefault(text.casefold(), text) != text and choice is None and self._counts[code]:
                self._refuse(
                    text.__eq__,
                    f"which differs only in case from {shortened(usual[text.casefold()])!r}. Make them the same, "
                    "or set dataset.letter_case to merge or keep.",
                )
        labels = [usual[text.casefold()] for text in self.texts]
        return relabelled(self.codes, labels, [text for text in order if usual[text.casefold()] == text])

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    @cached_property
    def _numerals(self) -> dict[str, Numeral]:
        return {text: found for text in self.texts if (found := numeral(text))}

    def _spread(self, values: Sequence[float | None]) -> Floats:
        return np.array([*values, np.nan], np.float64)[self.codes]

    def _message(self, is_at_fault: Callable[[str], bool], problem: str) -> str:
        """A message about the first row whose text is at fault."""
        row = int(np.array([*map(is_at_fault, self.texts), False])[self.codes].argmax())
        return self.origin.message(row, self.texts[self.codes[row]], problem)

    def _refuse(self, is_at_fault: Callable[[str], bool], problem: str) -> NoReturn:
        raise BootfoldError(self._message(is_at_fault, problem))

    def _numbers_or_levels(self) -> Variable:
        plain = {text for text, found in self._numerals.items() if not found.unit or CURRENCY.fullmatch(found.unit)}
        words = len(self.texts) - len(plain)
        if not words:
            return self._codes_or_numbers()
        as_text = f"If they are categories, set {self.origin.typed('text')}."
        rows = sum(count for text, count in zip(self.texts, self._counts.tolist(), strict=True) if text in plain)
        if 2 * rows >= self._counts.sum() or len(plain) > max(words, _FEW_LEVELS // 2):
            stray = self._stray(lambda text: text not in plain)
            if words <= 2:
                raise BootfoldError(stray)
            return self.levels(stray)  # as a label, a mix such as 17, 17a and 17b is an identifier
        units = {found.unit for found in self._numerals.values()}
        amounts = {found[:2] for found in self._numerals.values()}
        if units == {"%"}:
            return self.levels(
                self._message(
                    self._numerals.__contains__,
                    f"a percentage. Set {self.origin.typed('percent')} to read 12% as 0.12, or "
                    f"{self.origin.typed('number')} to read it as 12. {as_text}",
                )
            )
        if 2 * len(self._numerals) > len(self.texts) and len(amounts) >= (3 if len(units) == 1 else 8):
            fix = f"Set {self.origin.typed('number')} to drop it" if len(units) == 1 else "Convert them to one unit"
            return self.levels(
                self._message(
                    lambda text: text in self._numerals and text not in plain, f"with a unit. {fix}. {as_text}"
                )
            )
        if sum(bool(re.match(r"[<>~=\s]*-?\d", text)) for text in self.texts) > max(_MANY_LEVELS, len(self.texts) / 2):
            problem = f"one of {len(self.texts):,} values that start like numbers. Write plain numbers. {as_text}"
            return self.levels(self._message(lambda text: text not in plain, problem))
        return self.levels()

    def _stray(self, is_stray: Callable[[str], bool]) -> str:
        others = sum(count for text, count in zip(self.texts, self._counts.tolist(), strict=True) if is_stray(text)) - 1
        is_first = self.codes[0] >= 0 and is_stray(self.texts[self.codes[0]])
        return self._message(
            is_stray,
            f"which is not a plain number{f' (nor are {others:,} more)' if others > 1 else ''}. "
            "Correct it, or list it under dataset.missing if it means no value. "
            + ("If the row holds units or more names, set dataset.skip: 1. " * bool(is_first and not others))
            + f"If the column holds categories, set {self.origin.typed('text')}.",
        )

    def _codes_or_numbers(self) -> Variable:
        if not all(map(str.isdecimal, self.texts)):
            return self._numbers()
        widths = set(map(len, self.texts))
        either = f"Set {self.origin.typed('text')} for categories, or {self.origin.typed('number')} for amounts."
        if max(widths) > EXACT_DIGITS and len({float(text) for text in self.texts}) < len(set(map(int, self.texts))):
            return self.levels(self._message(lambda text: len(text) > EXACT_DIGITS, f"too long for a number. {either}"))
        if self.origin.reader.has_types and len(self.texts) <= min(_FEW_LEVELS, len(self.codes) / 2):
            return self.levels(inferred="text, although it holds only digits")
        if len(widths) == 1 and widths != {1} and any(text[0] == "0" for text in self.texts):
            return self.levels(
                self._message(lambda text: text[0] == "0", f"with a leading zero, like a code. {either}")
            )
        return self._numbers()

    def _numbers(self) -> Variable:
        numerals = self._numerals
        if len(numerals) < len(self.texts):
            raise BootfoldError(self._stray(lambda text: text not in numerals))
        units = dict.fromkeys(found.unit for found in numerals.values() if found.unit)
        unit = next(iter(units), "")
        if len(units) > 1:
            self._refuse(lambda text: numerals[text].unit not in ("", unit), f"but others are in {unit}. Use one unit.")
        if unit == "%" and any(not found.unit and any(found[:2]) for found in numerals.values()):
            self._refuse(lambda text: not numerals[text].unit, "but others are in %. Write them all alike.")
        mark = self._decimal_mark()
        values = self._spread([numerals[text].value(mark) for text in self.texts])
        inferred = ["numbers written as text"] * self.origin.reader.has_types
        if self.origin.dataset.decimal is None and any(found.point != found.comma for found in numerals.values()):
            inferred += [f"decimal mark {mark!r}"] * (mark == "," or any("," in text for text in self.texts))
        inferred += [f"dropped {unit}"] * bool(unit)
        return Variable(values, ", ".join(inferred))

    def _decimal_mark(self) -> str:
        numerals, chosen = self._numerals, self.origin.dataset.decimal
        possible = decimal_marks(list(numerals.values()))
        if chosen and chosen not in possible:
            problem = f"which is no number with dataset.decimal: {chosen!r}. Correct one or the other."
            self._refuse(lambda text: numerals[text].value(chosen) is None, problem)
        if not possible:
            rarer = min(".,", key=lambda mark: sum(found.value(mark) is not None for found in numerals.values()))
            self._refuse(
                lambda text: decimal_marks([numerals[text]]) == rarer,
                "but other cells use the other decimal mark. Write them all alike.",
            )
        twofold = {text for text, found in numerals.items() if None not in found and found.point != found.comma}
        if chosen or not twofold:
            return chosen or possible[0]
        if possible == ".,":
            written = {mark for mark in ".," for text in twofold if mark in text}
            mark = self.origin.reader.decimal_mark(written.pop()) if len(written) == 1 else None
        else:
            mark = None if self._is_a_slip(twofold, possible) else possible
        if mark is None:
            self._refuse(
                twofold.__contains__,
                "where the mark could start the decimals or group the thousands. "
                "Set dataset.decimal to '.' or ',', whichever starts the decimals.",
            )
        return mark

    def _is_a_slip(self, twofold: set[str], mark: str) -> bool:
        """Whether a cell like 2,875 among 2.62 and 3.44 may be a decimal, typed with the other mark."""
        sizes = {text: abs(found.value(mark) or 0) for text, found in self._numerals.items()}
        grouped = {text for text in twofold if mark not in text}
        largest = max((size for text, size in sizes.items() if text not in grouped), default=0)
        return bool(grouped) and min(sizes[text] for text in grouped) > 20 * largest

    def _dates(self) -> Variable:
        chosen = self.origin.dataset.date_order
        readings = {order: [dates.moment(text, order) for text in self.texts] for order in [chosen] if order} or {
            order: [dates.moment(text, order) for text in self.texts] for order in dates.ORDERS
        }
        order = min(readings, key=lambda order: readings[order].count(None))
        times = dict(zip(self.texts, readings[order], strict=True))
        if None in readings[order]:
            self._refuse(
                lambda text: times[text] is None,
                f"which is not a date like the others. Correct it, or set {self.origin.typed('text')}.",
            )
        if self.origin.declared:
            times_as_days = [(time - dates.EPOCH).total_seconds() / 86_400 for time in readings[order] if time]
            variable = Variable(self._spread(times_as_days))
        else:
            labels = [dates.iso_text(time) for time in readings[order] if time]
            objection = self._message(bool, date_objection(self.origin))
            variable = Variable(relabelled(self.codes, labels, sorted(set(labels))), f"dates ({order})", objection)
        if order == "dmy" and not chosen and None not in readings["mdy"] and readings["mdy"] != readings["dmy"]:
            problem = "which could have the day or the month first. Set dataset.date_order to dmy or mdy."
            if variable.objection:
                problem += f" It is {date_objection(self.origin)}"
            self._refuse(lambda text: dates.moment(text, "mdy") != times[text], problem)
        return variable


def date_objection(origin: Origin) -> str:
    return (
        "a date or time, which can order or group rows but is no predictor. Leave it out, or set "
        f"{origin.typed('number')} for days since 1970, or {origin.typed('text')} for a level each."
    )
