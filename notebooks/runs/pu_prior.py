# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Estimating the prior
#
# The *prior* is the share of an unlabelled set that is positive. Here we choose it, hide it, and
# ask `estimate_prior` for it. Each class of a data set takes its turn as the positive one.
#
# ```{literalinclude} grids/pu_prior.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "mnist"
domains: list[str] = []  # each gives positives to each; by default, all that there are
choices: list[str] = ["random"]  # of the known positives
priors: list[float] = [0, 0.05, 0.2, 0.5]
sizes: list[int] = [100, 500]  # labelled positives, and unlabelled images
seeds: int = 1
features = None
output = "wass-output"

# %% tags=["hide-input"]
import warnings
from itertools import product

import numpy as np

from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.partial import estimate_prior, predict_positive
from wass.partial.predict import within_reach

# %% tags=["checks"]
check_names(choices, ["random", "typical"], "choice")

# %% [markdown]
# ## The draws
#
# The estimator takes the known positives for a *random* sample of their class. Two settings break
# that on purpose. In one the pool is from another domain. In the other the positives are *typical*:
# of twice as many, we keep the half nearest their mean, as someone who picks good examples might.

# %%
corpus = open_corpus(dataset, features)
domains = domains or corpus.domains.tolist()


def draw(source, target, wanted, choice, prior, rng):
    (known, known_codes), (pool, codes) = corpus.domain(source), corpus.domain(target)
    offered = sizes[0] * (2 if choice == "typical" else 1)
    picks = rng.choice(np.flatnonzero(known_codes == wanted), offered, replace=False)
    spare = np.setdiff1d(np.flatnonzero(codes == wanted), picks if source == target else [])
    hidden = rng.choice(spare, round(prior * sizes[1]), replace=False)
    others = rng.choice(np.flatnonzero(codes != wanted), sizes[1] - len(hidden), replace=False)
    nearest = np.linalg.norm(known[picks] - known[picks].mean(axis=0), axis=1).argsort()
    rows = np.concatenate([hidden, others])
    return known[picks[nearest[: sizes[0]]]], pool[rows], codes[rows] == wanted


# %% [markdown]
# ## The loop
#
# A row has the estimate, its interval, and whether it warned. `accuracy` is that of partial
# transport with the estimate as its prior, and `informed` is the same with the true prior.


# %%
@remembered(regardless_of=["seeds", "priors", "choices", "domains"])
def trial(positives, unlabelled, truth, seed):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the estimated prior")
        share, low, high, doubt = estimate_prior(positives, unlabelled, random_state=seed)
    row = {"estimate": share, "low": low, "high": high, "warned": int(bool(doubt))}
    for name, prior in {"accuracy": share, "informed": truth.mean()}.items():
        mask = predict_positive(positives, unlabelled, within_reach(prior, len(truth)))
        row[name] = 100 * np.mean(mask == truth)
    return row


rows, NAMES = [], ["source", "target", "class", "choice", "prior", "seed"]
for case in product(domains, domains, range(len(corpus.classes)), choices, priors, range(seeds)):
    *setting, prior, seed = case
    sample = draw(*setting, prior, np.random.default_rng([seed, setting[2], round(100 * prior)]))
    rows.append({"dataset": dataset} | dict(zip(NAMES, case, strict=True)) | trial(*sample, seed))
write_table(rows, output).groupby(["choice", "prior"])[["estimate", "warned"]].mean()
