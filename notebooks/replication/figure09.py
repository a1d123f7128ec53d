# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 9: paired t statistics
#
# Every pair of selectors is compared on [Figure 1](figure01.py)'s forty splits. In the paper,
# WaSS's line is positive throughout.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.comparisons import pairwise
from notebooks.lab.pages import quote, show
from notebooks.lab.plots import pair_heatmaps
from notebooks.lab.sources import show_origin

statistics = pairwise("t")
texts = {name: table.map("{:+.1f}".format) for name, table in statistics.items()}
figure = pair_heatmaps(statistics, texts, cmap="RdBu", vmin=-10, vmax=10)
show(
    figure,
    "The line's selector minus the column's: positive, and blue, where the line's is better.",
)
lines = pd.concat([table.loc["WaSS"] for table in statistics.values()])
quote(positive=(lines > 0).sum(), pairs=len(lines))

# %% [markdown]
# Here WaSS is ahead in {glue:text}`positive` of its {glue:text}`pairs` comparisons. The column to
# note is the first: every selector trails ALL, which selects nothing.

# %% tags=["remove-input"]
show_origin("random_splits")
