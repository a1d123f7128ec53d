# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # What fast mode costs in accuracy
#
# This notebook fits the default recipe to exact and to fast features of the same images, for
# [the page on speed](speed.py). The target is Office-31's DSLR photographs, which are large enough
# to be decoded at a reduced size. One labelled image of each of the 31 classes leaves room for
# errors. The source is a few of Amazon's photographs of the same classes.

# %% tags=["parameters"]
backbone = {"model": "resnet50.a1_in1k", "size": None}
source_images = 5  # of each class
seeds = 10
output = "wass-output"

# %%
import numpy as np
import pandas as pd

import wass
from notebooks.lab.data.folders import load_domains
from wass.app.embedding.backbone import Backbone
from wass.app.embedding.extract import embed_pictures
from wass.experiments import write_table

# %%
office = load_domains("office31")
networks = {
    mode: Backbone.pretrained(backbone["model"], backbone["size"], fast=mode == "fast")
    for mode in ("exact", "fast")
}


def embedded(images, domain, mode):
    chosen = np.flatnonzero(images.domains == domain)
    found = embed_pictures([images.pictures[row] for row in chosen], networks[mode], layers=True)
    labels = np.array(images.classes)[images.labels[chosen]]
    return wass.Features(found.features, labels, layers=found.layers)


# %%
few = office.subsample(source_images)
source = {mode: embedded(few, "amazon", mode) for mode in networks}
target = {mode: embedded(office, "dslr", mode) for mode in networks}
labels = target["exact"].labels

# %% [markdown]
# Each seed draws the labelled images, and the rest are the test. A model may be fitted on a device
# with 16-bit arithmetic and used on one without, so the fast model also gets the exact features.

# %%
METHODS = {"exact": ("exact", "exact"), "fast": ("fast", "fast"), "mixed": ("fast", "exact")}


def trial(seed):
    rng, models = np.random.default_rng(seed), {}
    shots = [rng.choice(np.flatnonzero(labels == name)) for name in np.unique(labels)]
    test = np.delete(np.arange(len(labels)), shots)
    for mode in networks:
        data = target[mode][shots], labels[shots], source[mode], source[mode].labels
        models[mode] = wass.WassClassifier(random_state=seed).fit(*data)
    for method, (fitted, tested) in METHODS.items():
        right = models[fitted].predict(target[tested][test]) == labels[test]
        answers = {"name": labels[test], "accuracy": 100 * right}
        yield pd.DataFrame({"method": method, "seed": seed} | answers)


# %% [markdown]
# All seeds share their test images, so an interval over seeds does not cover the choice of those.
# A second table gives each class's accuracy, for an interval over classes.

# %%
answers = pd.concat(table for seed in range(seeds) for table in trial(seed))
precision = str(networks["fast"].precision or "float32").removeprefix("torch.")
for name, unit in ("per_class", "name"), ("rows", "seed"):
    table = answers.groupby(["method", unit], as_index=False)["accuracy"].mean()
    write_table(table.assign(dataset="office31", fast_precision=precision), output, name)
