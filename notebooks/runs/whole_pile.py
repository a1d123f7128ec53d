# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A whole collection, labelled in rounds
#
# This notebook makes the rows of [the test on piles](../beyond/pile_test.py). The data set is a
# pile at its natural shares, and some new images. A method asks for labels in rounds, and after
# each round is scored on the whole pile, with its labelled images.
#
# ```{literalinclude} grids/whole_pile.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "notebooks.lab.piles:grocery"  # its labels are pile/… and new/…
backbone = {"model": "resnet18.a1_in1k", "size": 128, "layers": True}
rounds = [20, 35, 50, 75, 100, 150, 200, 250, 300, 350, 400, 600, 800]  # labels so far
new_at = [200]  # the rounds after which new images are scored too
foreign = "notebooks.lab.piles:pacs"  # the data set that supplies junk, or an unrelated source
variants: dict[str, dict] = {"natural": {"methods": ["ours", "ten lines"]}}
seed = 0
features = None
output = "wass-output"

# %% tags=["hide-input"]
from functools import cache, partial
from typing import Literal

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading

import wass
from wass.base.arrays import normalise
from wass.base.checks import check_names
from wass.base.task import Labelled, last_first
from wass.experiments import open_corpus, write_table
from wass.experiments.options import Options
from wass.pile.choosing import cheapest_additions
from wass.pile.spreading import Pile

# %% [markdown]
# ## The pile
#
# `dominant` keeps the commonest class, and a ninth as many images of the next three. `junk` adds a
# tenth from another collection, which is labelled "junk" when it is asked for and is not scored.
# `half` keeps every second class, so that the others can be a related source.


# %%
def both_sides(corpus):
    sides, _, labels = np.char.partition(corpus.names[corpus.numbers], "/").T
    images = wass.Features(corpus.features, labels, layers=corpus.layers)
    return images[sides == "pile"], images[sides == "new"]


def relabelled(images, labels):
    return wass.Features(images.features, np.asarray(labels), layers=images.layers)


