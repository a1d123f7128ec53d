# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Speed
#
# The paper calls its linear program cubic, and gives up exactness on large data. This page measures
# what an exact answer costs with [our solver](../../book/solver.md).
#
# Every time runs from features to answer, with 2,048 features a row and the same threads for every
# method. Sources larger than our data sets are blends of real rows. `make bench` runs
# [the notebook that measures](measure.py) on your own machine.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from notebooks.lab.pages import keep_figure, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit

results = Results(folder)
measured = results.whichever_ran("bench_rivals", "bench_growth", "bench_imagenet")
methods = methods or list(measured["method"].unique())
cpu = measured[measured["device"] == "cpu"]

# %% [markdown]
# ## Against general tools
#
# The source is seven classes of CIFAR-10, and the target 300 images. A method's *gap* is how far
# its distance is from the optimum, as a fraction of that distance.
#
# | Method | What it does | Its gap |
# |---|---|---|
# | wass exact | `wass.select`, as it is by default | Certified |
# | wass sinkhorn | The same with `solver="sinkhorn"`, which stops at a gap of 0.001 | Certified |
# | dense HiGHS | SciPy's solver, on the program written out in full | From ours |
# | JCPOT | POT's entropic estimator of class weights | The true distance at its weights |
# | ot.emd2 | An easier problem: one exact distance, at equal weights | None |
# | POT log Sinkhorn | That easier problem, approximately | From ot.emd2's |
# | float32 product | Only multiplies source by target: the floor for visiting every pair | None |

# %%
by_rows = cpu[cpu["series"] == "rows"]
seconds = by_unit(by_rows, ["rows"], "seconds")
speedup = seconds.loc[2800] / seconds.loc[2800, "wass exact"]
results.expect(by_rows.query("method == 'wass exact'")["gap"].max() < 1e-9, "ours is exact")
results.expect(speedup[["dense HiGHS", "JCPOT"]].min() > 10, "ours is far faster than its rivals")
quote(highs=speedup["dense HiGHS"], jcpot=speedup["JCPOT"])


# %% tags=["hide-input"]
def draw_lines(panels, height):
    figure, axes = plt.subplots(1, len(panels), figsize=(7.5, height))
    order = [method for method in methods if method in set(panels[0][0]["method"])]
    style = {"hue": "method", "style": "method", "hue_order": order, "style_order": order}
    for axis, (rows, x, y, labels) in zip(axes, panels, strict=True):
        sns.lineplot(rows, x=x, y=y, ax=axis, markers=True, dashes=False, **style)
        axis.set(xscale="log", yscale="log", **labels)
        for side in (axis.xaxis, axis.yaxis):
            side.set_major_formatter("{x:g}")
            side.set_minor_formatter("")
        axis.legend_ = None
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


floored = by_rows.assign(gap=by_rows["gap"].clip(1e-16), mebibytes=by_rows["mebibytes"].clip(1))
titles = {"seconds": "seconds", "mebibytes": "peak memory (MiB)", "gap": "gap"}
panels = [(floored, "rows", y, {"xlabel": "source rows", "ylabel": titles[y]}) for y in titles]
keep_figure("rivals", draw_lines(panels, 3.5))

# %% [markdown]
# ```{glue:figure} rivals
# :name: fig-speed-rivals
# :alt: Time, memory and gap against the source's size. Ours is the fastest that finds the weights.
#
# Lower is better in all three. Each rival stops at the size where it becomes too slow.
# ```
#
# Two rivals solve the same problem as ours. At 2,800 rows HiGHS takes {glue:text}`highs:.0f` times
# as long for the same answer, and JCPOT {glue:text}`jcpot:.0f` times as long for an approximate
# one. The tables add the *error in the weights*: the share of the weight that is on other classes
# than in the exact answer.


# %%
def show_size(series, rows):
    part = cpu[(cpu["series"] == series) & (cpu["rows"] == rows)].set_index("method")
    part["ratio"] = part["seconds"] / part["seconds"].get("wass exact")
    formats = {
        "seconds": ".3g",
        "ratio": ".3g",
        "mebibytes": ".0f",
        "gap": ".0e",
        "weight_error": ".3f",
    }
    table = pd.DataFrame(
        {name: part[name].map(f"{{:{f}}}".format, "ignore") for name, f in formats.items()}
    )
    table.columns = ["seconds", "times wass exact", "MiB", "gap", "error in weights"]
    size = "{rows:,} source rows in {classes:,} classes, and {targets} target rows."
    show_table(table.filter(methods, axis=0), size.format(**part.iloc[0]))
    return part


# %%
sizes = [show_size("rows", 2800), show_size("rows", 42_000), show_size("95 classes", 47_500)]
rough = pd.DataFrame([part.loc["wass sinkhorn"] for part in sizes])
results.expect((rough["weight_error"] > rough["gap"]).all(), "weights err more than the gap")
results.expect((rough["ratio"] > 0.5).all(), "the approximate solver saves under half of the time")

# %% [markdown]
# The error in the weights is larger than the gap, because the objective is flat near its optimum.
# At these sizes `solver="sinkhorn"` saves under half of the time: its plan has several entries a
# row, and each must be priced in float64. Use the default.
#
# Our times, and `ot.emd2`'s below 10,000 rows, are the best of three after a first call. The other
# rivals, and the sources of ImageNet's size below, run once.
#
# ## Growth in the target and in the classes
#
# The source now stays at 9,500 rows of CIFAR-100. First the target grows, with 95 classes. Then the
# source is divided into more and more classes, with 300 target rows.

