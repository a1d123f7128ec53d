# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Our recipe, by hand
#
# [The paper's recipe](../method/pipeline.py) takes the features of a strong pre-trained network,
# the *backbone*, and replaces them with features trained on a few source classes. It loses to a
# linear classifier that ignores the source.
#
# Our recipe, the default of `wass fit`, keeps the backbone's features and asks the source two
# smaller questions. In this kind of picture, what varies *within* a class, and can be ignored? And
# what varies *between* classes, and deserves attention? Only source classes of the same kind as the
# target can answer, so we select those.
#
# This page builds the recipe in plain NumPy, and checks that the package gives the same
# probabilities. Other pages [extend it to more shots](uneven.py), [test it on real
# collections](archive.py), and [show how to change it](../extending/recipe.py).
#
# ## A small archive
#
# The source is an archive of three collections: the bundled garments, and letters and symbols that
# we draw from Matplotlib's fonts, each in a random typeface, slant and place. The task is ten
# letters of the Georgian alphabet, which the archive lacks. Each has one labelled image, or *shot*,
# and 30 more to test on.

# %% tags=["parameters"]
shot = 0  # which of each letter's 31 images is the labelled one

# %%
import numpy as np

from notebooks.lab.by_hand import exact_directions, small_archive

pictures, labels = small_archive()
in_task = np.char.startswith(labels, "task")
source, task = np.flatnonzero(~in_task), np.flatnonzero(in_task)
shots, test = task[shot::31], np.delete(task, slice(shot, None, 31))

# %% tags=["hide-input"]
from PIL import Image

from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.plots import thumbnails

strips = {
    kind: np.flatnonzero(np.char.startswith(labels, kind))[::16][:10]
    for kind in ("garment", "letter", "symbol")
}
strips["the ten shots"] = shots
shown = {
    name: [255 - np.asarray(Image.fromarray(pictures[row]).resize((64, 64))) for row in rows]
    for name, rows in strips.items()
}
keep_figure("small-archive", thumbnails(shown))

# %% [markdown]
# ```{glue:figure} small-archive
# :name: fig-small-archive
# :alt: Rows of garments, Latin letters and star-like symbols, above a row of ten Georgian letters.
#
# Ten classes of each collection, and the task.
# ```
#
# ## 1. Layers
#
# A backbone's last layer was trained to tell ImageNet's objects apart, and has thrown away much
# that tells letters apart. Earlier layers still have it. So we also keep the outputs of the two
# stages before the last. Each is a map of the picture, which we average under a 3 × 3 grid of
# overlapping Gaussian windows. That keeps roughly where things are, and forgives a small shift. In
# a transformer, the two maps are the patches after half and after three quarters of its blocks.

# %%
import torch

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.extract import embed_pictures


def pooled(maps):
    places = (torch.arange(maps.shape[-1]) + 0.5) * 3 / maps.shape[-1]
    windows = (-(((torch.arange(3)[:, None] + 0.5 - places) / 0.55) ** 2) / 2).softmax(dim=1)
    return torch.einsum("ay,bx,ncyx->nabc", windows, windows, maps).flatten(1).numpy()


backbone = Backbone.pretrained("resnet18.a1_in1k", size=64, device="cpu")
batch = torch.stack([backbone.preprocess(picture) for picture in pictures[:4]])
with torch.no_grad():
    _, stages = backbone.network.forward_intermediates(batch)

# %% [markdown]
# The package does this for every picture, and caches the result. We then take square roots, which
# tame a few very large activations, and scale each layer of each image to unit length.

# %%
from sklearn.preprocessing import normalize

embedded = embed_pictures(pictures, backbone, layers=True)
last, early = embedded.features, embedded.layers
assert np.allclose(pooled(stages[-3]), early[0][:4], atol=0.01)
assert np.allclose(pooled(stages[-2]), early[1][:4], atol=0.01)
layers = [normalize(np.sqrt(layer, dtype=float)) for layer in (last, early[1], early[0])]
[layer.shape for layer in layers]

