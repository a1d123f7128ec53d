# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 10: p-values
#
# These are the two-sided tests of [Figure 9](figure09.py), with Holm's correction over each data
# set's fifteen pairs. The paper claims p < 0.0001 in WaSS's favour against every other selector.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from notebooks.lab.comparisons import pairwise
from notebooks.lab.pages import p_text, quote, show
from notebooks.lab.plots import pair_heatmaps
from notebooks.lab.sources import show_origin

p_values, gains = pairwise("p_holm"), pairwise("gain")
signed = {name: -np.log10(table) * np.sign(gains[name]) for name, table in p_values.items()}
texts = {name: table.map(p_text) for name, table in p_values.items()}
figure = pair_heatmaps(signed, texts, cmap="RdBu", vmin=-8, vmax=8)
show(figure, "Darker is surer. Blue favours the line's selector, and red the column's.")
lines = pd.concat([table.loc["WaSS"] for table in signed.values()])
quote(wins=(lines > 4).sum(), losses=(lines < -4).sum(), pairs=len(lines))

# %% [markdown]
# That level is reached in WaSS's favour in {glue:text}`wins` of its {glue:text}`pairs` comparisons,
# and against it in {glue:text}`losses`. A small p-value does not say who won.

# %% tags=["remove-input"]
show_origin("random_splits")
