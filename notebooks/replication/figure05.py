# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 5: the width of the embedding
#
# Fine-tuning sees an image only through the last hidden layer of the pre-trained network. We take
# that layer to be the paper's *embedding*, and its number of units to be the *width*. The paper
# compares WaSS with [ALL](#selectors) at widths of 64 and 256. Its claim throughout is that WaSS
# leads; we have no numbers from this figure of the paper, so we give no separate verdict.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %% [markdown]
# [Table 1](table1.py) uses a width of 256. We rerun its splits of Fashion-MNIST and CIFAR-10 at a
# width of 64, and compare runs that have the same split, seed and method.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.pages import expect, gain_text, keep_figure, quote
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit
from notebooks.lab.style import colours
from notebooks.lab.tables import name_variants

results = Results(folder)
narrow = results.rows("ablations").query("variant == 'width 64'")
wide = name_variants(results.rows("table1")).merge(narrow[[*SPLIT, "seed", "method"]])
both = pd.concat([narrow.assign(width=64), wide.assign(width=256)])
accuracy = by_unit(both, [*SPLIT, "width"], include=["WaSS", "ALL"])

# %% tags=["hide-input"]
datasets = accuracy.dropna(axis=1, how="all").groupby("dataset", sort=False)
figure, axes = plt.subplots(1, max(len(datasets), 1), figsize=(7, 3), sharey=True, squeeze=False)
for axis, (dataset, part) in zip(axes[0], datasets, strict=False):
    for method, colour in colours(part.columns).items():
        splits = part[method].unstack("width").reindex(columns=[64, 256])
        axis.plot(["64", "256"], splits.T, color=colour, alpha=0.35, lw=0.8)
        axis.plot(["64", "256"], splits.mean(), color=colour, marker="D", lw=2, label=method)
    axis.set(title=dataset, xlabel="width", xmargin=0.2)
axes[0, 0].set_ylabel("test accuracy (%)")
axes[0, 0].legend()
keep_figure("widths", figure)

# %% [markdown]
# ```{glue:figure} widths
# :name: fig-widths
# :alt: For each data set, lines that join each method's test accuracy at widths 64 and 256.
#
# Accuracy at the two widths. A thin line is a split, and a thick line the mean.
# ```

# %%
at_64, at_256 = (by_unit(rows, SPLIT, include=["WaSS", "ALL"]) for rows in (narrow, wide))
gain_64, gain_256 = (against(table).loc["ALL"] for table in (at_64, at_256))
expect((at_64.mean() < at_256.mean())[["WaSS", "ALL"]].all(), "narrowing hurts both")
expect(gain_64["gain"] < 0 and gain_256["gain"] < 0, "ALL leads at both widths")
quote(narrow=gain_text(gain_64), wide=gain_text(gain_256), seeds=narrow["seed"].nunique())

# %% [markdown]
# A narrower layer lowers the mean accuracy of both methods a little, and does not change their
# order ({numref}`fig-widths`). WaSS's gain over ALL is {glue:text}`narrow` points at width 64 and
# {glue:text}`wide` at width 256. These are 95% intervals over the splits, each with
# {glue:text}`seeds` seeds.

# %% tags=["remove-input"]
results.footer()
