"""Users' text stays text, wherever it is shown."""

import re

# Control characters can move a terminal's cursor, and direction overrides can reorder the numbers beside them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Markup that a backslash undoes, and markup for which only a character reference works in every dialect.
_MARKUP = re.compile(r"[\\`*|~#]|\](?=\s*[(\[:])|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.|^[-+](?![\dI])")
_REFERENCED = re.compile(r"[<>&$@]|:(?=\S)")


def printable(text: object) -> str:
    """One line, with control characters written out as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], re.sub(r"\s*[\t\r\n]\s*", " ", str(text)))


def markdown_text(text: object) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text))
    return _REFERENCED.sub(lambda found: f"&#{ord(found[0])};", escaped)


def spreadsheet_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
