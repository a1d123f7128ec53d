# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Label shift with no target labels
#
# The WaSS paper's recipe fine-tunes on a few labelled target images. This part of the book follows
# a talk by {cite:t}`gasso2022`, whose methods need no target labels. In this chapter and the next,
# the source and the target have the same classes, but each class looks a little different in the
# target. The classes also have other shares there, which is called *label shift*. We build the
# talk's remedy, MARS, by hand, and then meet its rivals.

# %% tags=["parameters"]
first_share = 0.66  # the first class's part of the target
seed = 0  # draws the points

# %%
import matplotlib.pyplot as plt
import numpy as np
import ot
import pandas as pd
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import balanced_accuracy_score
from torch import nn
from torch.nn.functional import cross_entropy

from notebooks.lab.data.shifted import shifted_toy
from notebooks.lab.pages import expect, keep_figure, show_table
from notebooks.lab.style import PALETTE
from wass.shift import ShiftClassifier, estimate_proportions

# %% [markdown]
# ## The toy problem
#
# Three Gaussian classes have equal shares of the source. In the target each has moved a little, and
# the first has grown to 66%. The target's labels, `hidden`, serve only for scoring.

# %%
(source, labels), (target, hidden) = shifted_toy(first_share, 600, seed=seed)


# %% tags=["hide-input"]
def draw_toy(axis, target):
    axis.scatter(*source.T, s=5, c=np.array(PALETTE)[labels], alpha=0.35, lw=0)
    axis.scatter(*target.T, s=8, c=np.array(PALETTE)[hidden], marker="x", lw=0.5)
    axis.set(xticks=[], yticks=[])


figure, axis = plt.subplots(figsize=(4, 3))
draw_toy(axis, target)
keep_figure("toy", figure)

# %% [markdown]
# ```{glue:figure} toy
# :name: fig-mars-toy
# :alt: Three clusters of dots, each with a displaced cluster of crosses of the same colour.
#
# The source (dots) and the target (crosses), coloured by class.
# ```
#
# ## Estimating the target's shares
#
# MARS {cite:p}`rakotomamonjy2020` reads the shares from the geometry, in three steps. It clusters
# the target into as many groups as there are classes. It pairs the groups one to one with the
# classes, by optimal transport between their means. And it gives each class the share of its group.
# It has two forms. MARSc, below, finds the groups by hierarchical clustering (Ward's linkage), and
# MARSg by fitting a mixture of Gaussians.


# %%
def mars(source, labels, target):
    classes = np.unique(labels)
    groups = AgglomerativeClustering(len(classes)).fit_predict(target)
    class_means = np.array([source[labels == code].mean(axis=0) for code in classes])
    group_means = np.array([target[groups == code].mean(axis=0) for code in classes])
    pairing = ot.emd([], [], ot.dist(class_means, group_means))
    return np.bincount(groups)[pairing.argmax(axis=1)] / len(target)


in_package = estimate_proportions(source, labels, target, "mars-c")
expect(np.allclose(mars(source, labels, target), in_package), "the package agrees")

# %% [markdown]
# The package's `estimate_proportions` gives the same shares, and offers three other estimators. Two
# of them use a classifier that was trained on the source. BBSE {cite:p}`lipton2018` counts its
# predictions on the target, and corrects the counts by its confusion matrix. EM
# {cite:p}`saerens2002` finds the shares under which the target is likeliest. The third is
# [WaSS](../method/selection.py), whose class weights can be read as shares. We measure an error by
# *total variation*: the share of the target that is given to the wrong classes.

# %%
truth = np.bincount(hidden) / len(hidden)
names = {"MARSc": "mars-c", "MARSg": "mars-g", "BBSE": "bbse", "EM": "em", "WaSS": "wass"}
shares = {name: estimate_proportions(source, labels, target, key) for name, key in names.items()}
table = pd.DataFrame({"truth": truth} | shares).T.add_prefix("class ")
table["error"] = error = (table - truth).abs().sum(axis=1) / 2
show_table(table, "Estimated shares of the target.", digits=3)
expect(
    error[["MARSc", "MARSg"]].max() < 0.02 < error[["BBSE", "EM", "WaSS"]].min(),
    "only MARS finds the shares",
)

