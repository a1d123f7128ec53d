# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing the training
#
# This notebook times [the recipe `tuned`](../beyond/tuned.py), on the GPU if there is one. `make
# bench` and `make gpu` run it. Leave the machine idle meanwhile. Its images are letters drawn from
# fonts, so it needs no data set, and says nothing about accuracy.

# %% tags=["parameters"]
backbone = {"model": "resnet18.a1_in1k", "size": 128, "framing": "crop"}
steps: int | None = None  # by default those of "tuned"
classes = 48  # of the source
images = 40  # of each of them
plain_images = 400
output = "wass-output"

# %%
import os
import tempfile
from functools import partial
from pathlib import Path

import torch

import wass
from notebooks.lab.benchmarks.measure import timed
from notebooks.lab.benchmarks.networks import BATCH_SIZES, plain_loop
from notebooks.lab.glyphs import ARMENIAN, GEORGIAN, GREEK, LATIN, write_folder
from wass.app.embedding.backbone import Backbone
from wass.app.models.recipe import TUNED_STEPS
from wass.experiments import write_table

scratch = tempfile.TemporaryDirectory()
os.environ["WASS_CACHE"] = str(Path(scratch.name, "cache"))
write_folder(Path(scratch.name, "source"), [*LATIN, *GREEK, *ARMENIAN][:classes], images)
write_folder(Path(scratch.name, "target"), GEORGIAN, 1)
source, target = (
    wass.embed(Path(scratch.name, name), **backbone | {"layers": True})
    for name in ("source", "target")
)

# %% [markdown]
# The fit starts from the frozen features, which `auto` needs too. It includes loading the network,
# training it, embedding the chosen classes again, and the guard. The plain loop gets its best batch
# size.

# %%
recipe = wass.Recipe(training_steps=steps or TUNED_STEPS, most_strangeness=1)
model = wass.WassClassifier(recipe, random_state=0)
_, seconds = timed(lambda: model.fit(target, target.labels, source))
assert model.tuning_.held_out, "the source is too small for any training"
rows = [{"method": "tuned", "items": recipe.training_steps, "seconds": seconds}]

frozen = Backbone.restore(source.backbone, None)
loop, files = plain_loop(frozen), source.paths[:plain_images].tolist()
seconds = min(timed(partial(loop, files, size))[1] for size in BATCH_SIZES[frozen.device.type])
rows.append({"method": "plain loop", "items": len(files), "seconds": seconds})

# %%
scratch.cleanup()
about = {"device": frozen.device.type, "threads": torch.get_num_threads()}
write_table([row | about for row in rows], output)
