# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Label shift on real data
#
# The talk tests [its methods](mars.py) between MNIST {cite:p}`lecun1998`, USPS {cite:p}`hull1994`
# and MNIST-M {cite:p}`ganin2016`, which lays MNIST's digits over patches of photographs. The source
# is always balanced. The target is too, or gives the digits 4 and 5 a share of 20% each (*mid*) or
# 22% (*high*). The score is balanced accuracy, the mean of the classes' recalls.
#
# **The committed runs are far smaller than the talk's**, as [the last section](#shift-protocol)
# sets out. Compare methods within a column, and not our column with theirs.
#
# ## Digits

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from notebooks.lab.pages import gain_text, p_text, show, show_table
from notebooks.lab.shift import (
    CELL,
    adaptation_rows,
    adaptation_table,
    gains_under_shift,
    published_adaptation,
)
from notebooks.lab.sources import results, show_origin
from notebooks.lab.statistics import by_unit
from notebooks.lab.style import ADAPTER_COLOURS, PALETTE
from wass.data.shifted import SETTINGS


def arrow(task):
    return task.replace("-", " → ").replace("MNISTM", "MNIST-M")


rows = adaptation_rows()
digits = rows[rows["dataset"] == "digits"]
for task, part in digits.groupby("task", sort=False):
    about = f"mean ± standard deviation, over {part['seed'].nunique()} seeds of ours"
    show_table(adaptation_table(task), f"{arrow(task)}: {about}.")

# %% tags=["hide-input"]
pairs = [(method, "WD_beta0") for method in ("IW-WD", "MARSg", "MARSc", "WaSS-WD")]
pairs += [("MARSc", rival) for rival in ("Source", "batch norm only", "DANN", "JAN", "IW-WD")]
tests = gains_under_shift(digits, pairs)
talk = by_unit(published_adaptation(), CELL, "mean").loc[list(digits["task"].unique())]
talk = talk.drop(index="balanced", level="setting")
summary = {
    "our gain": tests.apply(gain_text, axis=1).to_list(),
    "p (Holm)": tests["p_holm"].map(p_text).to_list(),
    "the talk's": [(talk[a] - talk[b]).mean() if {a, b} <= {*talk} else np.nan for a, b in pairs],
}
show_table(
    pd.DataFrame(summary, [f"{first} over {second}" for first, second in pairs]),
    "Points gained in the six shifted settings, with 95% intervals over tasks and seeds.",
)

# %% [markdown]
# Adapting helps: MARSc is far above Source. But much of that needs no alignment. The line "batch
# norm only" passes the target through the network with λ = 0, so that only its running statistics
# change, and on MNIST-M no method does clearly better.
#
# Reweighting adds little to plain alignment at these mild shifts. Neither MARS can be told from
# WD_beta0, and in the talk's own table they trail it on average. IW-WD and our own WaSS-WD do worse
# than not reweighting. With β above 0 the scores are erratic, as the drifting critic would suggest.
#
# ## Do better proportions give a better classifier?

# %% tags=["hide-input"]
runs = by_unit(rows, ["dataset", *CELL, "seed"])["WD_beta0"].rename("unweighted")
estimated = rows.dropna(subset="proportion_error").join(runs, on=["dataset", *CELL, "seed"])
estimated["gain"] = estimated["accuracy"] - estimated["unweighted"]
estimated["excess"] = estimated["proportion_error"] - estimated["shift"]
groups = estimated.groupby(estimated["dataset"].where(estimated["dataset"] == "digits", "features"))
figure, axes = plt.subplots(1, 2, figsize=(8, 3.2))
for axis, (name, part) in zip(axes, groups, strict=True):
    style = {"hue": "method", "style": "method", "palette": ADAPTER_COLOURS, "s": 18}
    sns.scatterplot(part, x="excess", y="gain", ax=axis, legend=axis is axes[1], **style)
    axis.axhline(0, color="black", lw=0.6)
    axis.axvline(0, color="black", lw=0.6)
    rho = stats.spearmanr(part["excess"], part["gain"]).statistic
    axis.set(title=f"{name}: ρ = {rho:+.2f}", ylabel="gain over WD_beta0 (points)")
    axis.set_xlabel("excess error in the proportions")
sns.move_legend(axes[1], "upper left", bbox_to_anchor=(1, 1), title=None)
show(figure, "A point is a run. Left of zero, its estimate was better than assuming no shift.")
errors = estimated.pivot_table(
    index="task", columns="method", values="proportion_error", sort=False
)
errors["assuming no shift"] = estimated.groupby("task")["shift"].mean()
show_table(errors, "Mean error of the final proportions, in total variation.", digits=2)

# %% [markdown]
# They do: the gain over plain alignment falls as the error grows. The trouble is that on digits the
# estimates are seldom much better than assuming no shift. MARS is the most reliable where the
# domains differ a lot. BBSE and WaSS are the most accurate where they hardly differ, from Amazon to
# Caltech, and otherwise confuse a change of look with a change of share.
#
# ## The embeddings, before and after

