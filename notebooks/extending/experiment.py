# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Add an experiment
#
# When the book's notebooks do not ask your question, write one that does. Ours asks whether WaSS
# does better if no class may have more than a fifth of the weight, and whether the answer depends
# on the learning rate. It takes three files, {download}`weight_cap.py <files/weight_cap.py>`,
# {download}`weight_cap.yml <files/weight_cap.yml>` and [the data set of digits](dataset.py),
# {download}`my_data.py <files/my_data.py>`. In a copy of the repository they are in
# `notebooks/extending/files/`.
#
# ## Write the notebook
#
# An experiment is a notebook with a cell tagged `parameters`. It may be an `.ipynb` file, or a
# Python file whose cells begin with `# %%`, which JupyterLab opens as a notebook through jupytext.
# `wass run` executes it in the grid's folder, once for each case that the grid lists. Each
# execution is a *run*, for which it fills in four parameters.
#
# | Parameter | What it receives |
# |---|---|
# | `dataset` | The data set's name in the grid |
# | `target_classes` | One split, as class numbers |
# | `features` | The file of the embedded data set, for `open_corpus` |
# | `output` | The folder for this run's rows, for `write_table` |
#
# The other parameters are yours. This is `weight_cap.py`. To add a method, add a line to `methods`.
#
# ```{literalinclude} files/weight_cap.py
# ```
#
# The rows may have any columns. The book's functions for tables and tests need `dataset`,
# `target_classes`, `method`, `seed`, and `accuracy` in percent. A column `variant` keeps apart the
# runs that differ in something else.
#
# ## Write its grid
#
# In `weight_cap.yml`, `parameters` gives values that all runs share. `each` makes a run for every
# value in its list, here for two learning rates.
#
# ```{literalinclude} files/weight_cap.yml
# :language: yaml
# ```
#
# At the top of the repository, type:
#
# ```sh
# wass run notebooks/extending/files/weight_cap.yml --out my-results
# ```
#
# The next cell does the same, into a temporary folder.

# %%
import subprocess
import sys
from tempfile import TemporaryDirectory

out = TemporaryDirectory()
command = [sys.executable, "-m", "wass", "run", "files/weight_cap.yml", "--out", out.name]
print(subprocess.check_output(command, text=True).rpartition("Wrote")[0])  # less the scratch paths

# %% [markdown]
# ## Read the table
#
# The runs' rows are joined into one table, named after the grid. To read your own run, replace
# `Results(out.name)` with `Results("my-results")`.

# %%
from notebooks.lab import tables
from notebooks.lab.pages import expect, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, by_unit

results = Results(out.name)
rows = results.rows("weight_cap")
means = rows.pivot_table(index="method", columns="variant", values="accuracy", sort=False)
show_table(means, "Test accuracy in percent at each learning rate, averaged over the seeds.")

# %% [markdown]
# The notebook gives every method the same seeds, so a paired t-test can ask whether the capped
# method's gains over a rival average zero.

# %% tags=["parameters"]
method = "capped WaSS"  # or another method of the notebook

# %%
for variant, part in rows.groupby("variant"):
    tests = against(by_unit(part, ["seed"]), method)
    table = tables.describe_tests(tests).rename(columns={"splits won": "seeds won"})
    show_table(table, f"The gain of {method} at the {variant}, with its 95% interval.")
    expect((tests["p_holm"] >= 0.05).all(), "no p-value is under 0.05")

# %% [markdown]
# No p-value is under 0.05, so these few seeds cannot tell whether the cap helps. To narrow the
# intervals, raise `seeds` in the grid.
#
# ## Give it a page
#
# Copy this page, `notebooks/extending/experiment.py`. Delete the cell that runs the grid, and read
# your own results as above. Then add the copy to `_toc.yml`, and run `make book`.
