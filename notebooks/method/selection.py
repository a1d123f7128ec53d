# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Choosing the source classes
#
# We have a source of $k$ labelled classes, and a small target that may share none of them. WaSS
# {cite:p}`goyal2024` gives each source class a weight $w_c$, and looks for the mixture that is
# nearest to the target:
#
# $$
# \min_{w \ge 0,\ \sum_c w_c = 1} W_1\Big(\sum_c w_c\, S_c,\ T\Big).
# $$
#
# Here $S_c$ is the cloud of class $c$'s points, $T$ the target's, and $W_1$ [the Wasserstein
# distance](../theory/primer.py). The target's labels play no part. An earlier method, JCPOT,
# estimates class proportions with the entropic form of the same objective {cite:p}`redko2019`.
#
# ## A toy
#
# Five source classes lie in the plane, and the target is two clumps.

# %% tags=["parameters"]
target_classes = "0 1 2"  # of the real images: T-shirts, trousers and pullovers
seed = 0  # draws its labelled images

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import wass
from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.plots import draw_mixture, draw_plan, thumbnails, toy_problem
from wass.data import SAMPLE, load_dataset, make_split
from wass.experiments import open_corpus

# %%
source, labels, target = toy_problem()
selection = wass.select(source, labels, target)
assert selection.weights.min() == 0

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.5, 3.8))
draw_plan(axis, source, target, selection.plan)
draw_mixture(axis, source, labels, target, selection.weights)
keep_figure("toy", figure)

# %% [markdown]
# ```{glue:figure} toy
# :name: fig-selection-toy
# :alt: Five clusters and a target. Lines join the target to the clusters that get weight.
#
# The classes near the target (crosses) share the weight, and the far class gets none. Lines show
# the transport plan.
# ```
#
# ## The program
#
# Let $D_{ij}$ be the Euclidean distance from source point $i$ to target point $j$. Point $i$
# belongs to class $c(i)$, which has $n_{c(i)}$ points, and there are $m$ target points. The plan
# $P_{ij}$ is the mass that goes from $i$ to $j$. Each target point receives the same mass, and each
# source point supplies an equal part of its class's weight. So one linear program gives both the
# weights and the plan:
#
# $$
# \begin{gathered}
# \min_{P \ge 0,\ w \ge 0} \sum_{ij} P_{ij} D_{ij} \quad\text{with} \\
# \sum_i P_{ij} = \frac1m, \quad \sum_j P_{ij} = \frac{w_{c(i)}}{n_{c(i)}} .
# \end{gathered}
# $$
#
# On the toy we can write out every variable and hand the program to SciPy. In the code, `rows` adds
# up what each source point supplies, and `columns` what each target point receives.

# %%
from scipy import sparse
from scipy.optimize import linprog

D, (n, m) = cdist(source, target), (len(source), len(target))
member = labels[:, None] == selection.classes
rows, columns = sparse.kron(sparse.eye(n), np.ones(m)), sparse.kron(np.ones(n), sparse.eye(m))
equations = sparse.bmat([[rows, -member.astype(float) / member.sum(axis=0)], [columns, None]])
dense = linprog([*D.ravel(), *np.zeros(5)], A_eq=equations, b_eq=[*np.zeros(n), *np.full(m, 1 / m)])
assert np.isclose(dense.fun, selection.distance)
assert np.allclose(dense.x[-5:], selection.weights, atol=1e-6)
print(f"SciPy {dense.fun:.12f}\nwass  {selection.distance:.12f}")

# %% [markdown]
# That program has a variable for every pair of points, which is too many at real sizes.
# `wass.select` reaches the same optimum by [a faster method](../../book/solver.md). At those sizes
# a general solver is too slow to confirm the answer, so the answer comes with a proof that it is
# optimal, its *certificate*.
#
# ## The dual, and a certificate
#
# The certificate is a lower bound on the cost of every plan. Let each target point offer a reward
# $g_j$ for every unit of mass that reaches it. The net cost of a move is its distance minus the
# reward, so the cheapest move from source point $i$ costs $\min_j (D_{ij} - g_j)$. A class's
# *score* is the mean of that cost over its points:
#
# $$
# s_c = \frac{1}{n_c} \sum_{i \in c} \min_j \,(D_{ij} - g_j).
# $$
#
# ```{prf:proposition} Certificate
# :nonumber:
# For any rewards $g$, every plan that meets the constraints costs at least
#
# $$
# \operatorname{mean}(g) + \min_c s_c .
# $$
# ```
#
# ```{prf:proof}
# Every column of $P$ sums to $1/m$, so a plan costs
#
# $$
# \operatorname{mean}(g) + \sum_{ij} P_{ij}(D_{ij} - g_j) .
# $$
#
# Replacing each bracket by the least one in its row cannot raise the sum, and turns it into
# $\sum_c w_c s_c$. That is a weighted average of the scores, so it is at least the lowest score.
# ```
#
# By the duality of linear programs, some $g$ makes this bound equal to the optimum. Every selection
# holds those rewards, as `selection.potential`. So three lines of code can check that it is
# optimal, without trusting the solver.

