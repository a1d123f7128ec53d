# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Counting a pile
#
# The plain way to count a pile by class is to count a model's predictions. But a model that learned
# from twenty chosen labels cannot know how often it is wrong, or which classes it has never met.
# For that we label a *check*: a small sample of the pile, drawn uniformly at random. This page
# builds the estimator behind [`wass.count` and `wass proportions`](../../book/piles.md#counting),
# and then tests it. To correct a model's predictions by a labelled sample is the idea of
# prediction-powered inference {cite:p}`angelopoulos2023`. Its usual intervals are normal ones, but
# a small check meets most classes once or never, so ours are built on counts.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% tags=["hide-input"]
import numpy as np
from scipy import stats

import wass
from notebooks.lab.gains import TITLES
from notebooks.lab.pages import expect, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import half_width

# %% [markdown]
# ## By hand
#
# Here is a made-up pile of 600 images, whose three classes have 400, 150 and 50. The model has
# learned from four images of each class, and the check has 40. The table `confusion` counts the
# checked images by prediction (rows) and by true label (columns).

# %%
rng = np.random.default_rng(0)
truth, shots = np.repeat(range(3), [400, 150, 50]), np.repeat(range(3), 4)
pile, known = (4 * np.eye(3, 40)[y] + rng.normal(size=(len(y), 40)) for y in (truth, shots))
model = wass.WassClassifier("target-only").fit(known, shots)
guesses, check = model.predict(pile), rng.permutation(600)[:40]

confusion = np.zeros((3, 3), int)
np.add.at(confusion, (guesses[check], truth[check]), 1)
checked, seen = confusion.sum(axis=1), confusion.sum(axis=0)
unchecked = np.bincount(guesses) - checked
confusion

# %% [markdown]
# **The counts.** The images that the model puts in one class form a *stratum*. We divide its
# unchecked images among the classes in the proportions found among its checked ones. This is
# post-stratification. A small stratum has few checked images or none, so we add two imaginary
# checked images to every stratum, on which the model is right. A rare class that the check never
# met then keeps the count that was predicted.

# %%
counts = seen + unchecked @ ((confusion + 2 * np.eye(3)) / (checked + 2)[:, None])

# %% [markdown]
# **The intervals.** For one class, cut the pile in two: the images predicted as it, and the rest.
# In each part, the class has an unknown share. We give that share a Beta(⅓, ⅓) prior, and update it
# with the part's checked images. The number of the class's members among the part's unchecked
# images then has a beta-binomial distribution.
#
# Convolving the two parts' distributions gives the distribution of their sum. Its 5% and 95%
# points, plus the members that the check found, are the ends of the interval. The checked images
# add no uncertainty, so a small pile needs no further correction. The prior does not assume that
# the model is any good, so a useless model makes the intervals wide, not wrong.


# %%
def chances(size, tried, found):
    return stats.betabinom.pmf(range(size + 1), size, found + 1 / 3, tried - found + 1 / 3)


def interval(k):
    inside = chances(unchecked[k], checked[k], confusion[k, k])
    outside = chances(
        unchecked.sum() - unchecked[k], len(check) - checked[k], seen[k] - confusion[k, k]
    )
    return seen[k] + np.searchsorted(np.convolve(inside, outside).cumsum(), [0.05, 0.95])


found = wass.count(model, pile, dict(zip(check, truth[check], strict=True)))
assert np.abs(found.counts - counts).max() < 1  # it rounds them, keeping their sum
assert found.intervals == [interval(k).tolist() for k in range(3)]
found

# %% [markdown]
# The table and the notes under it are the package's own output.
#
# **What a check can miss.** A class may be in the pile though no label names it. Its upper limit is
# the largest class that a check of this size would miss more than 5% of the time.

# %%
missed = stats.hypergeom.pmf(0, 600, np.arange(600), len(check))
assert found.unmet_limit == np.flatnonzero(missed > 0.05).max()
found.unmet_limit

