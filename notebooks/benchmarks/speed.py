# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Speed
#
# The paper calls its linear program cubic, and gives up exactness on large data. There is no need.
# Every time here runs from features to answer, with 2,048 features a row and the same threads for
# every method. Sources larger than our data are blends of real rows. `make bench` remakes the page.
#
# ## Against general tools
#
# The source is seven classes of CIFAR-10, and the target 300 images. `ot.emd2` and POT's Sinkhorn
# solve an easier problem, one distance at fixed uniform weights. The float32 product of source and
# target is the floor for any method that looks at every pair.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.sources import results, show_origin

measured = pd.concat(results(f"bench_{part}") for part in ("rivals", "growth", "imagenet"))
cpu = measured[measured["device"] == "cpu"]
rows = cpu[cpu["series"] == "rows"]
methods = list(rows["method"].unique())
style = {
    "hue": "method",
    "style": "method",
    "hue_order": methods,
    "style_order": methods,
    "markers": True,
    "dashes": False,
}


def log_axes(axis, **labels):
    axis.set(xscale="log", yscale="log", **labels)
    for side in (axis.xaxis, axis.yaxis):
        side.set_major_formatter("{x:g}")
        side.set_minor_formatter("")


figure, axes = plt.subplots(1, 3, figsize=(8, 3.5))
labels = {"seconds": "seconds", "mebibytes": "peak memory (MiB)", "gap": "relative gap"}
for axis, (column, label) in zip(axes, labels.items(), strict=True):
    values = rows.assign(
        gap=rows["gap"].clip(lower=1e-16), mebibytes=rows["mebibytes"].clip(lower=1)
    )
    sns.lineplot(values, x="rows", y=column, ax=axis, legend=axis is axes[0], **style)
    log_axes(axis, xlabel="source rows", ylabel=label)
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
axes[0].get_legend().remove()
show(
    figure, "Lower is better in all three. Each rival stops at the size where it becomes too slow."
)


def summary(part):
    columns = {
        "seconds": part["seconds"].map("{:.3g}".format),
        "times wass exact": (part["seconds"] / part["seconds"].iloc[0]).map("{:.3g}".format),
        "MiB": part["mebibytes"].map("{:.0f}".format),
        "gap": part["gap"].map("{:.0e}".format),
        "error in weights": part["weight_error"].map("{:.3f}".format),
    }
    return pd.DataFrame(columns).set_axis(part["method"]).replace("nan", "")


show_table(summary(rows[rows["rows"] == 2800]), "2,800 × 300 with 7 classes.")
show_table(summary(rows[rows["rows"] == 42_000]), "42,000 × 300 with 7 classes.")
show_table(
    summary(cpu[cpu["series"] == "95 classes"]), "47,500 × 300 with 95 classes of CIFAR-100."
)

# %% [markdown]
# Ours are certified gaps. JCPOT's is its true gap: the exact distance at its weights, against the
# optimum. It gets the better of two values of ε, 0.1 and 0.02 standard deviations of the costs, and
# 200 iterations. POT's Sinkhorn uses the second, and its gap is from `ot.emd2`.
#
# The error in the weights is the total variation from the exact ones, and is far larger than the
# gap because the objective is flat near its optimum. Our times, and `ot.emd2`'s below 10,000 rows,
# are the best of three after a first call. The other rivals and the mapped sources run once.
#
# At these sizes `solver="sinkhorn"` saves little, because its plan has several arcs a row and each
# must be priced in float64. Use the default.
#
# ## Growth in the target and in the classes

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.9), sharey=True)
ours = {"hue_order": methods[:3], "style_order": methods[:3]}
for axis, (series, label) in zip(
    axes, {"targets": "target rows", "classes": "classes"}.items(), strict=True
):
    part = cpu[cpu["series"] == series]
    sns.lineplot(part, x=series, y="seconds", ax=axis, legend=axis is axes[1], **style | ours)
    log_axes(axis, xlabel=label)
sns.move_legend(axes[1], "upper left", bbox_to_anchor=(1, 1), title=None)
show(
    figure,
    "9,500 source rows of CIFAR-100: with 95 classes on the left, and 300 targets on the right.",
)

