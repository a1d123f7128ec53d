"""Quantities that a figure's page and the verdict both need."""

from itertools import combinations

import pandas as pd

from notebooks.lab.names import PUBLISHED
from notebooks.lab.sources import class_names, class_weights, results
from notebooks.lab.statistics import SPLIT, by_unit, paired_tests
from wass.data.splits import SHARED


def mean_weights(
    experiment: str, dataset: str, classes: str, method: str, **where: str
) -> pd.Series:
    """One split's weights, averaged over its seeds."""
    rows = results(experiment)
    wanted = {"dataset": dataset, "target_classes": classes, "method": method} | where
    return class_weights(
        experiment, rows[(rows[list(wanted)] == pd.Series(wanted)).all(axis=1)]
    ).mean()


def before_and_after(dataset: str, classes: str, **where: str) -> tuple[pd.Series, pd.Series]:
    before, after = (mean_weights("table1", dataset, classes, m, **where) for m in ("ALL", "WaSS"))
    return before, after


def open_set_rings(dataset: str, classes: str) -> dict[str, tuple[pd.Series, pd.Series]]:
    names = class_names("open_set", dataset)[[int(number) for number in classes.split()]]
    target = pd.Series(1 / len(names), index=list(names))
    return {m: (target, mean_weights("open_set", dataset, classes, m)) for m in ("WaSS", "OSS")}


def shared_class_error(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the total variation between the weights and equal shares on the shared classes."""
    parts = []
    for dataset, part in rows[rows["weights"] != ""].groupby("dataset", sort=False):
        names, weights = class_names("open_set", dataset), class_weights("open_set", part)
        errors = []
        for index, row in part.iterrows():
            plain = [names[int(n)].split("/")[-1] for n in row["target_classes"].split()[:SHARED]]
            shared = [f"{row['domain']}/{name}".lstrip("/") for name in plain]
            errors.append(1 - weights.loc[index].reindex(shared).clip(upper=1 / SHARED).sum())
        parts.append(part.assign(error=errors))
    return pd.concat(parts)


def pairwise(column: str) -> dict[str, pd.DataFrame]:
    """For each data set of Figure 1, one column of the paired tests as a triangle."""
    triangles = {}
    for dataset, rows in results("random_splits").groupby("dataset", sort=False):
        tests = paired_tests(by_unit(rows, SPLIT), list(combinations(PUBLISHED[::-1], 2)))
        triangle = tests.pivot(index="first", columns="second", values=column)
        triangles[dataset] = triangle.loc[list(PUBLISHED[1:]), list(PUBLISHED[:-1])]
    return triangles
