"""Users' text stays text, wherever it is shown."""

import re

# Control characters can move a terminal's cursor, and direction overrides can reorder the numbers beside them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )")


def printable(text: object) -> str:
    """One line, with control characters written out as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], re.sub(r"\s*[\t\r\n]\s*", " ", str(text)))


def markdown_text(text: object) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def spreadsheet_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
