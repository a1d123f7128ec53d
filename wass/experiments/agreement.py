"""When a cell that was computed again counts as the same."""

from typing import Any

import numpy as np
import pandas as pd

from wass.base.text import from_text


def read_cells(file: Any) -> pd.DataFrame:
    """A CSV table, as the text that was written."""
    table = pd.read_csv(file, dtype=str, keep_default_na=False)
    return table.map(from_text).rename(columns=from_text)


def is_cost(column: str) -> bool:
    """Times and memory belong to the machine."""
    return bool({"seconds", "mebibytes"} & set(column.split("_")))


def judge_cell(column: pd.Series, stored: str, fresh: str, tolerance: float) -> str:
    """A cell may hold several numbers. Text, and a column of whole numbers, must be equal."""
    if stored == fresh:
        return ""
    try:
        old, new, every = (np.array(t.split(), float) for t in (stored, fresh, " ".join(column)))
    except ValueError:
        return "DIFFERS"
    every = every[np.isfinite(every)]
    allowed = tolerance * np.abs(every).max() if (every % 1).any() else 0
    return "close" if len(old) == len(new) and np.allclose(old, new, 0, allowed) else "DIFFERS"
