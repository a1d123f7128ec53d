# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The source before and after weighting, in two dimensions
#
# Draws as many source images as the target has shots, uniformly and by WaSS's weights, and lays all
# three samples out in one UMAP.

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
features = None
output = "wass-output"

# %%
import numpy as np
import pandas as pd
import umap

import wass
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

corpus = open_corpus(dataset, features)
split = make_split(corpus, target_classes, seed=0)
labels, target = split.source_labels(), corpus.features[split.shots]
weights = wass.select(corpus.features[split.source], labels, target).weights

samples = {"target": split.shots}
for name, shares in {"uniform": np.ones_like(weights), "weighted": weights}.items():
    samples[name] = split.source[list(wass.ClassSampler(labels, shares, len(target)))]

# %%
rows = np.concatenate(list(samples.values()))
distinct, position = np.unique(rows, return_inverse=True)
layout = umap.UMAP(random_state=0, n_jobs=1).fit_transform(corpus.features[distinct])[position]

# With a single class, selection is the plain Wasserstein distance.
distances = {
    name: wass.select(corpus.features[drawn], np.zeros(len(drawn)), target).distance
    for name, drawn in samples.items()
}
points = pd.DataFrame({"dataset": dataset, "target_classes": target_classes, "x": layout[:, 0]})
points = points.assign(y=layout[:, 1], sample=np.repeat(list(samples), len(target)))
points = points.assign(name=corpus.names[corpus.numbers[rows]])
write_table(points.assign(distance=points["sample"].map(distances)), output).head()
