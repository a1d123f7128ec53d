# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A first experiment
#
# Selection is the first of the paper's three steps.
#
# 1. **Select** class weights on the features of a frozen ResNet-50.
# 2. **Pre-train** a small network on source images drawn by those weights.
# 3. **Fine-tune** a new last layer on the labelled target images, with the rest frozen.
#
# `WassClassifier(recipe="paper")` does all three. Here it is on the bundled sample, with 100
# labelled images each of T-shirts, trousers and pullovers; the other 600 are the test set.

# %%
import wass
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus

corpus = open_corpus("fashion-sample")
split, X, y = make_split(corpus, "0 1 2", seed=0), corpus.features, corpus.numbers
model = wass.WassClassifier(recipe="paper", folds=1, random_state=0)
model.fit(X[split.shots], y[split.shots], X_source=X[split.source], y_source=y[split.source])
print(f"{model.score(X[split.test], y[split.test]):.1%} right; guessing gets a third")

# %% [markdown]
# ## Compared with what?
#
# One number says little. The paper compares six ways to choose the weights. We add two more, and
# two controls that ignore the source.
#
# | Method | Source weights | Uses target labels to choose |
# |---|---|---|
# | ALL | uniform | no |
# | RND | uniform on a random half of the classes | no |
# | MN | for each target class, the class with the nearest mean | yes |
# | PADA {cite:p}`cao2018` | a source classifier's probabilities, averaged over the target | no |
# | OSS {cite:p}`saito2018` | the same, from a classifier with an adversarial "unknown" | no |
# | WaSS | the nearest mixture in $W_1$ | no |
# | NN-vote | each target image votes for its nearest source image's class | no |
# | UOT-select {cite:p}`liu2022` | unbalanced transport between class means | yes |
# | target-only | no source: a ridge probe on the backbone's features | |
# | untrained | no source: the paper's network, with step 2 left out | |
#
# `make book` has just run all ten through papermill on two splits of the sample. A seed fixes the
# labelled images and the initial weights, so the methods differ only in their source.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt

from notebooks.lab.pages import quote, show
from notebooks.lab.sources import results, show_origin
from notebooks.lab.statistics import by_unit
from notebooks.lab.style import METHOD_COLOURS

rows = results("sample")
figure, axes = plt.subplots(1, 2, sharey=True, sharex=True)
for axis, (classes, part) in zip(axes, rows.groupby("target_classes"), strict=True):
    axis.scatter(part["accuracy"], part["method"], c=list(part["method"].map(METHOD_COLOURS)))
    names = ", ".join(corpus.classes[int(number)] for number in classes.split())
    axis.set(title=names, xlabel="test accuracy (%)")
    axis.grid(axis="y", alpha=0.4)
axes[0].invert_yaxis()
show(figure, "One dot for each seed. Compare WaSS with ALL, and both with target-only.")
means = by_unit(rows, ["seed"]).mean()
quote(wass=means["WaSS"], all=means["ALL"], alone=means["target-only"])

# %% [markdown]
# WaSS averages {glue:text}`wass:.1f`%, the whole source {glue:text}`all:.1f`%, and a probe that
# never sees the source {glue:text}`alone:.1f`%. Two seeds of two splits are only a hint. [The
# replication](../replication/verdict.py) asks the question properly.

# %% tags=["remove-input"]
show_origin("sample")
