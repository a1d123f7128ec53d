# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Table 2: other domains
#
# Some data sets show the same classes in several *domains*: Office-31 {cite:p}`saenko2010` has shop
# pictures from Amazon, and office photographs from a DSLR camera and from a webcam. Here the target
# is three classes of one domain, and the source is every class of the other domains. The paper
# calls these splits disjoint, although the source keeps classes of the same name: Amazon's bicycles
# are there to help with the webcam's. The methods are [those of Table 1](#selectors).
#
# The book's results cover Office-31. Office-Home and VisDA-2017 must be had from their owners.
# [Their grids are ready](../../book/batches.md), and their lines fill in once they have been run.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row is one method on one split with one seed. We average over the seeds.

# %%
import pandas as pd

from notebooks.lab import tables
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import SPLIT, by_unit, winners

results = Results(folder)
rows = tables.name_variants(results.whichever_ran("table2", "office_home", "visda"))
rows = rows[rows["method"].isin(methods or rows["method"])]
means = by_unit(rows, SPLIT, include=PUBLISHED)

# %% [markdown]
# (table2-office31)=
# (table2-office-home)=
# (table2-visda)=
# ## Beside the published table
#
# Each split has two lines, ours and the paper's. The paper reports WaSS as best in every split.

# %%
texts, best = tables.beside_published(rows, published().query("table == 2"))
caption = (
    "Test accuracy in percent. Ours is the mean over the seeds with its 95% interval. The best of"
    " a line is bold. † In some seed all weight fell on one class, so nothing was pre-trained."
)
show_table(texts, caption, bold=best)


# %%
def judged(dataset):
    six = means[list(PUBLISHED)].query("dataset == @dataset").dropna(subset="WaSS")
    won = winners(six)["WaSS"]
    if won.empty:
        return None, "The data set has not been run"
    return won.all(), f"It is best in {won.sum()} of {len(won)}"


claim("table2-office31", "WaSS is best in every split of Office-31", *judged("Office-31"))
claim("table2-office-home", "WaSS is best in every split of Office-Home", *judged("Office-Home"))
claim("table2-visda", "WaSS is best in every split of VisDA-2017", *judged("VisDA-2017"))

# %% [markdown]
# ## Beside the other methods

# %%
others = [method for method in rows["method"].unique() if method not in PUBLISHED]
caption = "Test accuracy in percent. Bold: the best of all methods, including the paper's six."
show_table(tables.with_intervals(rows, ["WaSS", *others]), caption, bold=winners(means))

# %% [markdown]
# ## These splits are too easy
#
# Office-31's classes are small, with as few as {glue:text}`fewest` labelled images. An epoch of
# fine-tuning is then a single step, so the paper's schedule can leave the last layer unfinished. To
# see what that costs, each run also scored its network with the last layer solved to convergence.

# %%
office = rows[rows["dataset"] == "Office-31"]
columns = {"paper's schedule": "accuracy", "converged last layer": "accuracy_converged"}
scores = pd.DataFrame({name: by_unit(office, SPLIT, key).mean() for name, key in columns.items()})
show_table(scores, "Mean accuracy on Office-31 in percent, from the same pre-trained networks.")

floor = scores["converged last layer"].min()
results.expect(floor > 98, "a converged last layer is almost always right, whatever the selector")
quote(fewest=rows["fewest_shots"].min(), floor=floor)

# %% [markdown]
# With a converged last layer every network scores {glue:text}`floor:.1f`% or more, even the one
# that was never pre-trained. These splits cannot tell selectors apart.
#
# ## Paired tests
#
# The tests are [those of Table 1](#table1-lead): first over the splits, then within each split.

# %%
show_table(tables.pooled_tests(rows), "WaSS's mean gain over the splits, with its 95% interval.")
by_split = tables.tests_by_split(rows[rows["method"].isin(PUBLISHED)])
show_table(by_split, "WaSS's gain in points. * p < 0.05 after Holm's correction within the line.")

# %% tags=["remove-input"]
results.footer()
