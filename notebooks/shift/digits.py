# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # All the methods, on small networks
#
# [The last chapter](usps_mnist.py) ran three methods on the network of {cite:t}`gasso2022`, "the
# talk" below. This one compares [all the methods](#shift-methods), in more cases and on cheaper
# networks. It adds MNIST-M {cite:p}`ganin2016`, which lays MNIST's digits over patches of
# photographs, and two tasks on a backbone's features. A *setting* fixes the classes' shares. For
# digits, the source always has equal shares. The target has equal shares too (*balanced*), or gives
# the digits 4 and 5 a share of 20% each (*mid*) or 22% each (*high*). The score is balanced
# accuracy.
#
# **These runs are far smaller than the talk's**, as [the last section](#shift-protocol) sets out.
# Compare methods within a column, and not our column with theirs.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
from itertools import groupby

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.neighbors import KNeighborsClassifier

from notebooks.lab.comparisons import all_of, cannot_refute, judge_corrected
from notebooks.lab.data.shifted import SETTINGS
from notebooks.lab.pages import (
    claim,
    expect,
    gain_text,
    keep_figure,
    p_text,
    plus_minus,
    show_table,
)
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import by_unit, paired_tests
from notebooks.lab.style import ADAPTER_COLOURS, PALETTE, colours

# %% [markdown]
# ## Digits
#
# A row of our results is one method on one task and setting, with one seed. The talk numbers some
# of its settings, so we first give them our names.

# %%
results = Results(folder)
rows = results.whichever_ran(
    "digits", "shift_pacs", "shift_office", "shift_visda3", "shift_visda12"
)
digits = rows[rows["dataset"] == "digits"]
methods = methods or list(rows["method"].unique())

talk = published("mars")
number = talk["setting"].str.removeprefix("setting ")
prefix = talk["task"].map({"VisDA-3": "three-", "VisDA-12": "twelve-"})
talk["setting"] = (prefix + number).fillna(
    number.replace({"1": "balanced", "2": "mid", "3": "high"})
)


# %% tags=["hide-input"]
def arrow(task):
    return task if task[-1].isdigit() else task.replace("-", " → ").replace("MNISTM", "MNIST-M")


# %% [markdown]
# Each cell is a mean and a standard deviation over the seeds. Adversarial training is chaotic, so
# on another processor a single run may end many points away.

# %%
ours = digits.groupby(["task", "setting", "method"])["accuracy"].agg(["mean", "std"]).reset_index()
cells = pd.concat([ours.assign(who="ours"), talk.assign(who="talk")])
cells["text"] = list(map(plus_minus, cells["mean"], cells["std"]))
for task, part in digits.groupby("task", sort=False):
    table = cells[cells["task"] == task].pivot(
        index="method", columns=["setting", "who"], values="text"
    )
    columns = pd.MultiIndex.from_product([part["setting"].unique(), ["ours", "talk"]])
    caption = (
        f"{arrow(task)}: balanced accuracy in percent. Ours has {part['seed'].nunique()} seeds."
    )
    show_table(table.reindex(index=methods, columns=columns).dropna(how="all"), caption)

# %% [markdown]
# The line "batch norm only" is our control. It passes the target through the network with no
# alignment loss, so that only the running statistics of the batch normalisation layers change.
#
# ## Which differences are more than noise?
#
# We ask two things of the shifted settings. Does reweighting the source improve on plain alignment,
# WD_beta0? And does MARSc beat its other rivals? *Mid* and *high* share most of their images, so we
# average the two. We then compare methods that had the same task and seed. If you add a method of
# your own, it is compared with WD_beta0.


# %%
def under_shift(rows):
    return by_unit(rows[rows["shift"] > 0.05], ["task", "seed"])


pairs = [(method, "WD_beta0") for method in ("IW-WD", "MARSg", "MARSc", "WaSS-WD")]
pairs += [("MARSc", rival) for rival in ("Source", "batch norm only", "DANN", "JAN", "IW-WD")]
known = {*talk["method"], "OTDA", *np.ravel(pairs)}
pairs += [(method, "WD_beta0") for method in digits["method"].unique() if method not in known]
tests = paired_tests(under_shift(digits), pairs).set_index(["first", "second"])

