# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 3: what WaSS chooses
#
# The targets are the first three classes: T-shirt, trouser and pullover in Fashion-MNIST; airplane,
# automobile and bird in CIFAR-10. The paper gets Dress, Shirt and Coat for the first, and sees deer
# rise from 14% to 20% in the second.

# %% tags=["hide-input"]

from notebooks.lab.comparisons import before_and_after
from notebooks.lab.pages import quote, show
from notebooks.lab.plots import rings
from notebooks.lab.sources import show_origin

panels = {name: before_and_after(name, "0 1 2") for name in ("Fashion-MNIST", "CIFAR-10")}
caption = "Inner ring: the source's equal shares. Outer ring: WaSS's weights, averaged over seeds."
show(rings(panels), caption)
fashion, cifar = (100 * after for _, after in panels.values())
quote(coat=fashion.get("Coat", 0.0), deer=cifar.get("deer", 0.0))

# %% [markdown]
# The choices make sense: garments for garments, and ships and trucks for the vehicles. Coat gets
# {glue:text}`coat:.1f`% and deer {glue:text}`deer:.1f`%.

# %% tags=["remove-input"]
show_origin("table1")
