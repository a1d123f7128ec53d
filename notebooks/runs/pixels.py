# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Pre-training from pixels
#
# In the paper a frozen, pretrained network has already made good features, so the choice of source
# classes has little left to teach. Here the features must be learned. Each selector still weights
# the source classes on the pretrained features, but a small convolutional network is then trained
# from scratch on images drawn by those weights, and judged by a linear classifier on its features.
#
# ```{literalinclude} grids/pixels.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "cifar100"
target_classes = "72 4 95"
methods: list[str] = ["ALL", "RND", "MN", "PADA", "OSS", "WaSS", "WaSS-12", "untrained"]
seeds: int = 2
source_budget: int = 2000  # images drawn for pre-training
epochs: int = 8
learning_rate: float = 0.01  # at its peak
batch_size: int = 64
features = None
output = "wass-output"

# %% tags=["hide-input"]
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, pad

import wass
from notebooks.lab.probe import Probe
from notebooks.lab.trials import weight_columns
from wass.base.checks import check_names
from wass.base.devices import pick_device
from wass.data import load_dataset, make_split
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.plugins import is_plugin, load_plugin
from wass.selection.result import ranking
from wass.transfer.selectors import named_selectors, uniform

# %% [markdown]
# ## The methods
#
# The selectors are those of [the main experiment](split.py), with two more entries. WaSS puts its
# weight on very few classes, so `WaSS-12` spreads it evenly over WaSS's twelve best. `untrained`
# leaves the network at its random start.


# %% tags=["methods"]
def twelve_best(source, labels, target, target_labels, rng):
    selection = wass.select(source, labels, target)
    return ranking(selection.weights, selection.scores).argsort() < 12


SELECTORS = named_selectors() | {"wass-12": twelve_best, "untrained": uniform}

# %% tags=["checks"]
check_names([name.lower() for name in methods if not is_plugin(name)], SELECTORS, "method")
chosen = {name: SELECTORS.get(name.lower()) or load_plugin(name) for name in methods}

# %% [markdown]
# ## The network
#
# Three convolutions turn an image into 256 features. In training, each batch is shifted and
# flipped at random.


# %%
def make_body():
    blocks = []
    for inputs, outputs in pairwise([3, 16, 32, 64]):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        blocks += [convolution, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(2), nn.Flatten())


def as_tensor(images):
    channels = torch.tensor(images, device=pick_device()).reshape(*images.shape[:3], -1)
    return (channels.expand(-1, -1, -1, 3).permute(0, 3, 1, 2) - 120.0) / 64


def jitter(batch):
    top, left, flip = torch.randint(6, (3,)).tolist()
    height, width = batch.shape[2:]
    moved = pad(batch, (3, 3, 3, 3), "reflect")[..., top : top + height, left : left + width]
    return (moved.flip(3) if flip % 2 else moved).contiguous(memory_format=torch.channels_last)


# %% [markdown]
# It learns to tell the drawn source classes apart. Its last layer is then thrown away.


# %%
def pretrain(images, labels, epochs, seed):
    torch.manual_seed(seed)
    classes, codes = np.unique(labels, return_inverse=True)
    network = nn.Sequential(make_body(), nn.Linear(256, len(classes))).to(pick_device())
    pixels, answers = as_tensor(images), torch.tensor(codes, device=pick_device())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01)
    steps = max(10, epochs * -(-len(images) // batch_size))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, learning_rate, total_steps=steps)
    for _ in range(epochs):
        for rows in torch.randperm(len(images)).split(batch_size):
            optimiser.zero_grad()
            cross_entropy(network(jitter(pixels[rows])), answers[rows]).backward()
            optimiser.step()
            schedule.step()
    return network[0].eval().requires_grad_(False)


# %% [markdown]
# ## One trial
#
# Selection sees 30 labelled images of each target class. The learned features are scored with all
# 30, and with 5, as the mean over six disjoint fives.

# %%
corpus = open_corpus(dataset, features)
images = np.stack(load_dataset(dataset).subsample(np.bincount(corpus.numbers).max()).pictures)


def probe_accuracy(body, split, shots):
    seen, test = (body(as_tensor(images[rows])).cpu().numpy() for rows in (split.shots, split.test))
    labels, truth = split.target_labels(split.shots), split.target_labels(split.test)
    by_class = np.arange(len(labels)).reshape(len(set(labels)), 30)
    draws = [rows.ravel() for rows in np.split(by_class, 30 // shots, axis=1)]
    probes = [Probe().fit(seen[rows], labels[rows]) for rows in draws]
    return 100 * np.mean([probe.score(test, truth) for probe in probes])


# %%
@remembered(regardless_of=["methods", "seeds"])
def trial(selector, split, epochs, seed):
    source, labels = corpus.features[split.source], split.source_labels()
    target, target_labels = corpus.features[split.shots], split.target_labels(split.shots)
    weights = selector(source, labels, target, target_labels, np.random.default_rng(seed))
    weights = weights / np.sum(weights)
    drawn = list(wass.ClassSampler(labels, weights, source_budget, seed=seed))
    body = pretrain(images[split.source[drawn]], labels[drawn], epochs, seed)
    weighted = weight_columns(split, np.unique(labels), weights)
    return [{"shots": n, "accuracy": probe_accuracy(body, split, n)} | weighted for n in (5, 30)]


# %% [markdown]
# ## The loop
#
# On a GPU the convolutions do not repeat exactly, so neither do these rows.

# %%
rows = []
for seed in range(seeds):
    split = make_split(corpus, target_classes, seed, shots=30)
    for method, selector in chosen.items():
        run = {"dataset": dataset, "domain": "", "setting": "disjoint"}
        run |= {"target_classes": target_classes, "method": method, "seed": seed}
        scored = trial(selector, split, 0 if method == "untrained" else epochs, seed)
        rows += [run | row for row in scored]
write_table(rows, output).pivot_table(index="method", columns="shots", values="accuracy")
