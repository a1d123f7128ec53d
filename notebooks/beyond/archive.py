# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Does the source pay? A mixed archive
#
# Choosing source classes matters most to someone who has a few images of a new task, and an archive
# of hundreds of classes, most of them useless for it. This page tests [our recipe](recipe.py) in
# that setting.
#
# ## The test
#
# The archive joins six collections: Caltech-101's objects {cite:p}`feifei2004`, CIFAR-100's tiny
# photographs {cite:p}`krizhevsky2009`, Grocery Store's products {cite:p}`klasson2019`, GTSRB's
# traffic signs {cite:p}`stallkamp2011`, Omniglot's handwritten characters {cite:p}`lake2015` and
# plankton {cite:p}`cowen2015`. With up to 40 images of a class, it gives a task at least
# {glue:text}`classes` classes and about {glue:text}`images` images to learn from. The backbone is
# ResNet-18 at 128 pixels.
#
# A *task* is ten classes of one collection, which we take out of the archive. A method gets a few
# labelled images of each (the *shots*) and is scored on up to 30 others. Near-duplicates never fall
# on both sides: we split signs by the video that they come from, groceries by the data set's own
# folders, and characters by their writer. A task of characters is from an alphabet that the archive
# lacks.
#
# The recipe's constants were chosen on sixteen development tasks, with checks for harm on PACS and
# Fashion-MNIST. The 24 tasks here share no class with those, and were fixed beforehand. Nothing was
# tuned on them, but they are no fresh test: they are run again whenever the recipe changes, and
# [the small piles](pile_test.py), [the counts](counts.py) and [the training](tuned.py) use them
# too. The traffic signs and the plankton played no part in choosing the constants, either as tasks
# or as source. Our copy of the signs has 25,000 of the 39,209 training images, so a full copy will
# give different results.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row is one method on one draw of the shots. We average over the draws. There are three draws
# with one shot, and one each with five and twenty shots. Intervals are 95% intervals over the
# tasks. Some classes cannot give twenty shots: a character has only ten images to draw from, and a
# few groceries have fewer than twenty.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.gains import STEPS, TASK, TITLES, draw_steps, task_scores, whole_archive
from notebooks.lab.pages import (
    expect,
    gain_text,
    keep_figure,
    p_text,
    plus_minus,
    quote,
    show_table,
)
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, half_width

results = Results(folder)
rows, tasks = results.rows("archive"), results.rows("archive", "tasks")
shown = whole_archive(rows[rows["method"].isin(methods or rows["method"])])
scores = {shots: task_scores(part) for shots, part in shown.groupby("shots")}
quote(classes=tasks["source_size"].min(), images=f"{tasks['source_images'].mean().round(-2):,.0f}")
keep_figure("archive-steps", draw_steps(scores[1]))

# %% [markdown]
# ```{glue:figure} archive-steps
# :name: fig-archive-steps
# :alt: Bars by collection. Accuracy rises with early layers, the archive, and WaSS's choice.
#
# Accuracy with one shot of each of ten classes. Chance is 10%.
# ```
#
# ## Every method
#
# Five methods are baselines.
#
# | Method | What it is |
# |---|---|
# | probe | [Our head](uneven.py) on the backbone's last layer, with no source |
# | layers only | The same on three layers |
# | logistic | scikit-learn's logistic regression with balanced classes, on the last layer |
# | LDA + logistic | The same, after linear discriminant analysis of the archive |
# | means + LDA | The same on all three layers, with the analysis of only the 48 nearest classes |
#
# The others all run our recipe, and differ only in the source classes that it learns from.
#
# | Method | Its classes |
# |---|---|
# | random classes | 48 at random |
# | every class | The whole archive |
# | nearest means | The 48 whose means are nearest to the shots' means |
# | one mean | The 48 whose means are nearest to the mean of all the shots |
# | UOT on means | The 48 that unbalanced transport between class means favours {cite:p}`liu2022` |
# | WaSS | Those that WaSS chooses. This is the default |
# | own collection | The task's own collection, which a real method would not be told |

