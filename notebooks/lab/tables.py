"""Measured accuracies laid out beside the published ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import gain_text, p_text, plus_minus
from notebooks.lab.statistics import SPLIT, against, by_unit, holm, winners


def sampling_variance(rows: pd.DataFrame) -> float:
    """What a finite test set adds to the variance of one method's accuracy in one split.

    Seeds draw their test images from the same few, so no number of seeds averages this away. It is
    the binomial variance with two right and two wrong answers added (Agresti and Coull), which
    keeps a perfect score from looking certain.
    """
    if "test_images" not in rows:
        return 0.0
    images = rows["test_images"].mean()
    share = (rows["accuracy"].mean() / 100 * images + 2) / (images + 4)
    return 100**2 * share * (1 - share) / (images + 4)


def split_test(values: pd.Series, sampling: float) -> tuple[float, float]:
    """The 95% half-width of a mean over seeds, with `sampling` added, and its p-value against 0."""
    if len(values) < 2:
        return np.nan, np.nan
    seeds = values.var() / len(values)
    if not (error := np.sqrt(seeds + sampling)):
        return 0.0, 1.0
    freedom = (len(values) - 1) * (error**2 / seeds) ** 2 if seeds > 1e-9 else np.inf  # Welch's
    return stats.t.ppf(0.975, freedom) * error, 2 * stats.t.sf(abs(values.mean()) / error, freedom)


def with_intervals(rows: pd.DataFrame, methods: Sequence[str] | None = None) -> pd.DataFrame:
    """Mean ± 95% half-width over seeds and test images, for each split and method.

    A dagger marks a cell in which some run had all its weight on one class, and no pre-training.
    """
    cells = {}
    for key, part in rows.groupby([*SPLIT, "method"], sort=False):
        half, _ = split_test(part["accuracy"], sampling_variance(part))
        cells[key] = plus_minus(part["accuracy"].mean(), half)
        if "weights" in part and part["weights"].str.split().str.len().eq(1).any():
            cells[key] += "†"
    methods = list(rows["method"].unique() if methods is None else methods)
    table = pd.Series(cells).unstack().reindex(index=_splits(rows), columns=methods)
    return table.astype(object).fillna("not run")


def beside_published(rows: pd.DataFrame, paper: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Our line for each split, and the paper's if it has one; and the best of each line."""
    ours, theirs = (by_unit(t, SPLIT, include=PUBLISHED)[list(PUBLISHED)] for t in (rows, paper))
    splits = _splits(pd.concat([rows, paper]))
    order = [(*split, who) for split in splits for who in ("ours", "paper")]
    order = [line for line in order if line[2] == "ours" or line[:2] in theirs.index]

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


def gains_by_split(rows: pd.DataFrame, method: str = "WaSS") -> pd.DataFrame:
    """A method's gain over each rival in each split, with Holm's correction within the split.

    Seeds are paired. Test images are not, since rows do not say which were missed, so these
    intervals err on the wide side.
    """
    lines = []
    for split, part in rows.groupby(SPLIT, sort=False):
        scores = by_unit(part, ["seed"], include=[method])
        sampling = {name: sampling_variance(own) for name, own in part.groupby("method")}
        for rival in scores.columns.drop(method):
            gaps = (scores[method] - scores[rival]).dropna()
            test = split_test(gaps, sampling[rival] + sampling.get(method, 0))
            lines.append((*split, rival, gaps.mean(), *test))
    tests = pd.DataFrame(lines, columns=[*SPLIT, "rival", "gain", "half_width", "p"])
    return tests.assign(p_holm=tests.groupby(SPLIT)["p"].transform(holm))


def clear_losses(rows: pd.DataFrame, method: str = "WaSS") -> int:
    """The number of splits in which some rival beats the method with p < 0.05."""
    lost = gains_by_split(rows, method).query("gain < 0 and p_holm < 0.05")
    return len(lost[SPLIT].drop_duplicates())


def tests_by_split(rows: pd.DataFrame, method: str = "WaSS") -> pd.DataFrame:
    """`gains_by_split` in words, with a star where p < 0.05."""
    lines: dict[tuple, dict[str, str]] = {}
    for _, test in gains_by_split(rows, method).iterrows():
        star = "*" if test["p_holm"] < 0.05 else ""
        lines.setdefault(tuple(test[SPLIT]), {})[test["rival"]] = gain_text(test) + star
    return pd.DataFrame(lines).T


def _splits(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[SPLIT].drop_duplicates())


def name_variants(rows: pd.DataFrame) -> pd.DataFrame:
    """If the rows hold several variants, each after the first is a method of its own."""
    if "variant" not in rows:
        return rows
    further = rows["variant"] != rows["variant"].iloc[0]
    return rows.assign(method=rows["method"].mask(further, rows["method"] + ", " + rows["variant"]))
