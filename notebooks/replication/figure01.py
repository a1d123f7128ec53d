# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 1: forty random splits
#
# Four splits could be a lucky draw, so the paper repeats the comparison on forty random triples of
# target classes. It finds WaSS ahead, with ALL and PADA winning some splits of CIFAR-10.

# %% tags=["hide-input"]

from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.plots import means_by_dataset
from notebooks.lab.sources import (
    results,
    show_origin,
)
from notebooks.lab.statistics import SPLIT, by_unit

rows = results("random_splits")
table = by_unit(rows, SPLIT)
caption = "A dot is a split; a diamond is the mean, with its 95% interval."
show(means_by_dataset(table, "test accuracy (%)"), caption)
winners = table[list(PUBLISHED)].idxmax(axis=1).groupby("dataset", sort=False).value_counts()
wins = winners.unstack().reindex(columns=PUBLISHED).fillna(0).astype(int)
show_table(wins, "The number of splits in which each of the six selectors is best.")
quote(all=wins["ALL"].sum())
quote(seeds=rows["seed"].nunique(), wins=wins["WaSS"].sum(), splits=len(table))

# %% [markdown]
# Each split has {glue:text}`seeds` seed here, since the split is the unit of every test, and the
# `cpu` profile halves the source budget to 500 images. WaSS is best in {glue:text}`wins` of the
# {glue:text}`splits`, and ALL in {glue:text}`all`. Figures [9](figure09.py) and [10](figure10.py)
# test every pair of selectors on these runs.

# %% tags=["remove-input"]
show_origin("random_splits")
