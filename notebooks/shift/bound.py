# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why alignment can raise the risk
#
# A classifier's *risk* is its mean loss. The talk by {cite:t}`gasso2022` bounds the risk on the
# target, $R_t$, by the risk on the source, $R_s$, and the Wasserstein distance $W_1$ between the
# domains. That distance is between $P^s$ and $P^t$, the two distributions of
# [the encoder's outputs](mars.py) $z$. The talk describes the bound's terms, and we have
# reconstructed the inequality from them. For absolute loss, and a classifier $h$ of slope at most
# $L$,
#
# $$
# \begin{aligned}
# R_t(h) \le{} & R_s(h) + 2L\, W_1(P^s, P^t) \\
# & + (1 + \rho)\, R_s(h^*) \\
# & + \mathbb{E}_t |f^s - f^t| .
# \end{aligned}
# $$
#
# The *labelling functions* $f^s$ and $f^t$ give each domain's true label probabilities at $z$, and
# $h^*$ is the best source classifier of slope at most $L$. The factor $\rho \ge 1$ says how many
# times likelier a point and its label can be in the target than in the source, so label shift
# raises it.
#
# To prove the bound, split the error $|h - f^t|$ into $|h - h^*|$, $|h^* - f^s|$ and $|f^s - f^t|$,
# and average each over the target. By the dual form of $W_1$, the first average exceeds its value
# on the source by at most $2L\, W_1$, and that value is at most $R_s(h) + R_s(h^*)$. The second
# average is at most $\rho\, R_s(h^*)$. The third is the bound's last term.
#
# When $z$ is a single number, every term can be computed. Take two classes, with shares of 50:50 in
# the source and 80:20 in the target.

# %% tags=["parameters"]
first_share = 0.8  # the first class's part of the target

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

from notebooks.lab.pages import expect, keep_figure, quote
from notebooks.lab.style import BLUE, GREY, ORANGE

# %%
z = np.linspace(-12, 12, 4001)
densities = stats.laplace.pdf(z, [[-2], [2]], 0.7)
mixes = np.array([[0.5, 0.5], [first_share, 1 - first_share]])
source_mass, target_mass = mixes @ densities
source_mass, target_mass = source_mass / source_mass.sum(), target_mass / target_mass.sum()
f_source, f_target = (mix[1] * densities[1] / (mix @ densities) for mix in mixes)
h = (0.5 + z / 1.5).clip(0, 1)
slope = max(np.gradient(f_source, z).max(), 1 / 1.5)  # so that h* is f_source itself

# %% [markdown]
# In place of training an encoder, we slide each target point towards the source point of the same
# rank. At the end of the slide, the two domains are perfectly aligned.

# %%
aligned = np.interp(target_mass.cumsum(), source_mass.cumsum(), z)
terms = pd.DataFrame({"source risk": source_mass @ np.abs(h - f_source)}, np.linspace(0, 1, 21))
moved = z + np.outer(terms.index, aligned - z)
terms["the labelling functions differ"] = (
    abs(np.interp(moved, z, f_source) - f_target) @ target_mass
)
terms["2L·W₁"] = 2 * slope * abs(aligned - moved) @ target_mass
risk, bound = abs(np.interp(moved, z, h) - f_target) @ target_mass, terms.sum(axis=1).to_numpy()
expect(
    (risk <= bound).all() and bound[-1] < bound[0] and risk[-1] > risk[0],
    "the bound falls and the risk rises",
)
quote(before=risk[0], after=risk[-1])

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.5, 2.8))
axis.stackplot(terms.index, terms.T, labels=terms.columns, colors=(GREY, ORANGE, BLUE), alpha=0.6)
axis.plot(terms.index, risk, color="black", label="target risk")
axis.set(xlabel="how far the target is aligned", ylabel="risk", xlim=(0, 1))
axis.legend()
keep_figure("bound", figure)

# %% [markdown]
# ```{glue:figure} bound
# :name: fig-mars-bound
# :alt: Stacked terms of the bound fall with alignment, while the line of the target risk rises.
#
# The stacked areas add up to the bound. The source risk is too small to see. The term in $\rho$ is
# zero here, as $h^*$ makes no error.
# ```
#
# Alignment removes the largest term, so the bound falls. Yet the risk itself *rises*, from
# {glue:text}`before:.2f` to {glue:text}`after:.2f`. The cause is the last term: the labelling
# functions come to differ, which no one can see without target labels.
# [The next chapter](usps_mnist.py) asks whether reweighting prevents that on digits.
