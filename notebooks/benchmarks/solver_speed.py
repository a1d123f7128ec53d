# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The solver's speed
#
# The paper says that the time to solve its linear program grows with the cube of the data's size,
# and so settles for an approximate answer on large data. This page measures what an exact answer
# costs with [our solver](../../book/solver.md).
#
# Each time is measured from the features to the answer. A row has 2,048 features, and every method
# gets the same number of threads. Where a source must be larger than our data sets, we make its
# rows by blending real ones. `make bench` runs [the notebook that measures](measure.py) on your own
# machine.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from notebooks.lab.pages import expect, keep_figure, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit

results = Results(folder)
measured = results.whichever_ran("bench_rivals", "bench_growth", "bench_imagenet", "bench_gpu")
methods = methods or list(measured["method"].unique())
cpu = measured[measured["device"] == "cpu"]

# %% [markdown]
# ## Against general tools
#
# The source is seven classes of CIFAR-10, and the target 300 images. A method's *gap* is how far
# its distance is from the optimum, as a fraction of that distance. POT is the Python Optimal
# Transport library, and `ot.emd2` is its exact solver.
#
# | Method | What it does | How its gap is found |
# |---|---|---|
# | wass exact | `wass.select`, as it is by default | Certified |
# | wass sinkhorn | The same with `solver="sinkhorn"`, which stops at a gap of 0.001 | Certified |
# | dense HiGHS | SciPy's solver, on the program written out in full | Against our answer |
# | JCPOT | POT's entropic estimator of class weights | From the true distance at its weights |
# | ot.emd2 | An easier problem: one exact distance, at equal weights | None |
# | POT log Sinkhorn | That easier problem, approximately | Against ot.emd2 |
# | float32 product | Only multiplies source by target: the least time to visit every pair | None |

# %%
by_rows = cpu[cpu["series"] == "rows"]
seconds = by_unit(by_rows, ["rows"], "seconds")
speedup = seconds.loc[2800] / seconds.loc[2800, "wass exact"]
expect(by_rows.query("method == 'wass exact'")["gap"].max() < 1e-9, "ours is exact")
expect(speedup[["dense HiGHS", "JCPOT"]].min() > 10, "ours is far faster than its rivals")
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
# one. The tables add the *error in the weights*: the share of the total weight that would have to
# move to other classes to give the exact answer.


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
sizes = [show_size("rows", 2800), show_size("rows", 42_000)]
rough = pd.DataFrame([part.loc["wass sinkhorn"] for part in sizes])
expect((rough["weight_error"] > rough["gap"]).all(), "weights err more than the gap")
expect((rough["ratio"] > 0.5).all(), "the approximate solver saves under half of the time")

# %% [markdown]
# For `solver="sinkhorn"` the error in the weights is larger than the gap, because the distance
# hardly changes with the weights near the optimum. At these sizes it saves under half of the time:
# its plan joins each source row to several target rows, and each of those distances must be
# computed again in float64. Use the default.
#
# Our solver's times are the best of five runs. Those of `ot.emd2` are the best of four below 10,000
# rows. All other rivals' times are from one run.
#
# ## Growth in the target and in the classes
#
# The source is now CIFAR-100. First the target grows, against about 20,000 rows in 95 classes. Then
# 9,500 rows are divided into more and more classes, with 300 target rows.

# %%
growing = {series: cpu[cpu["series"] == series] for series in ("targets", "classes")}
targets, classes = (
    by_unit(rows, [name], "seconds")["wass exact"] for name, rows in growing.items()
)
expect(classes.max() / classes.min() < 2, "the number of classes matters little")
quote(tenfold=targets[10_000] / targets[1000], by_classes=classes[95] / classes[5])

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
# From 1,000 to 10,000 target rows the exact solver takes {glue:text}`tenfold:.1f` times as long
# ({numref}`fig-speed-growth`). The number of classes matters little: 95 classes take
# {glue:text}`by_classes:.1f` times as long as 5.
#
# ## ImageNet's size
#
# The source is now a thousand classes of 1,280 rows each, made by perturbing real rows. They lie in
# a memory-mapped float16 file of 5 GB, which the system has cached. The table's memory does not
# count that file. The line *wass select* times the whole command, from the start of Python, and is
# the better of two runs.

# %%
largest = show_size("mapped", 1_280_000)
products = largest["seconds"] / largest.loc["float32 product", "seconds"]
quote(chosen=int(largest.loc["wass exact", "chosen"]))
quote(approximate=products["wass sinkhorn"], exact=products["wass exact"])
quote(weight_error=largest.loc["wass sinkhorn", "weight_error"])
expect(largest.loc["wass sinkhorn", "weight_error"] > 0.05, "a small gap leaves wrong weights")

