# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A first experiment
#
# [The paper's pipeline](pipeline.py) selects source classes, pre-trains a small network on them,
# and fine-tunes its last layer on the target. `WassClassifier(recipe="paper")` does all three. Here
# we run it on the bundled sample of Fashion-MNIST, with the same small backbone as before. It
# learns from 100 labelled images each of T-shirts, trousers and pullovers, and is tested on 600
# other images of those classes.

# %%
import wass
from wass.data import make_split
from wass.experiments import open_corpus

corpus = open_corpus("fashion-sample", backbone={"model": "resnet18.a1_in1k", "size": 64})
split, X, y = make_split(corpus, "0 1 2", seed=0), corpus.features, corpus.names[corpus.numbers]
source = wass.Source(X[split.source], y[split.source])
model = wass.WassClassifier(recipe="paper", folds=1, random_state=0)
model.fit(X[split.shots], y[split.shots], X_source=source)
accuracy = {"WaSS": 100 * model.score(X[split.test], y[split.test])}
print(f"{accuracy['WaSS']:.1f}% right; guessing gets a third")

# %% [markdown]
# ## Compared with what?
#
# One number says little. The paper compares six *selectors*, or ways to weight the source's
# classes. We add two more, and two *controls* that ignore the source.
#
# | Method | Source weights | Uses target labels to choose |
# |---|---|---|
# | ALL | equal for every class | no |
# | RND | equal for a random half of the classes | no |
# | MN | each target class picks the source class with the nearest mean | yes |
# | PADA {cite:p}`cao2018` | a source classifier's probabilities, averaged over the target | no |
# | OSS {cite:p}`saito2018` | as PADA, but it also learns to call target images "unknown" | no |
# | WaSS | the mixture nearest to the target in Wasserstein distance | no |
# | NN-vote | each target image votes for its nearest source image's class | no |
# | UOT-select {cite:p}`liu2022` | transport between class means, with no fixed supply | yes |
# | target-only | no source: a linear classifier on the target's features | |
# | untrained | no source: the paper's network, with no pre-training | |
#
# The argument `selector` chooses a selector, and `recipe="untrained"` is the second control. The
# first is [a ridge regression](../../book/protocol.md). A seed fixes the labelled images and the
# network's initial weights, so methods that share a seed are compared on equal terms.

# %%
from notebooks.lab.probe import Probe

rivals = {
    "ALL": wass.WassClassifier("paper", selector="all", folds=1, random_state=0),
    "untrained": wass.WassClassifier("untrained", folds=1, random_state=0),
    "target-only": Probe(),
}
for name, rival in rivals.items():
    rival.fit(X[split.shots], y[split.shots], source)
    accuracy[name] = 100 * rival.score(X[split.test], y[split.test])
print(", ".join(f"{name} {accuracy[name]:.1f}%" for name in rivals))

# %% [markdown]
# ## All ten, more than once
#
# Other seeds and other target classes give other numbers. [A run notebook](../runs/split.py) holds
# the loop over methods and seeds, and a *grid* says what to run it on. A choice of target classes
# is a *split*, and is named by the classes' numbers. Building the book runs this grid, which has
# two splits:
#
# ```{literalinclude} ../runs/grids/sample.yml
# :language: yaml
# ```
#
# The result is a table with one row for each split, method and seed. Four of its rows repeat the
# fits above.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.tables import name_variants

results = Results(folder)
rows = name_variants(results.rows("sample"))
first = rows.query("target_classes == '0 1 2' and seed == 0")
repeats = first[first["method"].isin(accuracy)]
shown = repeats.set_index("method")[["target_classes", "seed", "accuracy"]]
show_table(shown, "The rows of the fits above. Accuracy is in percent.")

# Rounding can move a few test images, as the grid may have used another number of threads.
gaps = (repeats["accuracy"] - repeats["method"].map(accuracy)).abs()
expect(len(gaps) == 4 and gaps.max() < 0.6, "four rows repeat the fits above")
rows = rows[rows["method"].isin(methods or rows["method"])]

# %% [markdown]
# We draw one dot for each row.

# %%
import matplotlib.pyplot as plt

from notebooks.lab.style import colours

splits, colour = rows.groupby("target_classes"), colours(rows["method"])
figure, (axes,) = plt.subplots(1, len(splits), sharey=True, sharex=True, squeeze=False)
for axis, (classes, part) in zip(axes, splits, strict=True):
    axis.scatter(part["accuracy"], part["method"], c=[colour[name] for name in part["method"]])
    names = ", ".join(corpus.classes[int(number)] for number in classes.split())
    axis.set(title=names, xlabel="test accuracy (%)")
    axis.grid(axis="y", alpha=0.4)
axes[0].invert_yaxis()
keep_figure("accuracies", figure)

# %% [markdown]
# ```{glue:figure} accuracies
# :name: fig-first-experiment
# :alt: For each split, the test accuracy of every method, with one dot for each seed.
#
# One dot for each seed. Compare WaSS with ALL, and both with target-only.
# ```

# %%
means = rows.groupby("method")["accuracy"].mean().reindex(["WaSS", "ALL", "target-only"])
expect(means["target-only"] > means["WaSS"], "ignoring the source does better than WaSS")
quote(wass=means["WaSS"], all=means["ALL"], alone=means["target-only"])

# %% [markdown]
# In {numref}`fig-first-experiment` WaSS averages {glue:text}`wass:.1f`%, and ALL, which keeps the
# whole source, averages {glue:text}`all:.1f`%. Target-only, which never sees the source, does
# better than WaSS, with {glue:text}`alone:.1f`%. Two seeds of two splits, on a small backbone, are
# only a hint. [The replication](../replication/verdict.py) asks the question properly.

# %% tags=["remove-input"]
results.footer()
