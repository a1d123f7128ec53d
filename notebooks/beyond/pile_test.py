# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Sorting whole collections: the test
#
# Does [the method for piles](pile.py) beat what a user could do without it? We take whole
# collections with no archive, label them in rounds, and count how much of each pile is sorted
# rightly, its labelled images included. Every method gets the same three layers of ResNet-18 at 128
# pixels. [The run notebook](../runs/whole_pile.py) shows each of them.
#
# The method's numbers were chosen on five *development* collections, and checked on CIFAR-10. Four
# others were *held out*, and run once. Each figure is of one run, so a gap of a point or two on one
# collection means little.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.gains import TASK
from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit

results, BUDGETS = Results(folder), [20, 50, 100, 200, 400, 600]
TITLES = {"cifar100_long_tailed": "CIFAR-100, long tail", "fashion_mnist": "Fashion-MNIST"}
TITLES |= {"office31": "Office-31", "omniglot": "Omniglot", "caltech101": "Caltech-101"}
TITLES |= {"grocery": "Groceries", "plankton": "Plankton", "gtsrb": "Signs", "pacs": "PACS"}


def read(experiment):
    rows = results.rows(experiment)
    names = rows["dataset"].str.replace(r".*:(small_)?", "", regex=True)
    return rows.assign(collection=names.replace(TITLES))


def by_labels(rows, index, value="accuracy"):
    return rows[rows["labels"].isin(BUDGETS)].pivot_table(value, index, "labels", sort=False)


held_out, development = read("whole_pile"), read("whole_pile_development")

# %% [markdown]
# ## The held-out collections
#
# The *ten lines* are what a user might write in scikit-learn: principal components, k-means for the
# first hundred labels, logistic regression, and then its smallest margins. *Herding* is our short
# form of Uncertainty Herding {cite:p}`bae2025` with the same classifier, and *label spreading*
# {cite:p}`zhou2004` is scikit-learn's, on the ten lines' labels. *Labels alone* is our head on our
# labels, with no pile.

# %%
METHODS = ["ours", "labels alone", "ten lines", "herding", "label spreading"]
means = by_labels(held_out, "method")
new = held_out.query("labels == 200").groupby("method")["accuracy_new"].mean()
table = means.loc[METHODS].assign(**{"new images, 200": new})
show_table(table, "Percent right by the number of labels: means of the four collections.")
lead = means.loc["ours"] - means.loc["ten lines"]
quote(closest=means[200]["ours"] - means[200][["herding", "label spreading"]].max())
quote(lead100=lead[100], lead200=lead[200], lead400=lead[400], new=new["ours"] - new["ten lines"])

# %% tags=["hide-input"]
figure, axes = plt.subplots(2, 2, figsize=(6.5, 5.4), sharex=True)
for axis, (name, rows) in zip(axes.flat, held_out.groupby("collection", sort=False), strict=False):
    for method in METHODS:
        own = rows[rows["method"] == method]
        axis.plot(own["labels"], own["accuracy"], label=method, lw=2.5 if method == "ours" else 1.2)
    axis.set(xscale="log", title=f"{name}: {rows['classes'].iloc[0]} classes")
    axis.set_xticks(BUDGETS[:-1], BUDGETS[:-1])
    axis.minorticks_off()
plt.setp(axes[-1], xlabel="labels")
plt.setp(axes[:, 0], ylabel="right (%)")
figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
keep_figure("pile-curves", figure)

# %% [markdown]
# ```{glue:figure} pile-curves
# :name: fig-pile-curves
# :alt: For each of four collections, the share of the pile that five methods sort rightly.
#
# The held-out piles, of about 1,600 to 2,500 images, with up to 800 labels.
# ```
#
# On average we lead the ten lines by {glue:text}`lead100:.1f` points at 100 labels,
# {glue:text}`lead200:.1f` at 200 and {glue:text}`lead400:.1f` at 400. On new images, at 200 labels,
# the lead is {glue:text}`new:.1f`. The other two rivals are closer: at 200 labels the better of
# them is {glue:text}`closest:.1f` points behind. The lead differs much between collections:

# %%
both = pd.concat([held_out, development.query("variant == 'natural'")])
ours, ten = (by_labels(both[both["method"] == m], "collection") for m in ("ours", "ten lines"))
show_table(ours - ten, "Our lead over the ten lines, in points. The last five are for development.")

# %% [markdown]
# ## Does transport earn its place?
#
# Here only the choice of labels changes, and our method learns from them. *Herding* is our greedy
# transport with a Gaussian kernel in place of the graph's.

