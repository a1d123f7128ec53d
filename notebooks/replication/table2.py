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
# The book's results cover Office-31. The images of Office-Home and VisDA-2017 must be obtained from
# their owners. [Their experiments are ready to run](../../book/batches.md), and the tables below
# will then show their results.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row of the results is one method on one split with one seed. We average over the seeds.

# %%
import pandas as pd

from notebooks.lab import tables
from notebooks.lab.comparisons import basis, if_fair, judge_best, split_names
from notebooks.lab.names import PUBLISHED
from notebooks.lab.pages import claim, expect, gain_text, quote, show_table
from notebooks.lab.sources import Results, published
from notebooks.lab.statistics import SPLIT, against, by_unit, sole_winners, winners

results = Results(folder)
rows = tables.name_variants(results.whichever_ran("table2", "office_home", "visda"))
rows = rows[rows["method"].isin(methods or rows["method"])]
means = by_unit(rows, SPLIT, include=PUBLISHED)
names = pd.concat([split_names(results, experiment) for experiment in list(results.read)])
show_table(names.to_frame(), "The splits, which the other tables give by their class numbers.")

# %% [markdown]
# ## Beside the published table
#
# Each split has two lines, ours and the paper's. The paper reports WaSS as best in every split. As
# in Table 1, our networks are [trained to convergence](training.py).

# %%
paper = published().query("table == 2")
texts, best = tables.beside_published(rows, paper)
caption = (
    "Test accuracy in percent. Ours is the mean over the seeds with its 95% interval. The best of"
    " a line is bold. † In some seed all weight fell on one class, so nothing was pre-trained."
)
show_table(texts, caption, bold=best)

# %% [markdown]
# ## Beside the other methods

# %%
others = [method for method in rows["method"].unique() if method not in PUBLISHED]
caption = "Test accuracy in percent. Bold: the best of all methods, including the paper's six."
show_table(tables.with_intervals(rows, ["WaSS", *others]), caption, bold=winners(means))

# %% [markdown]
# ## These splits are too small and too easy
#
# Office-31's classes are small. A test set has as few as {glue:text}`tested:.0f` images, so one
# image is worth {glue:text}`worth:.1f` points. Every seed draws its test set from the same few
# images, so more seeds cannot remove that uncertainty. Our intervals include it, which is why even
# a score of 100% has an interval.
#
# The splits are also easy, although a class has as few as {glue:text}`fewest` labelled images. The
# next table scores each network twice: as early stopping left it, and with its last layer solved
# exactly, as a logistic regression. Target-only has no network, so it has only one score.

# %%
office = rows[rows["dataset"] == "Office-31"]
columns = {"early stopping": "accuracy", "exact last layer": "accuracy_converged"}
scores = pd.DataFrame({name: by_unit(office, SPLIT, key).mean() for name, key in columns.items()})
show_table(scores.reindex(office["method"].unique()), "Mean accuracy on Office-31 in percent.")

floor = scores["exact last layer"].min()
expect(floor > 98, "an exact last layer is almost always right, whatever the selector")
tested = office.reindex(columns=["test_images"])["test_images"].min()
quote(fewest=rows["fewest_shots"].min(), floor=floor, tested=tested, worth=100 / tested)

# %% [markdown]
# With an exact last layer every method averages {glue:text}`floor:.1f`% or more, even the network
# that was never pre-trained. These splits cannot tell selectors apart.
#
# ## Paired tests
#
# The tests are [those of Table 1](#table1-tests): first over the splits, then within each split.

# %%
show_table(tables.pooled_tests(rows), "WaSS's mean gain over the splits, with its 95% interval.")
by_split = tables.tests_by_split(rows[rows["method"].isin(PUBLISHED)])
show_table(by_split, "WaSS's gain in points. * p < 0.05 after Holm's correction within the line.")

# %% [markdown]
# ## The verdicts
#
# The paper claims that WaSS is best in every split. For each data set, that holds if WaSS beats all
# five rivals in all three splits, where a tie is not a win. A loss with p < 0.05 in any split
# refutes it.
#
# (table2-office31)=
# (table2-office-home)=
# (table2-visda)=


# %%
def judged(dataset, experiment):
    own = rows[rows["dataset"] == dataset]
    six = own[own["method"].isin(PUBLISHED)]
    if "WaSS" not in set(six["method"]):
        return "not tested", "The data set has not been run", "Its images must come from its owners"
    scores, lost = by_unit(six, SPLIT, include=PUBLISHED), tables.clear_losses(six)
    won, cases = sole_winners(scores)["WaSS"], len(by_unit(paper, SPLIT).loc[dataset])
    verdict = if_fair(judge_best(scores, "WaSS", lost, cases), six)
    evidence = (
        f"It is the sole best in {won.sum()} of {len(won)}, and loses {lost} clearly (p < 0.05)."
        f" It averages {scores['WaSS'].mean():.1f}%, and its gain over ALL is"
        f" {gain_text(against(scores).loc['ALL'])} points"
    )
    return verdict, evidence, basis(results, experiment, rows=own)


best_in = "WaSS is best in every split of "
claim("table2-office31", best_in + "Office-31", *judged("Office-31", "table2"))
claim("table2-office-home", best_in + "Office-Home", *judged("Office-Home", "office_home"))
claim("table2-visda", best_in + "VisDA-2017", *judged("VisDA-2017", "visda"))

# %% tags=["remove-input"]
results.footer()
