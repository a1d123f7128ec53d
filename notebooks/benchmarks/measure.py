# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Benchmarks
#
# `make bench` runs each part in a kernel of its own, one at a time. Leave the machine idle.

# %% tags=["parameters"]
dataset = "cifar10"
target_classes = "0 1 2"
part = "rivals"
features = None
output = "wass-output"

# %%
import tempfile
from pathlib import Path

import numpy as np
import torch

from notebooks.lab.benchmarks.problems import blend, mapped_source, resized
from notebooks.lab.benchmarks.solvers import compare
from wass.data.splits import make_split
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table
from wass.paths import cache_dir

corpus = open_corpus(dataset, features)
split = make_split(corpus, target_classes, seed=0)
source, labels = corpus.features[split.source], corpus.numbers[split.source]
target = corpus.features[split.shots]
devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def on_every_device(series, *problem, rivals=()):
    for device in devices:
        for row in compare(*problem, rivals if device == "cpu" else (), device):
            yield {"series": series} | row


# %% [markdown]
# Each rival runs only up to the size at which it becomes slow.


# %%
def rivals():
    limits = {"dense HiGHS": 2800, "POT log Sinkhorn": 2800, "JCPOT": 2800, "ot.emd2": 42_000}
    for rows in (350, 1050, 2800, 4200, 42_000):
        names = [name for name, limit in limits.items() if rows <= limit]
        yield from on_every_device(
            "rows", *resized(source, labels, rows // 7), target, rivals=names
        )


def growth():
    large = resized(source, labels, 500)
    yield from on_every_device("95 classes", *large, target, rivals=["ot.emd2"])
    rows = np.concatenate([split.shots, split.test])
    rng = np.random.default_rng(0)
    for targets in (30, 100, 300, 1000, 3000):
        points = blend(corpus.features[rng.permutation(rows)], targets, rng)
        yield from on_every_device("targets", *resized(source, labels, 100), points)
    for classes in (5, 19, 95):
        kept = np.isin(labels, np.unique(labels)[:: 95 // classes])
        problem = resized(source[kept], labels[kept], 9500 // classes)
        yield from on_every_device("classes", *problem, target)


# %% [markdown]
# At ImageNet's size the target is ten images each of thirty classes, none of them in the source.


# %%
def imagenet():
    rank = np.arange(len(corpus.numbers)) - np.searchsorted(corpus.numbers, corpus.numbers)
    shots = corpus.features[(rank < 10) & (corpus.numbers % 10 < 3)]
    real = corpus.features[rank >= 10], corpus.numbers[rank >= 10]
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        mapped, codes = mapped_source(Path(folder, "source.npy"), *real, 1000, 1280)
        for rows in (128_000, 1_280_000):
            yield from on_every_device("mapped", mapped[:rows], codes[:rows], shots)


def networks():
    from notebooks.lab.benchmarks.networks import compare_embedding, compare_training
    from wass.data.datasets import SAMPLE, load_dataset
    from wass.embedding.backbone import Backbone

    drawn = np.random.default_rng(0).permutation(len(source))[:1000]
    codes = np.unique(labels[drawn], return_inverse=True)[1]
    for device in devices:
        pictures = load_dataset(SAMPLE).pictures[: 64 if device == "cpu" else 1024]
        yield from compare_embedding(Backbone.pretrained(device=device), pictures)
        yield from compare_training(source[drawn], codes, device)


# %%
parts = {"rivals": rivals, "growth": growth, "imagenet": imagenet, "networks": networks}
write_table(list(parts[part]()), output)
