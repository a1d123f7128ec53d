# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Why the numbers differ
#
# Our accuracies are mostly higher than the paper's, and our selectors rank differently. The paper
# leaves a good deal open, so perhaps one of [our choices](../../book/protocol.md) is to blame. Here
# we change them one at a time and look for a setting in which WaSS leads. Then we test the idea
# behind the method. [Table 1](#selectors) defines the selectors.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% [markdown]
# The splits are those of [Table 1](table1.py). As in that table, the networks are [trained to
# convergence](training.py), except where we use the paper's learning rate.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.comparisons import basis, if_fair
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, expect, gain_text, keep_figure, p_text, quote, show_table
from notebooks.lab.plots import draw_means
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit, half_width, judge, paired_tests
from notebooks.lab.style import GREY, colours
from notebooks.lab.tables import name_variants

results = Results(folder)
table1 = name_variants(results.rows("table1"))

# %% [markdown]
# ## The last layer
#
# The paper fine-tunes at a learning rate of 0.0001, and a few hundred labelled images make only a
# few steps an epoch. So the last layer learns slowly, and its score depends on when it is stopped.
# We run Table 1 at that rate, with caps of 20 epochs of pre-training and 100 of fine-tuning. Each
# network is scored after 1, 5, 20 and 100 epochs of fine-tuning. It is also scored with its last
# layer solved exactly, as a logistic regression.

# %%
stages = {"1": "accuracy_1", "5": "accuracy_5", "20": "accuracy_20"}
stages |= {"100": "accuracy", "exact": "accuracy_converged"}
named = [*PUBLISHED, "untrained", "target-only"]
rows = name_variants(results.rows("capped"))
by_stage = {stage: by_unit(rows, SPLIT, key, include=named) for stage, key in stages.items()}
curves = pd.DataFrame({stage: table.mean() for stage, table in by_stage.items()})
alone = curves.loc["target-only", "100"]

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(7, 3.4))
for method, colour in colours(curves.dropna(how="all").index).items():
    if method == "target-only":
        axis.axhline(alone, color=colour, ls="--", label=method)
    else:
        marker = "D" if method == "WaSS" else "."
        axis.plot(curves.loc[method], marker=marker, color=colour, label=method)
axis.set(xlabel="epochs of fine-tuning", ylabel="mean test accuracy (%)")
axis.legend(loc="upper left", bbox_to_anchor=(1, 1))
keep_figure("schedule", figure)

# %% [markdown]
# ```{glue:figure} schedule
# :name: fig-schedule
# :alt: A line for each method, giving its mean accuracy against the length of fine-tuning.
#
# Mean accuracy at the paper's learning rate, by how long the last layer is trained.
# ```
#
# For the published ranking to appear, WaSS must at least beat ALL. We compare the two, split by
# split, after each amount of fine-tuning.


# %%
def lead(table):
    test = against(table[["WaSS", "ALL"]]).loc["ALL"]
    line = {"WaSS": table["WaSS"].mean(), "ALL": table["ALL"].mean()}
    return line | {"WaSS − ALL": gain_text(test), "WaSS wins": f"{test['wins']} of {test['units']}"}


six = curves.loc[list(PUBLISHED)].dropna(axis=1, how="all")
lines = pd.DataFrame({stage: lead(table) for stage, table in by_stage.items()}).T
lines["best of the paper's six"] = six.idxmax()
caption = "Mean accuracy by epochs of fine-tuning, with 95% intervals over the splits"
show_table(lines, f"{caption}. Seeds: {rows['seed'].nunique()}.")

# %%
converged, spread = curves["exact"], (six.max() - six.min()).max()
growth = converged["WaSS"] - curves.loc["WaSS", "5"]
expect(growth > 3 * spread, "the schedule matters far more than the selector")
learnt = ((curves["5"] - 100 / 3) / (converged - 100 / 3))[list(PUBLISHED)]
expect(learnt.max() < 1 / 3, "five epochs give under a third of the rise")
expect(abs(converged["untrained"] - converged["WaSS"]) < 2, "pre-training adds only speed")
expect(alone > converged.drop("target-only").max(), "the probe leads them all")
quote(growth=growth, spread=spread, early=curves["5"].max(), alone=alone)
quote(untrained=converged["untrained"], pretrained=converged["WaSS"])

