# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Partial transport
#
# Suppose that only one class is known. We have examples of it, the *positives*, and an unlabelled
# set of which a known share $\pi$, the *prior*, is positive too. {cite:t}`chapel2020` find those
# hidden positives by transporting the known ones to the part of the unlabelled set that is cheapest
# to reach. We build their two methods by hand, try one on real images, and then estimate the prior.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
import matplotlib.pyplot as plt
import numpy as np
import ot
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.plots import draw_plan
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit
from notebooks.lab.style import BLUE, GREY, ORANGE
from wass.partial import estimate_prior, predict_positive

rng = np.random.default_rng(3)

# %% [markdown]
# ## A dummy point
#
# Each of the $m$ unlabelled points has room for a mass $1/m$, and the positives weigh only $\pi$ in
# all. A *dummy* point supplies the other $1 - \pi$ at no cost, and the problem becomes
# [ordinary transport](../theory/primer.py). The points that the dummy fills are called negative.


# %%
def partial_plan(costs, prior):
    n, m = costs.shape
    supply = np.append(np.full(n, prior / n), 1 - prior)
    return ot.emd(supply, ot.unif(m), np.vstack([costs, np.zeros(m)]))[:-1]


def filled(plan):
    return (plan.sum(axis=0) * plan.shape[1]).clip(0, 1)


# %% [markdown]
# In this toy, the first 5 of 20 unlabelled points come from a cloud near the positives. We print
# how far the positives fill each point.

# %%
positives = rng.normal([0, 0], 0.6, (12, 2))
unlabelled = np.vstack([rng.normal([1.5, 0], 0.6, (5, 2)), rng.normal([4, 0], 0.8, (15, 2))])
costs = cdist(positives, unlabelled)
plan = partial_plan(costs, prior=0.25)
assert ((filled(plan) > 0.01) & (filled(plan) < 0.99)).any()
print(filled(plan).round(2))

# %% [markdown]
# Some points are shared between the positives and the dummy, though each is either positive or not.
# The *group constraint* forbids sharing. For a point that is filled to a fraction $c$, it adds a
# heavy penalty $\sqrt{c} + \sqrt{1 - c}$, which is least at 0 and 1. We add the penalty's slope to
# the costs and solve again, until the plan settles.

# %%
grouped = plan
for _ in range(20):
    slope = (filled(grouped) + 1e-4) ** -0.5 - (1 - filled(grouped) + 1e-4) ** -0.5
    grouped = partial_plan(costs + 1e4 * slope, prior=0.25)

assert np.allclose(filled(grouped), predict_positive(positives, unlabelled, prior=0.25))
assert round(filled(grouped)[:5].sum()) == 4
print(filled(grouped).round(2))


# %% tags=["hide-input"]
def draw(axis, plan, title):
    draw_plan(axis, positives, unlabelled, plan)
    axis.scatter(*unlabelled.T, s=30, marker="s", color="none", edgecolor=GREY)
    axis.scatter(*unlabelled.T, s=30 * filled(plan) ** 2, marker="s", color=ORANGE, lw=0)
    axis.scatter(*positives.T, s=14, color=BLUE)
    axis.set(title=title, xticks=[], yticks=[])
    axis.set_aspect("equal", "datalim")


figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.6))
draw(axes[0], plan, "With a dummy point")
draw(axes[1], grouped, "And the group constraint")
keep_figure("dummy", figure)

# %% [markdown]
# ```{glue:figure} dummy
# :name: fig-partial-dummy
# :alt: Lines join the positives to the nearest squares. On the right every square is full or empty.
#
# Positives (dots) fill the unlabelled points (squares). The dummy, not drawn, fills the rest.
# ```
#
# The full squares on the right of {numref}`fig-partial-dummy` are what `predict_positive` returns.
# Four of the five are hidden positives. The fifth is a mistake, made because the two clouds
# overlap. This method is *partial Wasserstein* transport, P-W.
#
# ## Without a common space
#
# If the two sets are described by different features, we cannot measure a distance from one to the
# other. Partial *Gromov-Wasserstein* transport (P-GW) uses only the distances within each set: $C$
# among the positives, and $C'$ among the unlabelled points. It looks for a part of the unlabelled
# set that has the same shape as the positives. A plan $T$ costs
#
# $$
# J(T) = \sum_{ijkl} (C_{ik} - C'_{jl})^2\, T_{ij}\, T_{kl} .
# $$
#
# Here the positives form a spiral. The unlabelled set holds its mirror image, far away, and four
# round clumps.


