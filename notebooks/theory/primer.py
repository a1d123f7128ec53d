# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A primer on optimal transport
#
# WaSS needs a way to say how far one cloud of points, the *source*, is from another, the *target*.
# Optimal transport gives each point a mass, and asks for the least work that moves the source onto
# the target. Work is mass times the distance moved.

# %% tags=["parameters"]
seed = 1  # draws the points
blurs = [1, 0.1, 0.02]  # the strengths ε of entropic transport

# %%
import matplotlib.pyplot as plt
import numpy as np
import ot

from notebooks.lab.pages import expect, keep_figure, quote
from notebooks.lab.plots import draw_plan
from notebooks.lab.style import BLUE, ORANGE

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Monge and Kantorovich
#
# Monge asked for a *map* that sends each source point to one target point. Between two clouds of
# equal size, such a map pairs the points one to one. But no map takes eight equal masses to three
# equal masses, because a point cannot be divided.
#
# Kantorovich allowed a point's mass to be divided. He asked for a *plan* $P$, in which $P_{ij}$ is
# the mass that goes from source point $x_i$ to target point $y_j$. For source masses $a$, target
# masses $b$ and distances $D_{ij} = \lVert x_i - y_j \rVert_2$, the best plan solves a linear
# program:
#
# $$
# \begin{gathered}
# W_1(a, b) = \min_{P \ge 0} \sum_{ij} P_{ij} D_{ij} \quad\text{with} \\
# \sum_j P_{ij} = a_i, \quad \sum_i P_{ij} = b_j .
# \end{gathered}
# $$
#
# The library POT {cite:p}`flamary2021` solves it in one call.

# %%
heights = np.array([0, 7, 3, 1, 5, 2, 6, 4]) / 2
source, target = (np.column_stack([x + rng.normal(size=8) / 2, heights]) for x in (0, 4))
distances = ot.dist(source, target, metric="euclidean")
assignment = ot.emd(ot.unif(8), ot.unif(8), distances)
divided = ot.emd(ot.unif(8), ot.unif(3), distances[:, :3].copy())
assert np.count_nonzero(assignment > 1e-12) == 8 < np.count_nonzero(divided > 1e-12)


# %% tags=["hide-input"]
def draw(axis, source, target, plan, title):
    draw_plan(axis, source, target, plan)
    axis.scatter(*source.T, color=BLUE)
    axis.scatter(*target.T, color=ORANGE, marker="s")
    axis.set(title=title, xticks=[], yticks=[])
    axis.spines[:].set_visible(False)


figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.6))
draw(axes[0], source, target, assignment, "Eight to eight: a map")
draw(axes[1], source, target[:3], divided, "Eight to three: a plan")
keep_figure("plans", figure)

# %% [markdown]
# ```{glue:figure} plans
# :name: fig-primer-plans
# :alt: Lines join eight points one to one with eight squares, and then with three squares.
#
# On the right some of the round points split their mass; fainter lines carry less.
# ```
#
# ## The Wasserstein distance
#
# The least cost $W_1$ is the *Wasserstein distance*. Many other distances measure only overlap, and
# stop growing once two distributions no longer touch. $W_1$ keeps growing, so it can tell a near
# miss from a distant one. That matters here: neither dresses nor sandals overlap a target of
# trousers, yet dresses are nearer to it.
#
# To see this, we slide one bell-shaped distribution, a bump, away from another. We compare $W_1$
# with *total variation*, which is the share of the mass that does not overlap.

# %%
grid, shifts = np.linspace(-3, 11, 500), np.linspace(0, 8, 40)
bumps = [np.exp(-2 * (grid - shift) ** 2) for shift in shifts]
bumps = [bump / bump.sum() for bump in bumps]
wasserstein = [ot.wasserstein_1d(grid, grid, bumps[0], bump) for bump in bumps]
total_variation = [np.abs(bumps[0] - bump).sum() / 2 for bump in bumps]
assert np.allclose(wasserstein, shifts, atol=1e-3) and np.allclose(total_variation[20:], 1, 1e-3)

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5, 2.5))
axis.plot(shifts, wasserstein, label="Wasserstein")
axis.plot(shifts, total_variation, "--", label="total variation")
axis.set(xlabel="shift between two equal bumps", ylabel="distance")
axis.legend()
keep_figure("distances", figure)

