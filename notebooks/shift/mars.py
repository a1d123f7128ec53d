# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Label shift with no target labels
#
# WaSS has a few labelled target images to fine-tune on. This part, after a talk by
# {cite:t}`gasso2022`, does without them. In this chapter and the next, source and target have the
# same classes, but each class looks a little different in the target, and has another share of it.
#
# ## Aligning the two clouds
#
# The usual cure for a new domain is to train an encoder $z = g(x)$ under which source and target
# look alike, while a classifier $h(z)$ learns the source's labels. The loss is
#
# $$
# \text{cross-entropy on the source} \;+\; \lambda\, W_1(\text{source}, \text{target}),
# $$
#
# with $W_1$ in [its dual form](../theory/primer.py): a *critic* network of slope 1 tries to score
# the source above the target. But if one class is a third of the source and two thirds of the
# target, the clouds can coincide only when half of that class is laid over other classes.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from notebooks.lab.adaptation import proportion_error
from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.sources import results, show_origin
from notebooks.lab.style import ADAPTER_COLOURS, BLUE, GREY, ORANGE, PALETTE
from wass.data.shifted import shifted_toy
from wass.shift import estimate_proportions

(source, labels), (target, hidden) = shifted_toy(0.66, 600, seed=0)


def draw_toy(axis, target):
    axis.scatter(*source.T, s=5, c=np.array(PALETTE)[labels], alpha=0.35, lw=0)
    axis.scatter(*target.T, s=8, c=np.array(PALETTE)[hidden], marker="x", lw=0.5)
    axis.set(xticks=[], yticks=[])


toy = results("toy_shift").query("difficulty == 'easy'")
figure, axes = plt.subplots(1, 2, figsize=(8, 3.3), width_ratios=(2, 3))
draw_toy(axes[0], target)
axes[0].set_title("Source (dots) and target (crosses)")
sns.lineplot(
    toy.assign(share=100 * toy["first_share"]),
    x="share",
    y="accuracy",
    hue="method",
    style="method",
    palette=ADAPTER_COLOURS,
    markers=True,
    dashes=False,
    errorbar=None,
    ax=axes[1],
)
axes[1].set(xlabel="first class's share of the target (%)", ylabel="balanced accuracy (%)")
sns.move_legend(axes[1], "upper left", bbox_to_anchor=(1, 1), title=None)
seeds = toy["seed"].nunique()
show(figure, f"The talk's toy problem, and each method's mean over {seeds} seeds.")
means = toy[toy["first_share"] >= 0.66].groupby("method")["accuracy"].mean()
quote(dann=means["DANN"], wd=means["WD_beta0"], plain=means["Source"])
quote(marsc=means["MARSc"], marsg=means["MARSg"])
misses = toy.loc[toy["method"].str.startswith("MARS"), "proportion_error"]
quote(near=(misses <= 0.02).sum(), runs=len(misses), worst=misses.max())

# %% [markdown]
# That loss is WD_beta0. It is excellent while the shares agree, and then collapses. From a share of
# 66% on it averages {glue:text}`wd:.0f`% and its cousin DANN {glue:text}`dann:.0f`%, both below the
# {glue:text}`plain:.0f`% of not adapting at all. The two MARS lines stay up, at
# {glue:text}`marsc:.0f`% and {glue:text}`marsg:.0f`%. Their estimate of the shares is within 0.02
# in total variation in {glue:text}`near` of {glue:text}`runs` runs. The worst,
# {glue:text}`worst:.2f`, is MARSg's when one class has nearly all of the target. The other lines
# are explained below.
#
# ## MARS
#
# The repair is to align the target with the source *at the target's proportions*, which must first
# be estimated. MARS {cite:p}`rakotomamonjy2020` does that from geometry:
#
# 1. Cluster the target into as many groups as there are classes: by Ward's linkage in MARSc, and by
#    a Gaussian mixture in MARSg.
# 2. Pair the groups with the classes, by optimal transport between their means.
# 3. Give each class the share of its group.
#
# Two older estimators read the source classifier's outputs instead. BBSE {cite:p}`lipton2018`
# inverts its confusion matrix, and EM {cite:p}`saerens2002` maximises the target's likelihood. And
# [WaSS's program](../method/selection.py) is an estimator too, since it returns class weights.

# %%
methods = ["mars-c", "mars-g", "bbse", "em", "wass"]
shares = {method: estimate_proportions(source, labels, target, method) for method in methods}

# %% tags=["remove-input"]
table = pd.DataFrame({"truth": np.bincount(hidden) / len(hidden)} | shares).T.add_prefix("class ")
table["error"] = [proportion_error(line, hidden) for line in table.to_numpy()]
show_table(table, "On the toy's own coordinates. The error is in total variation.", digits=3)

