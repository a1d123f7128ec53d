# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Uneven classes, by hand
#
# [Our recipe](recipe.py) ends in a probe: ridge regression from an image's features to its label.
# That page gives it one labelled image, or *shot*, of every class. Real folders are uneven, and
# plain ridge then favours the large classes. This page builds the package's remedies, and checks
# that the package gives the same probe.
#
# ## The features
#
# The task is again ten Georgian letters, with the small archive as the source. We want the features
# that the recipe's page made, so we let the package take the same steps, with one shot of each
# letter and an exact SVD. Those steps choose the source classes, learn from them how to *view* each
# layer, and mix the layers.

# %%
import numpy as np
import pandas as pd

import wass
from notebooks.lab.by_hand import exact_directions, small_archive
from notebooks.lab.pages import show_table
from wass.base.task import Labelled, Task
from wass.recipe.views import as_one, learn_views

pictures, labels = small_archive()
images = wass.embed(pictures, model="resnet18.a1_in1k", size=64, layers=True, device="cpu")
layers, in_task = [images.features, *reversed(images.layers)], np.char.startswith(labels, "task")


def labelled(rows):
    classes, codes = np.unique(labels[rows], return_inverse=True)
    return Labelled([layer[rows] for layer in layers], codes, classes)


# %%
letters, by_class = labelled(in_task), np.arange(310).reshape(10, 31)
task = Task(labelled(~in_task), letters.take(by_class[:, 0]), seed=0)
recipe = wass.Recipe(whiten=exact_directions)
weights = recipe.select(task, recipe)
views = learn_views(task, weights, recipe)
mix = recipe.choose_mix(task, weights, views, recipe)
features, codes = as_one(letters.layers, views, mix).astype(float), letters.codes

# %% [markdown]
# ## Weighting the images
#
# Now let the ten letters have from one to ten shots. The first remedy is to let each image count in
# inverse proportion to the size of its class, so that all classes count alike. If every image
# counts once, this is plain ridge.


# %%
def weighted_ridge(x, y, counts):
    """A weight matrix and a bias, and the total variance, of which the penalty is half."""
    one_hot = np.eye(10)[y]
    centre, shares = counts @ x / len(y), counts @ one_hot / len(y)
    variance = counts @ np.square(x - centre).sum(axis=1) / len(y)
    gram = (x - centre) @ (x - centre).T + np.diag(0.5 * variance / counts)
    weight = (x - centre).T @ np.linalg.solve(gram, one_hot - shares)
    return weight, shares - centre @ weight, variance


# %%
sizes = np.array([1, 1, 1, 2, 2, 3, 4, 6, 8, 10])
uneven = np.concatenate([rows[:size] for rows, size in zip(by_class, sizes, strict=True)])
x, y = features[uneven], codes[uneven]
counts = sizes.mean() / sizes[y]
weight, bias, variance = weighted_ridge(x, y, counts)

# %% [markdown]
# ## Correcting the bias
#
# Weighting is not enough. The features' variance has two parts: *signal*, which lies between the
# classes, and *noise*, which lies within a class. The mean of a few images still holds much of
# their noise. Ridge fits that noise, but new images do not share it. We make two corrections to the
# bias, which is the constant in each class's score.
#
# 1. The only image of a small class counts heavily, so it *pulls* the centre of the features
#    towards its own noise. That moves the scores of all new images. The residuals of the fit say by
#    how much.
# 2. A class scores lower on new images than on its own shots, and this *shortfall* is largest for a
#    small class. We give a quarter of it back, a share that was chosen on [development
#    tasks](archive.py). With only two classes the first correction is enough, so a factor makes
#    this one vanish there.

# %%
one_hot, penalty = np.eye(10)[y], 0.5 * variance
class_means = one_hot.T @ x / sizes[:, None]
noise = np.square(x - class_means[y]).sum() / (len(y) - 10)
signal = max(variance - noise, 0)
residuals = one_hot - (x @ weight + bias)
pull = noise / penalty * (counts**2 @ residuals) / len(y)
shortfall = noise / (sizes * signal + noise + penalty * sizes / sizes.mean())
corrected = bias + pull + 0.25 * (1 - 2 / 10) * (shortfall - shortfall.mean())

head = recipe.fit_head(x, y, 0, recipe)
assert np.allclose(head.weight, weight, atol=1e-7) and np.allclose(head.bias, corrected, atol=1e-7)

# %% [markdown]
# ## The result
#
# We test on the 21 images of each letter that no probe has seen. For comparison, the first probe
# uses only one shot of each letter, and throws the other 28 away.

# %%
first, test = by_class[:, 0], by_class[:, 10:].ravel()
heads = {
    "one shot of each": weighted_ridge(features[first], codes[first], np.ones(10))[:2],
    "plain ridge": weighted_ridge(x, y, np.ones(len(y)))[:2],
    "weighted": (weight, bias),
    "and corrected": (weight, corrected),
}
right = {k: (features[test] @ w + b).argmax(axis=1) == codes[test] for k, (w, b) in heads.items()}
right, is_single = 100 * pd.DataFrame(right), sizes[codes[test]] == 1
table = pd.DataFrame({"all classes": right.mean(), "one-shot classes": right[is_single].mean()})
show_table(table, "Accuracy in percent on 210 test images.")
assert table.loc[["plain ridge", "weighted", "and corrected"]].diff().min(axis=None) >= 0
assert table["all classes"].idxmin() == "plain ridge"

# %% [markdown]
# Plain ridge does worse with all 38 shots than with ten. Each remedy helps, and above all it helps
# the classes that have one shot. With classes of equal size every image counts once and both
# corrections are 0, which leaves the probe of [the recipe's page](recipe.py).
