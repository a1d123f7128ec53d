# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Flagging unseen classes
#
# A classifier should notice images of classes that it was never taught. Here the source is the
# Caltech domain of Office-Caltech without three random classes, and the target is a sample of
# another domain with all ten. A method is told what share of the target is of known classes, claims
# that many images for the source, and flags the rest as unseen.
#
# ```{literalinclude} grids/unseen_classes.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "office-caltech"
seeds: int = 1
features = None
output = "wass-output"

# %% tags=["hide-input"]
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from notebooks.lab.positives import judged
from wass.experiments import open_corpus, remembered, write_table
from wass.partial.predict import positive_count, predict_positive
from wass.partial.wasserstein import highest

# %% [markdown]
# ## The methods
#
# Each returns a mask of the target images that it takes for known. P-W transports the source to
# part of the target. Its rival simply claims the images that are nearest to any source image.


# %% tags=["methods"]
def partial_transport(source, target, share, seed):
    return predict_positive(source, target, share, random_state=seed)


def nearest_neighbour(source, target, share, seed):
    return highest(-cdist(target, source).min(axis=1), positive_count(share, len(target)))


METHODS = {"P-W": partial_transport, "nearest neighbour": nearest_neighbour}

# %% [markdown]
# ## The loop
#
# A seed picks the three absent classes and up to 300 images of each side, with features at unit
# length.

# %%
corpus = open_corpus(dataset, features)


def draw_samples(domain, rng):
    (caltech, caltech_codes), (images, codes) = corpus.domain("caltech10"), corpus.domain(domain)
    absent, picks = rng.choice(10, 3, replace=False), rng.permutation(len(codes))[:300]
    source = rng.permutation(caltech[~np.isin(caltech_codes, absent)])[:300]
    return normalize(source), normalize(images[picks]), np.isin(codes[picks], absent)


@remembered(regardless_of=["seeds"])
def trial(method, source, target, unseen, error, seed):
    known = method(source, target, 1 - unseen.mean() + error, seed)
    return judged(~known, unseen)


# %% [markdown]
# Nobody knows the share exactly in practice, so each method also runs with an `error` of a tenth
# either way. *Recall* is the share of the unseen images that are flagged.

# %%
rows = []
for domain in ("amazon", "webcam", "dslr"):
    for seed in range(seeds):
        source, target, unseen = draw_samples(domain, np.random.default_rng(seed))
        for error in (-0.1, 0, 0.1):
            run = {"domain": domain, "seed": seed, "error": error, "unseen": unseen.mean()}
            for name, method in METHODS.items():
                scores = trial(method, source, target, unseen, error, seed)
                rows.append(run | {"method": name} | scores)
write_table(rows, output).pivot_table(index="method", columns="error", values="recall")
