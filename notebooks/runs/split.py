# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # One split
#
# Runs every method on one choice of target classes, for each seed and variant. `protocol` takes
# the fields of `notebooks.lab.trials.Protocol`, and each variant changes some of them.

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
protocol = {"seeds": 1}
variants = {"standard": {}}
features = None  # the file that `wass run` prepared; with None the data set is embedded here
output = "wass-output"

# %% tags=["checks"]
import numpy as np

from notebooks.lab.trials import Protocol, run_trials
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

protocols = {name: Protocol.from_options(protocol | changes) for name, changes in variants.items()}

# %%
corpus = open_corpus(dataset, features)
rows = [
    {"dataset": dataset, "target_classes": target_classes, "variant": name, **row}
    for name, variant in protocols.items()
    for row in run_trials(corpus, target_classes, variant)
]
table = write_table(rows, output)
table.pivot_table(index="method", columns="variant", values="accuracy", sort=False).round(1)

# %% [markdown]
# The rows give classes by number. This table names them.

# %%
sizes = np.bincount(corpus.numbers, minlength=len(corpus.names))
classes = {"dataset": dataset, "number": range(len(sizes)), "name": corpus.names, "images": sizes}
write_table(classes, output, "classes").head()
