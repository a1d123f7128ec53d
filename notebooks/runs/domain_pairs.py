# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Shares and accuracy across pairs of domains
#
# A trial takes up to 1,000 labelled images of one domain, and unlabelled images of another in
# random shares. It scores the estimated shares against the sample's own, and the predictions by
# plain accuracy. [The page on proportions](../shift/proportions.py) reads the rows.
#
# `method="auto"` was developed on [one grid](grids/domain_pairs_development.yml), and is tested
# on the other:
#
# ```{literalinclude} grids/domain_pairs.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "office31"
pairs: list[str] = ["amazon webcam"]  # the source's domain, then the target's
source_size: int = 1000
target_size: int = 200
seeds: int = 1
rival_seeds: int = 2  # the slower methods get only so many of the seeds
features = None
output = "wass-output"

# %% tags=["hide-input"]
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import RidgeClassifier

from wass.base.arrays import normalise
from wass.experiments import open_corpus, remembered, write_table
from wass.shift import ShiftClassifier, estimate_proportions

# %% [markdown]
# ## The methods
#
# Each gives shares, predictions or both. Two do not adapt: `probe` is the ridge regression that
# `auto` starts from, and `source` is the network that the other adaptation methods start from.


# %% tags=["methods"]
def auto(source, codes, target, seed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = ShiftClassifier("auto", random_state=seed).fit(source, codes, target)
    found = {"shares": model.proportions_, "intervals": model.intervals_, "doubt": model.doubt_}
    warned = any("cannot be trusted" in str(warning.message) for warning in caught)
    return found | {"guesses": model.predict(target), "warned": int(warned)}


def probe(source, codes, target, seed):
    source, target = normalise(source), normalise(target)
    model = RidgeClassifier(float(source.var(axis=0).sum()), class_weight="balanced")
    guesses = model.fit(source, codes).predict(target)
    counts = np.bincount(guesses, minlength=codes.max() + 1)
    return {"guesses": guesses, "shares": counts / len(target)}


def equal_shares(source, codes, target, seed):
    return {"shares": 1 / (codes.max() + 1)}


def network(source, codes, target, seed):
    model = ShiftClassifier("source", random_state=seed)
    return {"guesses": model.fit(source, codes).predict(target)}


def estimator(name, source, codes, target, seed):
    return {"shares": estimate_proportions(source, codes, target, name, random_state=seed)}


METHODS = {"auto": auto, "probe": probe, "equal shares": equal_shares}
RIVALS = {name: partial(estimator, name) for name in ("mars-c", "bbse", "em", "wass")}
RIVALS["source"] = network

# %% [markdown]
# ## The trials
#
# The target's shares are drawn from a flat Dirichlet distribution, under which all sets of shares
# are equally likely. A class that has too few images gives all that it has.

# %%
corpus = open_corpus(dataset, features)
classes = len(corpus.classes)


def draw(pair, rng):
    (source, codes), (target, truth) = map(corpus.domain, pair.split())
    labelled = rng.permutation(len(codes))[:source_size]
    counts = rng.multinomial(target_size, rng.dirichlet(np.ones(classes)))
    parts = [rng.permutation(np.flatnonzero(truth == k))[:n] for k, n in enumerate(counts)]
    unlabelled = np.concatenate(parts)
    return source[labelled], codes[labelled], target[unlabelled], truth[unlabelled]


# %%
@remembered(regardless_of=["pairs", "seeds", "rival_seeds"])
def trial(method, pair, seed):
    *problem, truth = draw(pair, np.random.default_rng([seed, *pair.encode()]))
    found, shares = method(*problem, seed), np.bincount(truth, minlength=classes) / len(truth)
    row = {key: found[key] for key in ("doubt", "warned") if key in found}
    if "guesses" in found:
        row["accuracy"] = 100 * np.mean(found["guesses"] == truth)
    if "shares" in found:
        row["proportion_error"] = np.abs(found["shares"] - shares).sum() / 2
    if "intervals" in found:
        low, high = found["intervals"].T
        row["coverage"] = 100 * np.mean((low <= shares) & (shares <= high))
        row["width"] = np.mean(high - low)
    return row


# %%
rows = [
    {"dataset": dataset, "pair": pair, "method": name, "seed": seed} | trial(method, pair, seed)
    for pair in pairs
    for seed in range(seeds)
    for name, method in (METHODS | RIVALS if seed < rival_seeds else METHODS).items()
]
write_table(rows, output).groupby("method", sort=False)[["accuracy", "proportion_error"]].mean()
