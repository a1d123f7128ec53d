"""Measured accuracies laid out beside the published ones."""

from collections.abc import Sequence

import pandas as pd

from notebooks.lab.pages import gain_text, p_text, plus_minus
from notebooks.lab.statistics import SPLIT, against, by_unit, half_width
from notebooks.lab.trials import PUBLISHED


def with_intervals(rows: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Mean ± 95% half-width over the seeds, for each split and method."""
    cells = rows.groupby([*SPLIT, "method"], sort=False)["accuracy"].agg(
        lambda values: plus_minus(values.mean(), half_width(values))
    )
    return cells.unstack().reindex(index=_splits(rows), columns=methods).rename_axis(columns=None)


def beside_published(rows: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """Two lines for each of the paper's splits: ours, and its own."""
    theirs = by_unit(paper, SPLIT)[list(PUBLISHED)].map("{:.1f}".format)
    ours = with_intervals(rows, PUBLISHED).reindex(theirs.index).astype(object).fillna("not run")
    both = pd.concat({"ours": ours, "paper": theirs}).reorder_levels([1, 2, 0])
    order = [(*split, who) for split in _splits(paper) for who in ("ours", "paper")]
    return both.loc[order].rename_axis(columns=None)


def pooled_tests(rows: pd.DataFrame) -> pd.DataFrame:
    """WaSS against each other method, with the split as the unit."""
    tests = against(by_unit(rows, SPLIT))
    columns = {
        "WaSS's gain (points)": tests.apply(gain_text, axis=1),
        "splits WaSS wins": map("{} of {}".format, tests["wins"], tests["units"]),
        "p (Holm)": map(p_text, tests["p_holm"]),
    }
    return pd.DataFrame({name: list(cells) for name, cells in columns.items()}, index=tests.index)


def tests_by_split(rows: pd.DataFrame) -> pd.DataFrame:
    """WaSS's gain in each split, paired by seed. A star survives Holm's correction in its line."""
    lines = {}
    for split, part in rows[rows["method"].isin(PUBLISHED)].groupby(SPLIT, sort=False):
        tests = against(by_unit(part, ["seed"]))
        lines[split] = {
            rival: gain_text(test) + "*" * int(test["p_holm"] < 0.05)
            for rival, test in tests.iterrows()
        }
    return pd.DataFrame(lines).T


def _splits(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[SPLIT].drop_duplicates())
