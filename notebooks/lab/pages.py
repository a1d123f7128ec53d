"""Putting figures, tables, numbers and claims on a page of the book.

A page alternates a paragraph, a short visible cell and its result. Only styling is hidden.

**Figures.** A cell ends in `keep_figure("weights", figure)`, and the text after it places it:

    ```{glue:figure} weights
    :name: fig-selection-weights
    :alt: What the figure shows, for a reader who cannot see it.

    The caption.
    ```

It gets a number, a click opens it at full size, and {numref}`fig-selection-weights` refers to it.
A figure and a quoted number on one page must not have the same name.

**Tables and numbers.** `show_table(table, caption)` shows a table. After `quote(splits=16)` the
text can say {glue:text}`splits`, or {glue:text}`splits:.1f` with a format.

**For a paper.** After `export_to("paper")`, each figure is also saved in that folder as a PDF file,
and each table as LaTeX.

**Conclusions.** A sentence that depends on a computation has `expect(...)` beside it. If it no
longer holds, the page says so and goes on. `make book` then fails, so that old prose cannot outlive
the results, unless it was given results of your own.

**Published claims.** The page that tests a claim calls, for example,

    claim("table1-lead", "WaSS leads by a point", judge(gain, half, claimed=1), evidence, basis)

and ends the text above that cell with the same key as a label, `(table1-lead)=`. Keys are unique in
the book and written out in full; a cell may have several labels. The verdict page computes nothing.
It pastes the very same sentence and links to the cell:

    - {glue}`table1.py::table1-lead` {ref}`Table 1 <table1-lead>`
"""

from base64 import b64encode
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from myst_nb.ext.glue import GLUE_PREFIX

from notebooks.lab.style import use_style

use_style()

VERDICTS = ("holds", "not confirmed", "refuted", "not tested")
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"±": r"$\pm$", "−": "$-$", "†": r"$\dagger$"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "<": "$<$", ">": "$>$"}
_exported: dict[str, Any] = {"folder": None, "tables": 0}


def export_to(folder: str | Path) -> None:
    """From here on, save figures as NAME.pdf and tables as table-1.tex, table-2.tex and so on."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    _exported.update(folder=Path(folder), tables=0)


def expect(holds: Any, conclusion: str) -> None:
    """Check a conclusion that the prose draws, and mark the page if it is false."""
    if not holds:
        warning = f"The text says that {conclusion}. These parameters and results do not show it."
        display(HTML(f'<p class="wass-unmet" role="note">{escape(warning)}</p>'))


def keep_figure(name: str, figure: Any) -> None:
    """Keep a figure for the page's {glue:figure} of that name."""
    png = BytesIO()
    figure.savefig(png, format="png", dpi=200, bbox_inches="tight")
    if _exported["folder"]:
        with plt.rc_context({"pdf.fonttype": 42}):  # publishers refuse Type 3 fonts
            figure.savefig(_exported["folder"] / f"{name}.pdf", bbox_inches="tight")
    plt.close(figure)
    # Sphinx links an image that has a width to its full-size file.
    size = {"image/png": {"width": round(100 * figure.get_figwidth())}}
    picture = {"image/png": b64encode(png.getvalue()).decode()}
    _glue(name, picture, size)
    _show_outside_book(name, picture, size)