# %% tags=["hide-input"]
points = results("digits", "embeddings")
figure, axes = plt.subplots(3, 3, figsize=(7.5, 6.6))
panels = points.groupby(["task", "method"], sort=False)
for axis, ((task, method), part) in zip(axes.flat, panels, strict=False):
    for domain, style in {
        "source": {"alpha": 0.3, "lw": 0},
        "target": {"marker": "x", "lw": 0.6},
    }.items():
        own = part[part["domain"] == domain]
        axis.scatter(own["x"], own["y"], s=11, c=np.array(PALETTE)[own["digit"]], **style)
    axis.set(title=f"{arrow(task)}: {method}", xticks=[], yticks=[])
show(figure, "t-SNE of one run at high shift. Dots are source, crosses target; colours are digits.")

# %% [markdown]
# For USPS, training draws the crosses into the clusters of dots. For MNIST-M the small encoder
# never sorts the target into clusters, so MARS has nothing to count.
#
# ## On a backbone's features
#
# The talk's other task is VisDA, which we could not get. In its place, and under their own names,
# its seven three-class settings run on PACS (dogs, elephants and giraffes, from sketches to
# photographs), and the digits' three on Office-Caltech (from Amazon to Caltech).

# %% tags=["hide-input"]

features = by_unit(rows[rows["dataset"] != "digits"], CELL)
visda = by_unit(published_adaptation().query("task.str.startswith('VisDA')"), CELL, "mean")

for task, table in features.groupby("task", sort=False):
    table = table.droplevel("task").T
    if len(SETTINGS[table.columns[0]][0]) == 3:
        table.columns = pd.MultiIndex.from_tuples(
            tuple(" ".join(f"{100 * s:.0f}" for s in side) for side in SETTINGS[name])
            for name in table
        )
        task += ", headed by the source's and the target's shares"
    show_table(table, f"{task}: mean balanced accuracy.")
for task, table in visda.groupby("task"):
    table = table.droplevel("task").sort_index().T
    if task not in features.index:
        table.loc["ours"] = "not run"
    show_table(table, f"{task}, as published. Settings are numbered in the order used above.")

# %% [markdown]
# PACS has the strong shifts, and repeats the toy's lesson: DANN, JAN and WD_beta0 fall below Source
# in most shifted settings, while MARSg stays about level with it. Nothing here beats Source by much
# once the shares differ. From Amazon to Caltech the backbone leaves little to adapt.
#
# (shift-protocol)=
# ## Every difference in protocol
#
# The talk gives few settings. The `paper` profile takes them from its authors' later published
# configuration for digits, and from their own for VisDA and the toy. It has not been run.
#
# | | `cpu`, as committed | `paper` |
# |---|---|---|
# | Seeds | 3; 5 for the toy | 20 |
# | Digit images | 2,000 a domain, from 500 a class, at 16 px | 2,609 to 20,000, at 32 px |
# | Their encoder | 16, 32 and 32 channels | 64, 64 and 128 |
# | Their head and critic | 64; 64 and 64 units | 100 and 100; 500 and 100 |
# | Their training | 16 epochs, Adam at 0.002, batches of 100 | 100 at 0.0001, of 200 |
# | Their warm-up, and estimates after it | to epoch 5; every 4 | to epoch 10; every 5 |
# | Critic steps | 2; 3 for the toy | 5; 10 for the toy |
# | Features | 30 epochs at 0.001; warm-up to 5, estimates every 10 | 200 at 0.0001; to 10 |
# | Their samples | PACS 300 → 225, Office-Caltech 600 → 380 | also VisDA: 6,000 or 24,000 |
# | Toy | 600 points, 32 units | 3,000 points, 200 units |
# | Its training | 40 epochs, Adam at 0.003; warm-up to 10 | 500, SGD at 0.01; to 100 |
#
# These hold in both profiles:
#
# - λ is the protocol's: 0.01, and 0.4 for the toy, at every β. JAN, which the talk does not score,
#   has 1. One unreported pilot of balanced USPS → MNIST, scored on its target, also tried 0.1 and 1
#   for WD$_0$, DANN and JAN; only JAN's value was taken from it.
# - WD's critic reuses the encoder's batch, and the reweighted methods' critics draw fresh ones.
# - The estimated proportions weight the classification loss too, as the talk says.
# - Both domains pass through batch norm together. Passed apart, it would align them by itself.
#   The critic trains on the encoder in evaluation mode.
# - MARSc keeps its latest estimate; the others average theirs. WaSS-WD sees 1,000 target points.
# - OTDA has entropy 0.1 and group lasso 0.1, on 1,000 points a domain, and one nearest neighbour.
# - The last layer of head and critic has a bias and PyTorch's own initial weights.
# - MNIST-M's three settings are not described; we take them to be balanced, mid and high.
# - The toy's second series, with shorter translations, is left out.
# - In `paper`, Source and DANN have a rate of 0.001 on USPS → MNIST, as in that configuration.
# - USPS is the version with 7,291 training images, and VisDA's features are our ResNet-50's.

# %% tags=["remove-input"]
show_origin("digits", "shift_pacs", "shift_office", "shift_visda3", "shift_visda12")
