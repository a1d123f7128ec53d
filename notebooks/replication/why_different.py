# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why the numbers differ
#
# Our accuracies are mostly higher than the paper's, and our ranking is another. The paper leaves a
# good deal open, so perhaps one of [our choices](../../book/protocol.md) is to blame. Here we
# change them one at a time, look for a setting in which WaSS leads, and test the idea behind it.
#
# ## The last layer
#
# At a rate of 0.0001, 300 images give the last layer four small steps an epoch. Every run of the
# two tables also scored its pre-trained network with the last layer stopped sooner, and with a
# logistic regression solved to convergence.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from scipy import stats

from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import gain_text, p_text, quote, show, show_table
from notebooks.lab.sources import (
    results,
    show_origin,
)
from notebooks.lab.statistics import SPLIT, against, by_unit
from notebooks.lab.style import GREY, METHOD_COLOURS

tables = pd.concat([results("table1"), results("table2")], ignore_index=True)
stages = {
    "1": "accuracy_1",
    "5": "accuracy_5",
    "20": "accuracy_20",
    "100": "accuracy",
    "converged": "accuracy_converged",
}
by_stage = {name: by_unit(tables, SPLIT, column) for name, column in stages.items()}
figure, axis = plt.subplots(figsize=(6.5, 3.2))
for method in (*PUBLISHED, "untrained"):
    means = [table[method].mean() for table in by_stage.values()]
    axis.plot(
        list(stages),
        means,
        marker="D" if method == "WaSS" else ".",
        color=METHOD_COLOURS[method],
        label=method,
    )
alone = by_stage["100"]["target-only"].mean()
axis.axhline(alone, color=METHOD_COLOURS["target-only"], ls="--", label="target-only")
axis.set(xlabel="epochs of fine-tuning", ylabel="mean test accuracy (%)")
axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
show(
    figure, "Mean over the splits of both tables. The schedule matters far more than the selector."
)


def lead(table):
    test = against(table[["WaSS", "ALL"]]).loc["ALL"]
    line = {"WaSS": table["WaSS"].mean(), "ALL": table["ALL"].mean()}
    return line | {
        "WaSS − ALL": gain_text(test),
        "WaSS wins": f"{test['wins']} of {test['units']}",
    }


lines = {
    name: lead(table) | {"best of the six": table[list(PUBLISHED)].mean().idxmax()}
    for name, table in by_stage.items()
}
show_table(
    pd.DataFrame(lines).T,
    "By epochs of fine-tuning; 95% intervals over the splits.",
)
converged = by_stage["converged"].mean()
quote(untrained=converged["untrained"], pretrained=converged["WaSS"], alone=alone)

# %% [markdown]
# An unfinished last layer would explain the paper's lines near chance: after five epochs every
# selector is there. Under the paper's schedule, pre-training mostly makes the last layer *learn
# faster*. Once that layer converges, a network that was never pre-trained scores
# {glue:text}`untrained:.1f`%, against {glue:text}`pretrained:.1f`% for WaSS's. Both trail the
# {glue:text}`alone:.1f`% of a probe on the backbone itself.
#
# ## One change at a time
#
# These use Table 1's eight splits of Fashion-MNIST and CIFAR-10, and its first seed or two. WaSS
# must at least beat ALL for the published ranking to appear, so we run those two.

# %% tags=["hide-input"]
changed = pd.concat([results("ablations"), results("resnet18").assign(variant="ResNet-18")])
standard = results("table1").merge(changed[[*SPLIT, "seed"]].query("seed == 0").drop_duplicates())
baseline = by_unit(standard, SPLIT)
lines = {"no change": lead(baseline) | {"target-only": baseline["target-only"].mean()}}
for variant, rows in changed.groupby("variant", sort=False):
    table = by_unit(rows, SPLIT)
    # A change in WaSS's own weights leaves ALL as it was.
    lines[variant] = lead(table if "ALL" in table else table.assign(ALL=baseline["ALL"]))
    lines[variant]["target-only"] = table.mean().get("target-only")
show_table(
    pd.DataFrame(lines.values(), lines),
    "Mean accuracy; 95% intervals over the splits, uncorrected.",
)
changes = pd.DataFrame(lines.values(), lines).drop("no change")
quote(ahead=(changes["WaSS"] > changes["ALL"]).sum() or "none", changes=len(changes))

# %% [markdown]
# In {glue:text}`ahead` of these {glue:text}`changes` changes is WaSS ahead of ALL on average. The
# intervals are wide, so the table cannot rank the changes, but the sign never turns. Selecting on
# fewer images does cost WaSS a few points, as the paper suggests; it loses with all of them too.
# Sinkhorn's weights do about as well as the exact ones, so our solver is not the cause.
#
# ## Does a smaller distance mean a better classifier?
#
# The method rests on that idea, so we test it directly. For one split of each data set we pre-train
# on many random weightings, all with the same seed.

# %% tags=["hide-input"]
rows = results("weightings")
figure, axes = plt.subplots(2, 2, figsize=(7.5, 5), sharey="row")
measures = {"distance": "W₁ to the target", "effective_classes": "effective number of classes"}
for line, (dataset, part) in zip(axes, rows.groupby("dataset", sort=False), strict=True):
    for axis, (column, label) in zip(line, measures.items(), strict=True):
        drawn = part[part["method"] == "random"]
        axis.scatter(drawn[column], drawn["accuracy"], s=12, color=GREY)
        for _, row in part[part["method"] != "random"].iterrows():
            place = row[column], row["accuracy"]
            axis.scatter(*place, marker="D", color=METHOD_COLOURS[row["method"]])
            axis.annotate(row["method"], place, (4, -10), textcoords="offset points")
        rho, p = stats.spearmanr(drawn[column], drawn["accuracy"])
        axis.set(title=f"{dataset}: ρ = {rho:+.2f} (p = {p_text(p)})", xlabel=label)
    line[0].set_ylabel("test accuracy (%)")
show(figure, "ρ is Spearman's, over the random weightings. WaSS's idea predicts ρ < 0 on the left.")

# %% [markdown]
# A smaller distance goes only loosely with a higher accuracy, and breadth goes with it more
# closely. WaSS's optimum is the nearest weighting but also a narrow one, and a network trained on
# two or three classes keeps little beyond what tells them apart.
#
# ## Does the published ranking appear anywhere?
#
# Not on average, under any of these changes or at any length of fine-tuning. WaSS does beat ALL on
# [CIFAR-100](table1.py), where a budget of 1,000 images leaves ALL about ten a class. That lead
# goes once the last layer converges.

# %% tags=["remove-input"]
show_origin("table1", "table2", "ablations", "resnet18", "weightings")
