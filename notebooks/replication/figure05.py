# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 5: the width of the embedding
#
# The paper compares WaSS with ALL when the layer that fine-tuning sees has 64 units and when it has
# 256. We use Table 1's splits of the two ten-class sets, with the same seeds at both widths.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

from notebooks.lab.pages import gain_text, quote, show
from notebooks.lab.sources import results, show_origin
from notebooks.lab.statistics import SPLIT, against, by_unit
from notebooks.lab.style import METHOD_COLOURS

narrow = results("ablations").query("variant == 'width 64'")
keys = [*SPLIT, "seed", "method"]
wide = results("table1").merge(narrow[keys], on=keys)
tables = {width: by_unit(rows, SPLIT) for width, rows in ((64, narrow), (256, wide))}
figure, axes = plt.subplots(1, 2, figsize=(7.5, 2.8), sharey=True)
both = pd.concat([narrow.assign(width=64), wide.assign(width=256)], ignore_index=True)
splits = both.groupby([*SPLIT, "method", "width"], sort=False)["accuracy"].mean().reset_index()
for axis, (dataset, part) in zip(axes, splits.groupby("dataset", sort=False), strict=True):
    style = {"hue": "method", "palette": METHOD_COLOURS, "ax": axis, "x": "width", "y": "accuracy"}
    sns.barplot(part, errorbar=None, alpha=0.35, legend=False, **style)
    sns.stripplot(part, dodge=True, jitter=False, legend=axis is axes[1], **style)
    axis.set(title=dataset, ylabel="test accuracy (%)")
sns.move_legend(axes[1], "upper left", bbox_to_anchor=(1, 1), title=None)
show(figure, "Bars are means, and dots are splits.")
gains = {width: against(table).loc["ALL"] for width, table in tables.items()}
quote(**{f"gain{w}": gain_text(g) for w, g in gains.items()})

# %% [markdown]
# WaSS's gain over ALL is {glue:text}`gain64` points at width 64, and {glue:text}`gain256` at 256
# (95% intervals over the splits, with two seeds). A narrower layer hurts both, and does not change
# their order.

# %% tags=["remove-input"]
show_origin("table1", "ablations")
