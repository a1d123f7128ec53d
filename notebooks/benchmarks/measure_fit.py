# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing the recipe
#
# This notebook times `wass fit` for [the page on speed](speed.py), as a user would run it: on
# folders of images, from the start of the command to its end. `make bench` runs it.

# %% tags=["parameters"]
fits = [  # each is timed from an empty cache; the first is also timed a second time
    {"model": "resnet50.a1_in1k", "size": 224},
    {"model": "resnet18.a1_in1k", "size": 128, "recipe": "tuned"},
]
small_classes = [714, 14]  # the first fit is also timed on so many classes, of so many images
loop_images = 200  # the plain loop is timed on so many, as its time is in proportion to them
output = "wass-output"

# %%
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

import wass
from notebooks.lab.benchmarks.measure import timed, timed_in_turn
from notebooks.lab.benchmarks.networks import BATCH_SIZES, plain_loop
from wass.app.embedding.backbone import Backbone
from wass.app.io.folders import list_images
from wass.base.paths import data_dir
from wass.experiments import write_table

# %% [markdown]
# The target is five photographs of each of Grocery Store's ten juices. The source is its other
# training images, Caltech-101, and Omniglot's background alphabets. A second source has the same
# groceries and objects, and some of the characters, with only a few images of each.

# %%
classes = {}
for part in "grocery/dataset/train", "caltech101", "omniglot/images_background":
    for file in list_images(data_dir() / part):
        classes.setdefault(" ".join(file.parent.relative_to(data_dir()).parts), []).append(file)
juices = {name: classes.pop(name)[:5] for name in list(classes) if " Juice " in name}
count, depth = small_classes
folders = {
    "juices": juices,
    "three collections": classes,
    "small classes": {name: classes[name][:depth] for name in list(classes)[:count]},
}

scratch = tempfile.TemporaryDirectory()
for folder, members in folders.items():
    for name, files in members.items():
        (place := Path(scratch.name, folder, name)).mkdir(parents=True)
        for file in files:
            (place / file.name).symlink_to(file)

# %% [markdown]
# Each backbone's weights are downloaded before the clock starts.


# %%
def fit(source, options, cache):
    flags = [f"--{name}={value}" for name, value in options.items()]
    line = [sys.executable, "-m", "wass", "fit", source, "juices", "--json", *flags]
    settings = {"cwd": scratch.name, "env": os.environ | {"WASS_CACHE": cache}}
    answer, seconds = timed(lambda: json.loads(subprocess.check_output(line, **settings)))
    row = {"source": source, "recipe": answer["recipe"], **options, "seconds": seconds}
    return row | {"items": answer["sample"]["images"], "source_images": answer["sample"]["of"]}


rows = []
for options in fits[1:]:
    Backbone.pretrained(options["model"], options["size"])
    with tempfile.TemporaryDirectory() as empty:
        rows.append({"method": "cold fit"} | fit("three collections", options, empty))

# %% [markdown]
# The rival only embeds, and its network is already loaded. A short trial finds its best batch size.

# %%
network = Backbone.pretrained(fits[0]["model"], fits[0]["size"])
loop, sizes = plain_loop(network), BATCH_SIZES[network.device.type]
for source in "small classes", "three collections":
    with tempfile.TemporaryDirectory() as empty:
        for method in "cold fit", "warm fit":
            rows.append({"method": method} | fit(source, fits[0], empty))
    files = np.random.default_rng(0).permutation(list_images(Path(scratch.name, source))).tolist()
    calls = {size: partial(loop, files[: 2 * max(sizes)], size) for size in sizes}
    trials = timed_in_turn(calls, 2)
    best = min(trials, key=lambda size: trials[size][1])
    _, seconds = timed(partial(loop, files[:loop_images], best))
    row = {"method": "plain loop", "source": source, **fits[0], "batch": best}
    rows.append(row | {"seconds": seconds, "items": loop_images, "source_images": len(files)})

# %% [markdown]
# Predicting takes the early layers from the forward pass, pools them, and applies the whitening
# and the probe. Both sides start from the same decoded pictures.

# %%
model = wass.load(Path(scratch.name, "model.npz"))
batches = torch.stack([network.preprocess(file) for file in files[:24]]).split(network.batch_size)


def predict():
    last, *early = map(np.concatenate, zip(*map(network.with_layers, batches), strict=True))
    return model.predict(wass.Features(last, layers=tuple(reversed(early))))


calls = {"forward pass": lambda: [network(batch) for batch in batches], "predict": predict}
for method, (_, seconds) in timed_in_turn(calls, 3).items():
    rows.append({"method": method, **fits[0], "items": 24, "seconds": seconds})

# %%
scratch.cleanup()
precision = str(network.for_a_glance().precision or torch.float32).removeprefix("torch.")
about = {"device": network.device.type, "fast_precision": precision}
write_table([row | about for row in rows], output)