# %%
rules = means.loc[["ours, at random", "ours, by margins", "ours, by herding"]]
gains = (means.loc["ours"] - rules).rename(index=lambda name: name.removeprefix("ours, "))
show_table(gains, "What our choice adds over each other rule, in points, held out.")
expect((gains.loc[["at random", "by margins"]] > 0).all(axis=None), "transport leads")
expect((gains.loc["by herding"].abs() < 1.5).all(), "the two kernels tie")

# %% [markdown]
# Transport beats random labels at every budget. It beats the smallest margins by much while labels
# are few, and by little from 400 on. **The graph's kernel does not beat herding's:** the two are
# within about a point, with herding mostly ahead. What matters is to move the doubt, in our space.
#
# ## Odd piles
#
# Can the pile do harm? These are cut from the development collections. In *coarse*, the groceries
# have only three labels. In *dominant*, one class is 90% of a small pile. In *junk*, a tenth of the
# pile is from PACS. [The page on the head](uneven.py) tries very uneven labels.

# %%
everything = pd.concat([held_out, development])
pairs = everything.pivot_table("accuracy", ["variant", "collection", "labels"], "method")
added = (pairs["ours"] - pairs["labels alone"]).dropna().groupby("variant")
table = pd.DataFrame({"mean": added.mean(), "worst": added.min(), "cases": added.size()})
show_table(table, "What the pile adds to the same labels, in points, over all piles and rounds.")
quote(worst=table["worst"].min())

# %% [markdown]
# In the worst round of any of these piles, the pile changes the accuracy by {glue:text}`worst:+.1f`
# points.
#
# ## Is the doubt honest?
#
# *Confidence* is the mean probability of the predicted class. It should equal the accuracy.

# %%
own = both.query("method == 'ours'").assign(gap=lambda r: r["confidence"] - r["accuracy"])
show_table(by_labels(own, "collection", "gap"), "Confidence less accuracy, in points.")
gaps = own.loc[own["dataset"].isin(held_out["dataset"]) & (own["labels"] >= 50), "gap"]
quote(under=-gaps.min(), over=gaps.max())
worst = own.loc[own["gap"] == gaps.min(), "collection"].iloc[0]
expect(worst == "Omniglot", "the model is least sure on Omniglot")

# %% [markdown]
# On the held-out piles, from 50 labels on, confidence runs from {glue:text}`under:.0f` points below
# the accuracy to {glue:text}`over:.0f` above it. **It fails on Omniglot with 50 to 100 labels.**
# There nearly every label is of a new class, so the method concludes that many more classes remain,
# when few do. Use confidence to rank images, and [a random check](counts.py) to measure accuracy.
#
# The same shows in the estimate of how much of the pile is in classes with no label. The table has
# every round in which that is truly a tenth or more.

# %%
unseen = own.query("unseen >= 10").assign(ratio=lambda r: r["unseen_estimate"] / r["unseen"])
ratios = unseen.groupby("collection", sort=False)["ratio"].agg(["min", "max", "size"])
table = ratios.set_axis(["lowest", "highest", "rounds"], axis=1)
show_table(table, "The estimated share over the true one.", digits=2)

# %% [markdown]
# The estimate of what twenty more labels put right can be set beside what the next round gained,
# for each twenty of its labels.

# %%
after = own.groupby("collection")[["accuracy", "labels"]].diff(-1).to_numpy()
paid = own.assign(gained=20 * after[:, 0] / after[:, 1])
paid = paid[paid["dataset"].isin(held_out["dataset"]) & paid["labels"].isin(BUDGETS[:-1])]
table = paid.groupby("labels")[["gain", "gained"]].mean().T.rename(index={"gain": "estimated"})
show_table(table, "Points of the pile for twenty more labels: means of the held-out collections.")

# %% [markdown]
# ## What an archive adds
#
# Half of a development collection's classes make the pile. The *related* source is its other
# classes, and the *unrelated* one is PACS.

# %%
halves = development.query("variant in ['half', 'related', 'unrelated'] and method == 'ours'")
halves = halves.query("labels >= 50").pivot_table("accuracy", "collection", "variant")
table = halves[["related", "unrelated"]].sub(halves["half"], axis=0)
show_table(table, "What a source adds, in points: means over 50, 75 and 100 labels.")
quote(related=table["related"].mean(), unrelated=table["unrelated"].mean())

# %% [markdown]
# A related archive changes the accuracy by {glue:text}`related:+.1f` points on average, and an
# unrelated one by {glue:text}`unrelated:+.1f`. [Another run](../runs/pile.py) has small piles of
# ten classes, from the 24 held-out tasks of [the mixed archive](archive.py). That archive holds
# other classes of each task's own data set.

