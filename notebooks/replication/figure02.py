# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Figure 2: the open set
#
# Now the source also holds other images of two of the three target classes. A good selector should
# find them. The paper reports that WaSS beats OSS on every data set, both in accuracy and in how
# near its weights are to the target's shares of those two classes.

# %% tags=["hide-input"]

from notebooks.lab.comparisons import shared_class_error
from notebooks.lab.pages import quote, show, show_table
from notebooks.lab.plots import means_by_dataset
from notebooks.lab.sources import (
    results,
    show_origin,
)
from notebooks.lab.statistics import SPLIT, by_unit
from notebooks.lab.tables import pooled_tests

rows = results("open_set")
accuracy = by_unit(rows, SPLIT)
errors = by_unit(shared_class_error(rows), SPLIT, "error")
caption = (
    "(a) Accuracy. A dot is one of Table 1's splits; a diamond the mean with its 95% interval."
)
show(means_by_dataset(accuracy, "test accuracy (%)", 2.1), caption)
caption = "(b) Total variation from half the weight on each shared class. Lower is better."
show(means_by_dataset(errors, "total variation", 1.9), caption)
show_table(pooled_tests(rows), "Accuracy over all splits, with the split as the unit.")
quote(seeds=rows["seed"].nunique(), wass=errors["WaSS"].mean(), oss=errors["OSS"].mean())

# %% [markdown]
# Each split has {glue:text}`seeds` seeds. The total variation averages {glue:text}`wass:.2f` for
# WaSS and {glue:text}`oss:.2f` for OSS.

# %% tags=["remove-input"]
show_origin("open_set")