# %%
tests = {shots: against(table) for shots, table in scores.items()}
for shots, table in scores.items():
    means = table.groupby("collection", sort=False).mean().T.assign(all=table.mean())
    stars = (tests[shots]["p_holm"] < 0.05).map({True: "*", False: ""})
    means["WaSS's gain"] = tests[shots].apply(gain_text, axis=1) + stars
    caption = f"Accuracy in percent with {shots} shot{'s' * (shots > 1)} of each class."
    show_table(means, f"{caption} * p < 0.05 after Holm's correction.")

# %% [markdown]
# ## Layers, source or transport?
#
# The steps of {numref}`fig-archive-steps` add up to the recipe's gain over the probe. The last
# step, the choice of classes, can be split in two: the gain from choosing by the nearest class
# means, and the further gain from choosing by optimal transport, as WaSS does.


# %%
def gain(table, first, second):
    gaps = table.reindex(columns=[first, second]).dropna().pipe(lambda t: t[first] - t[second])
    return plus_minus(gaps.mean(), half_width(gaps), "+")


PARTS = {
    "early layers": ("layers only", "probe"),
    "every class of the source": ("every class", "layers only"),
    "choosing by class means": ("nearest means", "every class"),
    "transport in place of means": ("WaSS", "nearest means"),
    "in all": ("WaSS", "probe"),
}
parts = {f"{n} shots": {k: gain(t, *p) for k, p in PARTS.items()} for n, t in scores.items()}
show_table(pd.DataFrame(parts).rename(columns={"1 shots": "1 shot"}), "Gain in points.")

# %%
over = pd.DataFrame({shots: test["gain"] for shots, test in tests.items()})
by_collection = (scores[1]["WaSS"] - scores[1]["probe"]).groupby("collection").mean()
for shots, test in tests.items():
    beaten = test.reindex(["probe", "means + LDA", "every class"])
    is_ahead = (beaten["p_holm"] < 0.05) & (beaten["gain"] > 0)
    expect(is_ahead.all(), "WaSS beats the probe, LDA and using every class")
    if shots < 20:  # the rival selectors are not run with twenty
        tied = test["p_holm"].reindex(["nearest means", "one mean", "UOT on means"])
        expect((tied > 0.05).all(), "WaSS ties with the selectors on class means")
    gains = (scores[shots]["WaSS"] - scores[shots]["probe"]).groupby("collection").mean()
    expect(gains.min() > 0, "every collection gains")
smallest = set(by_collection.nsmallest(2).index)
expect(smallest == {"objects", "tiny photos"}, "photographs of objects gain least")
collections = scores[1].groupby("collection").mean()
quote(one=gain(scores[1], "WaSS", "layers only"), five=gain(scores[5], "WaSS", "layers only"))
quote(rival=gain(scores[1], "WaSS", "means + LDA"), choice=gain(scores[1], "WaSS", "every class"))
quote(choice_wide=gain(collections, "WaSS", "every class"))

# %% [markdown]
# **A related archive pays.** This one holds other classes of each task's own collection. Over the
# same layers with no source it adds {glue:text}`one` points at one shot and {glue:text}`five` at
# five. Every collection gains over the probe. The two most like ImageNet gain least, as the
# backbone already suits them. The strongest simple rival, *means + LDA*, gets most of that gain,
# and is {glue:text}`rival` points behind at one shot. [Without the task's
# collection](#archive-unrelated) the gain is far smaller.
#
# **Choosing pays, on some kinds of picture.** Given the whole archive in place of WaSS's choice,
# the same recipe is {glue:text}`choice` points behind at one shot. But the tasks of a collection
# are alike. With the six collections as the units, that gain is {glue:text}`choice_wide`, which
# says little of a seventh.
#
# **Transport adds nothing measurable to that.** Choosing by class means works as well as WaSS. So
# does *one mean*, which like WaSS needs no target labels. What WaSS alone gives is a proof that its
# mixture is the nearest.
#
# Class means might fail on a task that mixes two kinds of picture. To test that, ten more tasks
# each join five classes of one collection with five of another. They have no plankton, as tasks or
# as source.