# %% [markdown]
# The exact answer gives weight to {glue:text}`chosen` classes. Reaching a certified gap of 0.001
# takes {glue:text}`approximate:.1f` times as long as the float32 product, and the exact answer
# {glue:text}`exact:.1f` times. With so many similar classes that small gap still leaves an error of
# {glue:text}`weight_error:.2f` in the weights, so the exact answer is worth its time.
#
# If the cost were cubic, ten times the source would take a thousand times as long.

# %%
exact = cpu[cpu["method"] == "wass exact"].groupby(["series", "rows"])
exact = exact[["seconds", "mebibytes"]].first()
factors = pd.DataFrame({
    f"from {size:,} rows": exact.loc[series, 10 * size] / exact.loc[series, size]
    for series, size in (("rows", 4200), ("mapped", 128_000))
}).T.set_axis(["time", "memory"], axis=1)  # fmt: skip
show_table(factors, "How many times the exact solver's cost grows, for ten times the source.")
expect((factors < 12).all(axis=None), "the cost grows no faster than the source")

# %% [markdown]
# On these problems time and memory grow no faster than the source. There is no need to give up
# exactness.
#
# (solver-profile)=
# ## Where the time goes
#
# We time each of [the solver's steps](../../book/solver.md). The unit, one *product*, is the time
# that it takes just to multiply the same source and target in float32, so the table of distances
# cannot cost much less than 1.

# %%
PHASES = {
    "table": "the table of rough distances",
    "scans": "passes over the table",
    "sinkhorn": "Sinkhorn's iterations",
    "float64": "float64 distances",
    "simplex": "linear programs",
    "reading": "the command: checking its input",
    "uniform": "the command: the distance at equal weights",
    "warnings": "the command: its warnings",
}
profile = {}
for series, method in {
    "rows": "wass exact",
    "targets": "wass exact",
    "mapped": "wass select",
}.items():
    last = cpu[cpu["series"] == series].groupby("method").tail(1).set_index("method")
    own, unit = last.loc[method], last.loc["float32 product", "seconds"]
    spent = pd.Series(
        {title: own.get(f"seconds_{name}") for name, title in PHASES.items()}, dtype=float
    )
    spent["the rest"], spent["in all"] = own["seconds"] - spent.sum(), own["seconds"]
    profile["{rows:,} × {targets:,}".format(**own)] = spent / unit
profile = pd.DataFrame(profile)
show_table(profile, "Time in float32 products, by source rows × target rows.", digits=2)

middling, wide, huge = (profile[size] for size in profile)
after_table = middling.drop([PHASES["table"], "in all"])
expect(after_table.idxmax() == PHASES["scans"], "passes cost most after the table")
expect(wide[PHASES["simplex"]] > 2 * middling[PHASES["simplex"]], "the programs grow")
expect(huge.filter(like="the command").idxmax() == PHASES["warnings"], "warnings cost most")
quote(solver=products["wass exact"], command=huge["in all"])

# %% [markdown]
# **A source of middle size** spends most on the table of distances and on the passes over it. The
# rest is spread over small steps.
#
# **With a large target** the linear programs grow. Starting each from the previous one's basis
# would help, but SciPy cannot do that, and it is not worth a second copy of HiGHS as a dependency.
#
# **At ImageNet's size** the solver takes {glue:text}`solver:.2f` products and the whole command
# {glue:text}`command:.2f`. Here the time for the table of distances includes
# reading float16 rows and converting them to float32. The command also starts Python, checks its
# input, estimates the distance at equal weights, and runs the tests behind its warnings, such as
# whether the source is related to the target. Of these extras, the warnings cost the most. We keep
# them, and `wass.select` is there for anyone who wants the weights alone.
#
# ## On a GPU

# %%
gpu = measured[(measured["device"] == "cuda") & measured["method"].isin(methods)]
if len(gpu):
    table = by_unit(gpu, ["series", "rows", "targets", "classes"], "seconds")
    show_table(table, "Seconds, by series, source rows, target rows and classes.", digits=2)
quote(gpu="are in the table above" if len(gpu) else "have not been measured")

# %% [markdown]
# GPU times {glue:text}`gpu`. [`make gpu`](../../book/solver.md#on-a-gpu) measures them, beside
# those of GeomLoss, a library for transport on GPUs. The tests run the GPU code on CPU tensors
# everywhere, and on CUDA where it is present.

# %% tags=["remove-input"]
results.footer()
