# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Finding backpacks in Office-Caltech
#
# The task and methods are those of [the MNIST experiment](pu_mnist.py), but the labelled backpacks
# come from one domain, Caltech, and the unlabelled images from each of four in turn. The two sets
# may even be described by different features: SURF, a hand-made descriptor, or a deep network's.
# `spaces` says which describes the positives, and which the unlabelled set.
#
# ```{literalinclude} grids/pu_office.yml
# :language: yaml
# ```
#
# [pu_decaf](grids/optional/pu_decaf.yml) is the same with the published DeCAF6 features, and
# [pu_decaf_public](grids/pu_decaf_public.yml) is the part of it that needs only their two public
# domains.

# %% tags=["parameters"]
dataset = "office-caltech"  # gives the deep features
surf_dataset: str = "office-caltech-surf"
deep_name: str = "ResNet"
spaces: str = "surf deep"
domains: list[str] = ["caltech10", "amazon", "webcam", "dslr"]  # of the unlabelled sets
seeds: int = 1
sizes: list[int] = [100, 100]  # labelled positives, and unlabelled images
prior: float = 0.1
features = None
surf_features = None  # `wass run` prepares this file too
output = "wass-output"

# %% tags=["hide-input"]
import numpy as np

from notebooks.lab.positives import draw, judged, reduced, score_methods
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table

# %% tags=["checks"]
check_names(spaces.split(), ["surf", "deep"], "space")
first, second = spaces.split()

# %% [markdown]
# ## The features
#
# As in the published experiment, each domain is reduced to its own leading singular vectors: 10
# for SURF and 40 for deep features, each then scaled to $[0, 1]$. Two domains have no coordinates
# in common, even when their widths agree. Class 0 is the backpack.
#
# ```{literalinclude} ../lab/positives.py
# :pyobject: singular_vectors
# ```

# %%
corpora = {"surf": open_corpus(surf_dataset, surf_features), "deep": open_corpus(dataset, features)}


def prepared(space, domain):
    rows, codes = corpora[space].domain(domain)
    name = f"{'Surf' if space == 'surf' else deep_name} {domain[0].upper()}"
    return name, (reduced(rows, 10 if space == "surf" else 40, space == "surf"), codes == 0)


# %% [markdown]
# ## The loop
#
# Beside the published methods run those of this dictionary. Where the widths differ, only methods
# that compare distances within each set can run at all.

# %% tags=["methods"]
METHODS = {"all negative": lambda positives, unlabelled, prior: np.zeros(len(unlabelled), bool)}

# %%
published, rows = remembered(regardless_of=["seeds"])(score_methods), []
source, known = prepared(first, "caltech10")
for domain in domains:
    target, unknown = prepared(second, domain)
    for seed in range(seeds):
        sample = draw(known, unknown, sizes, prior, source == target, np.random.default_rng(seed))
        scored = published(sample, prior, seed)
        for name, find in METHODS.items():
            mask = find(sample.positives, sample.unlabelled, prior)
            scored.append({"method": name, "seed": seed} | judged(mask, sample.truth))
        rows += [{"source": source, "target": target} | row for row in scored]
write_table(rows, output).pivot_table(index="target", columns="method", values="accuracy")
