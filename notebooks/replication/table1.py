# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Table 1: disjoint classes
#
# Four splits each of Fashion-MNIST {cite:p}`xiao2017`, CIFAR-10 and CIFAR-100
# {cite:p}`krizhevsky2009`, and PACS {cite:p}`li2017`. A split is named by the numbers of its three
# target classes. The paper reports WaSS as the best selector in nearly every line.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.pages import quote, show_table
from notebooks.lab.sources import published, results, show_origin
from notebooks.lab.statistics import SPLIT, by_unit
from notebooks.lab.tables import beside_published, pooled_tests, tests_by_split, with_intervals
from notebooks.lab.trials import CONTROLS, PUBLISHED, RIVALS

rows, paper = results("table1"), published().query("table == 1")
caption = "Test accuracy in percent. Ours is the mean over the seeds, with its 95% interval."
show_table(beside_published(rows, paper), caption)
means = by_unit(rows, SPLIT)
best = means[list(PUBLISHED)].idxmax(axis=1)
quote(best=(best == "WaSS").sum(), splits=len(best), seeds=rows["seed"].nunique())
quote(alone=(means.idxmax(axis=1) == "target-only").sum())

# %% [markdown]
# Over {glue:text}`seeds` seeds, WaSS is the best of the six in {glue:text}`best` of
# {glue:text}`splits` splits. Levels differ too: several published lines lie near chance, a third,
# and ours do not. [A later chapter](why_different.py) asks why.
#
# ## Rivals and controls

# %% tags=["hide-input"]
caption = "The same runs, for the selectors and controls that the paper lacks."
show_table(with_intervals(rows, ["WaSS", *RIVALS, *CONTROLS]), caption)

# %% [markdown]
# Ignoring the source altogether is the best of all ten methods in {glue:text}`alone` splits.
#
# ## Paired tests

# %% tags=["hide-input"]
show_table(pooled_tests(rows), "WaSS against each method over all splits; the split is the unit.")
caption = "WaSS's gain in points, paired by seed. A star: p < 0.05 after Holm's correction by line."
show_table(tests_by_split(rows), caption)

# %% [markdown]
# ## How training ended

# %% tags=["hide-input"]
trained = rows[rows["method"].isin(PUBLISHED)].groupby("dataset", sort=False)
columns = {
    "pre-training stopped early": trained["pretrain_stopped_early"].mean(),
    "fine-tuning stopped early": trained["finetune_stopped_early"].mean(),
    "all weight on one class": 1 - trained["source_used"].mean(),
}
caption = "Percent of runs. The others reached the cap; one class leaves nothing to pre-train on."
show_table(100 * pd.DataFrame(columns), caption)

# %% tags=["remove-input"]
show_origin("table1")
