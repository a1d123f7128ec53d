"""Intervals and paired tests on result rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

SPLIT = ["dataset", "target_classes"]


def half_width(values: Any) -> float:
    """Half the width of the 95% t interval for the mean."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return np.nan
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def by_unit(rows: pd.DataFrame, unit: Sequence[str], value: str = "accuracy") -> pd.DataFrame:
    """One line for each unit of analysis and one column for each method, averaged over the rest."""
    return rows.pivot_table(index=list(unit), columns="method", values=value, sort=False)


def paired_tests(table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """First minus second on the units that have both, with Holm's correction over the pairs."""
    records = []
    for first, second in pairs:
        gaps = (table[first] - table[second]).dropna()
        varies = gaps.nunique() > 1
        t, p = stats.ttest_1samp(gaps, 0) if varies else (np.nan, 1.0)
        record = {"first": first, "second": second, "units": len(gaps), "wins": (gaps > 0).sum()}
        records.append(
            record | {"gain": gaps.mean(), "half_width": half_width(gaps), "t": t, "p": p}
        )
    tests = pd.DataFrame(records)
    return tests.assign(p_holm=holm(tests["p"]))


def against(table: pd.DataFrame, method: str = "WaSS") -> pd.DataFrame:
    pairs = [(method, other) for other in table.columns if other != method]
    return paired_tests(table, pairs).set_index("second")


def holm(p_values: Any) -> np.ndarray:
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
