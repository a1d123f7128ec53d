# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Table 2: other domains
#
# Here the target is three classes of one domain, and the source is every class of the other
# domains. The paper calls these splits disjoint, although the source keeps classes of the same
# name: Amazon's bicycles are there to help with the webcam's. It reports WaSS as best in every
# line.
#
# We ran Office-31 {cite:p}`saenko2010`. Office-Home and VisDA-2017 must be had from their owners.
# [Their grids are ready](../../book/batches.md), and their lines fill in once they have been run.

# %% tags=["hide-input"]
import pandas as pd

from notebooks.lab.names import CONTROLS, PUBLISHED, RIVALS
from notebooks.lab.pages import quote, show_table
from notebooks.lab.sources import folder_of, published, results, show_origin
from notebooks.lab.statistics import SPLIT, by_unit
from notebooks.lab.tables import beside_published, pooled_tests, tests_by_split, with_intervals

rows = pd.concat(results(name) for name in ("table2", "office_home", "visda") if folder_of(name))
caption = "Test accuracy in percent. Ours is the mean over the seeds, with its 95% interval."
show_table(beside_published(rows, published().query("table == 2"))[0], caption)
show_table(with_intervals(rows, ["WaSS", *RIVALS, *CONTROLS]), "Further selectors, and controls.")
best = by_unit(rows, SPLIT)[list(PUBLISHED)].idxmax(axis=1)
quote(best=(best == "WaSS").sum(), splits=len(best), fewest=rows["fewest_shots"].min())

# %% [markdown]
# WaSS has the highest mean of the six in {glue:text}`best` of {glue:text}`splits` splits.
# Office-31's classes are small, with as few as {glue:text}`fewest` labelled images. An epoch is
# then a single step, so the paper's schedule can leave the last layer unfinished. Once it converges
# these splits are too easy to tell selectors apart.

# %% tags=["hide-input"]
columns = {"paper's schedule": "accuracy", "converged last layer": "accuracy_converged"}
means = {
    name: by_unit(rows, SPLIT, value)[list(PUBLISHED)].mean() for name, value in columns.items()
}
show_table(
    pd.DataFrame(means).T, "Mean accuracy over the splits, on the same pre-trained networks."
)
caption = "WaSS's gain in points, paired by seed. A star: p < 0.05 after Holm's correction by line."
show_table(tests_by_split(rows), caption)
show_table(pooled_tests(rows), "The same over all splits, with the split as the unit.")

# %% tags=["remove-input"]
show_origin("table2", "office_home", "visda")
