# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 7: what WaSS chooses in PACS
#
# The target is dogs, elephants and giraffes in one domain. The source is all seven classes in each
# of the other three.

# %% tags=["hide-input"]

from notebooks.lab.comparisons import before_and_after
from notebooks.lab.pages import quote, show
from notebooks.lab.plots import rings
from notebooks.lab.sources import show_origin

domains = ["art_painting", "cartoon", "photo", "sketch"]
panels = {f"Target: {name}": before_and_after("PACS", "0 1 2", domain=name) for name in domains}
caption = (
    "Inner ring: the 21 source classes. Outer ring: WaSS's weights; slices under 4% are unnamed."
)
show(rings(panels), caption)
same = [after.filter(regex="dog|elephant|giraffe").sum() for _, after in panels.values()]
quote(low=100 * min(same), high=100 * max(same))

# %% [markdown]
# Without seeing a target label, WaSS puts between {glue:text}`low:.0f`% and {glue:text}`high:.0f`%
# of the weight on the same three animals in other domains. Sketches are favoured even for
# photographs, probably because their features are compact.

# %% tags=["remove-input"]
show_origin("table1")