# %% [markdown]
# The classifier throughout is a linear *head*, or *probe*. It centres the shots, and shrinks the
# directions in which they spread most, with a penalty of half their total variance. A class's score
# is then the length of the image along the direction of that class's shot. One factor for all
# classes makes a shot score about ⅔ more for its own class than for the others. [The next
# page](uneven.py) gives the head for any number of shots.


# %%
def head(features):
    """A weight matrix and a bias, from one row of each class."""
    count, centre = len(features), features.mean(axis=0)
    centred, penalty = features - centre, 0.5 * features.var(axis=0).sum()
    shrunk = np.linalg.solve(np.eye(count) + centred @ centred.T / penalty, centred)
    lengths = np.sqrt(np.sum(shrunk * centred, axis=1))
    weight = 2 / 3 * (1 - 1 / count) / lengths.mean() * shrunk.T / lengths
    return weight, -centre @ weight


# %% [markdown]
# To use several layers, we give each a weight and join them side by side. A class's *code* is its
# place among the sorted labels.

# %%
classes, source_codes = np.unique(labels[source], return_inverse=True)
codes = np.full(len(labels), -1)
codes[task] = np.unique(labels[task], return_inverse=True)[1]


def probe(features):
    weight, bias = head(features[shots[codes[shots].argsort()]])
    return features[test] @ weight + bias


def joined(parts, weights):
    return np.hstack([weight**0.5 * part for part, weight in zip(parts, weights, strict=True)])


scores = {"the last layer": probe(layers[0]), "three layers": probe(joined(layers, (1, 1, 0.5)))}

# %% [markdown]
# ## 2. Selection
#
# [WaSS](../method/selection.py) finds the mixture of source classes that is nearest to the shots,
# on the last layer. Left free it would choose a handful of classes, too few to learn from. A cap of
# 1/48 on every weight makes it choose at least 48. We also fit the package's model here, to check
# that it finds the same weights.

# %%
import pandas as pd

import wass

selection = wass.select(layers[0][source], labels[source], layers[0][shots], max_weight=1 / 48)
images = wass.Features(last, labels, layers=early)
default = wass.WassClassifier(random_state=0, device="cpu")
default.fit(images[shots], labels[shots], wass.Source(images[source]))
expect(np.allclose(default.weights_, selection.weights, atol=1e-6), "the package chooses the same")
totals = pd.Series(selection.weights).groupby([name.split()[0] for name in classes]).sum()
expect(totals["letter"] > 0.9, "letters get nearly all the weight")
show_table(100 * totals.to_frame("weight (%)"), "The weight that each collection gets.")

# %% [markdown]
# The next steps learn from 2,000 images, drawn from the chosen classes in proportion to their
# weights. Our classes are small, so most images are drawn several times. We keep each once, with a
# count of its repeats.
#
# To get the package's numbers we must draw the very same images. So we call its functions
# `some_rows` and `draw` with the model's seed. We also use the model's own weights, since a
# difference in their last digit can decide which class gets one more image.

# %%
from wass.base.arrays import some_rows
from wass.base.class_weights import draw


def drawn_rows(weights):
    """The rows that were drawn, each one's place among the chosen classes, and its repeats."""
    chosen = np.flatnonzero(weights)
    rows = some_rows(source_codes, chosen, limit=100, seed=0)
    places = np.searchsorted(chosen, source_codes[rows])
    picks = draw(places, weights[chosen], 2000, np.random.default_rng(0))
    picks, repeats = np.unique(picks, return_counts=True)
    return source[rows[picks]], places[picks], repeats


# %% [markdown]
# ## 3. Whitening
#
# Subtract from each drawn image the mean of its class. What is left is typeface, slant and
# position. Its principal directions are those in which images of *one* letter differ most. We keep
# the first 128 directions, and record each one's share $s$ of the variance within classes.


