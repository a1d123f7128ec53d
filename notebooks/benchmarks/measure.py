# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Measuring speed
#
# This notebook makes the rows behind [the page on speed](speed.py). It has four parts, and
# `make bench` runs each in a kernel of its own, one at a time. Leave the machine idle meanwhile.

# %% tags=["parameters"]
dataset = "cifar10"
target_classes = "0 1 2"
part = "rivals"  # or growth, imagenet, networks
sizes = [350, 1050, 2800, 4200, 42000]  # source rows, for the rivals
features = None
output = "wass-output"

# %%
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import ot
import torch

import wass
from notebooks.lab.benchmarks.measure import measured
from notebooks.lab.benchmarks.networks import compare_embedding
from notebooks.lab.benchmarks.solvers import compare, problem_size
from notebooks.lab.reference import dense_program
from wass.data.datasets import SAMPLE, load_dataset
from wass.data.splits import make_split
from wass.embedding.backbone import Backbone
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table
from wass.paths import cache_dir

# %% [markdown]
# ## Problems of any size
#
# The source and target are real features. Where a problem needs more rows than the data set has,
# each new row is a real one moved up to halfway towards another of its class.

# %%
corpus = open_corpus(dataset, features)
split = make_split(corpus, target_classes, seed=0)
source, labels = corpus.features[split.source], corpus.numbers[split.source]
target = corpus.features[split.shots]


# %%
def blend(rows, count, rng):
    if count <= len(rows):
        return rows[:count]
    first, second = rng.integers(len(rows), size=(2, count))
    share = rng.random((count, 1), np.float32) / 2
    return rows[first] * (1 - share) + rows[second] * share


def resized(rows, labels, per_class):
    rng, classes = np.random.default_rng(0), np.unique(labels)
    parts = [blend(rows[labels == label], per_class, rng) for label in classes]
    return np.concatenate(parts), np.repeat(classes, per_class)


# %% [markdown]
# `compare` times our two solvers, on the GPU too if there is one, and the bare matrix product of
# source and target. `measured` gives a call's result with its time and peak memory.

# %%
devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def ours(series, *problem):
    return [{"series": series} | row for device in devices for row in compare(*problem, device)]


# %% [markdown]
# ## The rivals
#
# Two rivals only find the distance at fixed, uniform class weights: POT's exact solver and its
# Sinkhorn iteration. Sinkhorn's blur ε is given in standard deviations of the costs, and its gap
# is measured from the exact solver's answer.


# %%
def costs(source, target):
    return ot.dist(source, target, metric="euclidean")


