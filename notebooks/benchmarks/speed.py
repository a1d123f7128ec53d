# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Speed
#
# Someone who starts from folders spends nearly all the time embedding images. So `wass` embeds few
# of them, and embeds those quickly. This page measures both, and what they cost in accuracy.
# [The next](solver_speed.py) measures the selection itself. `make bench` repeats every timing on
# your own machine.
#
# The yardstick throughout is a *plain loop*: timm's own network and transform, at the batch size
# that suits it best. Each benchmark times it afresh, as they may run on different machines.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%

import pandas as pd

from notebooks.lab.gains import TASK
from notebooks.lab.pages import expect, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit, half_width

results = Results(folder)
REFERENCE = "ResNet-50, 224 px"  # the paper's backbone
MODELS = {
    "convnext_tiny.fb_in22k": "ConvNeXt-T",
    "resnet18.a1_in1k": "ResNet-18",
    "resnet50.a1_in1k": "ResNet-50",
    "vit_small_patch14_dinov2.lvd142m": "DINOv2-small",
}


def with_backbone(rows):
    sizes = rows["size"].map(", {:.0f} px".format)
    return rows.assign(backbone=rows["model"].replace(MODELS) + sizes)


def with_interval(changes):
    return plus_minus(changes.mean(), half_width(changes), "+")


# %% [markdown]
# ## From an empty cache to a model
#
# [The whole command is timed](measure_fit.py), with ResNet-50. The target is five photographs of
# each of ten juices. The first source is *three collections*: Grocery Store's other training
# images, Caltech-101 and Omniglot's background. The second has *small classes*: fourteen images of
# most of the same classes. The plain loop only embeds the source. It is timed on some of the
# images, and its time is scaled up to all of them.

# %%
fits = with_backbone(results.rows("bench_fit"))
reference = fits[fits["backbone"] == REFERENCE]
cold, warm, loop = (
    reference[reference["method"] == method].set_index("source")
    for method in ("cold fit", "warm fit", "plain loop")
)
whole_loop = loop["seconds"] / loop["items"] * loop["source_images"]
faster = whole_loop / cold["seconds"]
table = {
    "images": cold["source_images"].map("{:,.0f}".format),
    "in the sample": cold["items"].map("{:,.0f}".format),
    "plain loop (s)": whole_loop.map("{:,.0f}".format),
    "first fit (s)": cold["seconds"].map("{:.0f}".format),
    "times as fast": faster,
    "second fit (s)": warm["seconds"].map("{:.0f}".format),
}
show_table(pd.DataFrame(table)[::-1], "ResNet-50 at 224 pixels.")
passes = reference.set_index("method")["seconds"]
quote(predicting=passes["predict"] / passes["forward pass"], glance=cold["fast_precision"].iloc[0])

# %% [markdown]
# `wass fit` rules out most classes [at a glance](../../book/models.md#large-sources), which was
# computed in {glue:text}`glance` on this processor. The full network then embeds only a sample, of
# at most about 4,300 images however large the source is. A second fit finds them in the cache, and
# spends much of its time importing PyTorch and scikit-learn. A prediction takes
# {glue:text}`predicting:.2f` times as long as the backbone's forward pass.
#
# A smaller network or image shortens the wait. The default backbone is about twice as fast as this
# one, and [sorts piles as well](#pile-backbones).

# %%
timed = fits.query("method == 'cold fit' and source == 'three collections' and recipe == 'auto'")
waits = timed.set_index("backbone")["seconds"].sort_values()
show_table(waits.to_frame("first fit (s)"), "On the three collections.", digits=0)

# %% [markdown]
# ## Does the sample cost accuracy?
#
# Held-out tasks are fitted twice, with the same labelled images: once to every image of a source,
# and once to its sample. The backbone is ResNet-18, and the archive has five collections with up to
# 170 images of a class. A second source is only that archive's *deep* classes, of a hundred images
# or more, where the sample leaves out most.