# %%
tasks = by_unit(results.rows("pile").query("labels == 20 and junk == 0"), TASK)
table = tasks.mean().to_frame("new images right (%)")
show_table(table, "Twenty labels, and two piles a task. Logistic regression has the last layer.")

# %% [markdown]
# (pile-backbones)=
# ## The backbone
#
# To compare the default backbone with the paper's, four development collections each give a pile
# of 300 images, and 100 new ones.

# %%
BACKBONES = {"convnext": "ConvNeXt-T, 128 px", "resnet50": "ResNet-50, 224 px"}
small = pd.concat(read(f"small_piles_{key}").assign(backbone=n) for key, n in BACKBONES.items())
small = small.query("method == 'ours' and labels in [50, 100]")
table = small.pivot_table("accuracy", "backbone", "collection", sort=False)
table["mean"] = table.mean(axis=1)
table["new images"] = small.groupby("backbone")["accuracy_new"].mean()
show_table(table, "Percent right: means over 50 and 100 labels.")
grocery = read("whole_pile_grocery").query("labels == 350").set_index("method")["accuracy"]
expect(abs(table["mean"].diff().iloc[-1]) < 3, "the two backbones are about as good")
quote(grocery=grocery["ours"], grocery_ten=grocery["ten lines"])

# %% [markdown]
# The default sorts these piles about as well as the paper's backbone, at under half its cost for an
# image. So few images cannot rank the two. With it, 350 labels sort {glue:text}`grocery:.1f`% of
# Grocery Store's 2,640 training photos, where the ten lines sort {glue:text}`grocery_ten:.1f`%.
# That is a development collection. The default was trained on ImageNet-22k, whose classes include
# many of the fruits, vegetables and objects here, so expect less on images unlike those.
#
# ## Large piles
#
# [A benchmark](../benchmarks/measure_pile.py) times the method on made-up features of ResNet-18's
# size, with ten common classes and one of 0.1%. Embedding is not included, and takes far longer.

# %%
timings = results.rows("bench_pile").set_index("size").rename(index="{:,} images".format)
table = {
    "preparing (s)": timings["seconds_to_prepare"],
    "a round of 20 (s)": timings["seconds_a_round"],
    "peak memory (GiB)": timings["mebibytes"] / 1024,
    "labels to find the rare class": timings["labels_to_find_rare"].map("{:.0f}".format),
}
show_table(pd.DataFrame(table), "On two cores. A round's time is the median of ten.", digits=2)

# %% [markdown]
# (label-effort)=
# ## In the page of `wass label`
#
# [A script](../benchmarks/measure_labelling.py) that makes no mistakes labels the same 2,640 photos
# through the page's own calls, once. It either names one picture after another, or names 150 and
# then goes round the classes, correcting and confirming a screenful at a time.

# %%
labeller = results.rows("bench_labeller")
effort = labeller.query("part == 'effort' and accuracy >= 95").groupby("method", sort=False).first()
table = effort[["named", "corrected", "confirmed", "screenfuls"]].astype(int)
show_table(table, "The pictures handled until 95% of the pile was right.")
typed = table["named"] + table["corrected"]
expect(typed.get("confirming", 0) > typed.get("naming", 0), "confirming saves no work")
checks = labeller.query("part == 'coverage'")
quote(
    coverage=checks["coverage"].mean(), least=checks["coverage"].min(), width=checks["width"].mean()
)
quote(repeats=checks["seed"].nunique(), held=int(checks["accuracy_held"].sum()), checks=len(checks))

# %% [markdown]
# **Confirming saves no work on the way to 95%.** A named picture is chosen to teach the most, and a
# corrected one is not. What confirming buys is that a person has seen far more of the pile.
#
# After 150 names, the script also drew {glue:text}`repeats` checks of 100 pictures, and judged each
# before and after some confirming. The 90% intervals held {glue:text}`coverage:.0f`% of the 81 true
# counts, and {glue:text}`least:.0f`% at worst. But they were {glue:text}`width:.0f` pictures wide,
# for classes of about 33: so small a check says little about so many classes. The interval for the
# accuracy held it in {glue:text}`held` of the {glue:text}`checks` cases.

# %%
waits = results.rows("bench_labelling").groupby(["part", "method"], sort=False)["seconds"]
table = waits.agg(["median", "max"]).rename(index={"cold": "empty cache", "ready": "embedded"})
show_table(table, "Seconds of waiting with 100,000 files on two cores, over 40 labels.", digits=2)

# %% tags=["remove-input"]
results.footer()
