# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The paper's Figure 2: the open set
#
# In the *open-set* setting, two of the three target classes are also in the source, with different
# images. A good selector should find those shared classes. The paper compares WaSS with
# [OSS](#selectors), which was designed for this setting, and reports that WaSS wins on every data
# set: its classifier is more accurate, and its weights pick out the shared classes better.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# For each split and method, we average the accuracy over the seeds.

# %%
import pandas as pd

from notebooks.lab.comparisons import all_of, basis, class_names, class_weights, if_fair
from notebooks.lab.pages import claim, expect, keep_figure, quote, show_table
from notebooks.lab.plots import means_by_dataset
from notebooks.lab.sources import Results
from notebooks.lab.statistics import SPLIT, against, by_unit, judge
from notebooks.lab.tables import describe_tests, name_variants

results = Results(folder)
rows = name_variants(results.rows("open_set"))
rows = rows[rows["method"].isin(methods or rows["method"])]
accuracy = by_unit(rows, SPLIT, include=["WaSS", "OSS"])
keep_figure("accuracy", means_by_dataset(accuracy, "test accuracy (%)"))
quote(seeds=rows["seed"].nunique())

# %% [markdown]
# ## Accuracy
#
# ```{glue:figure} accuracy
# :name: fig-open-accuracy
# :alt: For each data set and method, dots that give the test accuracy of each open-set split.
#
# Accuracy in the open set. A dot is one of Table 1's splits, averaged over {glue:text}`seeds`
# seeds. A diamond is the mean with its 95% interval.
# ```
#
# The intervals in {numref}`fig-open-accuracy` are wide because the splits differ. Paired tests
# remove that variation, by comparing the methods within each split.

# %%
tests = against(accuracy)
show_table(describe_tests(tests), "WaSS's mean gain over all the splits, with its 95% interval.")
expect(tests.loc["OSS", "p_holm"] >= 0.05, "WaSS cannot be told from OSS overall")

# %% [markdown]
# The paper's claims are about every data set, so we test each data set separately. A claim holds
# only if it holds on all four, and is refuted if it is refuted on any.
#
# (figure2-accuracy)=

# %%
DATASETS = {"Fashion-MNIST", "CIFAR-10", "PACS", "CIFAR-100"}


def on_each_dataset(table, measure, sign, digits):
    """The verdict on WaSS's lead over OSS, and the differences. `sign` is −1 if less is better."""
    parts = table[["WaSS", "OSS"]].groupby("dataset", sort=False)
    tests = {name: against(part).loc["OSS"] for name, part in parts}
    verdicts = [judge(sign * test["gain"], test["half_width"]) for test in tests.values()]
    verdict = all_of([*verdicts, *("not tested" for _ in DATASETS - set(tests))])
    gaps = [
        f"{test['gain']:+.{digits}f} ± {test['half_width']:.{digits}f}".replace("-", "−")
        + f" on {name}"
        for name, test in tests.items()
    ]
    return verdict, f"In {measure}, WaSS minus OSS is " + ", ".join(gaps)


statement = "In the open set WaSS is more accurate than OSS on every data set"
grounds = basis(results, "open_set", "two shared classes")
verdict, evidence = on_each_dataset(accuracy, "points of accuracy", 1, digits=1)
claim("figure2-accuracy", statement, if_fair(verdict, rows), evidence, grounds)

# %% [markdown]
# ## Weights
#
# The shared classes are the first two of the split. The ideal weights give half to each of them,
# and nothing to any other class. We measure a selector's error by *total variation*, the share of
# its weight that would have to move to reach the ideal. It is 0 for the ideal weights, and 1 if the
# shared classes get nothing. In PACS, only the classes of the target's own domain count as shared.


# %%
def total_variation(rows, names):
    errors = {}
    for index, weights in class_weights(rows, names).iterrows():
        domain, numbers = rows.loc[index, "domain"], rows.loc[index, "target_classes"].split()
        shared = [f"{domain}/{names[int(n)].split('/')[-1]}".lstrip("/") for n in numbers[:2]]
        errors[index] = 1 - weights.reindex(shared).clip(upper=0.5).sum()
    return pd.Series(errors)


selected = rows[rows["weights"] != ""]
error = pd.Series(index=selected.index, dtype=float)
for dataset, part in selected.groupby("dataset"):
    error.update(total_variation(part, class_names(results, "open_set", dataset)))
errors = by_unit(selected.assign(error=error), SPLIT, "error", include=["WaSS", "OSS"])
figure = means_by_dataset(errors, "total variation")
for axis in figure.axes:
    axis.set(xlim=(-0.1, 1.1), xticks=[0, 0.5, 1])
keep_figure("errors", figure)

# %% [markdown]
# ```{glue:figure} errors
# :name: fig-open-weights
# :alt: For each data set and selector, dots that give the total variation of each split's weights.
#
# How far each selector's weights are from the ideal, which gives half to each shared class. Lower
# is better.
# ```
#
# (figure2-weights)=

# %%
means = errors[["WaSS", "OSS"]].groupby("dataset").mean().dropna()
nearer = means["WaSS"] < means["OSS"]
statement = "WaSS's weights pick out the shared classes better than OSS's, on every data set"
grounds = f"{rows['seed'].nunique()} seeds; subsampled images; our own reading of OSS's weights"
verdict, evidence = on_each_dataset(errors, "the weights' error (lower is better)", -1, digits=2)
claim("figure2-weights", statement, verdict, evidence, grounds)
expect(len(nearer) and nearer.all(), "WaSS finds the shared classes better than OSS")
quote(wass=errors["WaSS"].mean(), oss=errors["OSS"].mean())

# %% [markdown]
# So one of the paper's two claims holds. WaSS finds the shared classes better, with a mean total
# variation of {glue:text}`wass:.2f` against OSS's {glue:text}`oss:.2f`
# ({numref}`fig-open-weights`). But the better weights do not give a better classifier: in accuracy
# the two cannot be told apart.

# %% tags=["remove-input"]
results.footer()
