# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Sorting a pile, by hand
#
# Most people start with a *pile*: images with no labels, in which some classes are common and some
# rare. They have no archive, and will label a small part. This page builds the method behind
# `wass label`, `wass suggest` and `wass fit --pile`, and checks each step against the package.
# [The next page](pile_test.py) tests it on real collections.
#
# ## A pile
#
# We take ten kinds of garment from the images that come with the package, with 80 of the commonest
# and 6 of the rarest. The array `truth` plays the person who labels an image when asked.

# %% tags=["parameters"]
class_sizes = [80, 50, 30, 25, 15, 14, 12, 10, 8, 6]  # of the ten garments, up to 300
seed = 0  # deals the sizes out

# %%
import numpy as np
import pandas as pd
from PIL import Image

import wass
from notebooks.lab.pages import expect, show_table
from wass.data import load_dataset

garments, rng = (
    load_dataset("fashion-sample").subsample(max(class_sizes)),
    np.random.default_rng(seed),
)
members = [np.flatnonzero(garments.labels == label) for label in range(10)]
sizes = rng.permutation(class_sizes)
in_pile = np.concatenate([own[:size] for own, size in zip(members, sizes, strict=True)])

pictures = [Image.fromarray(garments.pictures[row]) for row in in_pile]
images = wass.embed(pictures, model="resnet18.a1_in1k", size=64, layers=True)
layers, truth = [images.features, *reversed(images.layers)], garments.labels[in_pile]

# %% [markdown]
# ## 1. The pile is its own source
#
# As [the recipe](recipe.py) does, we take square roots of three layers of the network, at unit
# length. We centre each layer on the pile, and keep a principal component for every three images,
# up to 256.

# %%
from sklearn.preprocessing import normalize