# %% [markdown]
# The length of fine-tuning matters far more than the selector ({numref}`fig-schedule`). Between
# five epochs and an exact last layer WaSS gains {glue:text}`growth:.0f` points, while the paper's
# six selectors are never more than {glue:text}`spread:.1f` points apart. After five epochs the best
# of them scores {glue:text}`early:.1f`%, and none has come a third of the way from guessing (33%)
# to its final accuracy. So an unfinished last layer could explain why some of the paper's
# accuracies are little better than guessing.
#
# At this learning rate, pre-training seems mostly to make the last layer *learn faster*. With an
# exact last layer, a network that was never pre-trained scores {glue:text}`untrained:.1f`%, against
# {glue:text}`pretrained:.1f`% for one pre-trained on WaSS's classes. Both trail the
# {glue:text}`alone:.1f`% of target-only, a linear classifier on the backbone's own features.
#
# ## One change at a time
#
# Each change is run on Table 1's splits of Fashion-MNIST and CIFAR-10. *Width* is the size of the
# last hidden layer, and *shots* is the number of labelled images in each target class. *Selection
# on 3 a class* computes the weights from only three images of each target class. *Sinkhorn weights*
# come from the blurred transport that the paper used. *Unit length* rescales every feature vector
# to length 1.
#
# The *effect on WaSS* is its accuracy with the change, minus its accuracy in Table 1 on the same
# splits and seeds. Where a change touches only WaSS's weights, ALL's score is copied from Table 1.
# Target-only is shown only where it was run again.

# %%
smaller_backbone = results.rows("resnet18").assign(variant="ResNet-18")
changed = pd.concat([results.rows("ablations"), smaller_backbone])
lines, paired = {}, {}
for variant, part in changed.groupby("variant", sort=False):
    before = by_unit(table1.merge(part[[*SPLIT, "seed"]].drop_duplicates()), SPLIT, include=named)
    after = by_unit(part, SPLIT, include=["WaSS", "ALL"]).fillna({"ALL": before["ALL"]})
    paired[variant] = pd.DataFrame({"changed": after["WaSS"], "unchanged": before["WaSS"]})
    effect = against(paired[variant], "changed").loc["unchanged"]
    others = after.drop(columns=["WaSS", "ALL"]).mean().to_dict()
    lines[variant] = {"effect on WaSS": gain_text(effect), **lead(after), **others}

changes = pd.DataFrame(lines.values(), lines)
show_table(changes, "Mean accuracy, with 95% intervals over the splits and no Holm correction.")

# %%
sinkhorn = paired.get("Sinkhorn weights", pd.DataFrame(columns=["changed", "unchanged"])).mean()
expect((changes["WaSS"] < changes["ALL"]).all(), "WaSS trails ALL under every change")
expect(abs(sinkhorn["changed"] - sinkhorn["unchanged"]) < 2, "the solver hardly matters")
quote(changes=len(changes))

# %% [markdown]
# WaSS trails ALL on average under every one of these {glue:text}`changes` changes. The intervals of
# that difference are wide, so they cannot say which change suits WaSS best. Sinkhorn's weights do
# about as well as the exact ones, so our solver is not the cause. (The ResNet-18 runs also use a
# smaller sample of each data set, so their effect is not the backbone's alone.)
#
# ## Are there too few target images?
#
# The paper puts WaSS's losses down to sampling error: weights chosen on few target images are
# noisy. If so, selecting on all the labelled images, as Table 1 does, should clearly beat selecting
# on three of each class. Fine-tuning sees the same images either way.
#
# (why-few-images)=

# %%
few = paired.get("selection on 3 a class", pd.DataFrame(columns=["changed", "unchanged"]))
more = against(few, "unchanged").loc["changed"]
verdict = if_fair(judge(more["gain"], more["half_width"]), table1)
grounds = basis(results, "ablations", rows=changed[changed["variant"] == "selection on 3 a class"])
evidence = (
    f"Selecting on all the labelled images instead of 3 a class gains {gain_text(more)} points"
    f" (p = {p_text(more['p'])})"
)
statement = "Selecting on too few images costs WaSS accuracy"
claim("why-few-images", statement, verdict, evidence, grounds)
expect(verdict == "holds", "more images clearly help")