def draw(corpus, shape, source_kind):
    """The pile, the new images, and any source."""
    pile, new = both_sides(corpus)
    rng, source = np.random.default_rng(seed), None
    classes, sizes = np.unique(pile.labels, return_counts=True)
    if shape == "coarse":
        pile, new = (relabelled(x, np.char.partition(x.labels, "/")[:, 0]) for x in (pile, new))
    elif shape == "dominant":
        first, *others = classes[np.argsort(-sizes, kind="stable")[:4]]
        few = rng.permutation(np.flatnonzero(np.isin(pile.labels, others)))[: sizes.max() // 9]
        pile, new = pile[np.r_[np.flatnonzero(pile.labels == first), few]], None
    elif shape == "junk":
        junk = foreign_images()[rng.permutation(len(foreign_images()))[: len(pile) // 9]]
        pile = wass.Features.join([pile, relabelled(junk, ["junk"] * len(junk))])
    elif shape == "half":
        source = pile[np.isin(pile.labels, classes[1::2])]
        pile, new = (x[np.isin(x.labels, classes[::2])] for x in (pile, new))
    if source_kind == "unrelated":
        source = foreign_images()
    return pile, new, None if source_kind == "none" else source


foreign_images = cache(lambda: both_sides(open_corpus(foreign, None, backbone))[0])

# %% [markdown]
# ## The rivals
#
# The *ten lines* get the same three layers as we do. Up to 100 labels they take the images nearest
# to as many k-means centres, drawn afresh for each budget, which favours them. Then they ask for
# the smallest margins. Label spreading gets their labels. Our short form of Uncertainty Herding
# {cite:p}`bae2025` keeps their classifier, and covers its doubt with a Gaussian kernel of width 1.
#
# A method yields, after each round, its labelled rows and a function from "pile" or "new" to the
# classes and their probabilities.


# %%
def layers_of(images):
    return last_first(images.features, images.layers)


def margins(probabilities):
    ranked = np.sort(np.pad(probabilities, [(0, 0), (1, 0)]), axis=1)
    return ranked[:, -1] - ranked[:, -2]


def centres(points, count):
    clusters = KMeans(count, n_init=1, random_state=seed).fit(points)
    return np.unique(clusters.transform(points).argmin(axis=0))


def smallest_margins(probabilities, rows, count):
    order = np.argsort(margins(probabilities), kind="stable")
    return np.r_[rows, order[~np.isin(order, rows)][: count - len(rows)]]


def herded(points, mass, rows, count):
    kernel = np.exp(2 * (points @ points.T - 1))
    is_free = ~np.isin(np.arange(len(points)), rows)
    return np.r_[rows, cheapest_additions(kernel, mass, rows, is_free, count - len(rows))]


def classified(model, points, rows, labels):
    if len(set(labels)) == 1:  # scikit-learn refuses one class
        return lambda side: (labels[:1], np.ones((len(points[side]), 1)))
    model.fit(points["pile"][rows], labels)
    return lambda side: (model.classes_, model.predict_proba(points[side]))


def spread(points, rows, labels):
    classes, codes = np.unique(labels, return_inverse=True)
    known = np.full(len(points["pile"]), -1)
    known[rows] = codes
    model = LabelSpreading("knn", n_neighbors=10, alpha=0.8, max_iter=100)
    model.fit(points["pile"], known)
    return lambda side: (classes, np.nan_to_num(model.predict_proba(points[side])))


def rival(name, pile, new, source, budgets):
    stacked = {"pile": pile, "new": new or pile}
    stacked = {side: np.hstack([*map(normalise, layers_of(x))]) for side, x in stacked.items()}
    pca = PCA(min(128, len(pile) - 1), whiten=True, random_state=seed).fit(stacked["pile"])
    points = {side: normalize(pca.transform(rows)) for side, rows in stacked.items()}
    rows, probabilities = np.zeros(0, int), np.zeros((len(pile), 1))
    for count in budgets:
        if name == "herding":
            rows = herded(points["pile"], 1 - margins(probabilities), rows, count)
        elif count <= 100:
            rows = centres(points["pile"], count)
        else:
            rows = smallest_margins(probabilities, rows, count)
        answer = classified(LogisticRegression(C=100), points, rows, pile.labels[rows])
        _, probabilities = answer("pile")
        yield rows, spread(points, rows, pile.labels[rows]) if name == "spreading" else answer, {}


# %% [markdown]
# ## Our method, and its parts replaced
#
# `Pile` is what `wass.suggest` and `fit(pile=...)` call; here it is prepared once for all rounds.
# New images are classified by the fitted model itself. `labels alone` fits our labels with no pile.


# %%
@cache
def prepared(pile, source):
    if source is not None:
        classes, codes = np.unique(source.labels, return_inverse=True)
        source = Labelled(layers_of(source), codes, classes)
    return Pile(layers_of(pile), seed, source)


def fitted(labelled, pile, source, images):
    model = wass.WassClassifier("auto" if source else "layers-only", random_state=seed)
    model.fit(labelled, labelled.labels, source and wass.Source(source), pile=pile)
    return model.classes_, model.predict_proba(images)


def ours(choice, pile, new, source, budgets, use_pile=True):
    ready, rows = prepared(pile, source), np.zeros(0, int)
    shuffled = np.random.default_rng(seed).permutation(len(pile))
    answers = ready.learn(rows, [])
    for count in budgets:
        if choice == "random" or (choice == "margins" and not len(rows)):
            rows = shuffled[:count]
        elif choice == "margins":
            rows = smallest_margins(answers.probabilities, rows, count)
        elif choice == "herding":
            rows = herded(ready.points, answers.doubts, rows, count)
        else:
            rows = np.r_[rows, ready.choose(answers, count - len(rows)).rows]
        answers = ready.learn(rows, pile.labels[rows])

        def answer(side, rows=rows, answers=answers):
            images = pile if side == "pile" else new
            if len(answers.classes) == 1 or (use_pile and side == "pile"):
                return answers.classes, answers.probabilities[: len(images)]
            return fitted(pile[rows], pile if use_pile else None, source, images)

        estimates = {"unseen_estimate": 100 * answers.unseen, "gain": 100 * answers.gain}
        yield rows, answer, estimates if use_pile else {}


# %% tags=["methods"]
METHODS = {
    "ours": partial(ours, "transport"),
    "labels alone": partial(ours, "transport", use_pile=False),
    "ours, by margins": partial(ours, "margins"),
    "ours, by herding": partial(ours, "herding"),
    "ours, at random": partial(ours, "random"),
    "ten lines": partial(rival, "ten lines"),
    "herding": partial(rival, "herding"),
    "label spreading": partial(rival, "spreading"),
}
SCORED_ON_NEW = ("ours", "labels alone", "ten lines", "herding", "label spreading")


# %% tags=["checks"]
class Variant(Options):
    methods: list[str] = list(METHODS)
    shape: Literal["natural", "coarse", "dominant", "junk", "half"] = "natural"
    source: Literal["none", "related", "unrelated"] = "none"  # "related" needs the shape "half"
    labels: int = max(rounds)  # stop here


chosen = {name: Variant(**options) for name, options in variants.items()}
for variant in chosen.values():
    check_names(variant.methods, METHODS, "method")
    if variant.source == "related" and variant.shape != "half":
        raise ValueError("a related source needs the shape 'half'")

# %% [markdown]
# ## The loop
#
# A labelled image is right, and certain. An image of a class that has no label yet is wrong.


# %%
def scores(answer, pile, rows):
    classes, probabilities = answer("pile")
    right, confidence = classes[probabilities.argmax(axis=1)] == pile.labels, probabilities.max(1)
    right[rows], confidence[rows] = True, 1
    is_scored = pile.labels != "junk"
    return {
        "accuracy": 100 * right[is_scored].mean(),
        "confidence": 100 * confidence[is_scored].mean(),
        "unseen": 100 * np.isin(pile.labels, classes, invert=True).mean(),
    }


def scores_on_new(answer, new):
    classes, probabilities = answer("new")
    right = classes[probabilities.argmax(axis=1)] == new.labels
    return {"accuracy_new": 100 * right.mean(), "confidence_new": 100 * probabilities.max(1).mean()}


corpus, table = open_corpus(dataset, features, backbone), []
for name, variant in chosen.items():
    pile, new, source = draw(corpus, variant.shape, variant.source)
    budgets = [count for count in rounds if count <= min(variant.labels, len(pile) / 2)]
    about = {"dataset": dataset, "variant": name, "pile": len(pile)}
    about["classes"] = len(set(pile.labels))
    for method in variant.methods:
        history = METHODS[method](pile, new, source, budgets)
        for count, (rows, answer, estimates) in zip(budgets, history, strict=True):
            row = about | {"method": method, "labels": count} | scores(answer, pile, rows)
            if new and count in new_at and method in SCORED_ON_NEW:
                row |= scores_on_new(answer, new)
            table.append(row | estimates)
    prepared.cache_clear()
table = write_table(table, output)
table.pivot_table(index=["variant", "method"], columns="labels", values="accuracy").round(1)
