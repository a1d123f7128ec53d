"""Measured accuracies laid out beside the published ones."""

from collections.abc import Sequence

import pandas as pd

from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import gain_text, p_text, plus_minus
from notebooks.lab.statistics import SPLIT, against, by_unit, half_width, winners


def with_intervals(rows: pd.DataFrame, methods: Sequence[str] | None = None) -> pd.DataFrame:
    """Mean ± 95% half-width over the seeds, for each split and method (by default, all of them).

    A dagger marks a cell in which some run had all its weight on one class, and no pre-training.
    """
    cells = {}
    for key, part in rows.groupby([*SPLIT, "method"], sort=False):
        cells[key] = plus_minus(part["accuracy"].mean(), half_width(part["accuracy"]))
        if "weights" in part and part["weights"].str.split().str.len().eq(1).any():
            cells[key] += "†"
    methods = list(rows["method"].unique() if methods is None else methods)
    table = pd.Series(cells).unstack().reindex(index=_splits(rows), columns=methods)
    return table.astype(object).fillna("not run")


def beside_published(rows: pd.DataFrame, paper: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two lines for each split, ours and the paper's; and where the best of each line is."""
    ours, theirs = (by_unit(t, SPLIT, include=PUBLISHED)[list(PUBLISHED)] for t in (rows, paper))
    splits = _splits(pd.concat([paper, rows]))
    order = [(*split, who) for split in splits for who in ("ours", "paper")]

    def interleaved(our_lines: pd.DataFrame, their_lines: pd.DataFrame) -> pd.DataFrame:
        both = pd.concat({"ours": our_lines, "paper": their_lines})
        return both.reorder_levels([1, 2, 0]).reindex(order)

    texts = interleaved(with_intervals(rows, PUBLISHED), theirs.map("{:.1f}".format))
    return texts.fillna("not run"), interleaved(winners(ours), winners(theirs))


def describe_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """The result of `against`, in words."""
    columns = {
        "gain (points)": [gain_text(test) for _, test in tests.iterrows()],
        "splits won": list(map("{} of {}".format, tests["wins"], tests["units"])),
        "p (Holm)": list(map(p_text, tests["p_holm"])),
    }
    return pd.DataFrame(columns, index=[f"against {rival}" for rival in tests.index])


def pooled_tests(rows: pd.DataFrame, method: str = "WaSS") -> pd.DataFrame:
    """One method against each of the others, with the split as the unit."""
    return describe_tests(against(by_unit(rows, SPLIT), method))


def tests_by_split(rows: pd.DataFrame, method: str = "WaSS") -> pd.DataFrame:
    """A method's gain in each split, paired by seed. A star survives Holm's correction by line."""
    lines = {}
    for split, part in rows.groupby(SPLIT, sort=False):
        tests = against(by_unit(part, ["seed"]), method)
        lines[split] = {
            rival: gain_text(test) + "*" * int(test["p_holm"] < 0.05)
            for rival, test in tests.iterrows()
        }
    return pd.DataFrame(lines).T


def _splits(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[SPLIT].drop_duplicates())


def name_variants(rows: pd.DataFrame) -> pd.DataFrame:
    """If the rows hold several variants, each after the first is a method of its own."""
    if "variant" not in rows:
        return rows
    further = rows["variant"] != rows["variant"].iloc[0]
    return rows.assign(method=rows["method"].mask(further, rows["method"] + ", " + rows["variant"]))