# %%
two_part = task_scores(results.rows("archive_two_part"))
test = against(two_part)
table = {"accuracy (%)": two_part.mean(), "WaSS's gain": test.apply(gain_text, axis=1)}
table["p (Holm)"] = test["p_holm"].map(p_text)
show_table(pd.DataFrame(table).reindex(two_part.columns), "Two-part tasks, at one shot.")
edge, blind = (test.reindex([name]).iloc[0] for name in ("nearest means", "one mean"))
expect(edge["p_holm"] >= 0.05 > blind["p_holm"], "WaSS clearly beats only the rule without labels")
quote(edge=gain_text(edge), blind=gain_text(blind))

# %% [markdown]
# The nearest means do not fail, since each target class has a mean of its own: WaSS's lead is
# {glue:text}`edge` points. But *one mean* falls between the two kinds, and is {glue:text}`blind`
# behind. So transport may pay where a target is mixed and has no labels, as a pile does. These are
# ten tasks that share classes, and one of several comparisons on this page, so take it as a hint.
#
# ## Uneven shots
#
# In real folders, some classes have more labelled images than others. Here a task's classes get 1,
# 1, 1, 2, 2, 3, 4, 6, 8 and 10 shots, in three random draws. Each draw contains the shots of a
# one-shot draw above, and 28 more. So it should beat that draw, which the table calls *first images
# only*.

# %%
uneven_rows = results.rows("archive_uneven")
uneven = task_scores(uneven_rows).dropna(axis=1, how="all")
uneven = uneven.assign(**{"WaSS, first images only": scores[1]["WaSS"]})
means = uneven.groupby("collection", sort=False).mean().T.assign(all=uneven.mean())
leads = against(uneven)
show_table(means.assign(**{"WaSS's gain": leads.apply(gain_text, axis=1)}), "Accuracy in percent.")

over_lda = (uneven["WaSS"] - uneven["means + LDA"]).groupby("collection", sort=False)
over_lda = over_lda.agg(lambda gaps: plus_minus(gaps.mean(), half_width(gaps), "+"))
show_table(
    over_lda.to_frame("lead").T, "WaSS's lead over means + LDA in points, on four tasks each."
)
expect((leads["gain"] > leads["half_width"]).all(), "the recipe leads with uneven shots")
quote(more_labels=gain_text(leads.loc["WaSS, first images only"]))
quote(over_logistic=gain_text(leads.loc["logistic"]))

# %% [markdown]
# The further labels add {glue:text}`more_labels` points, and the recipe is
# {glue:text}`over_logistic` ahead of balanced logistic regression. The probe and *layers only* have
# the same head as the recipe, so the comparison with them is fair.
#
# ## Do the probabilities mean what they say?
#
# A model's *confidence* is the mean probability that it gives to its predicted class. It should
# equal the accuracy, and the *gap* is the confidence minus the accuracy. To the tasks above we add
# four with a hundred classes each, drawn from all the held-out classes.

# %%
ten = pd.concat([whole_archive(rows), uneven_rows]).assign(ways="10 classes")
judged = pd.concat([ten, results.rows("archive_hundred").assign(ways="100 classes")])
judged = judged.query("method == 'WaSS'").assign(gap=lambda t: t["confidence"] - t["accuracy"])
by_task = judged.groupby(["ways", "variant", "target_classes"], sort=False)
by_task = by_task[["accuracy", "confidence", "gap"]].mean()
calibration = by_task.groupby(["ways", "variant"], sort=False).mean()
calibration["a task's mean gap, unsigned"] = (
    by_task["gap"].abs().groupby(["ways", "variant"]).mean()
)
show_table(calibration, "The recipe's accuracy and confidence, in percent.")
quote(gap=calibration["gap"].abs().max())

# %% [markdown]
# The largest mean gap of any setting is {glue:text}`gap:.1f` points. A single task can be further
# off, as the last column shows. That column is largest with one shot, where no shot can be left
# out, so the probabilities are calibrated on the source alone.
#
# (archive-unrelated)=
# ## When nothing is related
#
# We try two more archives, which have little to offer the task. One lacks the task's own
# collection. The other is a single collection of quite another kind, such as traffic signs for a
# task of groceries. Each task has one draw here.

