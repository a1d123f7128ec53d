# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Lake's one-shot test
#
# This notebook makes the last table of [the test of the recipe `tuned`](../beyond/tuned.py). A
# *run* has one drawing of each of twenty characters of an alphabet, and another of each to
# classify. The source is Omniglot's thirty background alphabets, which are in no run.
#
# It needs `omniglot/images_background` in the data folder, and for the test also `lake/run01` to
# `lake/run20`, unpacked from `python/one-shot-classification/all_runs.zip` of
# <https://github.com/brendenlake/omniglot>.
#
# ```{literalinclude} grids/lake.yml
# :language: yaml
# ```

# %% tags=["parameters"]
backbone = {"model": "resnet18.a1_in1k", "size": 64, "framing": "crop"}
stage = "development"  # or "test". Try changes on this one only
recipe: dict = {"training_steps": 400, "training_batch": 64}  # changes to wass.Recipe
ways = 20  # characters in a run of development
output = "wass-output"

# %% tags=["hide-input"]
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial.distance import cdist

import wass
from notebooks.lab.archive import recipe_of
from notebooks.lab.training import seen_by, trained_on
from wass.app.embedding.backbone import Backbone
from wass.app.io.folders import list_images
from wass.base.checks import check_names
from wass.base.paths import data_dir
from wass.experiments import write_table

# %% tags=["checks"]
check_names([stage], ["development", "test"], "stage")
tuned = recipe_of(recipe)

# %% [markdown]
# ## The runs
#
# Each is a list of pairs: a character's labelled drawing, and the one to classify. For development,
# every fifth background alphabet leaves the source, and gives four runs if it is large enough.


# %%
def published_runs():
    root = data_dir() / "lake"
    if not (listings := sorted(root.glob("run*/class_labels.txt"))):
        raise FileNotFoundError(f"the test needs all_runs.zip unpacked in {root}")
    for listing in listings:
        pairs = map(str.split, listing.read_text().splitlines())
        yield [(root / labelled, root / unlabelled) for unlabelled, labelled in pairs]


def own_runs(alphabets):
    rng = np.random.default_rng(0)
    for alphabet in alphabets:
        drawings = [list_images(character) for character in sorted(alphabet.iterdir())]
        for _ in range(4 * (len(drawings) >= ways)):
            one, other = rng.permutation(len(drawings[0]))[:2]  # the writers
            characters = rng.permutation(len(drawings))[:ways]
            yield [(drawings[c][one], drawings[c][other]) for c in characters]


background = list_images(data_dir() / "omniglot" / "images_background")
kept_out = sorted({path.parents[1] for path in background})[::5] if stage != "test" else []
runs = list(published_runs() if stage == "test" else own_runs(kept_out))
background = [path for path in background if path.parents[1] not in kept_out]

# %% [markdown]
# ## A check of the loader
#
# Lake's baseline takes the nearest drawing by the modified Hausdorff distance between the centred
# ink. On his runs it must make the published 38.8% of errors.


# %%
def ink(path):
    points = np.argwhere(np.asarray(Image.open(path).convert("L")) < 128)
    return points - points.mean(axis=0)


def modified_hausdorff(one, other):
    distances = cdist(one, other)
    return max(distances.min(axis=0).mean(), distances.min(axis=1).mean())


def by_ink(run):
    labelled, unlabelled = ([*map(ink, side)] for side in zip(*run, strict=True))
    return [np.argmin([modified_hausdorff(one, x) for x in labelled]) for one in unlabelled]


# %% [markdown]
# ## Our methods
#
# The backbone is trained once, on every background class, as the published networks were. So no run
# has a say in the training. The frozen recipe then fits a head for each run, and classifies each
# drawing alone: nothing uses the fact that a run has one of each character.

# %%
frozen = Backbone.pretrained(**{k: v for k, v in backbone.items() if k != "layers"})


def features(network, paths, labels):
    return seen_by(network, wass.Features(np.empty(0), np.array(labels), np.array(paths, str)))


def by_recipe(run, network, head, source=None):
    shots, test = (features(network, side, range(len(run))) for side in zip(*run, strict=True))
    model = wass.WassClassifier(head, random_state=0)
    return model.fit(shots, shots.labels, source).predict(test)


source = features(frozen, background, ["/".join(Path(p).parts[-3:-1]) for p in background])
trained = trained_on(frozen, source, np.ones(len(set(source.labels))), tuned)
trained_source, auto = seen_by(trained, source), replace(tuned, training_steps=0)

# %% tags=["methods"]
METHODS = {
    "modified Hausdorff distance": by_ink,
    "probe": lambda run: by_recipe(run, frozen, "target-only"),
    "layers only": lambda run: by_recipe(run, frozen, "layers-only"),
    "auto": lambda run: by_recipe(run, frozen, auto, source),
    "trained": lambda run: by_recipe(run, trained, auto, trained_source),
}

# %%
rows = []
for number, run in enumerate(runs, 1):
    for name, method in METHODS.items():
        right = int(np.sum(np.equal(method(run), range(len(run)))))
        row = {"stage": stage, "run": number, "method": name, "right": right, "trials": len(run)}
        rows.append(row | {"accuracy": 100 * right / len(run)})
write_table(rows, output).groupby("method", sort=False)["accuracy"].mean()
