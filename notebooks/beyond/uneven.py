# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The head, by hand
#
# [Our recipe](recipe.py) ends in a linear classifier, the *head*. That page gives it one labelled
# image, or *shot*, of every class. Real folders are uneven: one class may have three hundred images
# and the next a single one. This page builds the head for any numbers of shots, checks that the
# package agrees, and tests it on tasks of many shapes.
#
# ## The features
#
# The task is again ten Georgian letters, with the small archive as the source. We want the features
# that the recipe's page made, so we let the package take the same steps, with one shot of each
# letter and an exact SVD. Those steps choose the source classes, learn from them how to *view* each
# layer, and mix the layers.

# %% tags=["parameters"]
folder = None  # or a folder of your own results, for the tables further down

# %%
import numpy as np
import pandas as pd

import wass
from notebooks.lab.by_hand import exact_directions, small_archive
from notebooks.lab.pages import expect, quote, show_table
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
# ## 1. Means, and their centre
#
# Now let the ten letters have from one to ten shots. The head keeps the mean of each class, and
# looks at it from a common *centre*. The centre is an average of the means, so a large class cannot
# pull it over. A mean of few shots is noisy, so one of $n$ shots has the weight $n / (n + 8)$.

# %%
sizes = np.array([1, 1, 1, 2, 2, 3, 4, 6, 8, 10])
uneven = np.concatenate([rows[:size] for rows, size in zip(by_class, sizes, strict=True)])
x, y = features[uneven], codes[uneven]
means = np.array([x[y == code].mean(axis=0) for code in range(10)])
centre = np.average(means, axis=0, weights=sizes / (sizes + 8))
directions = means - centre

# %% [markdown]
# ## 2. Whitening
#
# Each shot's *deviation* from its class's mean shows what varies within a class. With $S$ the sum
# of the deviations' outer products, we take all inner products through $(I + S / \lambda)^{-1}$,
# which shrinks those directions, as Fisher's linear discriminant does.
#
# The penalty $\lambda$ starts at half of the *noise*, the variance within a class. Rare classes add
# little to $S$, and may vary in other ways than the large ones. So the penalty grows with the
# number of shots for each shot of a typical class. Typical is the geometric mean of the sizes,
# which one more rare class moves little. The matrix has thousands of rows, so we invert it by
# Woodbury's identity, with one unknown for each shot.

# %%
deviations, spare = x - means[y], len(y) - 10
noise, typical = np.square(deviations).sum() / spare, np.exp(np.log(sizes).mean())
penalty = 0.5 * noise * (1 + 0.14 * spare / typical)
gram = deviations @ deviations.T + penalty * np.eye(len(y))
whitened = directions - directions @ deviations.T @ np.linalg.solve(gram, deviations)

# %% [markdown]
# ## 3. Cosines
#
# A class's score is the length of the centred image along that class's direction. So the class with
# the largest cosine wins. The length of a class's own mean, which noise inflates if it has few
# shots, has been divided out. One factor for all classes sets the scale of the scores.

# %%
lengths = np.sqrt(np.sum(whitened * directions, axis=1))
scale = 2 / 3 * (1 - 1 / 10) / lengths.mean()
weight = scale * whitened.T / lengths

# %% [markdown]
# ## 4. A little help for small classes
#
# A noisy mean points partly the wrong way, so new images of its class score less. Its *aim*, the
# cosine that we expect between it and the true mean, follows from the noise and from the *signal*,
# which is the variance between classes. The bias gives back a quarter of what a class loses by its
# aim. With even classes that is nothing.

# %%
signal = means.var(axis=0, ddof=1).sum() - noise * np.mean(1 / sizes)
signal = max(signal, 0.05 * noise)
aim = np.sqrt(signal / (signal + noise / sizes))
bias = 0.25 * scale * np.mean(lengths * aim) * (aim.mean() - aim) - centre @ weight

head = recipe.fit_head(x, y, 0, recipe)
assert np.allclose(head.weight, weight, atol=1e-7) and np.allclose(head.bias, bias, atol=1e-7)

# %% [markdown]
# The package's head is the same. We test it on the 21 images of each letter that it has not seen.
# Beside it are two ridge regressions, and the head on only the first shot of each letter.

# %%
from sklearn.linear_model import RidgeClassifier