# %% [markdown]
# Each line of the next table is a paired t-test. Holm's correction raises the p-values to allow for
# the number of tests in the table. We call a difference real only if its corrected p is below 0.05.

# %%
shifted = talk[talk["task"].isin(digits["task"]) & (talk["setting"] != "balanced")]
theirs = shifted.groupby("method")["mean"].mean()
summary = {
    "our gain": list(tests.apply(gain_text, axis=1)),
    "p (Holm)": list(tests["p_holm"].map(p_text)),
    "the talk's gain": [theirs.get(a, np.nan) - theirs.get(b, np.nan) for a, b in pairs],
}
names = [f"{first} over {second}" for first, second in pairs]
show_table(pd.DataFrame(summary, names), "Points gained under shift, with 95% intervals.")

# %% [markdown]
# Our networks are much smaller than the talk's. So we let them confirm a claimed gain, but never
# refute one.
#
# (digits-dann)=

# %%
dann = tests.loc["MARSc", "DANN"]
claim(
    "digits-dann",
    "On shifted digits MARSc beats DANN",
    cannot_refute(judge_corrected(dann, claimed=theirs["MARSc"] - theirs["DANN"])),
    f"Its gain in balanced accuracy is {gain_text(dann)} points"
    f" (p = {p_text(dann['p_holm'])}, corrected for testing several pairs)",
    f"{digits['seed'].nunique()} seeds on each of {digits['task'].nunique()} tasks; 16-pixel images"
    " and a much smaller network than the talk's",
)

# %%
means = by_unit(digits, ["task"], include=["Source", "batch norm only", "WD_beta0"])
lead = means.max(axis=1) - means["batch norm only"]
expect(judge_corrected(tests.loc["MARSc", "Source"]) == "holds", "MARSc beats Source")
expect(tests.loc[("MARSc", "batch norm only"), "p_holm"] >= 0.05, "batch norm is as good")
expect(lead.get("MNIST-MNISTM", np.nan) < 1, "nothing leads batch norm on MNIST-M")
relaxed = means.filter(regex="WD_beta[1-9]").mean()
expect((relaxed < means["WD_beta0"].mean()).all(), "relaxing the alignment loses")

# %% [markdown]
# With this small network, MARSc is clearly above Source. ([With the published one](#digits-source)
# our few short runs cannot confirm the size of the talk's gain.) But much of that needs no
# alignment. MARSc cannot be told from "batch norm only", and on MNIST-M no method leads that
# control by even a point. The relaxed alignments, WD_beta1 to WD_beta4, do worse on average than
# plain alignment.

# %%
over_plain = tests.xs("WD_beta0", level="second")
real = over_plain["p_holm"] < 0.05
expect(not real[["MARSc", "MARSg"]].any(), "neither MARS can be told from WD_beta0")
expect(real["WaSS-WD"] and over_plain["gain"]["WaSS-WD"] < 0, "WaSS-WD does worse")
expect(not real["IW-WD"] and over_plain["gain"]["IW-WD"] < 0, "IW-WD trails within noise")
expect(theirs[["MARSc", "MARSg"]].max() < theirs["WD_beta0"], "the talk's MARS trails")

# %% [markdown]
# Reweighting adds nothing that we can measure at these mild shifts. Neither MARSc nor MARSg can be
# told from WD_beta0, and in the talk's own table both are behind it on average. Our own WaSS-WD
# does worse than not reweighting. IW-WD's mean is lower too, but that difference could be noise.
#
# ## Do better proportions give a better classifier?
#
# Each reweighting method ends with an estimate of the target's shares. Its error is the *total
# variation*: the share of the target that it gives to the wrong classes. The last column is the
# error of simply assuming that the target has the source's shares. These results include the two
# tasks on a backbone's features that are [described below](#digits-features).