# %% [markdown]
# In {numref}`fig-mars-toy`, the target's class 2 (green) has moved towards the source's class 1
# (orange). That misleads the three estimators that judge a point by the class it is near. MARS is
# not misled, because it must give each group a different class.
#
# ## Aligning the two clouds
#
# The usual cure for a new domain is to train an *encoder* $z = g(x)$ under which source and target
# look alike, while a *head* $h(z)$ learns the source's labels. The loss is
#
# $$
# \text{cross-entropy} + \lambda\, W_1(\text{source}, \text{target}).
# $$
#
# Here $W_1$ is the Wasserstein distance between the encoder's outputs for the two domains, and
# $\lambda$ is its weight. We estimate it by [its dual form](../theory/primer.py). A third network,
# the *critic*, tries to score the source above the target, and the gap between its two mean scores
# is the distance. That holds only if the critic's slope is at most 1, so its loss keeps the slope
# near 1 on and between the two clouds.


# %%
def gap(critic, ours, weights, theirs):
    return weights @ critic(ours)[:, 0] - critic(theirs).mean()


def critic_loss(critic, ours, weights, theirs):
    between = ours.lerp(theirs, torch.rand(len(ours), 1))
    points = torch.cat([ours, theirs, between]).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(points).sum(), points, create_graph=True)
    return 10 * (slopes.norm(dim=1) - 1).square().mean() - gap(critic, ours, weights, theirs)


# %% [markdown]
# All three networks are small, and the toy is small enough to be one batch.

# %%
x, y, x_target = torch.tensor(source).float(), torch.tensor(labels), torch.tensor(target).float()


def dense(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.ReLU(), nn.Linear(32, outputs))


