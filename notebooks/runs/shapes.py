# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Tasks of many shapes
#
# This notebook makes the rows of [the test of the head](../beyond/uneven.py). A task's *shape* is
# its number of classes and the labelled images of each: `1x300 4x1` is one class of 300 and four of
# one. A head that suits one shape may fail on another, so run this after any change to the head.
#
# ```{literalinclude} grids/shapes.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "notebooks.lab.piles:pacs"
collection = ""  # keep the classes whose names start so
source_dataset = "notebooks.lab.archive:six_collections"
backbone = {"model": "resnet18.a1_in1k", "size": 128, "layers": True}
shapes: list[str] = ["1x300 4x1"]
variants: dict[str, dict] = {"last layer": {}}
least_tested: int = 20  # a class must have so many images beyond those that are labelled
features = None  # the files that `wass run` prepared; with None, the images are embedded here
source_features = None
output = "wass-output"

# %% tags=["hide-input"]
import zlib
from typing import Literal

import numpy as np
from pydantic import PositiveInt
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.preprocessing import normalize

import wass
from notebooks.lab.archive import Archive
from wass.base.arrays import normalise
from wass.experiments import open_corpus, write_table
from wass.experiments.options import Options


# %% tags=["checks"]
class Variant(Options):
    columns: PositiveInt | Literal["layers"] = 512  # some of the last layer's, or all three layers
    source: bool = False
    pile: bool = False  # fit once more, with the test images as the pile
    seeds: PositiveInt = 1
    every: PositiveInt = 1  # 2 takes every second shape


def sizes_of(shape):
    counts, sizes = np.array([group.split("x") for group in shape.split()], int).T
    return -np.sort(-np.repeat(sizes, counts))


chosen = {name: Variant(**options) for name, options in variants.items()}
sizes = {shape: sizes_of(shape) for shape in shapes}

# %% [markdown]
# ## A draw
#
# A seed draws the classes among those that have enough images, and then their images. It also draws
# a *newcomer*: one image of a further class, if one is left. The source is 150 other classes of the
# mixed archive, of 20 images each. Those of the task's own collection come first.

# %%
MOST_TESTED, SOURCE_CLASSES, SOURCE_DEPTH = 100, 150, 20
images = Archive(open_corpus(dataset, features, backbone))
archive = Archive(open_corpus(source_dataset, source_features, backbone))
names = np.unique(images.labels[np.char.startswith(images.labels, collection)])
pools = {name: np.flatnonzero(images.labels == name) for name in names}
own_collection = collection or dataset.rpartition(":")[2]


def draw(shape, rng):
    """The rows that are labelled, those that are tested, and the newcomer's."""
    left, labelled, tested = rng.permutation(names).tolist(), [], []
    most_tested = min(MOST_TESTED, max(least_tested, 1000 // len(sizes[shape])))
    for size in sizes[shape]:
        enough = [name for name in left if len(pools[name]) >= size + least_tested]
        if not enough:
            raise ValueError(f"{dataset} has too few images for the shape {shape}")
        left.remove(enough[0])
        pool = rng.permutation(pools[enough[0]])
        labelled += list(pool[:size])
        tested += list(pool[size : size + most_tested])
    return labelled, tested, [rng.choice(pools[name]) for name in left[:1]]


def source_without(classes, rng):
    offered = rng.permutation(np.unique(archive.labels[archive.sides == "archive"]))
    taken = [*classes, *(f"{own_collection}/{name}" for name in classes)]
    offered = offered[~np.isin(offered, taken)]
    offered = sorted(offered, key=lambda name: not name.startswith(own_collection))
    rows = [archive.pool(name)[:SOURCE_DEPTH] for name in offered[:SOURCE_CLASSES]]
    return archive.rows[np.concatenate(rows)]


def narrowed(rows, columns):
    if columns == "layers":
        return rows
    return wass.Features(rows.features[:, :columns], rows.labels)


# %% [markdown]
# ## The methods
#
# Ours is `WassClassifier` with its defaults, or with `"layers-only"` if there is no source. The
# yardstick is *class means*: the cosine to each class's mean, about the mean of the labelled rows.
# Where every class has 100 images, logistic regression joins in. Neither uses the source. Both get
# the rows that ours has without one: square roots, scaled to unit length.


# %% tags=["methods"]
def unit_rows(rows):
    layers = zip([rows.features, *rows.layers[::-1]], (1, 1, 0.5), strict=False)
    return normalize(np.hstack([w**0.5 * normalise(layer) for layer, w in layers]))


def ours(target, test, source, pile=None):
    model = wass.WassClassifier("auto" if source else "layers-only", random_state=0, device="cpu")
    return model.fit(target, target.labels, source and wass.Source(source), pile=pile).predict(test)


def ours_with_pile(target, test, source):
    return ours(target, test, source, wass.Features(test.features, layers=test.layers))


def class_means(target, test, source):
    rows, classes = unit_rows(target), np.unique(target.labels)
    centre = rows.mean(axis=0)
    means = np.array([rows[target.labels == name].mean(axis=0) for name in classes])
    return classes[((unit_rows(test) - centre) @ normalize(means - centre).T).argmax(axis=1)]


def logistic(inverse_penalty):
    def guesses(target, test, source):
        model = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=1000)
        return model.fit(unit_rows(target), target.labels).predict(unit_rows(test))

    return guesses


# %% [markdown]
# ## The loop
#
# `accuracy` counts the classes alike: it is the mean of their recalls. `newcomer_cost` is the
# accuracy that they lose, on the same test images, when the newcomer is labelled too.


# %%
def accuracy(method, target, test, source):
    guesses = method(target, test, source)
    return 100 * recall_score(test.labels, guesses, labels=np.unique(test.labels), average="macro")


def trial(shape, variant, seed):
    rng = np.random.default_rng([seed, zlib.crc32(shape.encode())])
    labelled, tested, newcomer = draw(shape, rng)
    target, test, grown = (
        narrowed(images.rows[np.array(rows)], variant.columns)
        for rows in (labelled, tested, labelled + newcomer)
    )
    source = None
    if variant.source:
        source = narrowed(source_without(np.unique(grown.labels), rng), variant.columns)
    methods = {"ours": ours, "class means": class_means}
    if sizes[shape].min() >= 100:
        methods |= {f"logistic, C = {value}": logistic(value) for value in (10, 100)}
    if variant.pile:
        methods["ours with a pile"] = ours_with_pile
    for name, method in methods.items():
        row = {"columns": unit_rows(target[:1]).shape[1], "source": variant.source}
        row |= {"tested": len(test), "method": name, "seed": seed}
        row["accuracy"] = accuracy(method, target, test, source)
        if newcomer and method in (ours, class_means):
            row["newcomer_cost"] = row["accuracy"] - accuracy(method, grown, test, source)
        yield row


# %%
rows = []
for name, variant in chosen.items():
    for shape in shapes[:: variant.every]:
        run = {"dataset": dataset, "collection": own_collection, "shape": shape, "variant": name}
        run |= {"classes": len(sizes[shape]), "fewest": sizes[shape][-1], "most": sizes[shape][0]}
        rows += [run | row for seed in range(variant.seeds) for row in trial(shape, variant, seed)]
table = write_table(rows, output)
table.pivot_table(index="shape", columns="method", values="accuracy", sort=False).round(1)
