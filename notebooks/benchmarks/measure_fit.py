# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing the recipe
#
# This notebook times `wass fit` against [the mixed archive](../beyond/archive.py), as a user would
# run it: on folders of images, from the start of the command to its end. `make bench` runs it.

# %% tags=["parameters"]
task = "grocery-5"
output = "wass-output"

# %%
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import wass
from notebooks.lab.archive import Archive
from notebooks.lab.benchmarks.measure import timed, timed_in_turn
from wass.data.mixed import SIDES, load_mixed
from wass.data.splits import Corpus
from wass.embedding.backbone import Backbone
from wass.experiments.results import write_table

# %% [markdown]
# Each row's only feature here is its own number, which leads back to its picture.

# %%
images = load_mixed()
numbers = np.searchsorted(SIDES, images.domains) * len(images.classes) + images.labels
names = np.array(images.classes), np.array(SIDES), np.array([])
archive = Archive(Corpus(np.arange(len(numbers))[:, None], numbers, *names))
classes = archive.tasks("development")[task]
source = archive.rows[archive.source(classes, np.unique(archive.collections))]


def write_folder(folder, rows):
    for (row,), label in zip(rows.features, rows.labels, strict=True):
        (place := folder / label.replace("/", " ")).mkdir(parents=True, exist_ok=True)
        if isinstance(picture := images.pictures[row], Path):
            (place / f"{row}{picture.suffix}").symlink_to(picture)
        else:
            Image.fromarray(picture).save(place / f"{row}.png")


# %% [markdown]
# A first fit fills the cache. The time is the best of the next three.

# %%
with tempfile.TemporaryDirectory() as scratch:
    write_folder(Path(scratch, "source"), source)
    write_folder(Path(scratch, "target"), archive.shots(classes, 5, seed=0))
    line = "wass fit source target --model resnet18.a1_in1k --size 128 --device cpu"
    fit = partial(subprocess.run, [sys.executable, "-m", *line.split()], cwd=scratch, check=True)
    fit()
    rows = [{"method": "fit", "items": len(source), "seconds": timed(fit, 3)[1]}]
    model = wass.load(Path(scratch, "model.npz"))

# %% [markdown]
# Predicting takes the early layers from the forward pass, pools them, and applies the lenses and
# the probe. Both sides start from the same decoded pictures.

# %%
backbone = Backbone.pretrained("resnet18.a1_in1k", 128, "cpu")
test = [backbone.preprocess(images.pictures[row]) for (row,) in archive.test(classes).features]
batches = torch.stack(test).split(backbone.batch_size)


def predict():
    last, *early = map(np.concatenate, zip(*map(backbone.with_layers, batches), strict=True))
    return model.predict(wass.Features(last, layers=tuple(early)))


calls = {"forward pass": lambda: [backbone(batch) for batch in batches], "predict": predict}
for method, (_, seconds) in timed_in_turn(calls, 5).items():
    rows.append({"method": method, "items": len(test), "seconds": seconds})
write_table(rows, output)
