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
from notebooks.lab.pages import claim, expect, gain_text, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit, judge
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
# Most of the book's results use a sample of each data set, and train one network where the full
# protocol averages five, one for each validation fold. The paper expects WaSS's losses to fade on
# larger data sets. So we also ran every image and all five folds, on Table 1's splits of three data
# sets. PACS has timm's weights at both sizes. The other two have torchvision's, computed
# [in 16 bits at full size](#table1-full-size).

# %%
RUN, runs = [*SPLIT, "seed"], {"sample": [], "full": []}
for sampled, full in [("table1_tv", "table1_full"), ("table1", "full_pacs")]:
    runs["full"].append(results.rows(full))
    runs["sample"].append(results.rows(sampled).merge(runs["full"][-1][[*RUN, "method"]]))
runs = {size: by_unit(pd.concat(own), RUN, include=["ALL", "WaSS"]) for size, own in runs.items()}
leads = pd.DataFrame({size: table["WaSS"] - table["ALL"] for size, table in runs.items()})
leads = leads.groupby(SPLIT, sort=False).mean()
leads["change"] = leads["full"] - leads["sample"]
lines = leads.groupby("dataset", sort=False).mean()
lines.loc["all splits"] = leads.mean()
names = {"sample": "a sample, one fold", "full": "every image, five folds"}
show_table(lines.rename(columns=names), "WaSS − ALL in points, as a mean over the splits.")
behind = (leads["full"] < 0).sum()
expect(behind > 0.8 * len(leads), "at full size, WaSS trails in nearly every split")
expect((lines["full"] < 0).all(), "at full size, WaSS trails on every data set")
on_pacs = lines.reindex(["PACS"])[["sample", "full"]]
expect((on_pacs < 0).all(axis=None), "on PACS, ALL leads under both protocols")
quote(behind=behind, full_splits=len(leads))

# %% [markdown]
# At full size WaSS trails ALL in {glue:text}`behind` of the {glue:text}`full_splits` splits. The
# change from the sample cannot be told from zero, though its interval is about as wide as the gap
# itself. Pre-training draws as many images at either size; [the ablations](why_different.py) vary
# that number.
#
# (larger-data)=

# %%
fading = against(leads[["full", "sample"]], "full").loc["sample"]
evidence = (
    "With every image and fold in place of a sample, its gain over ALL changes by"
    f" {gain_text(fading)} points"
)
seeds = sorted(runs["full"].groupby(SPLIT).size().unique())
grounds = (
    f"{' or '.join(map(str, seeds))} seeds; {len(leads)} splits; 1,000 images for pre-training"
)
verdict = judge(fading["gain"], fading["half_width"])
expect(verdict == "not confirmed", "the change is within noise")
claim("larger-data", "WaSS's losses fade on larger data sets", verdict, evidence, grounds)

# %% [markdown]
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