first, test = by_class[:, 0], by_class[:, 10:].ravel()
few = recipe.fit_head(features[first], codes[first], 0, recipe)
guesses = {"one shot of each": (features[test] @ few.weight + few.bias).argmax(axis=1)}
for name, balance in {"ridge": None, "balanced ridge": "balanced"}.items():
    ridge = RidgeClassifier(0.5 * x.var(axis=0).sum(), class_weight=balance)
    guesses[name] = ridge.fit(x, y).predict(features[test])
guesses["the head"] = (features[test] @ weight + bias).argmax(axis=1)
right, is_single = 100 * pd.DataFrame(guesses).eq(codes[test], axis=0), sizes[codes[test]] == 1
table = pd.DataFrame({"all classes": right.mean(), "one-shot classes": right[is_single].mean()})
show_table(table, "Accuracy in percent on 210 test images.")
expect(table["all classes"].idxmax() == "the head", "the head is best here")

# %% [markdown]
# ## Many shapes
#
# One task says little about a head. [A sweep](../runs/shapes.py) fits the default to
# {glue:text}`shapes` *shapes* of task from PACS, plankton, Caltech-101 and CIFAR-100: 2 to 100
# classes, and 1 to 300 images of a class, in even and very uneven mixes. Its yardstick is *class
# means*, the plain cosine to each class's mean. Accuracy counts the classes alike. A *case* is a
# shape in one of the five settings below, averaged over three draws in the first two and drawn once
# in the others.
#
# The head's numbers were chosen on shapes of PACS and CIFAR, so those are no held-out test.

# %%
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit

results = Results(folder)
rows, CASE = results.rows("shapes"), ["variant", "collection", "shape"]
accuracy, cost = by_unit(rows, CASE), by_unit(rows, CASE, "newcomer_cost")


def summary(gaps, by="variant"):
    table = gaps.dropna().groupby(by, sort=False).agg(["size", "mean", "min", "max"])
    return table.set_axis(["cases", "mean", "least", "most"], axis=1)


lead = accuracy["ours"] - accuracy["class means"]
show_table(summary(lead), "The default's lead over class means, in points.")
quote(shapes=len(rows.groupby(CASE[1:])), mean_lead=lead.mean(), least_lead=lead.min())

# %% [markdown]
# The default's lead is {glue:text}`mean_lead:+.1f` points on average, and
# {glue:text}`least_lead:+.1f` in its worst case. Class means never use the source.
#
# ### One more class
#
# Label a single image of a further class, and some images of the others will go to it. The next
# table gives what the others then lose, beyond what they lose with class means.

# %%
extra_cost = (cost["ours"] - cost["class means"]).dropna()
show_table(summary(extra_cost), "The cost of a newcomer beyond that with class means, in points.")
quote(cost=cost["ours"].mean(), plain_cost=cost["class means"].mean())
quote(dearer=(extra_cost > 3).sum(), cases=len(extra_cost))

# %% [markdown]
# On average they lose {glue:text}`cost:.1f` points, and {glue:text}`plain_cost:.1f` with class
# means. In {glue:text}`dearer` of {glue:text}`cases` cases the default loses over three points
# more.
#
# ### Many images
#
# With a hundred images of every class, most people would use logistic regression. It gets the same
# rows as class means, at two strengths of its penalty.

# %%
rivals = accuracy.filter(like="logistic").dropna()
gaps = rivals.rsub(accuracy.loc[rivals.index, "ours"], axis=0).stack()
show_table(summary(gaps, "method"), "The default's lead over logistic regression, in points.")

# %% [markdown]
# ### A pile
#
# On the last layer, each shape is also fitted with its test images as [an unlabelled
# pile](pile.py). Those piles are small, and their classes are about equally common, whatever the
# labels' shape.

# %%
pile_gain = accuracy["ours with a pile"] - accuracy["ours"]
show_table(summary(pile_gain, "collection"), "What the pile adds to the labels alone, in points.")
quote(harmed=(pile_gain < -2).sum(), piles=pile_gain.count(), worst_pile=pile_gain.min())
expect(pile_gain.idxmin()[1:] == ("pacs", "2x1"), "the worst shape has two labels in all")

# %% [markdown]
# In {glue:text}`harmed` of the {glue:text}`piles` shapes the pile costs over two points. The worst,
# at {glue:text}`worst_pile:+.1f`, is two classes of PACS with one label each.

# %% tags=["remove-input"]
results.footer()
