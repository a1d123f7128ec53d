# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Pre-training from pixels
#
# Each selector weights the source on the backbone's features. A small convolutional network is then
# trained from scratch on a fixed number of images drawn by those weights, and judged by a probe on
# its features. Selection sees the 30 shots of each class; the 5-shot score averages over six
# disjoint fives of them.

# %% tags=["parameters"]
dataset = "cifar100"
target_classes = "72 4 95"
methods = ["ALL", "RND", "MN", "PADA", "OSS", "WaSS", "WaSS-12", "untrained"]
seeds = 2
source_budget = 2000
epochs = 8
features = None
output = "wass-output"

# %%
import numpy as np

import wass
from notebooks.lab.pixels import learn_features
from notebooks.lab.trials import weight_columns
from wass.data.datasets import load_dataset
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table
from wass.selection.solve import ranking
from wass.transfer.selectors import named_selectors

corpus = open_corpus(dataset, features)
images = np.stack(load_dataset(dataset).subsample(np.bincount(corpus.numbers).max()).pictures)


def twelve_best(source, labels, target, target_labels, rng):
    selection = wass.select(source, labels, target)
    return ranking(selection.weights, selection.scores).argsort() < 12


selectors = named_selectors() | {"wass-12": twelve_best, "untrained": named_selectors()["all"]}


# %%
def probe_accuracy(learned, labels, chosen):
    probe = wass.WassClassifier("target-only").fit(learned[chosen], labels[chosen])
    return 100 * probe.score(learned[90:], labels[90:])


rows = []
for seed in range(seeds):
    split = make_split(corpus, target_classes, seed, shots=30)
    classes, codes = np.unique(split.source_labels(), return_inverse=True)
    queries = np.concatenate([split.shots, split.test])
    _, labels = np.unique(split.target_labels(queries), return_inverse=True)
    seen = corpus.features[split.source], codes, corpus.features[split.shots], labels[:90]
    for method in methods:
        weights = selectors[method.lower()](*seen, np.random.default_rng(seed))
        weights = weights / weights.sum()
        drawn = list(wass.ClassSampler(codes, weights, source_budget, seed=seed))
        schedule = 0 if method == "untrained" else epochs
        pixels = images[split.source[drawn]]
        learned = learn_features(pixels, codes[drawn], images[queries], schedule, seed)
        for shots in (5, 30):
            draws = np.arange(90).reshape(3, -1, shots).swapaxes(0, 1).reshape(-1, 3 * shots)
            accuracy = np.mean([probe_accuracy(learned, labels, chosen) for chosen in draws])
            run = {"dataset": dataset, "domain": "", "setting": "disjoint"}
            run |= {"target_classes": target_classes, "method": method, "seed": seed}
            run |= {"shots": shots, "accuracy": accuracy}
            rows.append(run | weight_columns(split, classes, weights))
write_table(rows, output).pivot_table(index="method", columns="shots", values="accuracy")
