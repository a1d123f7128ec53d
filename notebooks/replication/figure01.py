# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 1: random splits
#
# The four splits of each data set in [Table 1](table1.py) could be a lucky draw. So the paper
# repeats the comparison of [its selectors](#selectors) on forty random triples of target classes
# from Fashion-MNIST, and forty from CIFAR-10. It finds WaSS ahead, though ALL and PADA win some
# splits.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# For each split and method, we average the accuracy over the seeds.

# %%
from notebooks.lab.comparisons import basis
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, expect, keep_figure, quote, show_table
from notebooks.lab.plots import means_by_dataset
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, by_unit, sole_winners
from notebooks.lab.tables import name_variants

results = Results(folder)
rows = name_variants(results.rows("random_splits"))
rows = rows[rows["method"].isin(methods or rows["method"])]
accuracy = by_unit(rows, SPLIT, include=PUBLISHED)
keep_figure("accuracy", means_by_dataset(accuracy, "test accuracy (%)"))
quote(seeds=rows["seed"].nunique(), splits=accuracy.groupby("dataset").size().max())

# %% [markdown]
# ```{glue:figure} accuracy
# :name: fig-random-splits
# :alt: For each data set and method, a row of dots that gives its test accuracy on each split.
#
# Test accuracy on random splits. A dot is a split, and a diamond the mean with its 95% interval.
# ```
#
# {numref}`fig-random-splits` shows {glue:text}`splits` splits of each data set, where the paper has
# forty. Each split is run with {glue:text}`seeds` seeds. The networks are [trained to
# convergence](training.py), but pre-training draws half as many source images as in Table 1. [The
# protocol](#unsettled) gives the cost of the full run.
#
# ## Who wins each split?
#
# Accuracy varies far more between splits than between selectors, so we compare the selectors within
# each split. The paper says that ALL and PADA win some splits of CIFAR-10. That holds if each of
# them beats the other five selectors in at least one split.
#
# (figure1-others-win)=

# %%
selectors = rows.loc[rows["weights"] != "", "method"].unique()
wins = sole_winners(accuracy[selectors]).groupby("dataset", sort=False).sum()
show_table(wins, "How many splits each selector wins. A tie counts for no one.")

cifar = accuracy.query("dataset == 'CIFAR-10'")[list(PUBLISHED)].dropna()
counts = sole_winners(cifar)[["ALL", "PADA"]].sum()
verdict = "not tested" if cifar.empty else "holds" if (counts > 0).all() else "not confirmed"
evidence = f"Of {len(cifar)} splits, ALL wins {counts['ALL']} and PADA wins {counts['PADA']}"
grounds = basis(results, "random_splits", f"{len(cifar)} splits")
statement = "ALL and PADA win some random splits of CIFAR-10"
claim("figure1-others-win", statement, verdict, evidence, grounds)

total = wins.sum().reindex(["ALL", "WaSS"], fill_value=0)
expect(total["ALL"] == wins.sum().max(), "ALL wins most often")
quote(all=total["ALL"], wass=total["WaSS"])

# %% [markdown]
# ALL does not merely win some splits: it wins most often. Over both data sets it wins
# {glue:text}`all`, and WaSS wins {glue:text}`wass`. The paper's Figures 9 and
# [10](figure10.py) test every pair of selectors on these runs.

# %% tags=["remove-input"]
results.footer()
