# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Flagging unseen classes
#
# The source is Caltech without three random classes; the target is a sample of another domain with
# all ten. The source plays the positives, so whatever it does not claim is flagged as unseen.
# Features are at unit length. `error` is added to the true share of known classes.

# %% tags=["parameters"]
dataset = "office-caltech"
seeds = 1
features = None
output = "wass-output"

# %%
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from notebooks.lab.positives import judged
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table
from wass.partial import predict_positive
from wass.partial.predict import positive_count
from wass.partial.wasserstein import highest

corpus = open_corpus(dataset, features)
caltech, caltech_codes = corpus.domain("caltech10")

rows = []
for domain in ("amazon", "webcam", "dslr"):
    images, codes = corpus.domain(domain)
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        absent, picks = rng.choice(10, 3, replace=False), rng.permutation(len(codes))[:300]
        source = normalize(rng.permutation(caltech[~np.isin(caltech_codes, absent)])[:300])
        target, unseen = normalize(images[picks]), np.isin(codes[picks], absent)
        nearest = cdist(target, source).min(axis=1)
        for error in (-0.1, 0, 0.1):
            prior = 1 - unseen.mean() + error
            masks = {
                "P-W": predict_positive(source, target, prior, random_state=seed),
                "nearest neighbour": highest(-nearest, positive_count(prior, len(target))),
            }
            run = {"domain": domain, "seed": seed, "error": error, "unseen": unseen.mean()}
            rows += [run | {"method": m} | judged(~known, unseen) for m, known in masks.items()]
write_table(rows, output).pivot_table(index="method", columns="error", values="recall")