# %%
growing = {series: cpu[cpu["series"] == series] for series in ("targets", "classes")}
targets, classes = (
    by_unit(rows, [name], "seconds")["wass exact"] for name, rows in growing.items()
)
results.expect(targets[3000] / targets[300] < 15, "time grows about in proportion to the target")
results.expect(classes.max() / classes.min() < 2, "the number of classes matters little")
quote(tenfold=targets[3000] / targets[300], by_classes=classes[95] / classes[5])
quote(left=targets[300], right=classes[95])

# %% tags=["hide-input"]
titles = {"targets": "target rows", "classes": "classes"}
figure = draw_lines([(growing[x], x, "seconds", {"xlabel": titles[x]}) for x in titles], 3)
figure.axes[1].sharey(figure.axes[0])
keep_figure("growth", figure)

# %% [markdown]
# ```{glue:figure} growth
# :name: fig-speed-growth
# :alt: Time rises steadily with the number of target rows, and hardly with the number of classes.
#
# Time against the target's size, and against the number of classes.
# ```
#
# Time grows about in proportion to the target: from 300 to 3,000 rows the exact solver takes
# {glue:text}`tenfold:.1f` times as long. The classes matter little: 95 take
# {glue:text}`by_classes:.1f` times as long as 5.
#
# One size, 300 target rows with 95 classes, is in both panels of {numref}`fig-speed-growth`. It
# takes {glue:text}`left:.2f` s on the left and {glue:text}`right:.2f` s on the right. These are two
# problems, with different target images, timed at different moments. So the size alone does not
# fix the time, and a difference of that order elsewhere on this page means little.
#
# ## ImageNet's size
#
# A thousand classes of 1,280 rows each, perturbed from real ones, lie in a memory-mapped float16
# file of 5 GB that the system has cached. Memory is what is used beyond that file.

# %%
largest = show_size("mapped", 1_280_000)
products = largest["seconds"] / largest.loc["float32 product", "seconds"]
quote(chosen=int(largest.loc["wass exact", "chosen"]))
quote(approximate=products["wass sinkhorn"], exact=products["wass exact"])
quote(weight_error=largest.loc["wass sinkhorn", "weight_error"])
results.expect(
    largest.loc["wass sinkhorn", "weight_error"] > 0.05, "a small gap leaves wrong weights"
)

# %% [markdown]
# The weight is shared by {glue:text}`chosen` classes. A certified gap of 0.001 takes
# {glue:text}`approximate:.1f` times as long as the bare product, and the exact answer
# {glue:text}`exact:.1f` times. With so many similar classes that small gap still leaves an error of
# {glue:text}`weight_error:.2f` in the weights, so the exact answer is worth its time.
#
# If the cost were cubic, ten times the source would take a thousand times as long.

# %%
exact = cpu[cpu["method"] == "wass exact"].set_index(["series", "rows"])[["seconds", "mebibytes"]]
factors = pd.DataFrame({
    f"from {size:,} rows": exact.loc[series, 10 * size] / exact.loc[series, size]
    for series, size in (("rows", 4200), ("mapped", 128_000))
}).T.set_axis(["time", "memory"], axis=1)  # fmt: skip
show_table(factors, "The factor that ten times the source rows costs the exact solver.")
results.expect((factors < 12).all(axis=None), "the cost grows no faster than the source")

# %% [markdown]
# On these problems time and memory grow no faster than the source. There is no need to give up
# exactness.
#
# ## Embedding
#
# Before it can select, `wass` must turn pictures into features. It folds batch normalisation into
# the convolutions, stores channels last and keeps batches small. The rival is a plain PyTorch loop
# at several batch sizes. The methods take turns, and each time is the best of four.

# %%
embedding = results.rows("bench_networks").query("task == 'embedding'")
embedding = embedding.set_index(["device", "method"])
rate = embedding["items"] / embedding["seconds"]
show_table(rate.to_frame("images a second"), "ResNet-50 at 224 pixels, from pictures.")
over = rate["cpu", "wass"] / rate["cpu"].drop("wass")
results.expect(over.min() ** 2 < over["plain, batch 32"], "the small batch gives most of the lead")
quote(over_usual=over["plain, batch 32"], over_best=over.min())
quote(difference=embedding["difference"].max())

# %% [markdown]
# On the CPU, embedding is {glue:text}`over_usual:.1f` times as fast as a plain loop with batches of
# 32. Most of that comes from the small batch, which stays in the cache: against the plain loop at
# its best batch size, the factor is only {glue:text}`over_best:.1f`. The features differ from the
# plain loop's by at most {glue:text}`difference:.0e`.
#
# ## On a GPU

# %%
gpu = measured[(measured["device"] == "cuda") & measured["method"].isin(methods)]
if len(gpu):
    table = by_unit(gpu, ["series", "rows", "targets", "classes"], "seconds")
    show_table(table, "Seconds, by series, source rows, target rows and classes.", digits=2)
quote(gpu="are in the table above" if len(gpu) else "have not been measured")

# %% [markdown]
# GPU times {glue:text}`gpu`. `make bench` adds them on a machine that has one, and
# `scripts/bench_gpu.py` times generated data on a host with no network or data sets. The tests run
# the GPU code on CPU tensors everywhere, and on CUDA where it is present.

# %% tags=["remove-input"]
results.footer()
