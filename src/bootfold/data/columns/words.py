"""A column of text, held so that each distinct text is looked at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from bootfold.core.columns import Factor, Floats, Ints
from bootfold.core.errors import BootfoldError, shortened
from bootfold.core.levels import relabelled, sort_key
from bootfold.data.cells.numerals import Numeral, numeral
from bootfold.data.columns.variable import Origin, Variable


@dataclass(frozen=True)
class Words:
    """Row i holds `texts[codes[i]]`. A code of -1 is missing, and no text is."""

    codes: Ints
    texts: Sequence[str]
    origin: Origin

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]
        return dict(zip(self.texts, counts.tolist(), strict=True))

    @cached_property
    def numerals(self) -> dict[str, Numeral]:
        return {text: found for text in self.texts if (found := numeral(text))}

    def spread(self, values: Sequence[float | None]) -> Floats:
        """A value for each row, from a value for each text."""
        return np.array([*values, np.nan], np.float64)[self.codes]

    def levels(self, objection: str = "") -> Variable:
        return Variable(self.factor(sorted(self.texts, key=sort_key)), objection=objection)

    def factor(self, order: Sequence[str]) -> Factor:
        """The levels in this order. Of spellings that differ only in case, the commonest stands for all."""
        choice = self.origin.dataset.letter_case
        if choice == "keep" or len({text.casefold() for text in self.texts}) == len(self.texts):
            return relabelled(self.codes, self.texts, order)
        usual: dict[str, str] = {}
        for text in sorted(self.texts, key=self.counts.__getitem__, reverse=True):
            if usual.setdefault(text.casefold(), text) != text and choice is None and self.counts[text]:
                self.refuse(
                    text.__eq__,
                    f"which differs only in case from {shortened(usual[text.casefold()])!r}. Make them the same, "
                    "or set dataset.letter_case to merge or keep.",
                )
        labels = [usual[text.casefold()] for text in self.texts]
        return relabelled(self.codes, labels, [text for text in order if usual[text.casefold()] == text])

    def message(self, is_at_fault: Callable[[str], bool], problem: str) -> str:
        """A message about the first row whose text is at fault."""
        row = int(np.array([*map(is_at_fault, self.texts), False])[self.codes].argmax())
        return self.origin.message(row, self.texts[self.codes[row]], problem)

    def refuse(self, is_at_fault: Callable[[str], bool], problem: str) -> NoReturn:
        raise BootfoldError(self.message(is_at_fault, problem))