def components(layer):
    rows = normalize(np.sqrt(layer, dtype=float))
    left, spreads, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    return (left * spreads)[:, : min(256, len(truth) // 3)]


def joined(parts):
    last, middle, first = map(normalize, parts)
    return normalize(np.hstack([last, middle, 0.5**0.5 * first]))


def nearest(points, count):
    return np.argsort(-points @ points.T, axis=1)[:, 1 : count + 1]


# %% [markdown]
# The recipe learns what to ignore from the differences within a source's classes. A pile has no
# classes yet, but an image's nearest neighbours mostly share its class. So we *whiten* by the
# differences between neighbours: we shrink the directions in which they differ most. That gives
# better neighbours, so we do it twice. Given a source, the package first whitens by the classes
# that WaSS chooses for the pile, which needs no labels.


# %%
def whitened(layer, neighbours):
    differences = (layer[:, None] - layer[neighbours]).reshape(-1, layer.shape[1])
    variances, directions = np.linalg.eigh(differences.T @ differences)
    return layer @ directions / np.sqrt(1 + variances / variances.sum() / (3 / len(truth)))


reduced = [components(layer) for layer in layers]
points = joined(reduced)
for _ in range(2):
    neighbours = nearest(points, 4)
    points = joined([whitened(layer, neighbours) for layer in reduced])

# %% [markdown]
# The package's points may be turned, so we compare their cosines. It finds the components by a
# quicker, approximate method. We go on with its points, so that small differences cannot add up.

# %%
from wass.pile.spreading import Pile

pile = Pile(layers)
expect(
    np.abs(points @ points.T - pile.points @ pile.points.T).mean() < 0.02,
    "the package has the same space",
)
points = pile.points.astype(float)

# %% [markdown]
# ## 2. A kernel that follows the pile
#
# We link each image to six neighbours: the cube root of the pile's size, up to twelve. A link that
# only one end wants counts a fifth. The *kernel* of two images adds up all the walks between them,
# and each step of a walk keeps 95% of its weight {cite:p}`zhou2004`. So it is high along a chain of
# like images, and low across a gap.

# %%
cosines, is_linked = points @ points.T, np.zeros((len(truth), len(truth)), bool)
np.put_along_axis(is_linked, nearest(points, 6), True, axis=1)
links = np.where(is_linked & is_linked.T, 1, 0.2 * (is_linked | is_linked.T))
links *= cosines.clip(min=1e-3) ** 3
step = links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
walks = np.linalg.inv(np.eye(len(truth)) - 0.95 * step)
kernel = walks / np.sqrt(np.outer(np.diag(walks), np.diag(walks)))
expect(np.abs(kernel - pile.kernel).mean() < 0.003, "the package has the same kernel")
kernel = pile.kernel.astype(float)

# %% [markdown]
# The kernel is a dense matrix. In a pile of over 5,000 images, a random 5,000 *landmarks* make the
# graph, and each other image takes its share of the kernel from its three nearest landmarks.
#
# ## 3. Choosing by transport
#
# Give each image a mass, which is how much we doubt it, and let it cost $1 - K_{ij}$ to move mass
# from image $i$ to image $j$. We want the labelled images $L$ to be a cheap destination:
#
# $$\text{cost}(L) = \sum_i \text{mass}_i \, \min_{j \in L} (1 - K_{ij}).$$
#
# This is [WaSS's problem](../method/selection.py), with one image for each class. We add, one at a
# time, the image that lowers the cost most. Uncertainty Herding {cite:p}`bae2025` does nearly the
# same with a Gaussian kernel. Before the first label, every image has the mass 1.


# %%
def choose(mass, labelled, count):
    for _ in range(count):
        reached = kernel[labelled].max(axis=0, initial=0)
        savings = mass @ np.maximum(kernel - reached[:, None], 0)
        savings[labelled] = -1
        labelled = np.append(labelled, savings.argmax())
    return labelled


nothing = np.zeros(0, int)
first = choose(np.ones(len(truth)), nothing, 15)
expect(
    len(set(first) & set(pile.choose(pile.learn(nothing, nothing), 15).rows)) >= 12,
    "the package chooses much the same",
)

# %% [markdown]
# ## 4. Spreading the labels
#
# Spreading labels along the graph alone has a flaw: a class with many labels floods a class with
# one. [Our head](uneven.py) is fair to both, but gives each class only one look. So we start from
# half of the head's probabilities, and spread what it gets wrong, by kernel ridge regression. Its
# error on a labelled image is measured with that image left out, if its class has another.

# %%
from scipy.special import softmax


def scores_from(labelled):
    classes, codes = np.unique(truth[labelled], return_inverse=True)
    head = wass.Recipe().fit_head(points[labelled], codes, 0, wass.Recipe())
    sharpness = 12 / np.linalg.norm(head.weight, axis=0).mean()
    every = points @ head.weight + head.bias
    own = np.where(np.bincount(codes)[codes, None] > 1, head.held_out, every[labelled])
    errors = np.eye(len(classes))[codes] - softmax(sharpness * own, axis=1) / 2
    among = kernel[labelled][:, labelled] + 0.1 * np.eye(len(labelled))
    spread = kernel[:, labelled] @ np.linalg.solve(among, errors)
    return classes, softmax(sharpness * every, axis=1) / 2 + spread


# %% [markdown]
# An image's *margin* is the gap between its two highest scores, and its doubt is (1 − margin)³.
# That is the mass for the next choice, so one rule serves from the first label to the last.

# %%
labelled, history = first, {}
for _ in range(4):
    classes, scores = scores_from(labelled)
    second, best = np.sort(scores, axis=1)[:, -2:].T
    doubts, is_right = (1 - best + second).clip(0, 1) ** 3, classes[scores.argmax(axis=1)] == truth
    doubts[labelled], is_right[labelled] = 0, True
    answers = pile.learn(labelled, truth[labelled])
    expect(np.allclose(doubts, answers.doubts, atol=1e-3), "the package has the same doubts")
    history[len(labelled)] = is_right.mean(), answers
    labelled = choose(doubts, labelled, 15)

# %% [markdown]
# ## 5. Honest doubt
#
# Some images belong to classes that have no label yet. The labels themselves say how many. Leave
# out the only label of a class, and its image is of an unseen class. So we fit, on the labelled
# images, the chance that an image is alone in its class, from the cosine to its nearest other
# label. Then we apply that to the pile. This is Good and Turing's estimate of unseen species, made
# to allow for labels that were not drawn at random.

# %%
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit

codes = np.unique(truth[first], return_inverse=True)[1]
signs = np.where(np.bincount(codes)[codes] == 1, 1, -1)
among = (cosines[first][:, first] - np.eye(len(first))).max(axis=1)
novelty = 10 * (among.mean() - among)
intercept = minimize_scalar(lambda a: 0.1 * a**2 - log_expit(signs * (a + novelty)).sum()).x
chances = expit(intercept + 10 * (among.mean() - cosines[:, first].max(axis=1)))
chances[first] = 0
expect(
    np.isclose(chances.mean(), history[15][1].unseen, atol=1e-3),
    "the package has the same estimate",
)

# %% [markdown]
# The package turns scores into probabilities with a temperature that it fits on left-out labels,
# and spreads part of each image's probability evenly over the classes, according to this chance.
# It also estimates what twenty more labels would put right: the twenty most doubtful images, and
# of the rest as many as if errors fell with the square root of the number of labels.

# %%
table = {
    f"{count} labels": {
        "right": accuracy,
        "mean confidence": answers.probabilities.max(axis=1).mean(),
        "in unseen classes": np.isin(truth, answers.classes, invert=True).mean(),
        "estimated as": answers.unseen,
        "expected from 20 more labels": answers.gain,
    }
    for count, (accuracy, answers) in history.items()
}
show_table(100 * pd.DataFrame(table), f"Percent of the pile's {len(truth)} images.")
expect(history[60][0] > history[15][0], "more labels sort more")

# %% [markdown]
# ## 6. The model
#
# `fit` does all of this, and the model keeps the answer for each image of the pile. A new image is
# not in the graph. For those, the recipe's head is fitted to the labels and to the surest three
# quarters of each class's guesses. That head is what [an ONNX file](../../book/models.md#exporting)
# holds.
#
# Labelled images that are not in the pile join it. How many a class came with says nothing of its
# share of the pile, so those of a larger class get a larger penalty, and spread less.

# %%
answers = history[60][1]
model = wass.WassClassifier("layers-only", random_state=0)
model.fit(images[answers.labelled], truth[answers.labelled], pile=images)
expect(
    np.allclose(model.predict_proba(images), answers.probabilities, atol=1e-3),
    "the model keeps these answers",
)
