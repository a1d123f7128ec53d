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
from notebooks.lab.pages import quote, show
from notebooks.lab.plots import draw_mixture, draw_plan, toy_problem
from notebooks.lab.sources import results, show_origin
from notebooks.lab.statistics import SPLIT, by_unit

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
one_shot = by_unit(results("held_out").query("shots == 1"), ["setting"])
gain = one_shot["auto"] - one_shot["target-only"]
quote(
    wass=means["WaSS"],
    all=means["ALL"],
    alone=means["target-only"],
    faster=times["dense HiGHS"] / times["wass exact"],
    disjoint=gain["disjoint"],
    open=gain["open"],
)

# %% [markdown]
# This book and its package hold four things.
#
# **An exact solver that proves its answer.** Every selection comes with [a
# certificate](method/selection.py) that three lines of NumPy can check. On 2,800 images it is
# {glue:text}`faster:.0f` times [faster](benchmarks/speed.py) than a general solver, and it reaches
# ImageNet's size on two cores.
#
# **A replication, with a negative result.** The selections are good, but the paper's ranking does
# not appear. On its first table WaSS averages {glue:text}`wass:.1f`%, the whole source
# {glue:text}`all:.1f`%, and a probe that ignores the source {glue:text}`alone:.1f`%. One of its
# lemmas is false, and [we repair it](theory/bounds.py). [The verdict](replication/verdict.py) goes
# through every claim.
#
# **A recipe that does help.** With one labelled image a class, [ours](beyond/when_it_helps.py)
# gains {glue:text}`disjoint:.1f` points over that probe on new classes, and {glue:text}`open:.1f`
# when the source shares some of them.
#
# **The neighbouring methods.** For targets with no labels at all, we build and test
# [MARS](shift/mars.py) and [partial transport](shift/partial.py). [The closing
# page](../book/which_method.md) says which method suits which shift.
#
# To try WaSS on your own images, go to [the tutorial](guides/tutorial.py). To understand it, start
# with [the primer](theory/primer.py).

# %% tags=["remove-input"]
show_origin("table1", "held_out", "bench_rivals")