# %% [markdown]
# The translation carries the third class towards the source's second, so whatever goes by nearness
# to a class is misled. The one-to-one pairing of MARS is not. In training, a wrong estimate is
# worse than none: IW-WD and WaSS-WD, which use the misled ones, stay below Source in the figure
# above.
#
# ## The methods
#
# All start by training on the source alone, and share one loop in `wass.shift.ShiftClassifier`.
#
# | Method | After the warm-up |
# |---|---|
# | Source | Carries on as before |
# | DANN {cite:p}`ganin2016` | The encoder works against a classifier of domains |
# | JAN {cite:p}`long2017` | Shrinks a kernel distance, on embeddings and predictions jointly |
# | WD$_\beta$ {cite:p}`wu2019` | The critic's $W_1$, with the target counted $1 + \beta$ times |
# | IW-WD | WD$_0$ with the source reweighted by BBSE |
# | MARSg, MARSc | The same, reweighted by MARS |
# | WaSS-WD | The same, reweighted by WaSS. This combination is ours |
# | OTDA {cite:p}`courty2017` | As Source; then moves the source's embeddings onto the target's |
#
# For $\beta > 0$ the critic's value is no longer a distance, and drifts. The talk writes the
# relaxation as a weight of $1 / (1 + \beta)$ on the source, which differs by that factor alone.
#
# ## When the pairing is right
#
# MARS needs each class to form its own cluster. It also needs *cyclical monotonicity*: the true
# pairing of classes must be the cheapest one. A common translation keeps that, however long. A
# rotation does not, and nothing in the data shows the failure.

# %%
centre = np.mean([target[hidden == code].mean(axis=0) for code in range(3)], axis=0)


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return (target - centre) @ [[cos, sin], [-sin, cos]] + centre


angles = range(0, 181, 10)
errors = [proportion_error(estimate_proportions(source, labels, turned(a)), hidden) for a in angles]

# %% tags=["remove-input"]
figure, axes = plt.subplots(1, 3, figsize=(8, 2.6))
for axis, degrees in zip(axes, (20, 150), strict=False):
    draw_toy(axis, turned(degrees))
    axis.set_title(f"turned by {degrees}°: error {errors[degrees // 10]:.2f}")
axes[2].plot(angles, errors, drawstyle="steps-mid")
axes[2].set(xlabel="rotation (degrees)", ylabel="MARSc's error")
show(figure, "The clusters stay perfect. Past some angle their shares go to the wrong classes.")

# %% [markdown]
# ## What a bound says
#
# The talk bounds the target's risk, but we had only its description of the terms. For absolute loss
# and a classifier $h$ of slope at most $L$, we reconstruct the bound as
#
# $$
# R_t(h) \le R_s(h) + 2L\, W_1(P^s, P^t) + (1 + \rho)\, R_s(h^*) + \mathbb{E}_t |f^s - f^t| .
# $$
#
# Here $f^s$ and $f^t$ give each domain's true label probabilities at $z$, $h^*$ is the best source
# classifier of slope $L$, and $\rho \ge 1$ is the largest ratio of target to source density of a
# point and its label, so label shift raises it. To prove it, go from $h$ to $f^t$ by way of $h^*$
# and $f^s$: the dual form of $W_1$ moves $|h - h^*|$ to the source, and $\rho$ moves $|h^* - f^s|$
# there.
#
# On a line every term can be computed. Two classes have shares of 50:50 in the source and 80:20 in
# the target, and the encoder slides the target towards a perfect alignment with the source.

# %% tags=["hide-input"]
z = np.linspace(-12, 12, 4001)
densities = stats.laplace.pdf(z, [[-2], [2]], 0.7)
source_mass, target_mass = (
    mix @ densities / (mix @ densities).sum() for mix in np.array([[0.5, 0.5], [0.8, 0.2]])
)
f_source, f_target = (densities[1] / (odds * densities[0] + densities[1]) for odds in (1, 4))
h = (0.5 + z / 1.5).clip(0, 1)
slope = max(np.gradient(f_source, z).max(), 1 / 1.5)  # so that h* is f_source itself
aligned = np.interp(target_mass.cumsum(), source_mass.cumsum(), z)

terms = {}
for progress in np.linspace(0, 1, 21):
    moved = z + progress * (aligned - z)
    terms[progress] = {
        "source risk": source_mass @ np.abs(h - f_source),
        "the labelling functions differ": target_mass
        @ np.abs(np.interp(moved, z, f_source) - f_target),
        "2L·W₁": 2 * slope * target_mass @ np.abs(aligned - moved),
        "target risk": target_mass @ np.abs(np.interp(moved, z, h) - f_target),
    }
terms = pd.DataFrame(terms).T
risk = terms.pop("target risk")
assert (risk <= terms.sum(axis=1)).all()
figure, axis = plt.subplots(figsize=(6.5, 2.8))
axis.stackplot(terms.index, terms.T, labels=terms.columns, colors=(GREY, ORANGE, BLUE), alpha=0.6)
axis.plot(risk, color="black", label="target risk")
axis.set(xlabel="how far the target is aligned", ylabel="risk", xlim=(0, 1))
axis.legend()
show(figure, "The stack is the bound. Its third term is zero here, as h* makes no error.")
quote(before=risk.iloc[0], after=risk.iloc[-1])

# %% [markdown]
# Alignment removes the largest term, so the bound falls. Yet the risk itself *rises*, from
# {glue:text}`before:.2f` to {glue:text}`after:.2f`, through a term that no one can see without
# target labels. [The next chapter](digits.py) asks whether reweighting prevents that on real data.

# %% tags=["remove-input"]
show_origin("toy_shift")
