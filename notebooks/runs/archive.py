# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # New tasks against a mixed archive
#
# This notebook makes the rows of [the test of our recipe](../beyond/archive.py). A *task* is ten
# classes that leave the archive. Each method gets a few labelled images of them (the *shots*) and
# the rest of the archive as its source, and is scored on the task's test images.
#
# The book shows it without running it. [`wass run`](../../book/batches.md) executes it once for
# each collection of this grid:
#
# ```{literalinclude} grids/archive.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "mixed"
backbone = {"model": "resnet18.a1_in1k", "size": 128, "layers": True}
stage = "development"  # or "held-out", "two-part", "hundred". Try changes on this one only
collection: str | None = None  # run only the tasks of one collection
recipes: dict[str, dict] = {}  # further methods: a name, and what it changes in wass.Recipe
variants: dict[str, dict] = {"1 shot": {}}
features = None  # the file that `wass run` prepared; with None, the images are embedded here
output = "wass-output"

# %% tags=["hide-input"]
from functools import cache
from itertools import product
from typing import Literal

import numpy as np
from pydantic import PositiveInt

import wass
from notebooks.lab.archive import Archive, random_classes, recipe_of
from notebooks.lab.rivals import discriminants, logistic, means_and_lda
from wass.base.arrays import normalise
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.options import Options
from wass.experiments.plugins import is_plugin, load_plugin
from wass.recipe.shortlist import sample_for_fitting
from wass.transfer.selectors import class_means

# %% [markdown]
# ## The methods
#
# Two controls ignore the source. The others share our recipe, and differ only in the classes that
# it learns from. To be fair to WaSS's rivals, each may choose as many classes as WaSS does, 48, on
# the same normalised features. `own collection` is told which collection the task comes from.


# %% tags=["methods"]
def collection_of(labels):
    return np.char.partition(labels, "/")[:, 0]


def own_collection(source, labels, target, target_labels, rng):
    return np.isin(collection_of(np.unique(labels)), collection_of(target_labels))


def nearest_to_one_mean(source, labels, target, target_labels, rng):
    """Like WaSS, it needs no target labels."""
    means, centre = class_means(normalise(source), labels), normalise(target).mean(axis=0)
    cosines = means @ centre / np.linalg.norm(means, axis=1)
    return np.argsort(-cosines).argsort() < wass.Recipe().chosen_classes


METHODS = {
    "probe": {"recipe": "target-only"},
    "layers only": {"recipe": "layers-only"},
    "random classes": {"selector": random_classes},
    "every class": {"selector": "all"},
    "nearest means": {"selector": "mn"},
    "one mean": {"selector": nearest_to_one_mean},
    "UOT on means": {"selector": "uot-select"},
    "WaSS": {},  # the default of WassClassifier
    "own collection": {"selector": own_collection},
}

# %% [markdown]
# Three rivals are what a user would write in ten lines of scikit-learn: logistic regression with
# balanced classes, the same after linear discriminant analysis (LDA) of the source, and LDA of only
# the nearest classes, on the same three layers as we have.
#
# ```{literalinclude} ../lab/rivals.py
# :start-at: def logistic
# ```

# %%
RIVALS = ["logistic", "LDA + logistic", "means + LDA"]

# %% [markdown]
# ## What a grid may change
#
# Each of a grid's `recipes` becomes a method: [our recipe with changes](../extending/recipe.py).
# A variant sets any of the options below. One of its methods may also be a selector of your own,
# named as `module:function`.


# %% tags=["checks"]
methods = METHODS | {name: {"recipe": recipe_of(changes)} for name, changes in recipes.items()}


class Variant(Options):
    methods: list[str] = [*methods, *RIVALS]
    shots: PositiveInt | Literal["uneven"] = 1  # "uneven": 1, 1, 1, 2, 2, 3, 4, 6, 8 and 10
    seeds: PositiveInt = 1
    # "others" lacks the task's collection, and "unlike" is one collection of quite another kind
    # "deep" keeps the classes with a hundred or more images, which only `deep_archive` has
    # "shared" also has the task's own classes, under the same labels, but not its shots
    source: Literal["whole", "others", "unlike", "deep", "shared"] = "whole"
    classes: PositiveInt | None = None  # keep only so many of the other classes, at random
    sampled: bool = False  # keep only a sample of the source; sampled.py tests that of `wass fit`


chosen = {name: Variant(**options) for name, options in variants.items()}
for variant in chosen.values():
    check_names([m for m in variant.methods if not is_plugin(m)], [*methods, *RIVALS], "method")
check_names([stage], ["development", "held-out", "two-part", "hundred"], "stage")