# %%
best = (D - selection.potential).min(axis=1)
scores = np.array([best[labels == label].mean() for label in selection.classes])
bound = selection.potential.mean() + scores.min()
assert np.isclose(bound, selection.plan.multiply(D).sum())
print(f"no plan is below {bound:.12f}\nthis plan costs  {selection.plan.multiply(D).sum():.12f}")

# %% [markdown]
# The proof also shows why WaSS picks a *subset*. A plan's cost equals the bound only if all the
# weight lies on classes that tie for the lowest score. The other classes get exactly zero.
# `selection.scores` gives each class's score minus the lowest one, which says how narrowly the
# class missed being chosen.
#
# If `max_weight` caps the weights, the bound uses a weighted average in place of the lowest score.
# To form it, give the classes the largest weight allowed, from the lowest score up, until the
# weights sum to 1.
#
# ## Real images
#
# Now the points are images from the bundled sample of Fashion-MNIST {cite:p}`xiao2017`, each turned
# into 512 *features* by a small pretrained network, ResNet-18. The target is 100 images each of
# T-shirts, trousers and pullovers, and the source is the other seven classes.

# %%
corpus = open_corpus(SAMPLE, backbone={"model": "resnet18.a1_in1k", "size": 64})
split = make_split(corpus, target_classes, seed)
features = corpus.features
selection = wass.select(features[split.source], split.source_labels(), features[split.shots])
table = pd.DataFrame({"weight": selection.weights, "score": selection.scores}, selection.classes)
table = table.sort_values(["weight", "score"], ascending=[False, True])
show_table(
    table, "Chosen classes by weight, then the others by how narrowly they missed.", digits=2
)

# %%
chosen = table["weight"][table["weight"] > 0]
expect(set(chosen.index) - {"Coat"} == {"Dress", "Shirt"}, "dresses and shirts are chosen")
flows = pd.DataFrame(selection.plan.toarray(), columns=split.target_labels(split.shots))
supplier = flows.groupby(split.source_labels()).sum().T.groupby(level=0).sum().idxmax(axis=1)
stand_ins = {"Pullover": "Shirt", "T-shirt": "Shirt", "Trouser": "Dress"}
expect(supplier.to_dict() == stand_ins, "dresses stand in for trousers, and shirts for tops")
quote(chosen=", ".join(chosen.index), gap=selection.gap)

# %% tags=["hide-input"]
pictures = np.stack(load_dataset(SAMPLE).subsample(None).pictures)
strips = {"the target": pictures[split.shots[:: len(split.shots) // 12][:12]]}
for name, weight in chosen.items():
    strips[f"{name}, {weight:.0%}"] = pictures[split.source[split.source_labels() == name][:12]]
keep_figure("strips", thumbnails(strips))

# %% [markdown]
# ```{glue:figure} strips
# :name: fig-selection-chosen
# :alt: Strips of images: the target's tops and trousers, then each chosen source class.
#
# The target, and below it the source classes that were chosen.
# ```
#
# WaSS chooses {glue:text}`chosen`. The relative gap between this selection's distance and its lower
# bound is only {glue:text}`gap:.0e`. In {numref}`fig-selection-chosen`, dresses stand in for
# trousers, being the only other long, narrow garment. Shirts stand in for the tops. Bags and the
# three kinds of shoe get no weight.
#
# Read the weights with two cautions. First, a class with very few images tends to get too little
# weight, because those images show only part of its variety. So `select` warns when the classes'
# sizes differ twentyfold. Second, quite different weights can give almost the same distance, which
# is why [the report](../../book/models.md) puts intervals on them.
