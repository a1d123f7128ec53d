# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Add a data set
#
# On this page you run WaSS, and [a selector of your own](selector.py), on your data.
# It takes three files, {download}`my_data.py <files/my_data.py>`,
# {download}`my_digits.yml <files/my_digits.yml>` and
# {download}`my_selectors.py <files/my_selectors.py>`. In a copy of the repository they are in
# `notebooks/extending/files/`.
#
# ## Say where the data is
#
# A grid can name a data set in three ways. Paths start at the grid's folder.
#
# | In the grid | What it names |
# |---|---|
# | `photos` | A folder with a subfolder of images for each class. They are embedded once |
# | `features.csv` | A [table of features](../../book/inputs.md) with a column `label` |
# | `"my_data:digits"` | A function, in a module that is beside the grid or installed |
#
# The function returns the items and their labels. The items may be a matrix of features, which is
# used as it is. Or they may be a list of image paths or image arrays, which the backbone turns into
# features. This is `my_data.py`:
#
# ```{literalinclude} files/my_data.py
# ```
#
# ## Look at what was read
#
# Classes are numbered from 0 in the order of their sorted labels, so "eight" comes first here.
# Result files give the classes by these numbers.

# %%
from contextlib import chdir

import numpy as np
import pandas as pd

from notebooks.lab.pages import show_table
from wass.experiments import open_corpus

with chdir("files"):  # as a run does, so that the module is found
    corpus = open_corpus("my_data:digits")
classes = pd.DataFrame({"name": corpus.names, "images": np.bincount(corpus.numbers)})
show_table(classes.T, "The classes, by number.")

# %% [markdown]
# ## Run the methods on it
#
# The grid, `my_digits.yml`, lists three *splits*. Each takes the classes that it names as the
# target, and leaves the other seven as the source. If you downloaded the grid, set `notebook` to
# the path of `notebooks/runs/split.py` in your copy of the repository.
#
# ```{literalinclude} files/my_digits.yml
# :language: yaml
# ```
#
# At the top of the repository, type:
#
# ```sh
# wass run notebooks/extending/files/my_digits.yml --out my-results
# ```
#
# The next cell does the same, into a temporary folder.

# %%
import subprocess
import sys
from tempfile import TemporaryDirectory

out = TemporaryDirectory()
command = [sys.executable, "-m", "wass", "run", "files/my_digits.yml", "--out", out.name]
print(subprocess.check_output(command, text=True).rpartition("Wrote")[0])  # less the scratch paths

# %% [markdown]
# ## Read the table
#
# To read your own run, replace `Results(out.name)` with `Results("my-results")`. The table
# `classes`, which is saved beside the rows, turns the classes' numbers back into names.

# %%
from notebooks.lab import tables
from notebooks.lab.sources import Results
from notebooks.lab.statistics import by_unit

results = Results(out.name)
rows = results.rows("my_digits")
names = results.rows("my_digits", "classes").set_index("number")["name"]
rows["target_classes"] = [" ".join(names[map(int, s.split())]) for s in rows["target_classes"]]
show_table(by_unit(rows, ["target_classes"]).T, "Test accuracy in percent, over the seeds.")

# %% [markdown]
# A test over the seeds would speak for one split alone. To speak for the data set, we average each
# split's seeds, and take your selector's accuracy minus a rival's on each split. A paired t-test
# asks whether these *gains* average zero.

# %% tags=["parameters"]
method = "my_selectors:nearest_classes"  # or another method of the grid

# %%
tests = tables.pooled_tests(rows, method)
show_table(tests, "The method's mean gain over the splits, with its 95% interval.")

# %% [markdown]
# Three splits leave wide intervals. To have twenty drawn at random, put `random: 20` in place of
# the list. If you name the grid `table1.yml`, [the book's own page](../replication/table1.py) can
# show its results, as [Add a selector](selector.py) explains.
