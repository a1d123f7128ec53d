"""Keeping users' text from being run as a spreadsheet's formula or a terminal's command."""

import re
from collections.abc import Sequence
from typing import Any

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Control characters, line separators, overrides of the text's direction, and undecoded bytes.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")


def as_text(cell: Any) -> Any:
    """A leading apostrophe marks a cell as text."""
    is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_risky else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_unicode(name: str) -> str:
    """Under an ASCII locale, Python leaves the UTF-8 bytes of a file's name undecoded."""
    return name.encode(errors="surrogateescape").decode(errors="surrogateescape")


def printable(text: str) -> str:
    """The text with its control characters spelt out, as in Python's source code."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], as_unicode(text))


def some_of(names: Sequence[Any], limit: int = 5) -> str:
    """The first few names, and a count of the others."""
    text = ", ".join(map(str, names[:limit]))
    return text if len(names) <= limit else f"{text} and {len(names) - limit} more"
