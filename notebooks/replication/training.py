# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # A fair trial
#
# A poor score says nothing against a method if its network was badly trained. We cap the number of
# epochs, and at the paper's learning rate of 0.0001 our networks reach that cap while they are
# still learning. This page chooses a higher rate, and shows that training then converges. It also
# asks whether using a sample of each data set matters, and how far a single result can be trusted.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% [markdown]
# ## Choosing the learning rates
#
# We try each pair of rates, one for pre-training and one for fine-tuning, with caps too high to
# matter. We compare the pairs by the validation loss, on labelled target images that fine-tuning
# holds out. The four splits are not among the paper's, and no test image is read. We average the
# losses of two [selectors](#selectors): ALL, which keeps every class, and WaSS, which keeps few.

# %%
import pandas as pd

from notebooks.lab.comparisons import class_names, class_weights
from notebooks.lab.pages import expect, gain_text, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit, half_width
from notebooks.lab.trials import CONVERGED

results = Results(folder)
tried, RATES = results.rows("schedule"), ["pretrain_rate", "finetune_rate"]
losses = tried.pivot_table("validation_loss", RATES, "method")
losses["mean"] = losses.mean(axis=1)
labels = [f"{first:g}, then {second:g}" for first, second in losses.index]
table = losses.set_axis(labels)
caption = "Validation loss by the rate of pre-training, then of fine-tuning. The lowest is bold."
show_table(table, caption, 3, table == table.min())

chosen = CONVERGED["learning_rate"], CONVERGED["finetune_rate"]
expect(losses["mean"].idxmin() == chosen, "the chosen rates have the lowest mean loss")
expect(losses["WaSS"].idxmin() == chosen, "they are also the best for WaSS")
expect(losses["ALL"].idxmin() != chosen, "ALL would prefer other rates")
quote(rate=chosen[0])

# %% [markdown]
# The mean loss is lowest with a rate of {glue:text}`rate` in both stages, so we use that rate for
# every method. It is also the best for WaSS alone, while ALL does best with other rates. So if the
# choice favours either method, it favours WaSS.
#
# ## How training ended
#
# Pre-training and fine-tuning each *stop early* after five epochs in which the validation loss has
# not fallen by 0.0001. Otherwise they stop at the cap. Every row of the results records which
# happened.

# %%
fair = pd.concat([results.rows("table1"), results.rows("table2")], ignore_index=True)
schedules = {"the paper's rate": results.rows("capped"), "the chosen rate": fair}
endings = {}
for name, rows in schedules.items():
    for stage, title in {"pretrain": "pre-training", "finetune": "fine-tuning"}.items():
        own = rows.reindex(columns=[f"{stage}_epochs", f"{stage}_stopped_early"]).dropna()
        epochs, early = own.astype(float).to_numpy().T
        line = {"runs": len(own), "reached the cap": (early < 1).sum()}
        endings[name, title] = line | {"most epochs": epochs.max(initial=0)}
endings = pd.DataFrame(endings).T
show_table(endings, "How training ended, on the splits of the paper's tables.", digits=0)
chosen = endings.loc["the chosen rate"].sum().astype(int)
expect(chosen["reached the cap"] < chosen["runs"] / 100, "hardly any reaches a cap")
quote(capped=chosen["reached the cap"], trainings=chosen["runs"])

# %% [markdown]
# At the chosen rate, only {glue:text}`capped` of {glue:text}`trainings:,` trainings reached the
# cap. But the epoch at which training stops early is partly luck. So each network is also scored
# with an *exact last layer*, which is a logistic regression solved to its optimum. Target-only has
# no network, so it has only one score.

# %%
columns = {"accuracy": "early stopping", "accuracy_converged": "exact last layer"}
scores = fair.reindex(columns=columns).groupby(fair["method"], sort=False).mean()
scores = scores.rename(columns=columns)
show_table(scores, "Mean test accuracy in percent, over the splits of both tables.")
of_wass, of_all = scores.reindex(["WaSS", "ALL"]).to_numpy()
expect((of_wass < of_all).all(), "ALL leads either way")