# %%
trials = with_backbone(results.rows("sampled"))
table, changes = {}, {}
for (backbone, source), part in trials.groupby(["backbone", "source"], sort=False):
    scores, name = by_unit(part, TASK), backbone + ", deep classes" * (source == "deep")
    changes[name] = scores["sample"] - scores["whole"]
    sizes = part.groupby("method")["embedded"].mean()
    table[name] = {
        "images": f"{sizes['whole']:,.0f}",
        "in the sample": f"{sizes['sample']:,.0f}",
        "whole (%)": scores["whole"].mean(),
        "change": with_interval(changes[name]),
    }
show_table(pd.DataFrame(table).T, "What the sample changes, in points, with 95% intervals.")
lowest = min(change.mean() - half_width(change) for change in changes.values())
highest = [change.mean() + half_width(change) for change in changes.values()]
expect(min(highest) > 0 and lowest > -1.5, "the sample has no clear cost, and no large one")
quote(possible_loss=-lowest)

# %% [markdown]
# We cannot tell that the sample costs anything. The intervals leave room for a mean loss of
# {glue:text}`possible_loss:.1f` points.
#
# (speed-embedding)=
# ## Embedding
#
# `wass` gives timm's features, to rounding, and decodes images in threads.
# [Fast mode](../../book/inputs.md#fast-mode) also computes in 16 bits where the device can, and
# decodes a large JPEG at a reduced size. [Both are timed](measure_embedding.py) beside the plain
# loop and ONNX Runtime, from JPEG files to features. Our times include hashing and caching, which
# the others do without. The accuracy is that of the nearest class mean on Grocery Store's
# photographs, each left out in turn.

# %%
engines = with_backbone(results.rows("bench_embedding")).set_index("method")
pace = 1000 * engines["seconds"] / engines["items"]
change = engines["accuracy"] - engines["accuracy"]["plain loop"]
margin = 1.96 * 100 * (engines["gained"] + engines["lost"]) ** 0.5 / engines["images"]
table = {
    "ms an image": pace,
    "times as fast": (pace["plain loop"] / pace).map("{:.2f}".format),
    "set-up (s)": engines["setup_seconds"].map("{:.0f}".format),
    "cosine to exact": engines["cosine"].map("{:.4f}".format),
    "accuracy (%)": engines["accuracy"],
    "change": change.combine(margin, lambda points, half: plus_minus(points, half, "+")),
}
run = engines.iloc[0]
caption = (
    f"{run['backbone']}, on {run['threads']} threads, with fast mode in {run['fast_precision']}. "
    f"The change is in points, with a 95% interval over the {run['images']} images."
)
show_table(pd.DataFrame(table), caption)
expect(pace.get("ONNX Runtime, float32", 1e9) < pace["wass"], "ONNX Runtime is faster")

# %% [markdown]
# `wass` embeds with PyTorch, though on this processor ONNX Runtime is faster, at no cost in
# accuracy that these images show. In int8 an image's features depend on the others in its batch, so
# they could not be cached by its content. In float32 it needs two more libraries, and a graph of
# each backbone with its early layers. To predict with ONNX Runtime, [export the
# model](../../book/models.md#exporting).
#
# ### Does fast mode cost accuracy?
#
# [The default recipe is fitted](measure_fast_mode.py) to one DSLR photograph of each of Office-31's
# classes, with ResNet-50 in each mode. *Mixed* fits on fast features and predicts from exact ones,
# as when a model moves to a processor without bfloat16.

# %%
classes = by_unit(results.rows("bench_fast_mode", "per_class"), ["name"])
lost = classes[["fast", "mixed"]].sub(classes["exact"], axis=0)
table = classes.mean().to_frame("accuracy (%)")
table["change"] = lost.apply(with_interval)
show_table(table, "Ten draws of the shots, with 95% intervals over the classes.")
expect((lost.mean().abs() < lost.apply(half_width)).all(), "the changes are within noise")

# %% [markdown]
# Neither change can be told from zero. Fast mode is still not the default, because its features
# depend on the processor.

# %% tags=["remove-input"]
results.footer()
