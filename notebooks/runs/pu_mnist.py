# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Finding the ones in MNIST
#
# Images have two channels. In Original MNIST all use the first. In Colored MNIST the unlabelled
# images use the second, as do a tenth of the labelled ones.

# %% tags=["parameters"]
dataset = "mnist"
task = "Original MNIST"
seeds = 1
sizes = [400, 800]
prior = 0.1
features = None
output = "wass-output"

# %%
import numpy as np
from sklearn.preprocessing import minmax_scale

from notebooks.lab.positives import coloured, draw, score_methods
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

corpus = open_corpus(dataset, features)
ones = minmax_scale(corpus.features), corpus.numbers == 1
colours = {"Original MNIST": (0, 0), "Colored MNIST": (0.1, 1)}[task]

rows = []
for seed in range(seeds):
    rng = np.random.default_rng(seed)
    sample = coloured(draw(ones, ones, sizes, prior, True, rng), *colours, rng)
    rows += [{"source": task, "target": task} | row for row in score_methods(sample, prior, seed)]
write_table(rows, output).groupby("method", sort=False)[["accuracy", "recall"]].mean()