# %% [markdown]
# So the paper is right that selecting on few images hurts. That cannot be the whole story, since
# WaSS trails ALL on these splits even with all the labelled images. The paper also expects WaSS's
# losses to fade on larger data sets, which [we test by running every image](#full-protocol).
#
# ## Does a smaller distance mean a better classifier?
#
# The method rests on that idea, so we test it directly. For one split each of Fashion-MNIST and
# CIFAR-10, with [torchvision's weights](#table1-weights), each of ten seeds pre-trains on ten
# random weightings of the source. We record two things about each weighting. One is W₁, its
# Wasserstein distance to the target. The other is its *breadth*, or effective number of classes,
# $1 / \sum_c w_c^2$. The breadth is $k$ when $k$ classes share the weight equally. Spearman's rank
# correlation ρ, from −1 to 1, says how closely each of the two goes with accuracy within a seed.

# %%
weightings = results.rows("weightings")
measures = {"distance": "W₁ to the target", "effective_classes": "effective number of classes"}
random = weightings[weightings["method"] == "random"].groupby(["dataset", "seed"], sort=False)
rho = random[[*measures, "accuracy"]].corr("spearman").xs("accuracy", level=2)[list(measures)]
rho = rho.groupby("dataset", sort=False)
table = rho.agg(
    lambda values: f"{values.mean():+z.2f} ± {half_width(values):.2f}".replace("-", "−")
)
table = table.rename(columns=lambda name: f"ρ with {measures[name]}")
by_seed = by_unit(weightings, ["dataset", "seed"]).groupby("dataset", sort=False)
over_random = {name: against(own).loc["random"] for name, own in by_seed}
table["WaSS − random (points)"] = [gain_text(over_random[name]) for name in table.index]
show_table(
    table, "Means over the seeds, with 95% intervals. WaSS's idea predicts ρ near −1 with W₁."
)
is_clear = rho.mean().abs() > rho.agg(half_width)
expect(not is_clear["distance"].any(), "distance does not go with accuracy")
expect((is_clear & (rho.mean() > 0))["effective_classes"].all(), "breadth does")
expect(all(test["gain"] < 0 for test in over_random.values()), "WaSS does no better than random")

# %% tags=["hide-input"]
datasets, fills = weightings.groupby("dataset", sort=False), colours(weightings["method"])
layout = {"figsize": (7, 2.5 * len(datasets)), "sharey": "row", "squeeze": False}
figure, axes = plt.subplots(len(datasets), 2, gridspec_kw={"hspace": 0.1}, **layout)
for line, (dataset, part) in zip(axes, datasets, strict=True):
    for axis, (measure, label) in zip(line, measures.items(), strict=True):
        for method, own in part.groupby("method", sort=False):
            style = (
                {"c": [GREY], "s": 12, "zorder": 0}
                if method == "random"
                else {"c": [fills[method]]}
            )
            marker = "o" if method == "random" else "D"
            axis.scatter(own[measure], own["accuracy"], marker=marker, label=method, **style)
        axis.set_title(dataset)
        axis.set_xlabel(label)
    line[0].set_ylabel("test accuracy (%)")
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
keep_figure("weightings", figure)

# %% [markdown]
# ```{glue:figure} weightings
# :name: fig-weightings
# :alt: Scatter plots of test accuracy against each weighting's distance and against its breadth.
#
# Accuracy against distance (left) and breadth (right), for all the seeds.
# ```
#
# Within a seed, we cannot tell that a smaller distance goes with a higher accuracy on either data
# set. A greater breadth does, loosely, on both. WaSS's weighting, which is the nearest of all, does
# no better than the random ones ({numref}`fig-weightings`). Our reading is that a network trained
# on two or three classes may keep little beyond what tells them apart. Two splits cannot say how
# often that happens. They do show that the nearest weighting need not be the best.
#
# ## Does the published ranking appear anywhere?
#
# On average, WaSS leads ALL only early in fine-tuning, before the last layer has learnt. Here is
# WaSS's gain over ALL again, by data set, with Table 1's converged networks in the last column.

