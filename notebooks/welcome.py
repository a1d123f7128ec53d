# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # WaSS: which classes should you learn from?
#
# You have a large labelled collection and a few images of something new. WaSS
# {cite:p}`goyal2024` weights the collection's classes so that their mixture is as near as possible
# to the new images, in Wasserstein distance. Most classes get no weight at all.

# %% tags=["remove-input"]
import matplotlib.pyplot as plt

import wass
from wass.experiments.statistics import SPLIT, by_unit
from wass.figures.pages import quote, show
from wass.figures.plots import draw_mixture, draw_plan, toy_problem
from wass.figures.sources import results, show_origin

source, labels, target = toy_problem()
figure, axes = plt.subplots(1, 2, figsize=(8, 3))
for axis, (title, cap) in zip(axes, {"All classes": 1 / 5, "WaSS": 1}.items(), strict=True):
    selection = wass.select(source, labels, target, max_weight=cap)
    draw_plan(axis, source, target, selection.plan)
    draw_mixture(axis, source, labels, target, selection.weights)
    axis.set_title(f"{title}: distance {selection.distance:.2f}")
show(
    figure,
    "Lines carry the source to the target (crosses). WaSS keeps the classes with short lines.",
)

means = by_unit(results("table1"), SPLIT).mean()
times = (
    results("bench_rivals").query("rows == 2800 and device == 'cpu'").set_index("method")["seconds"]
)
quote(
    wass=means["WaSS"],
    all=means["ALL"],
    alone=means["target-only"],
    faster=times["dense HiGHS"] / times["wass exact"],
)

# %% [markdown]
# This book and its package hold three things.
#
# **An exact solver that proves its answer.** Every selection comes with [a
# certificate](method/selection.py) that three lines of NumPy can check. On 2,800 images it is
# {glue:text}`faster:.0f` times [faster](benchmarks/speed.py) than a general solver.
#
# **A replication, with a negative result.** The selections are good, but the paper's ranking does
# not appear. On its first table WaSS averages {glue:text}`wass:.1f`%, the whole source
# {glue:text}`all:.1f`%, and a probe that ignores the source {glue:text}`alone:.1f`%. One of its
# lemmas is false, and [we repair it](theory/bounds.py). [The verdict](replication/verdict.py) goes
# through every claim.
#
# **Tools for your own images.** Three commands choose the classes, train a classifier by [a recipe
# that keeps the backbone's features](../book/recipe.md), and say whether the source helped.
#
# To try them, go to [the tutorial](../book/tutorial.md). To understand the method, start
# with [the primer](theory/primer.py).

# %% tags=["remove-input"]
show_origin("table1", "bench_rivals")
