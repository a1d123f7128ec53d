# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Positive-unlabelled learning on real data
#
# The talk compares [partial Wasserstein and Gromov-Wasserstein](partial.py), P-W and P-GW, with two
# kernel classifiers {cite:p}`kato2019`. PU calls a point positive if its score is above zero, and
# PUSB takes the top share of the same scores.
#
# A tenth of the unlabelled set is positive. So **calling everything negative scores 90%**, a random
# tenth 82%, and the worst possible tenth 80%. Accuracy hides a great deal here, and we give the
# recall of the positives beside it in brackets.
#
# ## In one kind of feature
#
# The positives are MNIST's ones, or Caltech's backpacks. The unlabelled images come from Caltech,
# Amazon, Webcam or DSLR. We could not get the talk's DeCAF6 features; the rows named ResNet use our
# backbone's in the same way.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.pages import quote, show_table
from notebooks.lab.shift import PAIR, pu_rows, pu_table
from notebooks.lab.sources import published, show_origin

rows, talk = pu_rows(), published("partial_pu")
lines = pd.concat([rows, talk], ignore_index=True)
across = lines["source"].str.split().str[0] != lines["target"].str.split().str[0]
show_table(
    pu_table(
        lines[~across],
        ["PU", "PUSB", "P-W", "P-GW", "P-GW from P-W", "P-GW oracle", "all negative"],
    ),
    "Accuracy (recall) in percent. After P-GW: its P-W start alone, and the labels' best start.",
)
means = rows.pivot_table(index=PAIR, columns="method", values=["accuracy", "recall"])
office = means.drop(index=["Original MNIST", "Colored MNIST"])
published_office = talk[~talk["source"].str.contains("MNIST")]["accuracy"]
quote(lines=len(office), above=(office["accuracy", "P-GW"] > 90).sum() or "none")
quote(below=(published_office < 90).sum(), figures=len(published_office))
quote(honest=office["recall", "P-GW"].mean(), oracle=office["recall", "P-GW oracle"].mean())

# %% [markdown]
# The MNIST rows replicate. Transport finds the ones, and P-GW still finds most of them after a
# change of colour that defeats the kernel classifiers.
#
# On Office-Caltech, only lines that stay within Caltech have any method above 90% without the
# oracle. Elsewhere the protocol leaves the two sets no common coordinates, and P-W and the kernel
# classifiers are near chance or under it. The talk's results are weak here too:
# {glue:text}`below` of its {glue:text}`figures` for Office-Caltech are below 90%.
#
# ## Across two kinds of feature
#
# Only P-GW applies when the positives and the unlabelled images have different descriptors.

# %% tags=["hide-input"]
show_table(
    pu_table(lines[across], ["P-GW", "P-GW oracle", "all negative"]),
    "Accuracy (recall) in percent.",
)

# %% [markdown]
# **P-GW's published lead looks like the oracle's.** Its authors' code picks among the starts by
# their accuracy on the true labels. Done that way, we too get high figures on deep features, and
# a mean recall of {glue:text}`oracle:.0f`% over all {glue:text}`lines` Office-Caltech lines. Picked
# by the objective, as a user must, the recall is {glue:text}`honest:.0f`%, where chance is 10%, and
# {glue:text}`above` of the lines beat calling everything negative. One start often does sit on the
# right cluster, but some other cluster fits the positives' shape better.
#
# ## Every difference in protocol
#
# The talk leaves the details to its authors' published code, with which these comparisons are made.
#
# | | The authors' | Ours |
# |---|---|---|
# | P-GW's start | The most accurate, by the true labels | The lowest objective |
# | Frank-Wolfe | About 20 full steps, on a modified gradient | Exact line search, to convergence |
# | MNIST's sizes | 800 positives and 400 unlabelled | 400 and 800, as they are declared |
# | MNIST's images | Every second one | 1,000 of each digit (`paper`: all) |
# | Colored MNIST | The hidden positives copy labelled ones | They are other images |
# | Draws | 10 | 10, but 3 for MNIST (`paper`: 10) |
# | Group constraint | Up to 20 steps | The same, smoothed; then rounded to the fullest points |
# | Kernel baselines | BFGS | L-BFGS on the same convex risk; validated without the penalty |
# | Deep features | DeCAF6 | ResNet-50 |
#
# As they do, we reduce each Office-Caltech domain by itself, to 10 dimensions for SURF and 40 for
# deep features, and scale each to $[0, 1]$. That leaves two domains no coordinates in common, which
# handicaps every method but P-GW. The SURF files do not name their images, so a Caltech image may
# be on both sides of a line that crosses features.

# %% tags=["remove-input"]
show_origin("pu_mnist", "pu_office", "pu_decaf")
