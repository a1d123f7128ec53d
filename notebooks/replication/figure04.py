# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 4: open-set weights on Fashion-MNIST
#
# The target is ankle boots, T-shirts and trousers. The source holds the first two and lacks
# trousers. The paper has WaSS find the shared classes, add Dress, Pullover, Shirt, Coat and
# Sneaker, and drop Bag.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.comparisons import open_set_rings
from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.plots import rings
from notebooks.lab.sources import (
    show_origin,
)

panels = open_set_rings("Fashion-MNIST", "9 0 1")
show(rings(panels), "Inner ring: the target. Outer ring: the weights, averaged over seeds.")
weights = pd.DataFrame({method: 100 * outer for method, (_, outer) in panels.items()}).fillna(0)
show_table(weights.sort_values("WaSS", ascending=False).T, "The same weights, in percent.")
quote(shared=weights.loc[["Ankle boot", "T-shirt"], "WaSS"].sum())

# %% [markdown]
# WaSS puts {glue:text}`shared:.0f`% on the two shared classes, which are two thirds of the target.
# Dresses stand in for the trousers.

# %% tags=["remove-input"]
show_origin("open_set")
