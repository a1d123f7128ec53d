# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Add a selector
#
# A *selector* decides how much each source class counts in pre-training. On this page you write
# one, run it beside WaSS at two learning rates, and test whether the differences are more than
# noise. It takes two files, {download}`my_selectors.py <files/my_selectors.py>` and
# {download}`table1.yml <files/table1.yml>`. In a copy of the repository they are in
# `notebooks/extending/files/`. To make them your own, copy that folder to one beside it, such as
# `notebooks/extending/mine/`, and use the new path in the commands below.
#
# ## Write the function
#
# Every selector, built in or yours, is called with the same five arguments.
#
# | Argument | What it holds |
# |---|---|
# | `source`, `labels` | The source's features, a row for each image, and each row's class |
# | `target`, `target_labels` | The same for the labelled target images |
# | `rng` | A NumPy generator. Take any randomness from it, so that a run can be repeated |
#
# It returns one weight for each source class, in the order of the sorted labels, or one for each
# source image. The weights must not be negative, and need not sum to 1. Any further arguments are
# its *options*. This is `my_selectors.py`:
#
# ```{literalinclude} files/my_selectors.py
# ```
#
# ## Try it once
#
# Pass the function to `WassClassifier`, with its options in `selector_options`. The target here is
# 30 labelled images (*shots*) each of classes 0, 1 and 2 of the bundled sample: T-shirts, trousers
# and pullovers. A small backbone gives their features in seconds.

# %% tags=["parameters"]
target_classes = "0 1 2"
count = 2  # the source classes that the selector keeps

# %%
from files.my_selectors import nearest_classes

import wass
from wass.data import make_split
from wass.experiments import open_corpus

corpus = open_corpus("fashion-sample", backbone={"model": "resnet18.a1_in1k", "size": 64})
split, X = make_split(corpus, target_classes, seed=0, shots=30), corpus.features

# %%
model = wass.WassClassifier(
    "paper", nearest_classes, selector_options={"count": count}, folds=1, random_state=0
)
model.fit(X[split.shots], split.target_labels(split.shots), X[split.source], split.source_labels())
accuracy = model.score(X[split.test], split.target_labels(split.test))
print(f"It chose {model.source_classes_[model.weights_ > 0]}, and gets {accuracy:.1%} right")

# %% [markdown]
# ## Run it beside the others
#
# A *grid* is a YAML file that names a notebook and says what to run it on. This one, `table1.yml`,
# uses [the notebook behind the paper's Table 1](../runs/split.py), at a size that takes about a
# minute.
#
# ```{literalinclude} files/table1.yml
# :language: yaml
# ```
#
# - `notebook` is a path from the grid's folder. Correct it if you keep the grid somewhere else.
# - `backbone` is the network that gives the features. Without it you get the paper's ResNet-50.
# - `methods` names your selector as `module:function`, with the module beside the grid, and
#   `selector_options` gives its options.
# - Each of the `variants` runs all the methods again with something changed. **This is where you
#   change the learning rate**: `standard` keeps the paper's 0.0001, and `faster` is ten times that.
# - `source_budget` is the number of source images drawn for pre-training.
# - `datasets` lists the *splits*, each a choice of target classes. The rest are the source.
#
# [The guide to batches](../../book/batches.md) has every key. To run the grid, type this at the top
# of the repository, after `. .venv/bin/activate` if `make` set up your environment:
#
# ```sh
# wass run notebooks/extending/files/table1.yml --out my-results
# ```
#
# If you add a method, a seed or a variant and run it again, only the new rows are computed. The
# next cell runs the same command, into a temporary folder.

# %%
import subprocess
import sys
from tempfile import TemporaryDirectory

out = TemporaryDirectory()
command = [sys.executable, "-m", "wass", "run", "files/table1.yml", "--out", out.name]
print(subprocess.check_output(command, text=True).rpartition("Wrote")[0])  # less the scratch paths

# %% [markdown]
# ## Read the table
#
# The results take their name from the grid's file. They have a row for each variant, method and
# seed. To read your own run, replace `out.name` with the path of `my-results`. `show_table`
# needs Jupyter; in a script, print the table.

# %%
from pathlib import Path

from notebooks.lab import tables
from notebooks.lab.pages import expect, show_table
from notebooks.lab.statistics import against, by_unit
from wass.experiments.results import read_table

rows = read_table(Path(out.name), "table1")
means = rows.pivot_table(index="method", columns="variant", values="accuracy", sort=False)
show_table(means, "Test accuracy in percent, averaged over the seeds.")

mine, gains = "my_selectors:nearest_classes", means["faster"] - means["standard"]
expect(gains[mine] > 0 > gains["ALL"], "the higher rate helps the new selector and harms ALL")

# %% [markdown]
# Here the higher learning rate helps the new selector and harms ALL, which weights every class
# alike. So a ranking of selectors can depend on the rate. The control `target-only` trains no
# network, so the rate cannot change it.
#
# ## Show it on the book's own pages
#
# Each of the book's table pages looks up its results by the grid's name, and shows whatever methods
# it finds there. [The page of Table 1](../replication/table1.py) reads `table1`, which is why our
# grid has that name. To build it with your results in place of ours:
#
# ```sh
# make page PAGE=notebooks/replication/table1.py RESULTS=my-results
# ```
#
# Or open that one page with `make edit`, set `folder = "my-results"` in its first cell, and run it.
# Your selector appears under "Beside the other methods", and so does each further variant, as in
# "WaSS, faster". The page marks any of its conclusions that your results do not bear out. For the
# full table, add your method to a copy of `notebooks/runs/grids/table1.yml`; that needs
# [the real data sets](../../book/batches.md).
#
# ## Is the difference more than noise?
#
# Methods that share a seed get the same shots and the same initial network. So we take your
# selector's accuracy minus a rival's for each seed, and ask by a paired t-test whether these
# *gains* average zero. Holm's correction raises the p-values to allow for making several tests at
# once. The intervals are not corrected, so one may exclude zero while its p-value is over 0.05.

# %%
by_seed = by_unit(rows[rows["variant"] == "standard"], ["seed"])
tests = tables.describe_tests(against(by_seed, mine)).rename(columns={"splits won": "seeds won"})
show_table(tests, "Your selector's gain at the paper's learning rate, with its 95% interval.")

# %% [markdown]
# The same test compares two variants of one method. Here it measures the effect of the learning
# rate on your selector.

# %%
own = rows[rows["method"] == mine]
by_rate = own.pivot_table(index="seed", columns="variant", values="accuracy")
tests = tables.describe_tests(against(by_rate, "faster"))
show_table(tests.rename(columns={"splits won": "seeds won"}), "The faster rate's gain.")

# %% [markdown]
# A p-value under 0.05 says that the difference is unlikely to be the luck of the seeds. It speaks
# for this one split alone. [Add a data set](dataset.py) tests over several.