def show_table(
    table: pd.DataFrame, caption: str, digits: int = 1, bold: pd.DataFrame | None = None
) -> None:
    """Show a table whose row labels stay in sight as it scrolls. `bold` is True at cells to mark.

    The levels of an index are joined into one label. Text is never read as HTML.
    """
    marked = np.zeros(table.shape, bool)
    if bold is not None:
        marked = bold.reindex(index=table.index, columns=table.columns).eq(True).to_numpy()

    def text(value: Any) -> str:
        if pd.isna(value):
            return ""
        return f"{value:z.{digits}f}".replace("-", "−") if isinstance(value, float) else str(value)

    levels = table.index.to_frame().itertuples(index=False)
    labels = [", ".join(filter(None, map(str, label))) for label in levels]
    texts = pd.DataFrame(table.to_numpy(object), labels, table.columns, dtype=object).map(text)
    cells = _marked_up(texts, marked, escape, "<strong>{}</strong>")
    html = cells.to_html(escape=False, index_names=False, border=0)
    scroller = f'<div class="wass-table" tabindex="0">{html}</div>'
    display(HTML(f'<p class="wass-caption">{escape(caption)}</p>{scroller}'))
    if _exported["folder"]:
        _exported["tables"] += 1
        cells = _marked_up(texts, marked, _as_latex, r"\textbf{{{}}}")
        columns = "l" + "r" * table.shape[1]
        latex = cells.to_latex(caption=_as_latex(caption), column_format=columns, index_names=False)
        (_exported["folder"] / f"table-{_exported['tables']}.tex").write_text(latex, "utf-8")


def _marked_up(texts: pd.DataFrame, marked: np.ndarray, escaped: Any, strong: str) -> pd.DataFrame:
    cells = texts.map(escaped)
    cells = cells.mask(marked, cells.map(strong.format).to_numpy())
    return cells.rename(index=escaped, columns=lambda label: escaped(str(label)))


def _as_latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def quote(**numbers: Any) -> None:
    """Make values available to the page's prose, as {glue:text}`name`."""
    texts = {k: repr(v.item() if hasattr(v, "item") else v) for k, v in numbers.items()}
    for name, text in texts.items():
        _glue(name, {"text/plain": text})
    listed = ", ".join(f"{name} = {text}" for name, text in texts.items())
    _show_outside_book(" ".join(texts), {"text/plain": listed})


def claim(key: str, statement: str, verdict: str, evidence: str, basis: str) -> None:
    """Judge a published claim here, and keep the judgement for the verdict page.

    `evidence` gives the figure and its interval. `basis` gives the seeds behind it, and how the
    protocol differs from the published one. The texts are plain, with no final full stop.
    """
    if verdict not in VERDICTS:
        raise ValueError(f"a verdict is one of {', '.join(VERDICTS)}; got {verdict!r}")
    html = (
        f'<span class="wass-claim"><span class="wass-{verdict.replace(" ", "-")}">{verdict}</span> '
        f"<strong>{escape(statement)}.</strong> {escape(evidence)}."
        f'<span class="wass-basis"> {escape(basis)}.</span></span>'
    )
    _glue(key, {"text/html": html})
    display(HTML(f'<p class="wass-judged" data-label="{escape(key)}">{html}</p>'))


def plus_minus(mean: float, half_width: float, sign: str = "") -> str:
    if np.isnan(mean):
        return "not run"
    return f"{mean:{sign}z.1f} ± {half_width:.1f}".replace(" ± nan", "").replace("-", "−")


def gain_text(test: Any) -> str:
    """A line of `paired_tests` as its signed gain and interval."""
    return plus_minus(test["gain"], test["half_width"], "+")


def p_text(p: float) -> str:
    if np.isnan(p):
        return "n/a"
    return f"{p:.0e}".replace("e-0", "e-") if p < 0.001 else f"{p:.3f}"


def _glue(name: str, data: dict[str, str], metadata: dict[str, Any] | None = None) -> None:
    """As `myst_nb.glue`, for data that is already formatted."""
    record = {"scrapbook": {"name": name, "mime_prefix": GLUE_PREFIX}, **(metadata or {})}
    display({GLUE_PREFIX + kind: value for kind, value in data.items()}, raw=True, metadata=record)


def _show_outside_book(
    name: str, data: dict[str, str], metadata: dict[str, Any] | None = None
) -> None:
    """Jupyter cannot paste glued values, so it shows them here. The book drops a marked output."""
    record = {"scrapbook": {"name": f"shown {name}", "mime_prefix": "-"}, **(metadata or {})}
    display(data, raw=True, metadata=record)