# %%
estimated = rows.dropna(subset="proportion_error")
errors = by_unit(estimated, ["task"], "proportion_error", include=["MARSc", "MARSg"])
best = errors.T.idxmin()
errors["assuming no shift"] = estimated.groupby("task")["shift"].mean()
table = errors.filter([*methods, "assuming no shift"]).rename(index=arrow)
show_table(table, "Mean error of the final proportions, in total variation.", digits=2)
expect(set(best.index[~best.str.startswith("MARS")]) == {"Amazon-Caltech"}, "MARS errs least")
on_digits = errors[errors.index.isin(digits["task"])]
expect((on_digits.min(axis=1) > on_digits["assuming no shift"] / 2).all(), "errors stay large")

# %% [markdown]
# MARS has the best estimate wherever the domains differ much. IW-WD and WaSS-WD confuse a change of
# look with a change of share, and are best only on Amazon → Caltech, whose two domains look alike.
# On digits no estimator even halves the error of assuming no shift.
#
# To see what an error costs, we pair each run with the run of WD_beta0 on the same images.

# %%
run = ["dataset", "task", "setting", "seed"]
unweighted = by_unit(rows, run, include=["WD_beta0"])["WD_beta0"].rename("unweighted")
estimated = estimated.join(unweighted, on=run)
estimated["gain"] = estimated["accuracy"] - estimated["unweighted"]
estimated["excess"] = estimated["proportion_error"] - estimated["shift"]
estimated["kind"] = np.where(estimated["dataset"] == "digits", "digits", "features")
correlations = {
    kind: part["excess"].corr(part["gain"], "spearman") for kind, part in estimated.groupby("kind")
}
expect(all(value < -0.3 for value in correlations.values()), "the gain falls with the error")

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 3.2))
shown = estimated[estimated["method"].isin(methods)]
palette = colours(shown["method"], ADAPTER_COLOURS)
style = {"hue": "method", "style": "method", "style_order": list(palette), "palette": palette}
for axis, (kind, part) in zip(axes, shown.groupby("kind"), strict=False):
    sns.scatterplot(part, x="excess", y="gain", ax=axis, s=18, legend=axis is axes[0], **style)
    axis.axhline(0, color="black", lw=0.6)
    axis.axvline(0, color="black", lw=0.6)
    axis.set(title=f"{kind}: rank correlation {correlations[kind]:+.2f}")
    axis.set(xlabel="error minus that of assuming no shift", ylabel="gain over WD_beta0 (points)")
    axis.legend_ = None
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
keep_figure("errors", figure)

# %% [markdown]
# ```{glue:figure} errors
# :name: fig-digits-errors
# :alt: Two scatter plots in which the gain in accuracy falls as the error in the shares grows.
#
# A point is one run. Left of zero, its estimate was better than assuming no shift.
# ```
#
# In both panels of {numref}`fig-digits-errors`, runs with better proportions gain more. The cause
# may run both ways, since a better encoder also makes the shares easier to estimate.
#
# ## What the encoder makes of the digits
#
# t-SNE lays the encoder's outputs out in the plane, keeping neighbours together. As a rough
# measure of alignment, we count the target points whose nearest source point is the same digit.

# %%
points, matched = results.rows("digits", "embeddings"), {}
for panel, part in points.groupby(["task", "method"], sort=False):
    source, target = (part[part["domain"] == domain] for domain in ("source", "target"))
    nearest = KNeighborsClassifier(1).fit(source[["x", "y"]], source["digit"])
    matched[panel] = nearest.score(target[["x", "y"]], target["digit"])
matched = pd.Series(matched).unstack().reindex(points["task"].unique())[points["method"].unique()]
hard = matched.index == "MNIST-MNISTM"
expect((matched[hard] < 0.5).all(axis=None), "MNIST-M stays unsorted")
expect((matched[~hard] > 0.5).all(axis=None), "most points of USPS and MNIST are matched")
expect((matched[~hard].T.idxmax() != "Source").all(), "alignment matches more of them")

