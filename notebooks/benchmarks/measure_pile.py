# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing a large pile
#
# This notebook times the rounds of labelling on a pile's features, for
# [the test on piles](../beyond/pile_test.py). `make bench` runs it once for each size.

# %% tags=["parameters"]
size: int = 10_000
output = "wass-output"

# %% [markdown]
# The features are made up, with the widths of ResNet-18's three layers. There are ten common
# classes, and an eleventh with a thousandth of the images.

# %%
import resource
import sys

import numpy as np

from notebooks.lab.benchmarks.measure import timed
from wass.experiments import write_table
from wass.pile.spreading import Pile

rng = np.random.default_rng(0)
labels = rng.choice(10, size, p=rng.dirichlet(np.full(10, 2)))
labels[rng.permutation(size)[: size // 1000]] = 10


def made_up(width, kind):
    means = rng.random((11, width), np.float32)
    parts = (means[part] for part in np.array_split(labels, 100))
    return np.vstack([(p + 4 * rng.random(p.shape, "f4")).astype(kind) for p in parts])


layers = [made_up(512, np.float32), made_up(2304, np.float16), made_up(1152, np.float16)]

# %% [markdown]
# A round learns from the labels so far, and chooses twenty more. The memory is the most that the
# whole process ever held, with the features and the libraries.


# %%
def one_round(rows):
    return np.r_[rows, pile.choose(pile.learn(rows, labels[rows]), 20).rows]


pile, preparing = timed(lambda: Pile(layers))
rows, rounds = np.zeros(0, int), []
for _ in range(10):
    rows, seconds = timed(lambda rows=rows: one_round(rows))
    rounds.append(seconds)

unit = 1 if sys.platform == "darwin" else 1024
row = {"size": size, "method": "ours", "seconds_to_prepare": preparing}
row |= {"seconds_a_round": np.median(rounds), "seconds_slowest_round": max(rounds)}
row["mebibytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20
row["labels_to_find_rare"] = next(iter(np.flatnonzero(labels[rows] == 10) + 1), np.nan)
write_table([row], output)