# %%
def variation(layer, weights):
    """The chosen classes' means, their centre, and the directions and shares within a class."""
    means = np.array([layer[labels == name].mean(axis=0) for name in classes[weights > 0]])
    rows, places, repeats = drawn_rows(weights)
    deviations = np.sqrt(repeats)[:, None] * (layer[rows] - means[places])
    variances, loadings = np.linalg.eigh(deviations @ deviations.T)
    directions = normalize(loadings[:, -128:].T @ deviations)
    return means, (weights[weights > 0] @ means, directions, variances[-128:] / variances.sum())


# %% [markdown]
# *Whitening* centres an image and shrinks it along each of those directions by the factor $(1 +
# s/d)^{-1/2}$. A direction whose share equals the *shrinkage* $d$ has its variance halved, and
# fainter ones, which are mostly noise, hardly change. This is a gentle form of within-class
# covariance normalisation {cite:p}`hatch2006`.


# %%
def whiten(rows, centre, directions, shares, shrinkage=0.002):
    centred, removed = rows - centre, 1 - (1 + shares / shrinkage) ** -0.5
    return normalize(centred - (centred @ directions.T * removed) @ directions)


# %% [markdown]
# ## 4. The span, and the posteriors
#
# The chosen classes' whitened means, or *prototypes*, span the directions in which letters differ
# from *each other*. New letters probably differ in those directions too, so the part of an image
# that lies within that *span* will get extra weight. If the source is unrelated, little of an image
# lies in the span, and this step does little.
#
# The last layer is treated differently in two ways. It is whitened more gently. And it gains one
# more feature for each chosen class: the square root of the *posterior* probability that the image
# is of that class. The posteriors are a softmax of the image's cosines with the prototypes. We
# first divide those cosines by the typical cosine between a source image and its own prototype.

# %%
from scipy.linalg import orth
from scipy.special import log_softmax, softmax