# %% [markdown]
# ## One trial
#
# In development the source lacks the traffic signs and the plankton.

# %%
corpus = open_corpus(dataset, features, backbone)
archive = cache(lambda: Archive(corpus))


def draw(classes, shots, kind, size, seed):
    """The source, the shots and the test images."""
    return archive().draw(classes, shots, seed, kind, stage, size)


# %% [markdown]
# The test images are seen only by the final score. `confidence` is the mean of their top
# probabilities, which should match the accuracy. For the default method the row also keeps what
# `wass fit` would tell a user who had no test images, so that we can count how often
# its answer is right.


# %%
def scores(probabilities, test):
    right = np.unique(test.labels)[probabilities.argmax(axis=1)] == test.labels
    return {"accuracy": 100 * right.mean(), "confidence": 100 * probabilities.max(axis=1).mean()}


@remembered(regardless_of=["variants", "recipes"])
def trial(options, classes, shots, kind, size, sampled, seed):
    source, target, test = draw(classes, shots, kind, size, seed)
    offered = len(source)
    if sampled:
        source = source[sample_for_fitting(source.labels, source.__getitem__, target, seed)]
    model = wass.WassClassifier(**options, random_state=seed)
    model.fit(target, target.labels, wass.Source(source))
    row = scores(model.predict_proba(test), test)
    row["accuracy_last_layer"] = 100 * model.score(test.features, test.labels)
    row["marked"] = 100 * np.mean(model.familiarity(test) < 0)
    row |= {"source_images": offered, "embedded": len(source)}
    if len(model.weights_):
        own = np.isin(collection_of(model.source_classes_), collection_of(target.labels))
        row["own_share"] = model.weights_[own].sum()
    if not options and size is None and stage == "held-out":
        assessment = wass.assess(model, target, source)
        row |= {"answer": assessment.answer, "called_unrelated": assessment.source_is_unrelated}
        row["rehearsed_gain"] = model.rehearsed_gain_ and 100 * model.rehearsed_gain_
    return row


@remembered(regardless_of=["variants", "recipes"])
def rival_trial(method, classes, shots, kind, size, sampled, seed):
    source, target, test = draw(classes, shots, kind, size, seed)
    if method == "logistic":
        return scores(logistic(target, test), test)
    if method == "means + LDA":
        return scores(means_and_lda(source, target, test), test)
    return scores(logistic(target, test, discriminants(source)), test)


# %% [markdown]
# ## The loop
#
# A seed draws the shots, and all methods then get the same ones.

# %%
tasks = {k: v for k, v in archive().tasks(stage).items() if k.startswith(collection or "")}
if not tasks:
    raise ValueError(
        f"the stage {stage} has no task of the collection {collection}. A held-out task needs ten "
        "classes of 15 images, and one for development forty more"
    )
rows = []
for (task, classes), (name, variant) in product(tasks.items(), chosen.items()):
    setting = variant.model_dump(include={"shots", "source", "classes", "sampled"})
    for seed, method in product(range(variant.seeds), variant.methods):
        if method in RIVALS:
            measured = rival_trial(method, classes, *setting.values(), seed)
        else:
            options = methods[method] if method in methods else {"selector": load_plugin(method)}
            measured = trial(options, classes, *setting.values(), seed)
        row = {"dataset": dataset, "collection": task.rpartition("-")[0] or task}
        row |= {"target_classes": task, "variant": name, "method": method, "seed": seed}
        rows.append(row | setting | measured)
table = write_table(rows, output)
table.pivot_table(index="method", columns="variant", values="accuracy", sort=False).round(1)

# %% [markdown]
# A second table names each task's classes, and gives the size of its source.

# %%
listed = []
for task, classes in tasks.items():
    labels = archive().labels[archive().source_rows(classes, "whole", stage)]
    sizes = {"source_size": len(set(labels)), "source_images": len(labels)}
    listed += [{"target_classes": task, "name": name} | sizes for name in classes]
write_table(listed, output, "tasks").head()

# %% [markdown]
# ## Its other grids
#
# - [archive_development](grids/archive_development.yml): the recipe less each of its steps, on the
#   tasks on which it was tuned.
# - [archive_uneven](grids/archive_uneven.yml): uneven shots.
# - [archive_hundred](grids/archive_hundred.yml): tasks of a hundred classes.
# - [archive_two_part](grids/archive_two_part.yml): tasks that span two collections.
# - [archive_resnet50](grids/archive_resnet50.yml): another backbone.
# - [archive_intents](grids/archive_intents.yml): sentences in place of images.
