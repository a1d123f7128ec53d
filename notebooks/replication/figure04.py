# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figures 4 and 6: open-set weights
#
# Figure 4 is one split of [the open-set experiment](figure02.py), on Fashion-MNIST. The target is
# ankle boots, T-shirts and trousers. The source holds other images of the first two, and no
# trousers. The paper reports that WaSS finds those two shared classes. It also reports that WaSS
# adds Dress, Pullover, Shirt, Coat and Sneaker, and drops Bag.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = ["WaSS", "OSS"]  # the selectors to draw; the table has all that the rows hold

# %% [markdown]
# Every row of the results records the weights that its run used. We average them over the seeds,
# and compare them with the target, in which each class has a share of a third.

# %%
import pandas as pd

from notebooks.lab.comparisons import all_of, cannot_refute, mean_weights, seed_weights
from notebooks.lab.pages import claim, expect, keep_figure, plus_minus, quote, show_table
from notebooks.lab.plots import rings
from notebooks.lab.sources import Results
from notebooks.lab.statistics import half_width, judge

results = Results(folder)
weights = mean_weights(results, "open_set", "Fashion-MNIST", "9 0 1", include=["WaSS", *methods])
target = pd.Series(100 / 3, ["Ankle boot", "T-shirt", "Trouser"])
panels = {method: (target, weights[method]) for method in methods}
keep_figure("rings", rings(panels, "share of the target → weight in the source"))

# %% [markdown]
# ```{glue:figure} rings
# :name: fig-open-fashion
# :alt: For each selector, nested rings that compare the target's classes with the chosen weights.
#
# The target's classes (inner ring) and the weights of the source's classes (outer ring), averaged
# over the seeds. A class has the same colour in every panel.
# ```
#
# ## Are they the paper's choices?
#
# Thin slices are hard to read in {numref}`fig-open-fashion`, so here are the numbers.

# %%
show_table(weights.dropna(axis=1, how="all").T, "Weights in percent.")

# %% [markdown]
# We judge each class by the 95% interval of its weight over the seeds. The class is *found* if the
# whole interval is above 20%, *added* if it is above 0.5%, and *dropped* if it is below 0.5%. The
# paper's solver, Sinkhorn, blurs the transport and so spreads the weight over more classes than our
# exact solver does. A class that we leave out therefore does not refute the paper's list.
#
# (figure4-shared)=
# (figure4-added)=

# %%
wass = weights["WaSS"].dropna()
shared = wass.reindex(["Ankle boot", "T-shirt"], fill_value=0)
by_seed = seed_weights(results, "open_set", "Fashion-MNIST", "9 0 1")
seeds = by_seed.reindex(columns=[*shared.index, "Bag"])
margins = [seeds["Ankle boot"] - 20, seeds["T-shirt"] - 20, 0.5 - seeds["Bag"]]
verdict = all_of(judge(margin.mean(), half_width(margin)) for margin in margins)
evidence = ", ".join(f"{n} gets {plus_minus(w.mean(), half_width(w))}%" for n, w in seeds.items())
grounds = f"{len(seeds)} seeds; subsampled images; exact weights, where the paper used Sinkhorn"
statement = "In Fashion-MNIST's open set, WaSS finds the two shared classes and drops Bag"
claim("figure4-shared", statement, verdict, evidence, grounds)

listed = by_seed.reindex(columns=["Dress", "Pullover", "Shirt", "Coat", "Sneaker"])
added = [judge(own.mean() - 0.5, half_width(own)) for _, own in listed.items()]
verdict = cannot_refute(all_of(added))
statement = "In that split WaSS also adds Dress, Pullover, Shirt, Coat and Sneaker"
claim("figure4-added", statement, verdict, f"It adds {added.count('holds')} of those 5", grounds)

expect(set(wass[wass > 0.5].index) == {*shared.index, "Dress"}, "only Dress is added")
quote(shared=shared.sum())

# %% [markdown]
# The shared classes are two thirds of the target, and WaSS gives them {glue:text}`shared:.0f`%.
# Dresses alone stand in for the trousers. The paper's longer list may come from its solver.

# %% [markdown]
# ## Figure 6: CIFAR-10
#
# Now the target is trucks, airplanes and automobiles. The source holds other images of the first
# two, and no automobiles. We have no numbers from the paper's rings, so we give no verdict.

# %%
weights = mean_weights(results, "open_set", "CIFAR-10", "9 0 1", include=["WaSS", *methods])
target = pd.Series(100 / 3, ["truck", "airplane", "automobile"])
panels = {method: (target, weights[method]) for method in methods}
keep_figure("cifar-rings", rings(panels, "share of the target → weight in the source"))

# %% [markdown]
# ```{glue:figure} cifar-rings
# :name: fig-open-cifar
# :alt: For each selector, nested rings that compare the target's classes with the chosen weights.
#
# The same rings for CIFAR-10.
# ```

# %%
show_table(weights.dropna(axis=1, how="all").T, "Weights in percent.")
truck, airplane = weights["WaSS"].reindex(["truck", "airplane"])
expect(truck > 60 and truck + airplane > 95, "trucks serve for the automobiles as well")
quote(truck=truck, airplane=airplane)

# %% [markdown]
# In {numref}`fig-open-cifar` WaSS gives airplanes {glue:text}`airplane:.0f`% and trucks
# {glue:text}`truck:.0f`%: trucks serve for the automobiles as well. That is a sensible match. But
# pre-training then has only two classes to tell apart, and has no reason to learn what separates a
# truck from an automobile.

# %% tags=["remove-input"]
results.footer()