# %%
def spiral(count):
    turn = np.linspace(1, 8, count)
    return np.column_stack([turn * np.cos(turn), turn * np.sin(turn)]) / 4


positives = spiral(30)
clumps = [rng.normal(centre, 0.7, (20, 2)) for centre in ([4, 1], [7, -3], [10, 3], [6, 4])]
unlabelled = np.vstack([spiral(20)[:, ::-1] + [13, -2], *clumps])
inner, outer = cdist(positives, positives), cdist(unlabelled, unlabelled)

# %% [markdown]
# Expanding the square turns the sum over $k$ and $l$ into matrix products. The result, `mismatch`,
# is half the gradient of $J$.


# %%
def mismatch(plan):
    squares = (inner**2 @ plan.sum(axis=1))[:, None] + outer**2 @ plan.sum(axis=0)
    return squares - 2 * inner @ plan @ outer


def objective(plan):
    return (mismatch(plan) * plan).sum()


# %% [markdown]
# The *Frank-Wolfe* method minimises $J$. Each step solves the dummy-point problem with the gradient
# as its cost, and moves towards that plan. Along that move $J$ is a parabola, so a formula gives
# the length of step that minimises it. (The talk by {cite:t}`gasso2022` writes a maximum for this
# step, where a minimum is meant.)


# %%
def descend(plan, prior):
    history = [objective(plan)]
    while len(history) < 2 or history[-2] - history[-1] > 1e-8 * abs(history[-1]):
        move = partial_plan(mismatch(plan), prior) - plan
        a, b = objective(move), 2 * (mismatch(plan) * move).sum()
        plan = plan + move * (np.clip(-b / (2 * a), 0, 1) if a > 0 else float(a + b < 0))
        history.append(objective(plan))
    return plan, history


# %% [markdown]
# $J$ is not convex, so the result depends on the *start*, the plan that the descent begins from. We
# try twelve starts. One is P-W's plan, which needs a common space, and one spreads the positives
# evenly. Each of the other ten matches the positives to the 20 points around the centre of a
# k-means cluster. We keep the result with the lowest $J$, so no label is needed to choose.

# %%
starts = [partial_plan(cdist(positives, unlabelled), 0.2), np.full((30, 100), 0.2 / 3000)]
for distances in KMeans(10, random_state=0).fit_transform(unlabelled).T:
    near, start = distances.argsort()[:20], np.zeros((30, 100))
    start[:, near] = 0.2 * ot.gromov.gromov_wasserstein(inner, outer[near][:, near])
    starts.append(start)
plans, histories = zip(*(descend(start, 0.2) for start in starts), strict=True)
best = np.argmin([history[-1] for history in histories])
on_spiral = np.array([filled(plan)[:20].mean() for plan in plans])
assert on_spiral[best] > 0.9 and on_spiral[0] < 0.1 and (on_spiral < 0.1).mean() > 0.5

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.6))
draw(axes[0], plans[0], "From P-W's plan")
draw(axes[1], plans[best], "From the best start")
for history in histories:
    axes[2].semilogy(history, color=GREY, lw=1)
axes[2].semilogy(histories[best], color=ORANGE, lw=2)
axes[2].yaxis.set_major_formatter("{x:g}")
axes[2].locator_params(axis="x", integer=True)
axes[2].set(xlabel="Frank-Wolfe step", ylabel="J")
keep_figure("spiral", figure)

# %% [markdown]
# ```{glue:figure} spiral
# :name: fig-partial-spiral
# :alt: One plan ends on a round clump and the best on the spiral, beside the twelve objectives.
#
# Most descents stop at a clump. The one with the lowest $J$ (orange) has found the mirrored spiral.
# ```
#
# The package does the same in one call, with clusters of equal size as its starts. It finds the
# same points, even when we give the unlabelled set a third coordinate that the positives lack.

# %%
lifted = np.column_stack([unlabelled, np.ones(100)])
found = predict_positive(positives, lifted, prior=0.2, method="gromov")
assert np.array_equal(found, filled(plans[best]) > 0.5)
print(np.flatnonzero(found))

# %% [markdown]
# ## Flagging unseen classes
#
# A target may hold classes that the source lacks. To find their images, treat the whole source as
# the positives, and flag the target images that the dummy fills:
#
# ```python
# unseen = ~predict_positive(source, target, prior=share_of_known_classes)
# ```
#
# We try it on ResNet-50 features of Office-Caltech {cite:p}`gong2012`, at unit length. The source
# is 300 Caltech images without three random classes, and the target up to 300 of another domain.
# The rival, *nearest neighbour*, flags equally many images: those furthest from any source image. A
# user seldom knows the prior exactly, so both methods also run with a wrong one.