# %% [markdown]
# The check could miss as many images of any other class, so the package lets no upper limit be
# nearer than that to the number seen. It also widens any interval that would not contain its own
# estimate.
#
# **Images that the model was given.** A model is always right on the images that it was fitted on,
# so they say nothing of the others. The package counts them by their labels, takes them out of the
# pile and the check, and does all of the above on what is left. The check is still a random sample
# of that. If the model was fitted on the whole check, nothing is left, and the package refuses.
#
# Two simpler intervals would not do. One that pools the model's accuracy over its classes is too
# narrow when the model is useless, and one that joins Wilson's intervals for the two parts is
# wider.
#
# ## On held-out piles
#
# [The run](../runs/counts.py) gives each held-out task of
# [the mixed archive](archive.py) a pile with random, *uneven* shares. Each plankton task gets a
# second pile of 600 images, with the *natural* shares in which they were collected. A model learns
# from 20 chosen labels, the pile and the archive. Each pile then gets 100 random checks of 30
# images and 100 of 50, though a check never takes more than half of the pile.
#
# There are two rivals. *Check alone* ignores the model, and uses Wilson's interval for a finite
# pile. *Plain counting* ignores the check, and has no interval. Every class in the pile is judged,
# even one that got no label.

# %%
results = Results(folder)
rows = results.rows("counts").replace({"collection": TITLES})
rows["check"] = rows["check"].map("check of {}".format)
measures = rows.groupby(["shares", "check", "method"], sort=False)[["coverage", "width", "error"]]
table = measures.agg(lambda values: plus_minus(values.mean(), half_width(values)))
caption = (
    "Coverage is the percentage of true counts within their 90% intervals. The intervals' width, "
    "and the error (images counted under a wrong class), are in percent of the pile. Means over "
    "the piles, ± 95% interval."
)
show_table(table.replace("not run", ""), caption)

# %% tags=["hide-input"]
means = measures.mean().unstack()
ratio = means["width", "ours"] / means["width", "check alone"]
expect((means["coverage", "ours"] >= 90).all(), "the intervals hold 90% of the counts")
quote(narrowest=ratio.min(), widest=ratio.max())
error = means["error"]
expect((error["ours"] < error["plain counting"]).all(), "a check improves the counts")
expect((error["check alone"] > error["plain counting"]).all(), "alone it counts worse")

# %% [markdown]
# Our intervals hold the true count more often than the 90% that they promise, at natural shares
# too, and are {glue:text}`narrowest:.0%` to {glue:text}`widest:.0%` as wide as those of the check
# alone. The check also improves the counts a little, although by itself it counts worse than the
# model does.
#
# ## Where they hold least
#
# A mean over classes could hide the one that matters, so here are each pile's largest and smallest
# class too.

# %%
ours = rows.query("method == 'ours'")
names = {"coverage": "all", "coverage_largest": "largest", "coverage_smallest": "smallest"}
by_collection = ours.groupby(["shares", "collection"], sort=False)[list(names)].mean()
caption = "True counts within their intervals, in percent, over both sizes of check."
show_table(by_collection.rename(columns=names), caption)

# %% tags=["hide-input"]
worst = ours[list(names)].min()
expect(worst.iloc[1:].min() < 85, "a single class of a single pile can fall short")
quote(cell=by_collection.min(axis=None), pile=worst["coverage"], single=worst.iloc[1:].min())

# %% [markdown]
# The table's lowest entry is {glue:text}`cell:.0f`%. In the worst single pile,
# {glue:text}`pile:.0f`% of the intervals hold the true count. One class of one pile can fall
# further short: for the worst of the largest and smallest classes, the interval was right in
# {glue:text}`single:.0f`% of the checks. The intervals are for one class at a time, and for this
# pile alone. They say nothing of the population that it came from, and they take the check's labels
# to be right.

# %% tags=["remove-input"]
results.footer()