def posteriors(whitened, prototypes, weights):
    rows, places, _ = drawn_rows(weights)
    cosines = whitened @ prototypes.T
    typical = cosines[rows, places][:: max(1, len(rows) // 400)].mean()  # some rows are enough
    return softmax(7 * cosines / typical, axis=1)


# %%
def view(layer, weights, is_last):
    """Every image as the chosen classes teach us to see it, and its part within their span."""
    means, whitening = variation(layer, weights)
    whitened, prototypes = whiten(layer, *whitening), whiten(means, *whitening)
    span = orth(prototypes.T, rcond=1e-4)
    if not is_last:
        return whitened, whitened @ span
    gentle = whiten(layer, *whitening, shrinkage=0.01)
    further = np.sqrt(0.15 * posteriors(whitened, prototypes, weights))
    return np.hstack([gentle, further]), gentle @ span


# %% [markdown]
# A *mix* says how much each layer counts, and how much extra weight the span gets.


# %%
def views(weights):
    return [part for n, layer in enumerate(layers) for part in view(layer, weights, n == 0)]


def mixed(parts, layer_weights, span):
    return joined(parts, np.outer(layer_weights, [1, span]).ravel())


weights = default.weights_
parts = views(weights)
scores["whitened, with posteriors"] = probe(mixed(parts, (1, 1, 0.5), 0))
scores["and the span"] = probe(mixed(parts, (1, 1, 0.5), 1))

# %% [markdown]
# ## 5. Rehearsal on proxy tasks
#
# Which mix is best? Letters need the early layers, while photographs of objects need the last one.
# We cannot try mixes on the target, because one shot of each class leaves nothing to test on. So we
# *rehearse* on source classes instead.
#
# We take the 24 chosen classes nearest to the shots, and make every second one a *proxy class*,
# which stands in for a class of the target. The others stay in the source, so that the proxies have
# near neighbours there, as the target does. We then repeat steps 3 and 4 without the proxies.

# %%
from scipy.spatial.distance import cdist

means, whitening = variation(layers[0], weights)
distances = cdist(whiten(means, *whitening), whiten(layers[0][shots], *whitening), "cosine")
proxies = np.sort(np.flatnonzero(weights)[distances.min(axis=1).argsort()[:24:2]])
others = np.where(np.isin(np.arange(len(classes)), proxies), 0, weights)
proxy_rows = some_rows(source_codes, proxies, limit=20, seed=0)
proxy_codes = np.searchsorted(proxies, source_codes[proxy_rows])
proxy_parts = [part[source[proxy_rows]] for part in views(others / others.sum())]

# %% [markdown]
# A *proxy task* has one shot of each proxy class, and is scored on their other images. We try every
# mix on the same twenty proxy tasks, and keep the one that is right most often. Ridge regression to
# one-hot labels stands in for the head here. With one shot the two differ only in a factor for each
# class, and ridge lets the package try all the mixes at once.


# %%
def ridge(features, codes):
    one_hot, centre = np.eye(codes.max() + 1)[codes], features.mean(axis=0)
    centred, penalty = features - centre, 0.5 * features.var(axis=0).sum()
    gram = centred @ centred.T + penalty * np.eye(len(codes))
    weight = centred.T @ np.linalg.solve(gram, one_hot - one_hot.mean(axis=0))
    return weight, one_hot.mean(axis=0) - centre @ weight


# %%
episodes = [some_rows(proxy_codes, np.arange(12), limit=1, seed=seed) for seed in range(1, 21)]
answers = np.concatenate([np.delete(proxy_codes, episode) for episode in episodes])


def rehearse(mix):
    features, found = mixed(proxy_parts, *mix), []
    for episode in episodes:
        weight, bias = ridge(features[episode], proxy_codes[episode])
        found.append(np.delete(features @ weight + bias, episode, axis=0))
    return np.vstack(found)


# %%
from itertools import product

LAYER_WEIGHTS = (1, 0.5, 0.25), (1, 1, 0.25), (1, 1, 1), (0.5, 1, 0.5), (0.25, 1, 1)
mixes = product(LAYER_WEIGHTS, (0, 1, 3, 8))
best = max(mixes, key=lambda mix: np.mean(rehearse(mix).argmax(axis=1) == answers))
features = mixed(parts, *best)
scores["mixed by rehearsal"] = probe(features)
print("weights of the last, middle and first layer: {}; span: {}".format(*best))

# %% [markdown]
# A rehearsal misleads if the proxies are unlike the target. One on letters would throw away the
# last layer, which photographs need. So the package first checks that the shots are of the same
# kind as the chosen classes. If they are, the span holds all that they have in common, and what
# lies outside it is unrelated from one class to the next. The package measures this as the mean
# cosine between those outside parts, for shots of different classes.
#
# If that cosine is above 0.05, it skips the rehearsal and uses a cautious mix. The last, middle and
# first layer then count 1, 1 and ½, or 1, ½ and ¼ if there is one shot of each class. The span's
# extra weight is ½.
#
# ## 6. Calibration
#
# To turn scores into probabilities, we multiply them by an *inverse temperature* and take a
# softmax. That number changes no prediction, only the confidence. The model is *calibrated* if its
# predictions with a probability of 70% are right 70% of the time.
#
# With one shot of each class, we take the inverse temperature under which the rehearsal's true
# answers are likeliest. A weak prior near 16 keeps a few lucky images from making the model
# certain. Scores are smaller when there are more classes, so a last factor converts the
# value from the twelve proxy classes to our ten.

# %%
from scipy.optimize import minimize_scalar

rehearsed = rehearse(best)


def cost(log_ratio):
    likelihoods = log_softmax(16 * np.exp(log_ratio) * rehearsed, axis=1)
    return -likelihoods[np.arange(len(answers)), answers].sum() + 2 * log_ratio**2


inverse_temperature = 16 * np.exp(minimize_scalar(cost, bounds=(-5, 2)).x) * (10 / 12) ** 0.2
probabilities = softmax(inverse_temperature * scores["mixed by rehearsal"], axis=1)

# %% [markdown]
# Once any class has two shots, the package has better evidence. It scores each image of such a
# class with a probe that was fitted without that image, and calibrates on those scores. The
# rehearsal's value then serves as the centre of the prior. With neither a rehearsal nor a second
# shot, the inverse temperature is 16 for ten classes, and the probabilities are only a guess.
#
# ## The result, and the package
#
# The package finds the directions of its whitening by a randomised singular value decomposition
# (SVD), which is quicker and not quite exact. To compare like with like, we give it an exact one as
# its `whiten` step. The package's model shares only the features and the random draws with this
# page, and computes all else by its own code.
#
# ```{literalinclude} ../lab/by_hand.py
# :language: python
# :pyobject: exact_directions
# ```

# %%
exact = wass.WassClassifier(wass.Recipe(whiten=exact_directions), random_state=0, device="cpu")
exact.fit(images[shots], labels[shots], wass.Source(images[source]))
gap = np.abs(exact.predict_proba(images[test]) - probabilities).max()
expect(gap < 1e-4, "the package agrees")

# %%
scores["WassClassifier()"] = default.predict_proba(images[test])
accuracy = pd.Series({k: 100 * np.mean(v.argmax(axis=1) == codes[test]) for k, v in scores.items()})
last_alone, three, mixed_well = accuracy[["the last layer", "three layers", "mixed by rehearsal"]]
expect(last_alone < three < mixed_well - 20, "most of the gain comes from the source")
expect(
    abs(accuracy["WassClassifier()"] - accuracy["mixed by rehearsal"]) < 3,
    "the default is about as good",
)
quote(gap=gap, confidence=100 * probabilities.max(axis=1).mean())
show_table(accuracy.to_frame("accuracy (%)"), "Each step, on 300 test images. Chance is 10%.")

# %% [markdown]
# Our probabilities and the package's differ by at most {glue:text}`gap:.0e`. On average they give
# the predicted class {glue:text}`confidence:.0f`%. The table's last line is the package's default,
# with the randomised SVD. The early layers alone add a little. Most of the gain comes when the
# source shows what to do with them.
#
# The package does five more things, which this task does not need.
#
# - With more shots, its head [learns what varies within a class](uneven.py), and stays fair to the
#   small classes.
# - If a source class has the same label as a target class, and their images look alike, it adds
#   half of the source class's posterior to the target class's score, divided by the square root of
#   its number of shots. This *shared-label prior* [matters with a small source](ablation.py). So
#   give unrelated classes different labels: two that are both called 0 may look alike by chance.
# - With 128 source classes or fewer, it spreads half of the selection's weight over all of them.
#   This archive has a few more classes than that.
# - If every class has at least five shots, it tests the source and the early layers by leaving out
#   each shot in turn. It drops either one if it does harm by more than a standard error.
# - It fits a second probe to the last layer alone, so that the model can also predict from plain
#   features.
#
# ## Related work
#
# Head2Toe {cite:p}`evci2022` also probes a frozen network's early layers, and chooses among their
# features with the target's labels. One shot is too little for that, so we let source classes make
# the choice. {cite:t}`uselis2025` find early layers more robust to a change of distribution.
#
# Meta-Dataset {cite:p}`triantafillou2020` poses the same problem as ours: new tasks, with mixed
# collections to learn from. URL {cite:p}`li2021url` and task-specific adapters {cite:p}`li2022tsa`
# answer it by training a backbone on all the collections and adapting it by gradient steps. This
# recipe trains nothing but a probe.
#
# {cite:t}`cui2018`, UOT-select {cite:p}`liu2022` and GOT-D {cite:p}`kang2024` select pre-training
# data by optimal transport. Of all these methods, only UOT-select is compared in this book.
