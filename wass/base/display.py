"""Showing a result's table in a terminal or a notebook, with users' text kept as text.

A table is a DataFrame of formatted cells. Its index holds the rows' names, such as classes.
"""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from wass.base.text import printable

if TYPE_CHECKING:
    import pandas as pd


def for_terminal(table: "pd.DataFrame") -> list[str]:
    """The table's lines, aligned even where a name has wide characters."""
    import pandas as pd

    with pd.option_context("display.unicode.east_asian_width", True):
        return [line.rstrip() for line in _printable(table).to_string().split("\n")]


def for_notebook(lines: Sequence[str], table: "pd.DataFrame | None" = None) -> str:
    """HTML for any table, and paragraphs below it."""
    html = "" if table is None else _printable(table).to_html(border=0)
    html += "".join(f"<p>{escape(printable(line))}</p>" for line in lines)
    # A notebook would typeset what stands between two bare dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{html.replace("$", "<span>$</span>")}</div>'


def _printable(table: "pd.DataFrame") -> "pd.DataFrame":
    def text(cell: object) -> str:
        return printable(str(cell))

    table = table.map(text).rename(index=text, columns=text)
    # The index's name would take a line of its own, where the columns' name stands in the corner.
    return table.rename_axis(index=None, columns=table.index.name)
