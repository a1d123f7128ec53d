# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # When does selection help?
#
# [The replication](../replication/verdict.py) found the paper's recipe worse than ignoring the
# source. It replaces a strong backbone's features with ones trained on a few classes, and loses
# whatever those classes did not need. `recipe="auto"` keeps the backbone's features, and asks the
# source for three smaller favours.
#
# ## The recipe
#
# It starts from the target-only probe: ridge regression on the features' square roots, at unit
# length. WaSS then runs on those features, with a cap that forces breadth: no class above four
# times the uniform weight. Half of the final weight follows that choice, and half is spread over
# the classes with the best scores, up to 128 of them.
#
# 1. **What to ignore.** Images of one source class differ in pose, light and background, and the
#    target's images are likely to differ in the same ways. The features are centred on the weighted
#    source, and damped along the directions in which its classes vary most within themselves.
# 2. **What things resemble.** Each image's probabilities of belonging to the source classes are
#    added *beside* the backbone's features.
# 3. **Shared labels.** If a source class has the same label as a target class, and the images agree
#    with that, its probability counts for the target class from the start. Give unrelated classes
#    different labels: with both sides numbered from 0, a coincidence can pass this test.
#
# Last comes a check. If the result is worse than the target-only probe on left-out shots, by more
# than a standard error, the source is dropped. One shot a class allows no such check, so there the
# recipe rests on the evidence below.
#
# ## On splits that it was not tuned on
#
# The recipe's few constants were chosen on the paper's splits. The results here are on twenty other
# random triples of each data set, drawn with seed 2026 and run once. In the *open* setting the
# source holds two of the three target classes. In *open-renamed* it holds them under other labels.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.pages import gain_text, p_text, plus_minus, quote, show, show_table
from notebooks.lab.plots import draw_means
from notebooks.lab.sources import (
    results,
    show_origin,
)
from notebooks.lab.statistics import SPLIT, by_unit, half_width, paired_tests

rows = pd.concat([results("held_out"), results("held_out_paper").assign(method="paper")])
CELL = ["setting", "dataset", "shots"]
runs = by_unit(rows, [*CELL, "target_classes", "seed"])
gains = runs[["auto", "paper"]].sub(runs["target-only"], axis=0).assign(alone=runs["target-only"])
triples = gains.groupby([*CELL, "target_classes"], sort=False).mean()
cells = triples.groupby(CELL, sort=False).agg(
    ["mean", ("half_width", lambda values: half_width(values.dropna()))]
)
short = rows.assign(short=rows["fewest_shots"] < rows["shots"]).groupby(CELL)["short"].any()

datasets = rows["dataset"].unique()
figure, axes = plt.subplots(1, len(datasets), figsize=(8, 3), sharey=True)
for axis, dataset in zip(axes, datasets, strict=True):
    for setting, marker in {"disjoint": "o", "open": "s", "open-renamed": "^"}.items():
        line = cells["auto"].xs((setting, dataset))
        axis.errorbar(
            line.index.astype(str),
            line["mean"],
            line["half_width"],
            marker=marker,
            ms=4,
            label=setting,
        )
    axis.axhline(0, color="black", lw=0.7)
    axis.set(title=dataset, xlabel="shots")
axes[0].set_ylabel("gain over target-only (points)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show(
    figure, "The source helps most when shots are fewest. Bars are 95% intervals over the triples."
)

auto = cells["auto", "mean"]
ten = ["Fashion-MNIST", "CIFAR-10"]
quote(worst=f"{auto.min():+.2f}".replace("-", "−"), cells=len(auto))
spans = {
    "open": auto["open", :, 1][ten],
    "renamed": auto["open-renamed", :, 1][ten],
    "one": auto["disjoint", :, 1],
    "five": auto["disjoint", :, 5],
    "hundred": auto[:, :, 100],
}
texts = {name: f"{span.min():.1f} to {span.max():.1f}" for name, span in spans.items()}
quote(**{name: text.replace("-", "−") for name, text in texts.items()})

# %% [markdown]
# **It does next to no harm.** The worst of the {glue:text}`cells` cells averages
# {glue:text}`worst` points. That is a mean over triples: a single task can still lose, so
# `wass fit` measures yours.
#
# **It helps when shots are few and the source has seen some of the classes.** At one shot on the
# two ten-class sets it gains {glue:text}`open` points, and {glue:text}`renamed` if the shared
# classes go by other labels.
#
# **On wholly new classes it helps a little**: {glue:text}`one` points at one shot, and
# {glue:text}`five` at five. CIFAR-100, with its broad source, gains most at five. Fashion-MNIST's
# seven source classes give nothing that can be told from zero until twenty shots. By a hundred
# shots the source is spent in every setting ({glue:text}`hundred`).
#
# ## Every cell
#
# Gains are over the target-only probe, on the same labelled and test images. Each triple has six
# seeds at one disjoint shot, four at one open shot and at five disjoint shots, and otherwise two.
# The paper's recipe ran on the first six triples, with one seed.

# %% tags=["hide-input"]
table = pd.DataFrame({"target-only (%)": cells["alone", "mean"]})
for method in ("auto", "paper"):
    texts = [
        plus_minus(*pair, "+") if pd.notna(pair[0]) else "" for pair in cells[method].to_numpy()
    ]
    table[f"{method}'s gain"] = texts
table["too small"] = short.map({True: "†", False: ""})
for setting in rows["setting"].unique():
    part = table.xs(setting).sort_index(
        level="dataset",
        key=lambda level: level.map(lambda v: v if isinstance(v, int) else list(datasets).index(v)),
    )
    show_table(
        part,
        f"{setting.capitalize()}, by shots. † Some classes can give only half their images.",
    )

# %% [markdown]
# ## When features must be learned
#
# All of that leans on a backbone that has seen ImageNet. Selection should matter more when the
# features themselves come from the source. So we train a three-layer convolutional network from
# scratch, for eight epochs on 2,000 CIFAR-100 images drawn by each selector, and probe its
# features. WaSS-12 gives equal weight to the twelve classes that WaSS ranks best.

# %% tags=["hide-input"]
pixels = results("pixels")
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.9), sharey=True, sharex=True)
lines = {}
for axis, (shots, part) in zip(axes, pixels.groupby("shots"), strict=True):
    means = by_unit(part, SPLIT)
    draw_means(axis, means.drop(columns="ALL").sub(means["ALL"], axis=0))
    axis.axvline(0, color="black", lw=0.7)
    axis.set(
        title=f"{shots} shots (ALL: {means['ALL'].mean():.1f}%)", xlabel="gain over ALL (points)"
    )
    tests = paired_tests(means, [(method, "ALL") for method in means if method != "ALL"]).set_index(
        "first"
    )
    lines[f"{shots} shots"] = tests.apply(gain_text, axis=1)
    lines[f"p (Holm), {shots}"] = tests["p_holm"].map(p_text)
show(figure, "A dot is a split; a diamond is the mean, with its 95% interval.")
show_table(pd.DataFrame(lines), "Gain over ALL in points, with the split as the unit.")
quote(splits=pixels["target_classes"].nunique(), seeds=pixels["seed"].nunique())

# %% [markdown]
# Pre-training helps: the untrained network is clearly last. Selection leans the right way, by a
# point or two at five shots, but no selector's lead over ALL survives the tests, and much of it
# comes from one split. So {glue:text}`splits` splits with {glue:text}`seeds` seeds each rule out a
# large gain at this scale, and cannot settle a small one. WaSS does no better than its rivals.

# %% tags=["remove-input"]
show_origin("held_out", "held_out_paper", "pixels")
