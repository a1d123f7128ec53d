# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Small piles beside an archive
#
# This notebook makes some rows of [the test on piles](../beyond/pile_test.py). Each task of
# [the mixed archive](archive.py) gives a pile with uneven shares. A method chooses some of its
# images, gets their labels, and is scored on the task's test images, which are not in the pile.
#
# ```{literalinclude} grids/pile.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "mixed"
backbone = {"model": "resnet18.a1_in1k", "size": 128, "layers": True}
stage = "development"  # or "held-out". Try changes to the method on this one only
collection: str | None = None  # run only the tasks of one collection
variants: dict[str, dict] = {"20 labels": {"methods": ["ours", "logistic on random"]}}
features = None
output = "wass-output"

# %% tags=["hide-input"]
from functools import cache, lru_cache, partial
from itertools import product

import numpy as np
from pydantic import Field, PositiveInt

import wass
from notebooks.lab.archive import UNSEEN, Archive
from notebooks.lab.rivals import logistic
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.options import Options

# %% [markdown]
# ## Ways to choose
#
# Each returns row numbers of the pile.


# %%
def at_random(pile, source, count, seed):
    return np.random.default_rng(seed).permutation(len(pile))[:count]


def by_transport(pile, source, count, seed):
    return wass.suggest(pile, count, source, seed=seed).rows


def without_source(pile, source, count, seed):
    return wass.suggest(pile, count, seed=seed).rows


# %% [markdown]
# ## Ways to learn
#
# Each returns the test images' probabilities.


# %%
def our_recipe(labelled, pile, source, test, seed, recipe="auto", use_pile=True):
    model = wass.WassClassifier(recipe, random_state=seed)
    model.fit(labelled, labelled.labels, wass.Source(source), pile=pile if use_pile else None)
    return model.predict_proba(test)


def plain_logistic(labelled, pile, source, test, seed):
    return logistic(labelled, test)


# %% tags=["methods"]
METHODS = {
    "ours": (by_transport, our_recipe),
    "random labels": (at_random, our_recipe),
    "no pile": (by_transport, partial(our_recipe, use_pile=False)),
    "no source": (without_source, partial(our_recipe, recipe="layers-only")),
    "logistic on random": (at_random, plain_logistic),
}


# %% tags=["checks"]
class Variant(Options):
    methods: list[str] = list(METHODS)
    labels: PositiveInt = 20
    seeds: PositiveInt = 1
    junk: float = Field(0, ge=0, lt=1)  # the part of the pile that is of none of the classes


chosen = {name: Variant(**options) for name, options in variants.items()}
for variant in chosen.values():
    check_names(variant.methods, METHODS, "method")
check_names([stage], ["development", "held-out"], "stage")

# %% [markdown]
# ## One trial
#
# Junk is test images of other classes, from every collection. If a method chooses one, that label
# is wasted. A class that gets no label counts as wrong throughout the test.

# %%
corpus = open_corpus(dataset, features, backbone)
archive = cache(lambda: Archive(corpus))
allowed = [c for c in np.unique(archive().collections) if c not in UNSEEN or stage == "held-out"]


@lru_cache(1)
def source_of(classes):
    return archive().rows[archive().source(classes, allowed)]


def pile_of(classes, junk, seed):
    rows = archive().pile_rows(classes, seed)
    others = (archive().sides == "test") & np.isin(archive().collections, allowed)
    others = np.flatnonzero(others & ~np.isin(archive().labels, classes))
    count = round(len(rows) * junk / (1 - junk))
    return archive().rows[np.r_[rows, np.random.default_rng(seed).permutation(others)[:count]]]


@cache  # several methods share a choice
def choice(chooser, classes, count, junk, seed):
    pile = wass.Features((whole := pile_of(classes, junk, seed)).features, layers=whole.layers)
    return chooser(pile, source_of(classes), min(count, len(pile)), seed)


@remembered(regardless_of=["variants"])
def trial(chooser, learner, classes, count, junk, seed):
    pile, test = pile_of(classes, junk, seed), archive().test(classes)
    labelled = pile[choice(chooser, classes, count, junk, seed)]
    labelled = labelled[np.isin(labelled.labels, classes)]
    unlabelled = wass.Features(pile.features, layers=pile.layers)
    probabilities = learner(labelled, unlabelled, source_of(classes), test, seed)
    found = np.unique(labelled.labels)
    return {
        "accuracy": 100 * np.mean(found[probabilities.argmax(axis=1)] == test.labels),
        "confidence": 100 * probabilities.max(axis=1).mean(),
        "classes_found": len(found),
        "pile": len(pile),
    }


# %% [markdown]
# ## The loop

# %%
tasks = {k: v for k, v in archive().tasks(stage).items() if k.startswith(collection or "")}
rows = []
for (task, classes), (name, variant) in product(tasks.items(), chosen.items()):
    for seed, method in product(range(variant.seeds), variant.methods):
        row = {"dataset": dataset, "collection": task.rpartition("-")[0], "target_classes": task}
        row |= {"variant": name, "labels": variant.labels, "junk": variant.junk}
        row |= {"method": method, "seed": seed}
        draw = tuple(classes), variant.labels, variant.junk, seed
        rows.append(row | trial(*METHODS[method], *draw))
table = write_table(rows, output)
table.pivot_table(index="method", columns="variant", values="accuracy", sort=False).round(1)
