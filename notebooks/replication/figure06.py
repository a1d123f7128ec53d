# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 6: open-set weights on CIFAR-10
#
# The target is trucks, airplanes and automobiles. The source holds the first two and lacks
# automobiles.

# %% tags=["hide-input"]

from notebooks.lab.comparisons import open_set_rings
from notebooks.lab.pages import quote, show
from notebooks.lab.plots import rings
from notebooks.lab.sources import show_origin

panels = open_set_rings("CIFAR-10", "9 0 1")
show(rings(panels), "Inner ring: the target. Outer ring: the weights, averaged over seeds.")
weights = panels["WaSS"][1]
quote(truck=100 * weights["truck"], airplane=100 * weights["airplane"])

# %% [markdown]
# WaSS gives airplanes {glue:text}`airplane:.0f`% and trucks {glue:text}`truck:.0f`%. Trucks serve
# for the automobiles as well, which is sensible as transport and leaves pre-training with little
# but two classes to tell apart.

# %% tags=["remove-input"]
show_origin("open_set")