# %% [markdown]
# ```{glue:figure} distances
# :name: fig-primer-distances
# :alt: The Wasserstein distance rises in a straight line, while total variation levels off at 1.
#
# Total variation stops growing once the bumps no longer overlap. W₁ equals the shift.
# ```
#
# $W_1$ also has a *dual* form. Take any function $f$ with slope at most 1, and compare its means
# under the two distributions. The largest possible difference, $\mathbb{E}_a f - \mathbb{E}_b f$,
# equals $W_1$. So when $W_1$ is small, any smooth function has nearly the same mean under both. A
# classifier's loss is one such function.
#
# ## Entropic transport
#
# *Entropic* transport adds $\varepsilon \sum P_{ij} \log P_{ij}$ to the cost. That blurs the plan
# and makes it quick to find {cite:p}`cuturi2013`. The best plan is then the matrix
# $e^{-D/\varepsilon}$ with its rows and columns rescaled. Sinkhorn's algorithm rescales the rows to
# sum to $a$, then the columns to sum to $b$, and repeats.


# %%
def sinkhorn(a, b, distances, epsilon):
    plan = np.exp(-distances / epsilon)
    while abs(plan.sum(axis=1) - a).max() > 1e-6:
        plan *= (a / plan.sum(axis=1))[:, None]
        plan *= b / plan.sum(axis=0)
    return plan


# %% [markdown]
# POT's `ot.sinkhorn` gives the same plans. A smaller $\varepsilon$ brings the plan's cost nearer to
# the exact one, but the algorithm needs more rounds.

# %%
equal = ot.unif(8)
plans = {epsilon: sinkhorn(equal, equal, distances, epsilon) for epsilon in sorted(blurs)[::-1]}
for epsilon, plan in plans.items():
    theirs = ot.sinkhorn(equal, equal, distances, epsilon, numItermax=10**6, stopThr=1e-6)
    expect(np.allclose(plan, theirs, atol=1e-3), "POT gives the same plans")
costs = [(plan * distances).sum() for plan in (*plans.values(), assignment)]
expect(costs == sorted(costs, reverse=True), "a smaller ε costs less")
quote(exact=costs[-1])

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, len(plans), figsize=(7.5, 2.2), squeeze=False)
for axis, (epsilon, plan) in zip(axes[0], plans.items(), strict=True):
    draw(axis, source, target, plan, f"ε = {epsilon}: cost {(plan * distances).sum():.3f}")
keep_figure("blur", figure)

# %% [markdown]
# ```{glue:figure} blur
# :name: fig-primer-blur
# :alt: Three plans between the same points, from many faint lines to a few dark ones.
#
# As ε falls the plan sharpens, and its cost comes down towards the exact one.
# ```
#
# The exact cost is {glue:text}`exact:.3f`. Our solver starts with the blurred problem, which gets
# close quickly, and goes on from there to the exact solution.
#
# ## Kinds of shift
#
# A *domain* is a joint distribution of features $z$ and labels $y$. Source and target can differ in
# several ways.
#
# | Shift | What changes | What stays |
# |---|---|---|
# | Covariate | where the points lie, $p(z)$ | the labelling rule, $p(y \mid z)$ |
# | Label | the class shares, $p(y)$ | each class's look, $p(z \mid y)$ |
# | Conditional | each class's look | the class shares |
# | Open set | some target classes are new | the shared classes |
# | Disjoint | every target class is new | only the feature space |
#
# The last two are extreme cases of label shift, in which some classes have a share of zero on one
# side. WaSS is meant for these two. [A later part](../shift/mars.py) treats label and conditional
# shift together.
#
# ## The classic adaptation bound
#
# Take a classifier $h$ with slope at most $\rho$. {cite:t}`shen2018` bound its error on the target,
# $\operatorname{err}_T(h)$, by three terms. The first is its error on the source. The second,
# $\lambda^*$, is the least error that any one classifier makes on both domains together. The third
# grows with the distance between the source's features $S_Z$ and the target's $T_Z$:
#
# $$
# \begin{aligned}
# \operatorname{err}_T(h) \le{} & \operatorname{err}_S(h) + \lambda^* \\
# & + 2\rho\, W_1(S_Z, T_Z) .
# \end{aligned}
# $$
#
# Most adaptation methods shrink the last term by changing the features. WaSS leaves the features
# alone, and shrinks that term by [choosing the source](../method/selection.py).