# %% tags=["hide-input"]
figure, axes = plt.subplots(*matched.shape, figsize=(7, 2.2 * len(matched)), squeeze=False)
marks = {"source": {"alpha": 0.3, "lw": 0}, "target": {"marker": "x", "lw": 0.6}}
for (task, method, domain), part in points.groupby(["task", "method", "domain"]):
    axis = axes[matched.index.get_loc(task), matched.columns.get_loc(method)]
    axis.scatter(part["x"], part["y"], s=11, c=np.array(PALETTE)[part["digit"]], **marks[domain])
    axis.set(title=f"{method}: {matched.loc[task, method]:.0%} matched", xticks=[], yticks=[])
for axis, task in zip(axes[:, 0], matched.index, strict=True):
    axis.set_ylabel(arrow(task))
keep_figure("embeddings", figure)

# %% [markdown]
# ```{glue:figure} embeddings
# :name: fig-digits-embeddings
# :alt: A grid of t-SNE plots, by task and method. Only on MNIST-M is the target left unsorted.
#
# One run at high shift. Dots are the source, crosses the target, and colours the digits.
# ```
#
# Between USPS and MNIST most crosses lie among dots of their own digit, and alignment puts more
# there. On MNIST-M the small encoder never sorts the target into clusters, so MARS has
# nothing to count.
#
# (digits-features)=
# ## On a backbone's features
#
# The talk's other data set is VisDA, which goes from rendered objects to photographs, with three or
# twelve classes. The book's results do not include it. Two smaller tasks take its place. PACS-3
# goes from sketches to photographs of dogs, elephants and giraffes, with the shares of VisDA's
# seven three-class settings. Office-Caltech goes from Amazon's product pictures to Caltech's
# photographs, with the three settings of the digits.


# %% tags=["hide-input"]
def in_words(setting):
    def percents(shares):
        runs = [(len(list(run)), f"{100 * share:.0f}") for share, run in groupby(shares)]
        if len(shares) == 3:
            return ":".join(f"{100 * share:.0f}" for share in shares)
        return "equal" if len(runs) == 1 else ", ".join(f"{n} at {share}" for n, share in runs)

    if not setting.startswith(("three-", "twelve-")):
        return setting
    return " → ".join(map(percents, SETTINGS[setting]))


def show_settings(table, title):
    table = table.droplevel("task").dropna(axis=1, how="all")
    caption = f"{title}: mean balanced accuracy in percent."
    if table.index[0] != in_words(table.index[0]):
        table = table.sort_index()
        caption += " Columns give the classes' shares in percent, as source → target."
    show_table(table.rename(index=in_words).T, caption)


# %%
features = by_unit(rows[rows["dataset"] != "digits"], ["task", "setting"], include=list(known))
for task, table in features.groupby("task", sort=False):
    show_settings(table.filter(methods), arrow(task))

# %%
gains = features.sub(features["Source"], axis=0)
pacs = gains.query("task == 'PACS-3' and setting != 'three-1'")  # the first has no shift
below = (pacs[["DANN", "JAN", "WD_beta0"]] < 0).mean()
expect((below > 0.5).all(), "plain alignment mostly loses on PACS")
expect(abs(pacs["MARSg"].mean()) < 2, "MARSg is level with Source on PACS")
expect(pacs.mean().max() < 2, "nothing gains two points on PACS")
expect(gains.query("task == 'Amazon-Caltech'").mean().max() < 1, "Caltech gains nothing")

# %% [markdown]
# PACS has the strong shifts, and repeats the toy's lesson. DANN, JAN and WD_beta0 fall below Source
# in most shifted settings, while MARSg stays about level with it. Averaged over those settings, no
# method beats Source by even two points. From Amazon to Caltech, the backbone's features already
# work so well that adapting adds little.
#
# For reference, here are the talk's figures for VisDA. In the second table, "4 at 15" means that
# four classes have 15% each. The talk's claim about VisDA is tested once you have run the grids
# `shift_visda3.yml` or `shift_visda12.yml`, in `notebooks/runs/grids/optional/`.

# %%
visda = by_unit(talk[talk["task"].str.startswith("VisDA")], ["task", "setting"], "mean")
for task, table in visda.groupby("task", sort=False):
    show_settings(table, f"{task}, as published")

# %% [markdown]
# (digits-visda)=

