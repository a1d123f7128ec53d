"""Putting figures, tables and numbers on a page of the book."""

from html import escape
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, display

from notebooks.lab.style import use_style

use_style()


def show(figure: Any, caption: str) -> None:
    display(figure)
    plt.close(figure)
    _caption(caption)


def show_table(table: pd.DataFrame, caption: str, digits: int = 1) -> None:
    _caption(caption)
    html = table.to_html(
        float_format=f"{{:.{digits}f}}".format, na_rep="", index_names=False, border=0
    )
    display(HTML(html))


def quote(**numbers: Any) -> None:
    """Make values available to the page's prose, as {glue:text}`name`."""
    from myst_nb import glue

    for name, value in numbers.items():
        glue(name, value.item() if hasattr(value, "item") else value, display=False)


def plus_minus(mean: float, half_width: float, sign: str = "") -> str:
    return f"{mean:{sign}.1f} ± {half_width:.1f}".replace(" ± nan", "").replace("-", "−")


def gain_text(test: Any) -> str:
    """A line of `paired_tests` as its signed gain and interval."""
    return plus_minus(test["gain"], test["half_width"], "+")


def p_text(p: float) -> str:
    return f"{p:.0e}".replace("e-0", "e-") if p < 0.001 else f"{p:.3f}"


def _caption(text: str) -> None:
    display(HTML(f'<p class="wass-caption">{escape(text)}</p>'))


def show_claims(claims: list[tuple[str, bool | None, str, str]]) -> None:
    """Each claim, whether it holds (None if untested), the evidence, and the page that has it."""
    lines = []
    for claim, holds, evidence, page in claims:
        verdict = "not tested" if holds is None else "holds" if holds else "fails"
        lines.append(
            f'<tr><td>{escape(claim)}<td class="wass-{verdict.split()[0]}">{verdict}'
            f'<td><a href="{page}.html">{escape(evidence)}</a>'
        )
    head = "<thead><tr><th>Claim<th>Verdict<th>Evidence</thead>"
    display(HTML(f'<table class="table wass-claims">{head}<tbody>{"".join(lines)}</tbody></table>'))
