# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Measuring speed
#
# This notebook makes the rows behind [the solver's speed](solver_speed.py). `make bench` runs its
# first three parts, each in a kernel of its own, in about six minutes on two cores. `make gpu` runs
# the fourth. Leave the machine idle meanwhile.

# %% tags=["parameters"]
dataset = "cifar10"
target_classes = "0 1 2"
part = "rivals"  # or growth, imagenet, gpu
sizes = [350, 1050, 2800, 4200, 42000]  # source rows
target_sizes = [100, 300, 1000, 3000, 10000]  # for the growth
classes = 1000  # for ImageNet's size
features = None
output = "wass-output"

# %%
import hashlib
import warnings
from functools import partial

import numpy as np
import ot
import torch

import wass
from notebooks.lab.benchmarks.measure import measured
from notebooks.lab.benchmarks.solvers import command, compare, problem_size
from notebooks.lab.reference import dense_program
from wass.base.paths import cache_dir, replacing
from wass.data import make_split
from wass.experiments import open_corpus, write_table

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
# source and target. It also clocks the solver's phases, in the columns `seconds_…`. `measured`
# gives a call's result with its time and peak memory.

# %%
devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def ours(series, *problem, **options):
    rows = (row for device in devices for row in compare(*problem, device, **options))
    return [{"series": series} | row for row in rows]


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
        yield from ours("rows", *problem, rounds=5)
        yield from (rival(name, "rows", *problem) for name in RIVALS if rows <= RIVALS[name][1])


# %% [markdown]
# ## Growth
#
# First the target grows, against a source of about 20,000 rows. Then a source of about 9,500 is
# divided into more and more classes.


# %%
def growth():
    names, rng = np.unique(labels), np.random.default_rng(0)
    large = resized(source, labels, sizes[0] // len(names))
    held_out = corpus.features[np.concatenate([split.shots, split.test])]
    for count in target_sizes:
        points = blend(rng.permutation(held_out), count, rng)
        yield from ours("targets", *large, points, solvers=["exact"], rounds=2)
    for step in (19, 5, 1):
        kept = np.isin(labels, names[::step])
        problem = *resized(source[kept], labels[kept], sizes[1] // len(names[::step])), target
        yield from ours("classes", *problem, solvers=["exact"])


# %% [markdown]
# ## ImageNet's size
#
# Each of a thousand classes blends one real class, and shifts it by a fifth of the step between
# two class means. They are interleaved in a float16 file, so that its first tenth holds them all.


# %%
def write_source(path, rows, labels, count):
    rng, real = np.random.default_rng(0), [rows[labels == label] for label in np.unique(labels)]
    means = np.array([members.mean(axis=0) for members in real])
    file = np.lib.format.open_memmap(path, "w+", np.float16, (count, rows.shape[1]))
    for code in range(classes):
        towards, away = means[rng.choice(len(real), 2, replace=False)]
        made = blend(real[code % len(real)], count // classes, rng) + (towards - away) / 5
        file[code::classes] = torch.from_numpy(made).half().numpy()  # NumPy's cast is slow
    file.flush()


# %% [markdown]
# The target is ten images each of thirty classes. None of those images is in the source. The files
# take 5 GB, and stay in the cache's folder `benchmarks` until you delete it.


# %%
def imagenet_files(count):
    rank = np.arange(len(corpus.numbers)) - np.searchsorted(corpus.numbers, corpus.numbers)
    shots = corpus.features[(rank < 10) & (corpus.numbers % 10 < 3)]
    folder = (
        cache_dir() / "benchmarks" / f"{hashlib.sha256(shots).hexdigest()[:12]}-{classes}-{count}"
    )
    if not (folder / "source.npy").exists():
        with replacing(folder / "source.npy") as path:
            np.save(folder / "target.npy", shots)
            np.save(folder / "source_labels.npy", np.arange(count) % classes)
            write_source(path, corpus.features[rank >= 10], corpus.numbers[rank >= 10], count)
    return folder / "source.npy", folder / "target.npy"


# %% [markdown]
# `command` times `wass select source.npy target.npy --json`, from the start of Python to its exit.


# %%
def imagenet():
    files = imagenet_files(sizes[-1])
    mapped, shots = np.load(files[0], mmap_mode="r"), np.load(files[1])
    for rows in sizes:
        problem = mapped[:rows], np.arange(rows) % classes, shots
        yield from ours("mapped", *problem, rounds=1)
    yield {"series": "mapped"} | problem_size(*problem) | command(*files, rounds=2)


# %% [markdown]
# ## Beside GeomLoss
#
# GeomLoss is a Sinkhorn solver that is made for GPUs. Like POT's, it finds only the distance at
# uniform weights. Its time includes the copy to the device, as ours does. Its gap is measured from
# our exact distance at those weights.


# %%
def geomloss(source, codes, target, device):
    from geomloss import SamplesLoss

    blur = 0.02 * float(spread(source, target))
    loss = SamplesLoss("sinkhorn", p=1, blur=blur, scaling=0.9, debias=False, backend="tensorized")

    def solve():
        return loss(*(torch.from_numpy(rows).to(device) for rows in (source, target))).item()

    value, cost = measured(solve, 3)
    uniform = wass.select(source, codes, target, max_weight=1 / len(np.unique(codes))).distance
    return {"method": "GeomLoss", "device": device, "gap": abs(value - uniform) / value} | cost


def gpu():
    for rows in sizes:
        problem = *resized(source, labels, rows // len(np.unique(labels))), target
        yield from ours("gpu", *problem, rounds=2)
        yield {"series": "gpu"} | problem_size(*problem) | geomloss(*problem, devices[-1])


# %%
parts = {"rivals": rivals, "growth": growth, "imagenet": imagenet, "gpu": gpu}
write_table(list(parts[part]()), output)
