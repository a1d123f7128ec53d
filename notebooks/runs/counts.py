# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Counts of a pile
#
# This notebook makes the rows of [the test of counts](../beyond/counts.py). Each task of
# [the mixed archive](archive.py) gives a pile. A model learns from a few chosen labels, and its
# counts are then corrected by many random checks in turn.
#
# ```{literalinclude} grids/counts.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "notebooks.lab.archive:six_collections"
backbone = {"model": "resnet18.a1_in1k", "size": 128, "framing": "crop", "layers": True}
stage = "development"  # or "held-out". Try changes to the estimator on this one only
collection: str | None = None  # run only the tasks of one collection
labels: int = 20
check_sizes: list[int] = [30, 50]
checks: int = 100  # of each size, for each pile
natural: dict[str, str] = {}  # a collection, and its class folders' place in the data folder
natural_size: int = 600
features = None
output = "wass-output"

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

import wass
from notebooks.lab.archive import UNSEEN, Archive
from wass.base.paths import data_dir
from wass.experiments import open_corpus, write_table

# %% [markdown]
# ## Two kinds of pile
#
# Every task has a pile with Dirichlet(2) shares. A task of a `natural` collection has a second one:
# a random sample of all the images of its classes, which keeps the shares that they came in.

# %%
archive = Archive(open_corpus(dataset, features, backbone))
allowed = [c for c in np.unique(archive.collections) if c not in UNSEEN or stage != "development"]


def piles(classes, own):
    yield "uneven", archive.rows[archive.pile_rows(classes, 0)]
    if own in natural:
        folders = {name: data_dir() / natural[own] / name.partition("/")[2] for name in classes}
        listed = [
            (file, name)
            for name, folder in folders.items()
            for file in sorted(folder.glob("[!.]*"))
        ]
        drawn = np.random.default_rng(0).permutation(len(listed))[:natural_size]
        files, names = zip(*(listed[row] for row in drawn), strict=True)
        # The archive's features name no backbone, so these must not either.
        yield (
            "natural",
            replace(wass.embed(files, **backbone), labels=np.array(names), backbone=None),
        )


def fitted(pile, source):
    unlabelled = replace(pile, labels=None)
    given = wass.suggest(unlabelled, labels, source).rows
    chosen, model = pile[given], wass.WassClassifier(random_state=0)
    return model.fit(chosen, chosen.labels, wass.Source(source), pile=unlabelled), given


# %% [markdown]
# ## Three ways to count
#
# Each gives a count and two limits for every class that is in the pile, whether or not any label
# names it. Ours counts the model's own labelled images exactly, and leaves them out of the check.
# The check alone gets Wilson's interval, with the correction for a finite pile, and cut
# to the counts that are still possible. Plain counting has no limits.


# %%
def ours(model, pile, check, classes):
    found = wass.count(model, pile, dict(zip(check, pile.labels[check], strict=True)))
    listed = dict(zip(found.classes, np.c_[found.counts, found.intervals], strict=True))
    return np.transpose([listed.get(name, (0, 0, found.unmet_limit)) for name in classes])


def check_alone(model, pile, check, classes):
    seen = (pile.labels[check] == classes[:, None]).sum(axis=1)
    size, n = len(pile), len(check)
    pull = stats.norm.ppf(0.95) ** 2 / n * (size - n) / (size - 1)
    share = seen / n
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    limits = np.round(size * np.array([centre - half, centre + half]) / (1 + pull))
    return size * share, *np.clip(limits, seen, seen + size - n)


def plain_counting(model, pile, check, classes):
    return (model.predict(pile) == classes[:, None]).sum(axis=1), None, None


METHODS = {"ours": ours, "check alone": check_alone, "plain counting": plain_counting}

# %% [markdown]
# `error` is the part of the pile that is counted under the wrong class: half the sum of the
# counts' absolute errors. `width` is the mean over the classes. Both are in percent of the pile.
# `coverage` is the percentage of true counts that lie within their limits, and is also kept for the
# pile's largest and smallest class.


# %%
def scores(truth, counts, low, high):
    row = {"error": 100 * np.abs(counts - truth).sum() / 2 / truth.sum()}
    if low is not None:
        held = 100 * ((low <= truth) & (truth <= high))
        row |= {"coverage": held.mean(), "width": 100 * (high - low).mean() / truth.sum()}
        row |= {"coverage_largest": held[truth.argmax()], "coverage_smallest": held[truth.argmin()]}
    return row


def trial(model, given, pile, size):
    classes, truth = np.unique(pile.labels, return_counts=True)
    rng = np.random.default_rng(size)
    drawn = [rng.permutation(len(pile))[: min(size, len(pile) // 2)] for _ in range(checks)]
    # A check of nothing but the model's own labelled images cannot measure it. If every check is
    # such, they stay, so that `wass.count` says why it stops.
    drawn = [check for check in drawn if not np.isin(check, given).all()] or drawn
    for name, method in METHODS.items():
        draws = drawn[:1] if method is plain_counting else drawn
        measured = [scores(truth, *method(model, pile, check, classes)) for check in draws]
        yield {"method": name, "checked": len(drawn[0])} | pd.DataFrame(measured).mean().to_dict()


# %% [markdown]
# ## The loop

# %%
rows = []
for task, classes in archive.tasks(stage).items():
    if task.startswith(collection or ""):
        own, source = task.rpartition("-")[0], archive.rows[archive.source(classes, allowed)]
        for shares, pile in piles(classes, own):
            model, given = fitted(pile, source)
            run = {"dataset": dataset, "collection": own, "target_classes": task, "seed": 0}
            run |= {"shares": shares, "images": len(pile), "classes_found": len(model.classes_)}
            run["accuracy"] = 100 * np.mean(model.predict(pile) == pile.labels)
            for size in check_sizes:
                rows += [run | {"check": size} | row for row in trial(model, given, pile, size)]
table = write_table(rows, output)
table.groupby(["shares", "check", "method"])[["coverage", "width", "error"]].mean().round(1)