# %%
tables = by_stage | {"Table 1": by_unit(table1, SPLIT, include=named)}
gains = pd.DataFrame({stage: table["WaSS"] - table["ALL"] for stage, table in tables.items()})
by_dataset = gains.groupby("dataset", sort=False).mean()
show_table(by_dataset, "WaSS − ALL in points, by epochs of fine-tuning: the mean of four splits.")

overall = gains.mean()
expect((overall[["1", "5"]] > 0).all(), "WaSS leads ALL after one epoch and after five")
expect((overall[["100", "exact"]] < 0).all(), "its lead is gone once the layer has learnt")
expect((by_dataset["Table 1"] < 0).all(), "converged, it trails on every data set")
quote(early_lead=overall["5"], early_lead_accuracy=curves.loc["WaSS", "5"])

# %% [markdown]
# After five epochs WaSS leads ALL by {glue:text}`early_lead:.1f` points, but it then scores only
# {glue:text}`early_lead_accuracy:.0f`%. Its mean lead is gone once the last layer has learnt, and
# in Table 1 WaSS trails on every data set. So pre-training on related classes may speed up the last
# layer at first, and an experiment that stops too soon would mistake that for a better classifier.
#
# This is only a weak guess about the paper's runs. The intervals at the early epochs are wide.
# Also, the splits share their seeds, so lucky initial weights would count in all of them.

# %% [markdown]
# ## When features must be learned
#
# All the results above rely on a backbone that has seen ImageNet. Selection should matter more when
# the features themselves come from the source. So we train a three-layer convolutional network from
# scratch, for eight epochs on 2,000 CIFAR-100 images from the classes that a selector chooses. We
# then fit a probe to its features. The selectors see ResNet-50's features, with torchvision's
# weights. ALL uses every class, and WaSS-12 the twelve that WaSS ranks best.

# %%
pixels, lines = results.rows("pixels"), {}
by_shots = {shots: by_unit(part, SPLIT, include=["ALL"]) for shots, part in pixels.groupby("shots")}
for shots, scores in by_shots.items():
    tests = paired_tests(scores, [(m, "ALL") for m in scores if m != "ALL"]).set_index("first")
    lines[f"{shots} shots"] = tests.apply(gain_text, axis=1)
    lines[f"p (Holm), {shots}"] = tests["p_holm"].map(p_text)
    expect(scores.mean().idxmin() == "untrained", "the untrained network is last")
    leaders = tests.query("gain > 0 and p_holm < 0.05")
    expect(leaders.empty, "no selector's lead over ALL survives the tests")
    rivals = against(scores.drop(columns="untrained", errors="ignore"))
    expect(rivals.query("gain > 0 and p_holm < 0.05").empty, "WaSS beats no rival")
show_table(pd.DataFrame(lines), "Gain over ALL in points, with 95% intervals over the splits.")
quote(splits=pixels["target_classes"].nunique(), seeds=pixels["seed"].nunique())

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, len(by_shots), figsize=(7.5, 2.9), sharey=True, squeeze=False)
for axis, (shots, scores) in zip(axes[0], by_shots.items(), strict=True):
    draw_means(axis, scores.drop(columns="ALL").sub(scores["ALL"], axis=0))
    axis.axvline(0, color="black", lw=0.7)
    title = f"{shots} shots (ALL: {scores['ALL'].mean():.1f}%)"
    axis.set(title=title, xlabel="gain over ALL (points)")
keep_figure("pixel-gains", figure)

# %% [markdown]
# ```{glue:figure} pixel-gains
# :name: fig-pixel-gains
# :alt: The selectors' gains over using every class are small; the untrained network loses.
#
# Training from pixels. A dot is a split; a diamond is the mean, with its 95% interval.
# ```
#
# Pre-training helps: the untrained network is last. But no selector's lead over ALL is significant
# after Holm's correction, and WaSS is not clearly ahead of any rival. With {glue:text}`splits`
# splits and {glue:text}`seeds` seeds for each, the intervals leave room for a gain of a few points.

# %% tags=["remove-input"]
results.footer()