# %%
NAMES = {"others": "without its collection", "unlike": "one unlike collection"}
harm = {}
for (kind, shots), part in rows[rows["source"] != "whole"].groupby(["source", "shots"]):
    same_draws = shown[(shown["shots"] == shots) & shown["seed"].isin(part["seed"])]
    gains = task_scores(part)["WaSS"] - task_scores(same_draws)["layers only"]
    means = gains.groupby("collection", sort=False).mean()
    harm[NAMES[kind], f"{shots} shot{'s' * (shots > 1)}"] = {**means, "all": gains.mean()}
harm = pd.DataFrame(harm).T
show_table(harm, "What the archive adds to the same layers with no source, in points.")
expect(harm.min(axis=None) > -1, "an unrelated archive does no harm")

# %% [markdown]
# No collection loses as much as a point. What gain is left goes mostly to characters, signs and
# plankton, on which the backbone is weakest.
#
# `wass select` and `wass fit` also warn when the source has nothing like the target. They scale the
# features to unit length, and take the median distance from a target image to its nearest source
# image. They warn if that exceeds either of two yardsticks. One is 1.3 times the distance from
# those source images to their nearest neighbours of another class. The other is the distance
# between images of different target classes.

# %%
judged = rows[rows["answer"].notna()].replace({"source": NAMES | {"whole": "the whole archive"}})
warned = judged.assign(warned=100 * judged["called_unrelated"].astype(float))
warned = warned.pivot_table("warned", "source", "collection", sort=False).rename(columns=TITLES)
show_table(warned, "The draws that get the warning, in percent.", digits=0)
expect(warned.loc["the whole archive"].max() < 5, "a related archive is seldom warned of")
expect(warned.loc[NAMES["unlike"]].mean() > 80, "an unlike collection usually is")

# %% [markdown]
# The warning is rarely false, and catches most wholly unlike sources. It mostly stays silent when
# the archive merely lacks the task's collection, since photographs resemble other photographs. So
# the lack of a warning does not prove that the source is related.
#
# ## Can `wass fit` tell whether the source helped?
#
# The command has no test images, so it [answers that question](../../book/models.md) in two other
# ways. It leaves out shots in turn, and it runs a *rehearsal*: a trial of the recipe on source
# classes that resemble the target's. We check its answers against the real gain, which is the
# model's test accuracy minus that of *layers only*. The draws come from the whole archive and from
# the two unrelated ones.

# %%
DRAW = [*TASK, "shots", "seed"]
alone = whole_archive(rows).query("method == 'layers only'").set_index(DRAW)["accuracy"]
judged = judged.assign(gain=judged["accuracy"] - judged.join(alone.rename("alone"), DRAW)["alone"])
gains = judged.groupby("answer")["gain"]
marks = {"draws": gains.size(), "it did help (%)": 100 * gains.apply(lambda g: (g > 0).mean())}
marks = pd.DataFrame(marks | {"mean gain": gains.mean(), "worst": gains.min()})
show_table(marks, "What really happened after each answer. Gains are in points.")

# %%
related = judged.query("source == 'the whole archive' and shots == 1")
misled = judged.query("source != 'the whole archive' and answer == 'Probably.'")["gain"]
helped = marks["it did help (%)"].reindex(["Yes.", "Probably."])
expect(helped.is_monotonic_decreasing, "yes is surer than probably")
expect(misled.mean() < 1, "a rehearsal on the wrong collection misleads")
quote(yes=helped["Yes."], probably=helped["Probably."], misled=len(misled), lost=misled.mean())
quote(answered=100 * (related["answer"] == "Probably.").mean())
quote(correlation=related["rehearsed_gain"].corr(related["gain"]))

# %% [markdown]
# "Yes" was right {glue:text}`yes:.0f`% of the time and "probably" {glue:text}`probably:.0f`%. With
# one shot, nothing can be left out, so only the rehearsal can answer. On the whole archive it did
# so in {glue:text}`answered:.0f`% of the draws, and the gain that it foresaw has a correlation of
# {glue:text}`correlation:.2f` with the real one.
#
# The rehearsal misleads when it takes an unrelated collection for a related one. That happened in
# {glue:text}`misled` draws, whose mean gain was only {glue:text}`lost:+.1f` points. The source
# seldom did harm here, so these rows say little about the answer "no". The two undecided answers do
# not mean "no": the source still helped in most of those draws.
#
# ## The archive's size
#
# We make smaller archives by keeping a random part of the classes, and run each task's first
# one-shot draw on them.