def spread(source, target):
    return costs(source[:: len(source) // 200 + 1], target).std()


def distance(source, codes, target, weights=None):
    sizes = np.bincount(codes)
    weights = ot.unif(len(sizes)) if weights is None else weights
    return ot.emd2((weights / sizes)[codes], [], costs(source, target), numItermax=10**9)


# %%
def emd(source, codes, target):
    return measured(partial(distance, source, codes, target), 4 if len(source) < 10_000 else 1)[1]


def log_sinkhorn(source, codes, target):
    masses = ot.unif(len(source)), ot.unif(len(target))  # `resized` makes the classes equal
    options = 0.02 * spread(source, target), "sinkhorn_log", 1000, 1e-4
    value, cost = measured(lambda: ot.sinkhorn2(*masses, costs(source, target), *options))
    return cost | {"gap": abs(value - distance(source, codes, target)) / value}


# %% [markdown]
# The other two also find the weights: the linear program written out in full for SciPy's HiGHS,
# and JCPOT. Each is judged by the true distance at its weights, against the optimum.


# %%
def judged(weights, value, *problem):
    exact = wass.select(*problem)
    error = np.abs(weights - exact.weights).sum() / 2
    return {"gap": abs(value - exact.distance) / value, "weight_error": error}


def highs(source, codes, target):
    (value, weights), cost = measured(lambda: dense_program(costs(source, target), codes))
    return cost | judged(weights, value, source, codes, target)


# %% [markdown]
# POT's JCPOT refuses a single source, so it gets the same one twice. Its stopping rule mistakes a
# tiny kernel for convergence, so it runs a fixed 200 iterations. It keeps the better of two blurs.


# %%
def jcpot(source, codes, target):
    problem, tries = (source, codes, target), []
    solve = partial(ot.bregman.jcpot_barycenter, [source, source], [codes, codes], target)
    for epsilon in np.array([0.1, 0.02]) * spread(source, target):
        with warnings.catch_warnings(action="ignore"):
            shares, cost = measured(partial(solve, epsilon, "euclidean", 200, 0))
        if np.isfinite(weights := shares / shares.sum()).all():
            tries.append(cost | judged(weights, distance(*problem, weights), *problem))
    return min(tries, key=lambda row: row["gap"])


# %% [markdown]
# To add a rival, give it a line here, with the most source rows that it should be asked to solve.

# %%
RIVALS = {
    "dense HiGHS": (highs, 2800),
    "POT log Sinkhorn": (log_sinkhorn, 2800),
    "JCPOT": (jcpot, 2800),
    "ot.emd2": (emd, 42_000),
}


def rival(name, series, source, labels, target):
    codes = np.unique(labels, return_inverse=True)[1]
    cost = RIVALS[name][0](source.astype(float), codes, target.astype(float))
    size = problem_size(source, labels, target)
    return {"series": series} | size | {"method": name, "device": "cpu"} | cost


# %%
def rivals():
    for rows in sizes:
        problem = *resized(source, labels, rows // len(np.unique(labels))), target
        yield from ours("rows", *problem)
        yield from (rival(name, "rows", *problem) for name in RIVALS if rows <= RIVALS[name][1])


# %% [markdown]
# ## Growth
#
# After one problem of CIFAR-100's full size, the source stays at 9,500 rows while first the target
# and then the number of classes grows.


# %%
def growth():
    large = *resized(source, labels, 500), target
    yield from [*ours("95 classes", *large), rival("ot.emd2", "95 classes", *large)]
    rows, rng = np.concatenate([split.shots, split.test]), np.random.default_rng(0)
    for targets in (30, 100, 300, 1000, 3000):
        points = blend(corpus.features[rng.permutation(rows)], targets, rng)
        yield from ours("targets", *resized(source, labels, 100), points)
    for classes in (5, 19, 95):
        kept = np.isin(labels, np.unique(labels)[:: 95 // classes])
        yield from ours("classes", *resized(source[kept], labels[kept], 9500 // classes), target)


# %% [markdown]
# ## ImageNet's size
#
# Each of a thousand classes blends one real class, and shifts it by a fifth of the step between
# two class means. They are interleaved in a float16 file, so that its first tenth holds them all.


# %%
def mapped_source(path, rows, labels, classes=1000, per_class=1280):
    rng, real = np.random.default_rng(0), [rows[labels == label] for label in np.unique(labels)]
    means = np.array([members.mean(axis=0) for members in real])
    file = np.lib.format.open_memmap(path, "w+", np.float16, (per_class * classes, rows.shape[1]))
    for code in range(classes):
        towards, away = means[rng.choice(len(real), 2, replace=False)]
        file[code::classes] = blend(real[code % len(real)], per_class, rng) + (towards - away) / 5
    file.flush()
    return np.load(path, mmap_mode="r"), np.tile(np.arange(classes), per_class)


# %% [markdown]
# The target is ten images each of thirty classes. None of those images is in the source.


# %%
def imagenet():
    rank = np.arange(len(corpus.numbers)) - np.searchsorted(corpus.numbers, corpus.numbers)
    shots = corpus.features[(rank < 10) & (corpus.numbers % 10 < 3)]
    real = corpus.features[rank >= 10], corpus.numbers[rank >= 10]
    with tempfile.TemporaryDirectory(dir=cache_dir()) as folder:
        mapped, codes = mapped_source(Path(folder, "source.npy"), *real)
        for rows in (128_000, 1_280_000):
            yield from ours("mapped", mapped[:rows], codes[:rows], shots)


# %% [markdown]
# ## Embedding
#
# `compare_embedding` takes the same pictures through our backbone and through a plain PyTorch loop
# at several batch sizes.


# %%
def networks():
    for device in devices:
        pictures = load_dataset(SAMPLE).pictures[: 64 if device == "cpu" else 1024]
        yield from compare_embedding(Backbone.pretrained(device=device), pictures)


# %%
parts = {"rivals": rivals, "growth": growth, "imagenet": imagenet, "networks": networks}
write_table(list(parts[part]()), output)
