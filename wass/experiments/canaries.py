"""A notebook's canary: a few quick rows, in `canaries/` beside it, that change when its code does.

A table's record keeps the canary of its day, so a reader can tell whether the table is current.
"""

import io
from collections.abc import Collection
from pathlib import Path

from wass.experiments.agreement import TOLERANCE, is_cost, judge_cell, read_cells

FOLDER = "canaries"


def read_canary(notebook: Path) -> list[str]:
    """The lines of its CSV file; none if the notebook has no canary."""
    file = notebook.parent / FOLDER / f"{notebook.stem}.csv"
    return file.read_text(encoding="utf-8").splitlines() if file.exists() else []


def canaries_agree(
    then: list[str], now: list[str], methods: Collection[str], ignored: Collection[str] = ()
) -> bool:
    """In the rows of these methods, and in the columns that they had then."""
    old, new = (read_cells(io.StringIO("\n".join(lines))) for lines in (then, now))
    if "method" in old and "method" in new and old["method"].isin(methods).any():
        old, new = (table[table["method"].isin(methods)] for table in (old, new))
    columns = [name for name in old if name not in ignored and not is_cost(name)]
    if len(old) != len(new) or not set(columns) <= set(new):
        return False
    return not any(
        judge_cell(old[name], stored, fresh, TOLERANCE) == "DIFFERS"
        for name in columns
        for stored, fresh in zip(old[name], new[name], strict=True)
    )