# %%
ran = rows[rows["task"].str.startswith("VisDA")]
verdict, evidence = "not tested", "VisDA has not been run"
if len(ran):
    both = paired_tests(under_shift(ran), [("MARSc", "DANN"), ("MARSc", "WD_beta0")])
    cases = ran.query("shift > 0.05").set_index(["task", "setting"]).index
    reported = visda[visda.index.isin(cases)].mean()
    claimed = reported["MARSc"] - reported[both["second"]]
    verdict = all_of(judge_corrected(t, claimed[t["second"]]) for _, t in both.iterrows())
    evidence = "It gains " + " and ".join(both.apply(gain_text, axis=1)) + " points"
basis = f"{ran['seed'].nunique()} seeds; ResNet-50" if len(ran) else "A run would use ResNet-50"
statement = "On shifted VisDA, MARSc beats DANN and plain alignment"
claim("digits-visda", statement, verdict, evidence, f"{basis} features of our own")

# %% [markdown]
# (shift-protocol)=
# ## Every difference in protocol
#
# The talk gives few settings. Our `paper` profile takes the rest from configurations that the
# authors of MARS published: the original ones for VisDA and the toy, and a later one for digits.
# The book's results come from the much cheaper `cpu` profile; none comes from `paper`.
#
# | | `cpu` | `paper` |
# |---|---|---|
# | Seeds | 3; 5 for the toy's first series | 20 |
# | Digits: images | 2,000 a domain, from 500 a class, at 16 px | 2,609 to 20,000, at 32 px |
# | Digits: encoder | 16, 32 and 32 channels | 64, 64 and 128 |
# | Digits: head | 64 units | 100 and 100 |
# | Digits: critic | 64 and 64 units | 500 and 100 |
# | Digits: training | 16 epochs, Adam at 0.002, batches of 100 | 100 at 0.0001, batches of 200 |
# | Digits: warm-up | To epoch 5, then an estimate every 4 | To epoch 10, then every 5 |
# | Critic steps | 2; 3 for the toy | 5; 10 for the toy |
# | Features: samples | PACS 300 → 225, Office-Caltech 600 → 380 | Also VisDA: 6,000 or 24,000 |
# | Features: training | 30 epochs at 0.001 | 200 at 0.0001 |
# | Features: warm-up | To epoch 5, then an estimate every 10 | To epoch 10, then every 10 |
# | Toy: size | 600 points, 32 units | 3,000 points, 200 units |
# | Toy: training | 40 epochs, Adam at 0.003; warm-up to 10 | 500, SGD at 0.01; warm-up to 100 |
#
# These hold in both profiles:
#
# - The alignment's weight λ is the authors': 0.01, and 0.4 for the toy, at every β.
# - The talk gives no λ for JAN. We use 1, chosen from 0.01, 0.1 and 1 by target accuracy on
#   balanced USPS → MNIST, so JAN's scores are a little optimistic. We tried the same three values
#   for WD_beta0 and DANN, but kept the authors' λ for them.
# - In the WD_beta methods, the critic trains on the same batch as the encoder. In the methods that
#   reweight, it draws fresh batches.
# - The estimated proportions weight the classification loss too, as the talk says.
# - Both domains pass through batch normalisation in one batch. With a batch for each, that layer
#   would align them by itself. The critic trains on the encoder in evaluation mode.
# - MARSc uses its latest estimate of the shares, and the other methods average all their estimates
#   so far. WaSS-WD estimates from 1,000 target points.
# - OTDA transports 1,000 points of each domain, with weights of 0.1 on its entropy and group-lasso
#   penalties. It then classifies by the nearest neighbour.
# - The last layer of head and critic has a bias and PyTorch's own initial weights.
# - The talk does not describe MNIST-M's three settings; we take them to be balanced, mid and high.
#   We take its three settings for VisDA-12 to be those of the authors' configuration, in the same
#   order.
# - In `paper`, Source and DANN have a rate of 0.001 on USPS → MNIST, as in that configuration.
# - USPS is the version with 7,291 training images, and VisDA's features are our ResNet-50's.

# %% tags=["remove-input"]
results.footer()