# %%
results = Results(folder)
rows = results.rows("unseen_classes")
shown = rows[rows["method"].isin(methods or rows["method"])]
table = shown.pivot_table("accuracy", ["domain", "method"], "error")
table.columns = [f"prior {e:+g}".replace("-", "−") if e else "true prior" for e in table]
seeds = rows["seed"].nunique()
show_table(table, f"Images rightly called known or unseen, in percent, over {seeds} draws.")

# %%
two = ["P-W", "nearest neighbour"]
accuracy, recall = (by_unit(rows, ["error"], value, two)[two] for value in ("accuracy", "recall"))
nothing = 100 * (1 - rows["unseen"].mean())
expect((accuracy > nothing + 10).all(axis=None), "both are well above flagging nothing")
expect((accuracy.max() - accuracy.min() < 5).all(), "a wrong prior costs under five points")
transport, nearest = recall.loc[0]
expect(nearest >= transport, "the nearest neighbour is at least as good")
quote(transport=transport, nearest=nearest, nothing=nothing)

# %% [markdown]
# Flagging nothing would score {glue:text}`nothing:.0f`%. Both methods are well above that, and a
# prior that is off by 0.1 costs under five points on average. With the true prior, transport finds
# {glue:text}`transport:.0f`% of the unseen images and the nearest neighbour
# {glue:text}`nearest:.0f`%, so here the simpler rule is at least as good. Transport's handicap is
# that it must send *every* source class somewhere, even one that is rare in the target.
#
# (partial-prior)=
# ## Estimating the prior
#
# Train a classifier to tell the known positives from the unlabelled rows, by cross-validation, so
# that no row is scored by a model that saw it. Set a threshold that half of the known positives
# pass. If they are a random sample of all positives, half of the hidden ones pass too. So the prior
# is twice the share of the unlabelled rows that pass. Here a quarter of the unlabelled set is
# positive.

# %%
positives = rng.normal(0, 1, (200, 2))
unlabelled = np.vstack([rng.normal(0, 1, (100, 2)), rng.normal(4, 1, (300, 2))])
prior = estimate_prior(positives, unlabelled)
assert prior.low < 0.25 < prior.high and prior.doubt is None
print(f"{prior.share:.2f}, with a 95% interval from {prior.low:.2f} to {prior.high:.2f}")

# %% [markdown]
# [On real images](../runs/pu_prior.py) we take each class in turn as the positive one, and mix
# unlabelled sets with priors of up to a half. In two settings the known positives are not a random
# sample: they were picked for being typical, or they come from another domain. None of these data
# sets was used to design the estimator. The package warns when it doubts its estimate. The table's
# last two columns give P-W's accuracy with the estimated prior and with the true one.

# %%
rows = results.rows("pu_prior")
rows["error"] = 100 * (rows["estimate"] - rows["prior"])
rows["held"] = 100 * rows["prior"].between(rows["low"], rows["high"])
elsewhere = rows["source"].fillna("") != rows["target"].fillna("")
kinds = rows["choice"].add(" positives").mask(elsewhere, "from another domain")
columns = {
    "bias": rows["error"],
    "absolute error": rows["error"].abs(),
    "interval holds": rows["held"],
    "warned": 100 * rows["warned"],
    "P-W with the estimate": rows["accuracy"],
    "with the truth": rows["informed"],
}
table = pd.DataFrame(columns).groupby(kinds, sort=False).mean()
show_table(table, f"Means over {len(rows)} trials, in percent.")

fair, broken = table.loc["random positives"], table.drop("random positives")
expect((broken["bias"] < -5).all(), "a broken assumption makes the estimate too low")
large = rows[rows["error"].abs() > 10]
expect(large["warned"].mean() < 0.6, "the warning misses many large errors")
quote(off=fair["absolute error"], held=fair["interval holds"])
quote(informed=fair["with the truth"], estimated=fair["P-W with the estimate"])
quote(large=len(large), caught=large["warned"].sum())

# %% [markdown]
# With random positives the estimate is off by {glue:text}`off:.1f` points, and its interval holds
# the true prior {glue:text}`held:.0f`% of the time. Using it lowers P-W's accuracy from
# {glue:text}`informed:.1f`% to {glue:text}`estimated:.1f`%. In both other settings the estimate is
# too low. The warning is a weak guard: it caught {glue:text}`caught` of the {glue:text}`large`
# errors over ten points, and it also appears when positives are merely rare. If you can, label a
# random sample and count the prior in it.

# %% tags=["remove-input"]
results.footer()
