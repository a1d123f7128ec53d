# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Transport as a loss
#
# A transport cost changes smoothly as the points move, so it can be minimised by gradient descent.
# The library POT accepts torch tensors and supplies the gradient. Here are two small uses. The same
# idea trains the networks in [the part on label shift](../shift/mars.py).
#
# ## Fitting a generator
#
# A small network turns Gaussian noise into points of the plane. Its loss is the exact cost of
# moving a batch of those points onto a batch of data, which here has the shape of two half-moons.

# %% tags=["parameters"]
seed = 0
steps = 600  # of training the generator
blur = 0.05  # of the Sinkhorn divergence

# %%
import matplotlib.pyplot as plt
import ot
import pandas as pd
import torch
from sklearn.datasets import make_moons
from torch import nn

from notebooks.lab.pages import expect, keep_figure, show_table
from notebooks.lab.style import BLUE, GREY, ORANGE

torch.set_num_threads(1)  # these tensors are too small to share out
torch.manual_seed(seed)
moons = torch.tensor(make_moons(600, noise=0.05, random_state=0)[0], dtype=torch.float32)

# %%
layers = nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2)
generator, snapshots = nn.Sequential(*layers), {}
optimiser = torch.optim.Adam(generator.parameters(), 0.005)
for step in range(steps + 1):
    made, real = generator(torch.randn(128, 2)), moons[torch.randperm(600)[:128]]
    optimiser.zero_grad()
    ot.solve(torch.cdist(made, real)).value.backward()
    optimiser.step()
    if step in (0, steps // 30, steps):
        snapshots[step] = generator(torch.randn(600, 2)).detach()

distances = {step: ot.solve(torch.cdist(made, moons)).value for step, made in snapshots.items()}
expect(distances[steps] < distances[0] / 3, "the points spread over the data")

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 3, figsize=(7.5, 2.1), sharex=True, sharey=True)
for axis, (step, made) in zip(axes, snapshots.items(), strict=False):
    axis.scatter(*moons.T, s=4, color=GREY, alpha=0.4)
    axis.scatter(*made.T, s=4, color=BLUE)
    axis.set(title=f"step {step}: W₁ = {distances[step]:.2f}", xticks=[], yticks=[])
keep_figure("generator", figure)

# %% [markdown]
# ```{glue:figure} generator
# :name: fig-loss-generator
# :alt: A clump of generated points spreads, in three snapshots, over two half-moons of data.
#
# The generator's points (blue) spread over the data (grey).
# ```
#
# The first points lie in a clump that hardly overlaps the data. A loss that measures overlap would
# give them almost no gradient, whereas transport pulls every point towards some of the data. Some
# points stay between the moons, because a continuous network cannot split one cloud of noise into
# two separate pieces.
#
# ## Filling in missing values
#
# If the rows of a table are split at random, the two halves should look alike.
# {cite:t}`muzellec2020` use the difference between the halves as a loss, and adjust the missing
# entries to lower it. They measure it by the *Sinkhorn divergence*. This is the entropic transport
# cost between the halves, minus the mean of each half's cost to itself. Without that subtraction,
# the blur of entropic transport would reward points for huddling together.
#
# Our table is 300 points of the moons, and we hide one coordinate in 45 of them. The usual remedy
# fills in the column's mean.

# %%
whole = moons[:300].double()
missing = torch.zeros(300, 2, dtype=bool)
missing[range(45), torch.randint(2, (45,))] = True
by_mean = torch.where(missing, whole.masked_fill(missing, torch.nan).nanmean(0), whole)


def divergence(first, second):
    def cost(x, y):
        return ot.solve(torch.cdist(x, y), reg=blur, tol=1e-3, grad="envelope").value

    return cost(first, second) - (cost(first, first) + cost(second, second)) / 2


# %% [markdown]
# The guesses start near those means, and each step moves them to make two random halves more alike.

# %%
guesses = (by_mean + 0.1 * torch.randn(300, 2)).requires_grad_()
optimiser = torch.optim.RMSprop([guesses], 0.02)
for _ in range(200):
    optimiser.zero_grad()
    halves = torch.where(missing, guesses, whole)[torch.randperm(300)].split(150)
    divergence(*halves).backward()
    optimiser.step()
by_transport = torch.where(missing, guesses.detach(), whole)
tables = {"column means": by_mean, "Sinkhorn divergence": by_transport}

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.5), sharex=True, sharey=True)
for axis, (name, table) in zip(axes, tables.items(), strict=True):
    axis.scatter(*table[45:].T, s=6, color=GREY, alpha=0.5)
    axis.scatter(*table[:45].T, s=12, color=ORANGE, marker="s")
    axis.set(title=name, xticks=[], yticks=[])
keep_figure("imputed", figure)

# %% [markdown]
# ```{glue:figure} imputed
# :name: fig-loss-imputed
# :alt: Means put the incomplete rows on two lines, and transport puts them on the moons.
#
# Squares are the rows that had lost one of their two values.
# ```
#
# We compare each filled table with the true one in two ways: as a whole by W₁, and entry by entry
# by the root mean squared error.

# %%
errors = pd.DataFrame(index=list(tables))
errors["W₁ to the true table"] = [
    ot.solve(torch.cdist(t, whole)).value.item() for t in tables.values()
]
errors["root mean squared error"] = [
    (t - whole)[missing].square().mean().item() ** 0.5 for t in tables.values()
]
show_table(errors, "The error of each way to fill the table. Lower is better.", digits=3)
expect(
    errors["W₁ to the true table"].idxmin() == "Sinkhorn divergence",
    "transport fills the table better",
)

# %% [markdown]
# Column means put all the incomplete rows on two lines. Transport puts most of them back on the
# moons, so the table as a whole is nearer the truth. A single entry need not be nearer. The known
# coordinate often fits two places on the moons, and the loss cannot tell which is right.
