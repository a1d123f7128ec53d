# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figures 9 and 10: paired tests
#
# Every pair of [selectors](#selectors) is compared on [the random splits](figure01.py). For a pair,
# take the difference of their accuracies in each split. The *t statistic* is the mean of those
# differences divided by its standard error. A value beyond about ±2 is unlikely to be luck. In the
# paper's Figure 9, WaSS's statistic is positive against every other selector.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # every selector, or a list of the methods to compare

# %% [markdown]
# Controls such as target-only use no source, so they are left out unless you list them in
# `methods`.

# %%
import numpy as np
import pandas as pd

from notebooks.lab.comparisons import basis, if_complete, if_fair, pairwise
from notebooks.lab.names import CONTROLS, PUBLISHED
from notebooks.lab.pages import claim, expect, gain_text, keep_figure, p_text, quote
from notebooks.lab.plots import pair_heatmaps
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit
from notebooks.lab.tables import name_variants

results = Results(folder)
rows = name_variants(results.rows("random_splits"))
rows = rows[rows["method"].isin(methods or set(rows["method"]) - set(CONTROLS))]
statistics = pairwise(rows, "t")
texts = {name: table.map("{:+z.1f}".format) for name, table in statistics.items()}
keep_figure("statistics", pair_heatmaps(statistics, texts, limit=10))

# %% [markdown]
# ```{glue:figure} statistics
# :name: fig-t-statistics
# :alt: For each data set, a coloured grid of the t statistic for every pair of selectors.
#
# Paired t statistics. A cell is positive, and blue, where the selector named at the left beats the
# one named below.
# ```

# %%
lines = pd.concat(statistics.values())
wass, everything = (lines[lines.index == name].stack().dropna() for name in ("WaSS", "ALL"))
expect(len(everything) and (everything > 0).all(), "ALL is ahead of every other selector")
quote(ahead=(wass > 0).sum(), pairs=len(wass))

# %% [markdown]
# In {numref}`fig-t-statistics` WaSS is ahead in {glue:text}`ahead` of its {glue:text}`pairs`
# comparisons. ALL, which keeps every class, is ahead in all of its comparisons.
#
# ## Figure 10: p-values
#
# A *p-value* is the chance of a t statistic as far from zero as the one seen, if the two selectors
# were equally good. Testing many pairs raises the chance of a fluke, so we apply Holm's correction
# over all the pairs of each data set. A p-value does not say which selector won, so a cell's colour
# shows the winner. The smaller the p-value, the darker the colour.

# %%
p_values, gains = pairwise(rows, "p_holm"), pairwise(rows, "gain")
signed = {name: -np.log10(table) * np.sign(gains[name]) for name, table in p_values.items()}
texts = {name: table.map(p_text) for name, table in p_values.items()}
keep_figure("p_values", pair_heatmaps(signed, texts, limit=8))

# %% [markdown]
# ```{glue:figure} p_values
# :name: fig-p-values
# :alt: For each data set, a coloured grid of the corrected p-value for every pair of selectors.
#
# Corrected p-values. Blue favours the selector named at the left, and red the one named below.
# ```
#
# ## WaSS against the rest
#
# The paper claims p < 0.0001 in WaSS's favour against every other selector. That would make WaSS's
# lines in {numref}`fig-p-values` dark blue throughout. A loss with p < 0.05 refutes the claim,
# provided that the networks were [trained to convergence](training.py).
#
# (figure10-sure)=

# %%
lines = pd.concat(signed.values())
wass = lines[lines.index == "WaSS"].stack().dropna()  # above 4 means p < 0.0001 in its favour
lost = (wass < np.log10(0.05)).sum()
verdict = "refuted" if lost else "holds" if (wass > 4).all() else "not confirmed"
compared = by_unit(rows, ["dataset"]).reindex(["Fashion-MNIST", "CIFAR-10"], columns=PUBLISHED)
verdict = if_complete(verdict, compared.notna().all(axis=None))
verdict = if_fair(verdict, rows) if len(wass) else "not tested"
test = against(by_unit(rows, SPLIT, include=["ALL"])).loc["ALL"]
evidence = (
    f"Of {len(wass)} comparisons it wins {(wass > 4).sum()} at that level, and loses {lost} with"
    f" p < 0.05. Its gain over ALL is {gain_text(test)} points"
)
splits = f"{len(rows[SPLIT].drop_duplicates())} splits"
grounds = basis(results, "random_splits", splits)
statement = "On random splits, WaSS beats every other selector with p < 0.0001"
claim("figure10-sure", statement, verdict, evidence, grounds)

# %% tags=["remove-input"]
results.footer()