def descend(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


# %% [markdown]
# Training begins with a *warm-up* on the source alone.


# %%
def warmed_up():
    torch.manual_seed(0)
    network = nn.Sequential(dense(2, 32), dense(32, 3))
    optimiser = torch.optim.Adam(network.parameters(), 0.003, betas=(0.5, 0.999))
    for _ in range(50):
        descend(optimiser, cross_entropy(network(x), y))
    return network, optimiser


# %% [markdown]
# Then the critic and the network take turns. Every 50 steps we `estimate` the target's shares from
# the encoder's outputs, and spread each class's share over its source points as `weights`.


# %%
def adapt(network, optimiser, estimate, strength=0.4):
    (encoder, head), critic = network, dense(32, 1)
    adversary = torch.optim.Adam(critic.parameters(), 0.003, betas=(0.5, 0.999))
    for step in range(150):
        ours, theirs = encoder(x), encoder(x_target)
        if step % 50 == 0:
            shares = estimate(ours.detach().numpy(), labels, theirs.detach().numpy())
            weights = (torch.tensor(shares).float() / y.bincount())[y]
        for _ in range(3):
            descend(adversary, critic_loss(critic, ours.detach(), weights, theirs.detach()))
        loss = weights @ cross_entropy(head(ours), y, reduction="none")
        descend(optimiser, loss + strength * gap(critic, ours, weights, theirs))
    return network(x_target).argmax(dim=1), shares


# %% [markdown]
# We run this loop twice. *Plain alignment* assumes that the target has the source's shares, while
# MARS estimates them. Nothing else differs. `ShiftClassifier` is the package's form of this loop,
# with mini-batches. The score is *balanced accuracy*, the mean of the classes' accuracies.

# %%
plain, _ = adapt(*warmed_up(), lambda ours, labels, theirs: np.bincount(labels) / len(labels))
by_hand, last_shares = adapt(*warmed_up(), mars)
options = {"strength": 0.4, "epochs": 40, "critic_steps": 3, "learning_rate": 0.003}
model = ShiftClassifier("mars-c", encoder=dense(2, 32), random_state=0, **options)
packaged = model.fit(source, labels, target).predict(target)

# %% [markdown]
# We score the three sets of predictions against the hidden labels.

# %%
guesses = {"plain alignment": plain, "MARSc by hand": by_hand, "MARSc in the package": packaged}
scores = pd.Series({name: 100 * balanced_accuracy_score(hidden, g) for name, g in guesses.items()})
show_table(scores.to_frame("balanced accuracy (%)"), "One run on the toy.")
expect(np.allclose(last_shares, model.proportions_, atol=0.05), "the package finds the same shares")
expect(
    (scores.drop("plain alignment") > max(80, scores["plain alignment"] + 15)).all(),
    "plain alignment does far worse",
)

# %% [markdown]
# Our loop and the package's end with nearly the same shares, and both classify the target well.
# Plain alignment fails, and it must. The first class is a third of the source and two thirds of the
# target, so the clouds can coincide only when half of its target points are laid over the source's
# other classes.
#
# (shift-methods)=
# ## The rivals
#
# `ShiftClassifier` has all of these but WaSS-WD, which is in `notebooks/lab/adaptation.py`. Each
# begins with the same warm-up.
#
# | Method | After the warm-up |
# |---|---|
# | Source | Carries on with the source alone |
# | DANN {cite:p}`ganin2016` | The encoder learns to fool a classifier of source against target |
# | JAN {cite:p}`long2017` | Aligns features and predictions by one kernel distance |
# | WD_beta0 | Plain alignment, as above. WD stands for Wasserstein distance |
# | WD_beta1 to 4 {cite:p}`wu2019` | The same, with the target counted $1 + \beta$ times |
# | MARSc, MARSg | Alignment with the source reweighted by MARS |
# | IW-WD | The same, reweighted by BBSE |
# | WaSS-WD | The same, reweighted by WaSS. This combination is ours |
# | OTDA {cite:p}`courty2017` | As Source; then transports the source's features onto the target's |
#
# A $\beta$ above 0 relaxes the alignment, so that the two clouds need not coincide. The critic's
# gap is then no longer a distance, and drifts during training. The talk weights the source by
# $1 / (1 + \beta)$ instead, which gives the same gap divided by $1 + \beta$.
#
# ## When the pairing is right
#
# MARS needs each class to form its own cluster. It also needs *cyclical monotonicity*: the true
# pairing of classes must be the cheapest one. That stays true if all the classes move by the same
# step, however long it is. It can fail if the target is rotated, and nothing in the data then shows
# the failure.

# %%
centre = np.mean([target[hidden == code].mean(axis=0) for code in range(3)], axis=0)


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (target - centre) @ [[cos, sin], [-sin, cos]] + centre


errors = {a: np.abs(mars(source, labels, turned(a)) - truth).sum() / 2 for a in range(0, 181, 10)}
expect(errors[20] < 0.02 and errors[150] > 0.4, "a large turn misleads it")

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.6))
for axis, degrees in zip(axes, (20, 150), strict=False):
    draw_toy(axis, turned(degrees))
    axis.set_title(f"turned by {degrees}°: error {errors[degrees]:.2f}")
axes[2].plot(errors.keys(), errors.values(), drawstyle="steps-mid")
axes[2].set(xlabel="rotation (degrees)", ylabel="MARSc's error")
keep_figure("rotation", figure)

# %% [markdown]
# ```{glue:figure} rotation
# :name: fig-mars-rotation
# :alt: The target turned by 20 and by 150 degrees, and an error that jumps as the angle grows.
#
# A rotated target has the same clusters, but past some angle MARSc pairs them with the wrong
# classes.
# ```
#
# [The next page](toy.py) repeats the toy over many shifts and seeds.
