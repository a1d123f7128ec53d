# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # From an idea to a paper's table
#
# You have a new rule for choosing from a source. This page tests one on
# [the benchmark's tasks](../beyond/archive.py), and ends with a table in LaTeX and a figure as PDF.
# To make it a page of your own, copy it, and change the rule and `out`. At the top of the
# repository:
#
# ```sh
# cp notebooks/extending/idea.py notebooks/extending/mine.py
# make edit PAGE=notebooks/extending/mine.py    # opens it in JupyterLab
# make page PAGE=notebooks/extending/mine.py    # builds it alone, and prints its address
# ```
#
# So that it runs in seconds with no download, the archive here is 89 letters, whose pixels serve as
# features. For the real one, put [the six collections](#named-data) in your data folder, and set
# `dataset = "notebooks.lab.archive:six_collections"`. Embedding them takes about ten minutes, once.

# %% tags=["parameters"]
dataset = "notebooks.lab.glyphs:letter_pixels"
stage = "development"  # change it to "held-out" once, when your rule is final
shots = 1  # labelled images of each class
seeds = 3  # draws of those images
out = "exports/idea"  # for PDF and LaTeX, from the top of the repository. Give a copy its own

# %% [markdown]
# ## The rule
#
# A *selector* gets the source's features with their labels, the same for the labelled target
# images, and a random generator. It returns a weight for each source class, in the order of the
# sorted labels, or one for each source image. Weights must not be negative, and need not sum to 1.
# This one weights images: it keeps the third of the source that is nearest to any target image.
# [Another example](selector.py) weights classes.

# %%
import numpy as np
from sklearn.metrics.pairwise import cosine_similarity


def nearest_images(source, labels, target, target_labels, rng):
    nearness = cosine_similarity(source, target).max(axis=1)
    return nearness >= np.quantile(nearness, 2 / 3)


# %% [markdown]
# ## The tasks
#
# `benchmark_tasks` yields each draw of each task. A draw has its `task`, `collection` and `seed`,
# and three sets of [features](#wass.Features) with labels: the `source`, the `shots` and the `test`
# images. Any classifier can be tried on those. Here all but the first run our recipe, and differ
# only in the selector.
#
# ```{literalinclude} ../lab/benchmark.py
# :pyobject: benchmark_tasks
# ```

# %%
import pandas as pd

import wass
from notebooks.lab.benchmark import benchmark_tasks

METHODS = {
    "no source": {"recipe": "layers-only"},
    "every class": {"selector": "all"},
    "WaSS": {},
    "mine": {"selector": nearest_images},
}
rows = []
for draw in benchmark_tasks(stage, shots, seeds, dataset=dataset):
    for method, options in METHODS.items():
        model = wass.WassClassifier(**options, random_state=draw.seed)
        model.fit(draw.shots, draw.shots.labels, wass.Source(draw.source))
        accuracy = 100 * model.score(draw.test, draw.test.labels)
        rows.append({"task": draw.task, "method": method, "accuracy": accuracy})

# %% [markdown]
# ## The table
#
# Draws of one task are not independent, so we average them first, and take the task as the unit.
# `against` then pairs the methods task by task. It gives each mean gain with its 95% interval, and
# a p-value with Holm's correction for the number of rivals. After `export_to`, every table that a
# page shows is also saved as LaTeX, and every figure as PDF. That works on any page of the book.

# %%
from notebooks.lab.pages import export_to, gain_text, keep_figure, p_text, show_table
from notebooks.lab.sources import ROOT
from notebooks.lab.statistics import against, by_unit

export_to(ROOT / out)
scores = by_unit(pd.DataFrame(rows), ["task"])
tests = against(scores, "mine")
table = scores.mean().to_frame("accuracy (%)")
table["gain of mine over it"] = tests.apply(gain_text, axis=1)
table["p (Holm)"] = tests["p_holm"].map(p_text)
show_table(table, f"Mean accuracy on {len(scores)} tasks, and gains with 95% intervals.")

# %%
import matplotlib.pyplot as plt

from notebooks.lab.plots import draw_means

figure, axis = plt.subplots(figsize=(5, 2.2))
draw_means(axis, scores.drop(columns="no source").sub(scores["no source"], axis=0))
axis.axvline(0, color="black", lw=0.7)
axis.set_xlabel("gain over no source (points)")
keep_figure("gains", figure)

# %% [markdown]
# ```{glue:figure} gains
# :alt: For each selector, the gain over no source on each task, and its mean with an interval.
#
# A dot is a task. A diamond is the mean, with its 95% interval.
# ```
#
# The folder `out` now holds `gains.pdf` and this table, which needs the LaTeX package `booktabs`:

# %%
print((ROOT / out / "table-1.tex").read_text(encoding="utf-8"))

# %% [markdown]
# A loop like this one starts again each time. For a long experiment, put your function in a module,
# and name it as `module:function` among the methods of a copy of
# [`archive.yml`](../runs/grids/archive.yml). [`wass run`](../../book/batches.md) then computes its
# rows in parallel, and remembers them.