# %% [markdown]
# ## ImageNet's size
#
# A thousand classes of 1,280 rows each, perturbed from real ones, lie in a memory-mapped float16
# file of 5 GB that the system has cached. Memory is what is used beyond that file.

# %% tags=["hide-input"]
largest = cpu.query("series == 'mapped' and rows == 1_280_000")
show_table(summary(largest), "1,280,000 × 300 with 1,000 classes.")
answers = largest.set_index("method")
products = answers["seconds"] / answers.loc["float32 product", "seconds"]
quote(chosen=int(answers.loc["wass exact", "chosen"]))
quote(weight_error=answers.loc["wass sinkhorn", "weight_error"])
quote(approximate=products["wass sinkhorn"], exact=products["wass exact"])
tenfold = {}
for series, size in (("rows", 4200), ("mapped", 128_000)):
    part = cpu[cpu["series"] == series].set_index(["rows", "method"])[["seconds", "mebibytes"]]
    tenfold[f"from {size:,} rows"] = (part.loc[10 * size] / part.loc[size]).loc[methods[:2]]
factors = pd.concat(tenfold).set_axis(["time", "memory"], axis=1)
show_table(factors, "The factor that ten times the source rows costs.")

# %% [markdown]
# The weight is shared by {glue:text}`chosen` classes. A certified gap of 0.001 takes
# {glue:text}`approximate:.1f` times as long as the bare product, and the exact answer
# {glue:text}`exact:.1f` times. With so many similar classes that small gap still leaves a total
# variation of {glue:text}`weight_error:.2f` in the weights, so the exact answer is worth its time.
#
# ## Embedding and training
#
# For embedding we fold batch norm into the convolutions, store channels last and keep batches
# small. For training the features stay in one tensor with no data loader, gradients are written
# into fixed buffers, and Adam is fused.

# %% tags=["hide-input"]
networks = results("bench_networks")
usual = networks[networks["method"].isin(["plain", "plain, batch 32"])]
networks = networks.merge(usual, on=["device", "task"], suffixes=("", "_usual"))
networks["speed"] = networks["seconds_usual"] / networks["seconds"]
table = networks.set_index(["device", "task", "method"])[["items", "seconds", "speed"]]
caption = (
    "ResNet-50 at 224 px, from pictures; five folds of five epochs for each stage of training. "
    "The methods take turns, and each time is the best of four."
)
show_table(table.set_axis(["images", "seconds", "relative speed"], axis=1), caption, digits=2)
embedding = networks.query("device == 'cpu' and task == 'embedding'").set_index("method")["speed"]
quote(over_usual=embedding["wass"], over_best=embedding["wass"] / embedding.drop("wass").max())
quote(difference=networks["difference"].max())

# %% [markdown]
# On the CPU, embedding is {glue:text}`over_usual:.1f` times as fast as a plain loop with batches of
# 32. Most of that comes from the small batch, which stays in the cache: against the plain loop at
# its best batch size, the factor is only {glue:text}`over_best:.1f`. The features differ from the
# plain loop's by at most {glue:text}`difference:.0e`.
#
# Training folds side by side pays for the small last layer. Pre-training is bound by its matrix
# products, so on a CPU its folds run in turn, and each can stop when it is done.
#
# ## On a GPU

# %% tags=["hide-input"]
gpu = measured[measured["device"] == "cuda"]
if len(gpu):
    shape = ["series", "rows", "targets", "classes"]
    show_table(
        gpu.pivot_table(index=shape, columns="method", values="seconds"), "Seconds.", digits=2
    )
quote(gpu="are in the table above" if len(gpu) else "are not yet measured")

# %% [markdown]
# GPU figures {glue:text}`gpu`. `make bench` adds them on a machine that has one, and
# `scripts/bench_gpu.py` times generated data on a host with no network or data sets. The tests run
# the GPU code on CPU tensors everywhere, and on CUDA where it is present.

# %% tags=["remove-input"]
show_origin("bench_rivals", "bench_growth", "bench_imagenet", "bench_networks")