# %%
sized = rows.query("source == 'whole' and shots == 1 and seed == 0")
sized = sized.fillna({"classes": tasks["source_size"].min()})
baseline = task_scores(sized.query("method == 'layers only'"))["layers only"]
curves = {
    size: task_scores(part)[["every class", "WaSS"]].sub(baseline, axis=0)
    for size, part in sized.groupby("classes")
}
curves = pd.concat(curves, names=["classes"]).groupby("classes")
lead = curves.mean().eval("WaSS - `every class`")
expect(lead.idxmax() == lead.index.max(), "choosing matters most in the largest archive")
expect(curves.mean()["WaSS"].is_monotonic_increasing, "WaSS gains from every doubling")

# %% tags=["hide-input"]
figure, axis = plt.subplots(figsize=(5.5, 3))
for nudge, (method, means) in zip((0.98, 1.02), curves.mean().items(), strict=True):
    style = {"color": STEPS[method][1], "marker": "o", "capsize": 2, "label": method}
    axis.errorbar(nudge * means.index, means, curves[method].agg(half_width), **style)
axis.set(xscale="log", xlabel="classes in the archive", ylabel="gain over layers only (points)")
axis.set_xticks(lead.index, lead.index.astype(int))
axis.minorticks_off()
axis.legend()
keep_figure("archive-size", figure)

# %% [markdown]
# ```{glue:figure} archive-size
# :name: fig-archive-size
# :alt: As the archive grows, the gain from every class levels off; that from WaSS keeps rising.
#
# What the source adds, by the archive's size. Bars are 95% intervals over the tasks.
# ```
#
# With selection, every doubling of the archive helps ({numref}`fig-archive-size`). Without it, the
# gain levels off, as the useful classes are drowned by the rest.
#
# ## Another backbone, and sentences
#
# The recipe was not changed for these. The run with ResNet-50 has no plankton, at most 20 images
# of a class, two draws at one shot and one draw at five. The column *one layer* is the recipe with
# WaSS's classes, when it predicts from the backbone's last layer alone.
#
# The sentences are requests to an assistant, labelled by intent, from CLINC150
# {cite:p}`larson2019`, BANKING77 {cite:p}`casanueva2020` and HWU64 {cite:p}`liu2019hwu`. There are
# twelve tasks. Their features come from the sentence model all-MiniLM-L6-v2 {cite:p}`reimers2019`,
# and have no early layers.

# %%
runs = {"ResNet-18": "archive", "ResNet-50": "archive_resnet50"}
others = {}
for name, experiment in (runs | {"sentences": "archive_intents"}).items():
    for shots, part in whole_archive(results.rows(experiment)).query("shots < 20").groupby("shots"):
        table = task_scores(part)
        table["one layer"] = task_scores(part, "accuracy_last_layer")["WaSS"]
        others[name, f"{shots} shot{'s' * (shots > 1)}"] = table
COLUMNS = "layers only", "every class", "one layer", "WaSS"
lines = {
    key: {"probe (%)": table["probe"].mean()} | {c: gain(table, c, "probe") for c in COLUMNS}
    for key, table in others.items()
}
show_table(pd.DataFrame(lines).T, "The probe's accuracy, and the gains over it in points.")
gains = pd.DataFrame({key: table.mean() - table["probe"].mean() for key, table in others.items()})
pictures, sentences = gains.drop(columns="sentences", level=0), gains["sentences"].loc["WaSS"]
expect((pictures.loc["WaSS"] > pictures.loc["every class"] + 2).all(), "choosing pays")
expect(sentences["1 shot"] > 1 > sentences["5 shots"], "sentences gain at one shot only")

# %% [markdown]
# The gain remains with a stronger backbone, and choosing pays with both. The last layer alone
# keeps only a part of the gain. Sentences gain a little at one shot and nothing at five, where the
# probe leaves little room.
#
# These trials use every image of the source. [The page on speed](../benchmarks/speed.py) says what
# the recipe costs, and repeats the tasks with only the sample of the source that `wass fit` embeds.

# %% tags=["remove-input"]
results.footer()
