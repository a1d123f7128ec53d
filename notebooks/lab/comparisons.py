"""Weights and pairwise tests that several of the paper's figures need."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, by_unit, paired_tests
from notebooks.lab.tables import name_variants


def class_names(results: Results, experiment: str, dataset: str) -> pd.Series:
    """A data set's class names, by their numbers."""
    classes = results.rows(experiment, "classes")
    return classes[classes["dataset"] == dataset].set_index("number")["name"]


def class_weights(rows: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    """The weights of some rows of one data set, with a column for each class name."""
    pairs = zip(rows["source_classes"].str.split(), rows["weights"].str.split(), strict=True)
    records = [{names[int(c)]: float(w) for c, w in zip(*pair, strict=True)} for pair in pairs]
    return pd.DataFrame(records, index=rows.index).fillna(0.0)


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
