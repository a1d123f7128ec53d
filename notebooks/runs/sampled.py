# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Fitting from image files
#
# This notebook makes the accuracies of [the page on speed](../benchmarks/speed.py). It fits the
# tasks of [the mixed archive](archive.py) as `wass fit` does: it starts from files, and embeds only
# [a sample of the source](../../book/models.md#large-sources). So a costly backbone can be tried
# without embedding the whole archive.
#
# ```{literalinclude} grids/sampled.yml
# :language: yaml
# ```

# %% tags=["parameters"]
pictures = "notebooks.lab.archive:six_collections"  # a function that gives pictures and labels
backbone = {"model": "resnet18.a1_in1k", "size": 128, "framing": "crop"}
stage = "development"  # or "held-out". Try changes on this one only
rounds = [1, 2]  # from 1 to 4. A round has one task of each collection
collections: list[str] | None = None  # run only their tasks
source = "whole"  # or "deep": only the classes with a hundred images or more
methods = ["sample", "whole"]  # how much of the source is embedded
draws = [[1, 0], [5, 4]]  # the shots of each class, and the seed that draws them
output = "wass-output"

# %% tags=["hide-input"]
import tempfile
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import wass
from notebooks.lab.archive import DEEP, UNSEEN, Archive
from wass.base.checks import check_names
from wass.experiments import remembered, write_table
from wass.experiments.plugins import load_plugin

# %% tags=["checks"]
check_names(methods, ["sample", "whole"], "method")
check_names([stage], ["development", "held-out"], "stage")
check_names([source], ["whole", "deep"], "source")

# %% [markdown]
# ## The images
#
# All the classes of a round leave its source, as in [the test of training](tuned.py). So rows of
# the two notebooks can be compared, if they have the same task and draw.


# %%
@cache
def archive():
    return Archive.of_files(*load_plugin(pictures)())


def tasks(number):
    place = number + 4 * (stage == "development")
    return {k: v for k, v in archive().tasks(stage).items() if k.endswith(f"-{place}")}


@cache
def source_for(number):
    kept = [c for c in np.unique(archive().collections) if c not in UNSEEN or stage == "held-out"]
    left_out = np.concatenate(list(tasks(number).values()))
    return archive().rows[archive().source(left_out, kept, DEEP if source == "deep" else 1)]


def read(images, **options):
    with tempfile.TemporaryDirectory() as folder:
        listing = Path(folder, "images.csv")
        pd.DataFrame({"path": images.paths, "label": images.labels}).to_csv(listing, index=False)
        return wass.read(listing, **options)


@lru_cache(1)
def whole(number):
    return read(source_for(number), **backbone | {"layers": True})


# %% [markdown]
# ## One trial


# %%
@remembered(regardless_of=["rounds", "collections", "methods", "draws"])
def trial(number, classes, method, shots, seed):
    target = read(archive().shots(classes, shots, seed), **backbone | {"layers": True})
    images = whole(number) if method == "whole" else read(source_for(number), sample_for=target)
    model = wass.WassClassifier(random_state=0).fit(target, target.labels, wass.Source(images))
    accuracy = 100 * model.score(read(archive().test(classes), like=target))
    return {"accuracy": accuracy, "embedded": len(images), "source_images": len(source_for(number))}


# %%
rows = []
for number in rounds:
    for (task, classes), (shots, seed), method in product(tasks(number).items(), draws, methods):
        if (collection := task.rpartition("-")[0]) in (collections or [collection]):
            row = {"model": backbone["model"], "size": backbone["size"], "source": source}
            row |= {"collection": collection, "target_classes": task, "method": method}
            measured = trial(number, classes, method, shots, seed)
            rows.append(row | {"shots": shots, "seed": seed} | measured)
if not rows:
    raise ValueError(f"the rounds {rounds} of the stage {stage} have no task in {collections}")
table = write_table(rows, output)
table.pivot_table(index="method", columns="shots", values="accuracy").round(1)
