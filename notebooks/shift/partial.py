# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Partial transport
#
# Suppose that only one class is known. We have examples of it, the *positives*, and an unlabelled
# set of which a known share $\pi$ is positive too. {cite:t}`chapel2020` find that share by sending
# the positives to the part of the unlabelled set that is cheapest to reach.
#
# ## Dummy points
#
# Each of the $m$ unlabelled points has room for a mass $1/m$, and the positives weigh only $\pi$ in
# all. A *dummy* point supplies the other $1 - \pi$ at no cost, and the problem becomes ordinary
# transport. Whatever the dummy fills is negative.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import ot
from scipy.spatial.distance import cdist

from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.plots import draw_plan
from notebooks.lab.sources import results, show_origin
from notebooks.lab.style import BLUE, GREY, ORANGE
from wass.partial import predict_positive
from wass.partial.gromov import descents, lowest
from wass.partial.wasserstein import fullest, grouped_plan

rng = np.random.default_rng(3)


def draw(axis, positives, unlabelled, plan, title):
    draw_plan(axis, positives, unlabelled, plan)
    filled = plan.sum(axis=0) * len(unlabelled)
    axis.scatter(*unlabelled.T, s=30, marker="s", color="none", edgecolor=GREY)
    axis.scatter(*unlabelled.T, s=30 * filled.clip(0) ** 2, marker="s", color=ORANGE, lw=0)
    axis.scatter(*positives.T, s=14, color=BLUE)
    axis.set(title=title, xticks=[], yticks=[])
    axis.set_aspect("equal", "datalim")


# %%
positives = rng.normal([0, 0], 0.6, (12, 2))
unlabelled = np.vstack([rng.normal([1.5, 0], 0.6, (5, 2)), rng.normal([4, 0], 0.8, (15, 2))])
costs = cdist(positives, unlabelled)
supply = np.append(np.full(12, 0.25 / 12), 0.75)
plan = ot.emd(supply, ot.unif(20), np.vstack([costs, np.zeros(20)]))[:-1]

# %% tags=["remove-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.6))
draw(axes[0], positives, unlabelled, plan, "With a dummy point")
draw(axes[1], positives, unlabelled, grouped_plan(costs, 5), "And the group constraint")
show(figure, "Positives (dots) fill squares; the dummy, which is not drawn, fills the rest.")

# %% [markdown]
# A point may end up shared between the positives and the dummy. The *group constraint* forbids
# that, with a penalty on half-filled points. The prediction is the $\lfloor \pi m \rfloor$ fullest
# points either way. Many are often equally full, and the constraint settles those ties.
#
# ## Without a common space
#
# If the two sets are described by different features, no distance runs between them.
# *Gromov-Wasserstein* transport compares distances within each set instead, $C$ among the positives
# and $C'$ among the unlabelled, and so looks for a part with the same shape:
#
# $$
# J(T) = \sum_{ijkl} (C_{ik} - C'_{jl})^2\, T_{ij}\, T_{kl} .
# $$
#
# The Frank-Wolfe method minimises it. Each step solves the dummy-point problem with the gradient of
# $J$ as its cost, and moves towards that plan by the step that *lowers* $J$ most. (The talk prints
# a maximum there.) $J$ is not convex, so we descend from up to twelve starts: the uniform plan, the
# plan above if the widths agree, and one on each of ten clusters of the unlabelled set.


# %%
def spiral(count):
    turn = np.linspace(1, 8, count)
    return np.column_stack([turn * np.cos(turn), turn * np.sin(turn)]) / 4


positives = spiral(30)
clumps = [rng.normal(centre, 0.7, (20, 2)) for centre in ([4, 1], [7, -3], [10, 3], [6, 4])]
unlabelled = np.vstack([spiral(20)[:, ::-1] + [13, -2], *clumps])
found = descents(positives, unlabelled, count=20, rng=rng)

# %% tags=["remove-input"]
figure, axes = plt.subplots(1, 3, figsize=(8, 2.6))
draw(axes[0], positives, unlabelled, found["wasserstein"].plan, "From the Wasserstein plan")
draw(axes[1], positives, unlabelled, lowest(found), "From the best start")
for descent in found.values():
    is_best = descent.plan is lowest(found)
    axes[2].semilogy(descent.objectives, color=ORANGE if is_best else GREY, lw=1 + is_best)
axes[2].yaxis.set_major_formatter("{x:g}")
axes[2].set(xlabel="Frank-Wolfe step", ylabel="J")
show(figure, "Every descent falls, but most stop at a clump. The lowest finds the mirrored spiral.")
quote(recovered=fullest(lowest(found), 20)[:20].sum())

# %% [markdown]
# The start with the lowest $J$ recovers {glue:text}`recovered` of the spiral's 20 points. No label
# is needed to choose it. In one call, and with a third coordinate on one side only:

# %%
lifted = np.column_stack([unlabelled, np.ones(100)])
np.flatnonzero(predict_positive(positives, lifted, prior=0.2, method="gromov"))

# %% [markdown]
# ## Flagging unseen classes
#
# In open-set adaptation the target holds classes that the source lacks. Let the whole source play
# the positives, and flag what it leaves to the dummy:
#
# ```python
# unseen = ~predict_positive(source, target, prior=share_of_known_classes)
# ```
#
# We try it on ResNet-50 features of Office-Caltech {cite:p}`gong2012`, at unit length. The source
# is 300 Caltech images without three random classes, and the target up to 300 of another domain.
# The rival flags the same number of images, those furthest from any source image.

# %% tags=["hide-input"]
rows = results("unseen_classes")
table = rows.pivot_table(index=["domain", "method"], columns="error", values="accuracy", sort=False)
table.columns = ["prior 0.1 too low", "true prior", "prior 0.1 too high"]
seeds = rows["seed"].nunique()
show_table(table, f"Images rightly called known or unseen (%), over {seeds} draws.")
exact = rows[rows["error"] == 0].groupby("method")["recall"].mean()
quote(transport=exact["P-W"], nearest=exact["nearest neighbour"])
quote(nothing=100 * (1 - rows["unseen"].mean()))

# %% [markdown]
# Both are well above the {glue:text}`nothing:.0f`% of flagging nothing, and a prior that is off by
# 0.1 costs a few points. Transport finds {glue:text}`transport:.0f`% of the unseen images and the
# nearest neighbour {glue:text}`nearest:.0f`%, so here the simpler rule is at least as good.
# Transport must place *every* source class, even where the target has few of it.

# %% tags=["remove-input"]
show_origin("unseen_classes")
