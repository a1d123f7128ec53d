# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The bound on a real run
#
# [The theory](bounds.py) bounds the error of a fine-tuned network on the target. How large is that
# bound in practice, and do WaSS's class weights lower it? We compute it here in the form of Lemma
# 3.2, as a sum of three terms:
#
# - the network's *source error* before fine-tuning;
# - the *shift*, which is the joint distance between the labelled source and target, times
#   $\max(\rho, 1)$, where $\rho$ limits how fast the network's output can change;
# - the *change of last layer* that fine-tuning makes.
#
# The target is T-shirts, trousers and pullovers from the bundled sample of Fashion-MNIST, and the
# source is the other seven classes.

# %% tags=["parameters"]
target_classes = "0 1 2"  # T-shirts, trousers and pullovers
seed = 0

# %%
import numpy as np
import ot
import pandas as pd
import torch

import wass
from notebooks.lab.domains import (
    Domain,
    Network,
    error,
    fine_tuning_terms,
    joint_distance,
    lipschitz,
    marginal_distance,
)
from notebooks.lab.pages import expect, quote, show_table
from wass.data import make_split
from wass.experiments import open_corpus

corpus = open_corpus("fashion-sample", backbone={"model": "resnet18.a1_in1k", "size": 64})
split, X, y = make_split(corpus, target_classes, seed), corpus.features, corpus.numbers

# %% [markdown]
# ## Two networks
#
# The bound subtracts the last layer after fine-tuning, $V_T$, from the one before, $V_S$, so the
# two must have the same outputs. We therefore give both all ten labels. Each is trained from zero
# on the hidden features $f$ of the pre-trained network.


# %%
def with_last_layer(body, rows):
    hidden = torch.tensor(Network(body, None).hidden(X[rows]))
    last = torch.zeros(10, hidden.shape[1], dtype=hidden.dtype, requires_grad=True)
    optimiser = torch.optim.Adam([last], 0.001)
    for _ in range(300):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(hidden @ last.T, torch.tensor(y[rows]).long()).backward()
        optimiser.step()
    return Network(body, last.detach().numpy())


# %% [markdown]
# We pre-train once with WaSS's class weights and once with equal weights, which the paper calls
# ALL. The source domain is 1,000 images drawn by those weights, and the target domain is the test
# set.


# %%
def run(selector):
    model = wass.WassClassifier("paper", selector, folds=1, random_state=seed)
    model.fit(X[split.shots], y[split.shots], X[split.source], y[split.source])
    weight1, bias1, weight2, bias2 = (part[0] for part in model.predictor_.body)
    body = [(weight1, bias1), (weight2, bias2)]
    drawn = split.source[list(wass.ClassSampler(y[split.source], model.weights_, 1000))]
    domains = [
        Domain(X[rows], ot.unif(len(rows)), np.eye(10)[y[rows]]) for rows in (drawn, split.test)
    ]
    return *domains, with_last_layer(body, drawn), with_last_layer(body, split.shots)


# %% [markdown]
# ## The terms of the bound
#
# Beside the bound we compute one more quantity. The paper states it as Theorem 3.1, but it is a
# definition from {cite:t}`kalan2020`. The *transfer distance* is the root mean square change that
# fine-tuning makes to the logits of the target's images:
#
# $$
# \big\lVert (\mathbb{E}_T\, f f^\top)^{1/2}\, (V_S - V_T)^\top \big\rVert_F .
# $$


# %%
def transfer_distance(before, after, target):
    hidden, change = before.hidden(target.points), before.last - after.last
    return np.sqrt(np.trace(change @ (hidden.T * target.mass) @ hidden @ change.T))


# %%
bounds, parts = {}, {}
for selector in ("ALL", "WaSS"):
    source, target, before, after = run(selector)
    terms = fine_tuning_terms(source, target, before, after)
    bounds[selector] = terms | {"bound": sum(terms.values()), "target error": error(after, target)}
    parts[selector] = {
        "marginal distance": marginal_distance(source, target),
        "joint distance": joint_distance(source, target),
        "ρ": lipschitz(after),
        "transfer distance": transfer_distance(before, after, target),
    }

# %%
bounds, parts = pd.DataFrame(bounds), pd.DataFrame(parts)
show_table(bounds, "The bound is the sum of the three lines above it.", digits=2)
show_table(parts, "The shift is ρ times the joint distance.", digits=2)
expect(
    parts["WaSS"]["marginal distance"] < parts["ALL"]["marginal distance"],
    "WaSS lowers the distance",
)
expect(parts["WaSS"]["ρ"] > parts["ALL"]["ρ"], "WaSS's network has the larger ρ")
expect(bounds["WaSS"]["bound"] > bounds["ALL"]["bound"] > 1, "WaSS's bound is the worse")
quote(wass=bounds["WaSS"]["bound"], all=bounds["ALL"]["bound"])

# %% [markdown]
# WaSS does lower the distance. Yet its bound, {glue:text}`wass:.0f`, is *worse* than ALL's,
# {glue:text}`all:.0f`. The class weights also change the network that is trained, and here they
# give it a larger $\rho$, which outweighs the shorter distance. Minimising one factor of a bound
# need not lower the bound.
#
# An error rate is never above 1, so neither bound tells us anything. That is no accident of this
# run. When source and target share no class, every point must change its label on the way from one
# to the other, so the joint distance alone is at least 1. The theory suggests the method; only
# [experiments](../method/first_experiment.py) can say whether it works.