# %% [markdown]
# ALL leads WaSS either way.
#
# (full-protocol)=
# ## Does subsampling matter?
#
# The book's results use a sample of each data set, and train one network where the full protocol
# averages five, one for each validation fold. For PACS we also ran the full protocol, with every
# image and all five folds, on the same splits and seeds.

# %%
full = results.rows("full_pacs")
sampled = results.rows("table1").merge(full[[*SPLIT, "seed", "method"]])
lines, gaps = {}, []
for name, rows in {"a sample, one fold": sampled, "every image, five folds": full}.items():
    runs = by_unit(rows, [*SPLIT, "seed"], include=["ALL", "WaSS"])
    lines[name] = runs.mean().to_dict() | {"WaSS − ALL": gain_text(against(runs).loc["ALL"])}
    gaps.append(runs["WaSS"] - runs["ALL"])
caption = "Accuracy on PACS in percent, with a 95% interval over the splits and seeds."
show_table(pd.DataFrame(lines).T, caption)

narrowing = (gaps[1] - gaps[0]).dropna()
expect(all(gap.mean() < 0 for gap in gaps), "ALL leads under both protocols")
expect(abs(narrowing.mean()) < half_width(narrowing), "the gap's change is within noise")
quote(narrowing=plus_minus(narrowing.mean(), half_width(narrowing), "+"))

# %% [markdown]
# ALL leads under both. The full protocol changes WaSS's gain over ALL by {glue:text}`narrowing`
# points, which cannot be told from zero. On this data set, then, our smaller sample does not
# explain the ranking.
#
# ## Does a single result repeat?
#
# The same images give features that differ in their last digits when they are embedded in other
# batches or on another processor. To imitate that, we change every feature at random by about one
# part in a million, and run again with the same code and seeds. The target is classes 31, 32 and 33
# of Office-31, and the learning rate is the paper's.

# %%
rows = results.rows("stability")
weights = class_weights(rows, class_names(results, "stability", "Office-31"))
runs = pd.MultiIndex.from_frame(rows[["variant", "method", "seed"]])
weights, accuracy = weights.set_axis(runs), rows["accuracy"].set_axis(runs)
gaps = (weights.loc["disturbed"] - weights.loc["standard"]).abs()
moved = {
    "weight that moved (%)": 50 * gaps.sum(axis=1),
    "change in accuracy (points)": (accuracy["disturbed"] - accuracy["standard"]).abs(),
}
largest = pd.DataFrame(moved).groupby("method", sort=False).max()
show_table(largest, f"The largest change over {rows['seed'].nunique()} seeds.")

weight, points = (largest[column] for column in moved)
expect(weight["OSS"] > 20 and points["OSS"] > 10, "rounding changes OSS's choice")
expect(weight["WaSS"] < 0.1 < weight["PADA"] < 5, "PADA moves a little, WaSS not at all")
quote(oss=weight["OSS"], points=points["OSS"], pada=weight["PADA"])
quote(image=100 / rows["test_images"].min())

# %% [markdown]
# WaSS's weights come from a linear program, and do not move. The weights of PADA and OSS come from
# a trained network, which magnifies the small change. Up to {glue:text}`pada:.1f`% of PADA's weight
# moves to other classes, enough to change which source images are drawn. OSS's adversarial training
# is chaotic: up to {glue:text}`oss:.0f`% of its weight moves, and its accuracy changes by up to
# {glue:text}`points:.0f` points. (One test image is worth {glue:text}`image:.1f` points here.)
#
# So a single result of PADA or OSS may not repeat once the features are computed afresh, even with
# the same code. Early stopping is chaotic too. In a few runs of any selector, other rounding ends
# a training at another epoch, which changes its loss and accuracy. Compare means over the seeds
# instead.

# %% tags=["remove-input"]
results.footer()
