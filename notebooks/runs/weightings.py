# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Many weightings of one split
#
# WaSS rests on a claim: the nearer the weighted source is to the target, the better the transfer.
# To test it, this notebook pre-trains on many weightings of the source classes, and records each
# one's Wasserstein distance to the target beside the accuracy that it leads to.
#
# ```{literalinclude} grids/weightings.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
weightings: int = 30  # how many random ones
seeds: int = 1
features = None
output = "wass-output"

# %% tags=["hide-input"]
import numpy as np
import ot

import wass
from notebooks.lab.trials import CONVERGED, weight_columns
from wass.data import make_split
from wass.experiments import open_corpus, remembered, write_table

# %% [markdown]
# ## The split
#
# Each seed draws its split as [the main experiment](split.py) does.

# %%
corpus = open_corpus(dataset, features)
splits = [make_split(corpus, target_classes, seed) for seed in range(seeds)]
source, labels = corpus.features[splits[0].source], splits[0].source_labels()
classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)

# %% [markdown]
# ## The weightings
#
# Beside WaSS's weights and equal ones come random ones, from a Dirichlet distribution. These
# range from nearly uniform to a couple of classes. Half are moved some way towards WaSS's weights,
# since few random ones come near the optimum. Each seed has its own.


# %%
def candidates(split, seed):
    rng = np.random.default_rng(seed)
    optimum = wass.select(source, labels, corpus.features[split.shots]).weights
    yield from [("WaSS", optimum), ("ALL", np.full(len(classes), 1 / len(classes)))]
    for number in range(weightings):
        drawn = rng.dirichlet(np.full(len(classes), 10 ** rng.uniform(-0.7, 0.5)))
        pull = rng.random() * (number % 2)
        yield "random", pull * optimum + (1 - pull) * drawn


# %% [markdown]
# ## The loop
#
# Each weighting is handed to the paper's recipe as a selector that ignores its arguments. The
# *effective* number of classes is $k$ for equal weights on $k$ classes.


# %%
@remembered(regardless_of=["weightings", "seeds"])
def trial(weights, split, seed):
    shots, test = corpus.features[split.shots], corpus.features[split.test]
    training = CONVERGED | {"folds": 1, "random_state": seed}
    model = wass.WassClassifier("paper", lambda *_: weights, **training)
    model.fit(shots, split.target_labels(split.shots), source, labels)
    costs = ot.dist(source.astype(float), shots.astype(float), metric="euclidean")
    return {
        "accuracy": 100 * model.score(test, split.target_labels(split.test)),
        "distance": ot.emd2((weights / sizes)[codes], [], costs, numItermax=10**8),
        "effective_classes": 1 / np.square(weights).sum(),
    }


# %%
rows = []
for seed, split in enumerate(splits):
    for method, weights in candidates(split, seed):
        run = {"dataset": dataset, "domain": split.domain, "setting": "disjoint"}
        run |= {"target_classes": target_classes, "method": method, "seed": seed, "shots": 100}
        rows.append(run | trial(weights, split, seed) | weight_columns(split, classes, weights))
write_table(rows, output).describe()
