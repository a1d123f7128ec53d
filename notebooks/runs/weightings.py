# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Many weightings of one split
#
# Pre-trains on random class weights, and on WaSS's and uniform ones, and records each weighting's
# distance to the target beside the accuracy that it leads to.

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
weightings = 30
features = None
output = "wass-output"

# %%
import numpy as np
import ot

import wass
from notebooks.lab.trials import weight_columns
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

corpus = open_corpus(dataset, features)
split = make_split(corpus, target_classes, seed=0)
source, shots, test = (corpus.features[rows] for rows in (split.source, split.shots, split.test))
labels = split.source_labels()
classes, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
costs = ot.dist(source.astype(float), shots.astype(float), metric="euclidean")

# %% [markdown]
# Dirichlet draws range from nearly uniform to a couple of classes. Half are moved some way towards
# WaSS's weights, since few random ones come near the optimum.

# %%
rng = np.random.default_rng(0)
optimum = wass.select(source, labels, shots).weights
candidates = [("WaSS", optimum), ("ALL", np.full(len(classes), 1 / len(classes)))]
for number in range(weightings):
    drawn = rng.dirichlet(np.full(len(classes), 10 ** rng.uniform(-0.7, 0.5)))
    pull = rng.random() * (number % 2)
    candidates.append(("random", pull * optimum + (1 - pull) * drawn))

# %%
rows = []
for method, weights in candidates:
    model = wass.WassClassifier("paper", lambda *_, w=weights: w, folds=1, random_state=0)
    model.fit(shots, split.target_labels(split.shots), source, labels)
    measured = {
        "accuracy": 100 * model.score(test, split.target_labels(split.test)),
        "distance": ot.emd2((weights / sizes)[codes], [], costs, numItermax=10**8),
        "effective_classes": 1 / np.square(weights).sum(),
    }
    run = {"dataset": dataset, "domain": split.domain, "setting": "disjoint"}
    run |= {"target_classes": target_classes, "method": method, "seed": 0, "shots": 100}
    rows.append(run | measured | weight_columns(split, classes, weights))
write_table(rows, output).describe()
