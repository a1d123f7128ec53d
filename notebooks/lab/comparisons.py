"""Weights, pairwise tests and verdicts that several pages of the replication need."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import pandas as pd

from notebooks.lab.names import DATASET_TITLES
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, by_unit, judge, paired_tests, sole_winners
from notebooks.lab.tables import name_variants
from wass.experiments.results import read_record


def basis(results: Results, experiment: str, *more: str, rows: pd.DataFrame | None = None) -> str:
    """The seeds of an experiment, or of some of its `rows`, and where it departs from the paper."""
    rows = results.rows(experiment) if rows is None else rows
    changes = str(rows["changes"].iloc[0]) if "changes" in rows and len(rows) else ""
    sizes = read_record(results.read[experiment], experiment).get("images_per_class", {})
    sampled = {DATASET_TITLES.get(name, name) for name, size in sizes.items() if size}
    budget = changes.partition("source_budget=")[2].partition(" ")[0]
    differences = {
        f"{budget} images for pre-training": bool(budget),
        "subsampled images": not sampled.isdisjoint(rows["dataset"]),
        "one fold of five": "folds=5" not in changes,
        "rates chosen on validation data": "learning_rate=" in changes,
        "training stopped by a cap": was_capped(rows),
        "the book's rows, not yours": results.stands_in(experiment),
    }
    count = rows["seed"].nunique()
    seeds = f"{count} seed{'s' * (count != 1)}" + " (the paper has 10)" * (count < 10)
    return "; ".join([seeds, *more, *(text for text, differs in differences.items() if differs)])


def was_capped(rows: pd.DataFrame) -> bool:
    """Whether the cap on epochs, and not the validation loss, ended most fine-tunings."""
    ended = rows.reindex(columns=["finetune_stopped_early"]).astype(float)
    return bool(ended.mean().iloc[0] < 0.5)


def if_fair(verdict: str, rows: pd.DataFrame) -> str:
    """Networks that were stopped while still learning refute nothing."""
    return cannot_refute(verdict) if was_capped(rows) else verdict


def if_complete(verdict: str, is_complete: bool) -> str:
    """A claim about every method or data set cannot hold on rows that lack some of them."""
    return "not confirmed" if verdict == "holds" and not is_complete else verdict


def cannot_refute(verdict: str) -> str:
    """For a run that is too unlike the published one to speak against it."""
    return "not confirmed" if verdict == "refuted" else verdict


def if_agreed(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that was judged in several ways, each of them reasonable."""
    found = set(verdicts)
    return found.pop() if len(found) == 1 else "not confirmed"


def judge_corrected(test: pd.Series, claimed: float = 0) -> str:
    """`judge` for a line of `paired_tests`, whose gain must also survive Holm's correction."""
    verdict = judge(test["gain"], test["half_width"], claimed)
    return "not confirmed" if verdict == "holds" and not test["p_holm"] < 0.05 else verdict


def judge_best(scores: pd.DataFrame, method: str, lost: int, cases: int, spare: int = 0) -> str:
    """The verdict on a claim that a method is the best in all but `spare` of so many `cases`.

    `scores` has a line for each case that was run, and a column for each method in the claim.
    `lost` counts the cases that the method loses with p < 0.05. A case that is tied, that lacks a
    method or that was not run is neither won nor lost.
    """
    if scores[method].isna().all():
        return "not tested"
    if lost > spare:
        return "refuted"
    won = sole_winners(scores.dropna())[method].sum()
    return "holds" if won >= max(cases, len(scores)) - spare else "not confirmed"


def all_of(verdicts: Iterable[str]) -> str:
    """The verdict on a claim that has several parts."""
    found = set(verdicts) or {"not tested"}
    return "refuted" if "refuted" in found else if_agreed(found)


def class_names(results: Results, experiment: str, dataset: str) -> pd.Series:
    """A data set's class names, by their numbers."""
    classes = results.rows(experiment, "classes")
    return classes[classes["dataset"] == dataset].set_index("number")["name"]


def split_names(results: Results, experiment: str) -> pd.Series:
    """The names of each split's classes, by data set and class numbers, if the run saved them."""
    if not (results.folder_of(experiment) / f"{experiment}_classes.csv").exists():
        return pd.Series(name="target classes", dtype=str)
    splits = results.rows(experiment)[SPLIT].drop_duplicates()
    names = {name: class_names(results, experiment, name) for name in splits["dataset"].unique()}
    texts = [
        ", ".join(names[dataset][map(int, numbers.split())]).replace("_", " ")
        for dataset, numbers in splits.to_numpy()
    ]
    return pd.Series(texts, pd.MultiIndex.from_frame(splits), name="target classes")


def class_weights(rows: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """The weights of some rows of one data set, with a column for each class name."""
    pairs = zip(rows["source_classes"].str.split(), rows["weights"].str.split(), strict=True)
    records = [{names[int(c)]: float(w) for c, w in zip(*pair, strict=True)} for pair in pairs]
    return pd.DataFrame(records, index=rows.index).fillna(0.0)


def seed_weights(results: Results, experiment: str, dataset: str, split: str) -> pd.DataFrame:
    """WaSS's weights in percent in one split, with a line for each seed and a column a class."""
    rows, names = name_variants(results.rows(experiment)), class_names(results, experiment, dataset)
    rows = rows[(rows["dataset"] == dataset) & (rows["target_classes"] == split)]
    weights = class_weights(rows[rows["method"] == "WaSS"], names)
    return 100 * weights.reindex(columns=names, fill_value=0.0)


def mean_weights(
    results: Results,
    experiment: str,
    dataset: str,
    target_classes: str,
    include: Sequence[str] = (),
    **where: str,
) -> pd.DataFrame:
    """One split's weights in percent, averaged over seeds. Classes are lines, selectors columns.

    Selectors in `include` that the rows lack get an empty column.
    """
    rows = name_variants(results.rows(experiment))
    wanted = {"dataset": dataset, "target_classes": target_classes} | where
    rows = rows[rows[list(wanted)].eq(pd.Series(wanted)).all(axis=1) & (rows["weights"] != "")]
    weights = class_weights(rows, class_names(results, experiment, dataset))
    means = 100 * weights.groupby(rows["method"], sort=False).mean().T
    return means.reindex(columns=list(dict.fromkeys([*means.columns, *include])))


def pairwise(rows: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """For each data set, one column of `paired_tests` for every pair of methods.

    A cell is its line's method against its column's. Holm's correction runs over one data set.
    """
    squares = {}
    for dataset, part in rows.groupby("dataset", sort=False):
        methods = list(part["method"].unique())
        tests = paired_tests(by_unit(part, SPLIT), list(combinations(methods, 2)))
        half = tests.pivot(index="first", columns="second", values=column)
        half = half.reindex(index=methods, columns=methods).astype(float)
        squares[dataset] = half.fillna(-half.T if column in ("gain", "t") else half.T)
    return squares
