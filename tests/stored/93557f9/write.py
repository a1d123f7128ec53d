"""How the files beside this one were written, by commit 93557f9. Never write them again.

PYTHONPATH=<a checkout of 93557f9> python write.py
"""

import csv
import json
import os
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

import wass
from wass.data import SAMPLE, load_dataset
from wass.shift import ShiftClassifier

HERE = Path(__file__).resolve().parent
THEN = Path("/tmp/wass-93557f9")  # sheets and features hold absolute paths
NARROW = {"channels": [8, 8, 4, 16], "stem_width": 8}  # so that a model's file stays small
BACKBONE = {"model": "local-dir:narrow", "size": 32, "layers": True}
BRIEF = {"epochs": 4, "warmup": 1, "critic_steps": 1, "batch_size": 30, "device": "cpu"}
NAMES = {1: "007", 7: "=1+1", 8: "méduse"}


def write_backbone():
    torch.manual_seed(0)
    Path("narrow").mkdir()
    network = timm.create_model("test_resnet", zero_init_last=False, **NARROW)
    save_file(network.state_dict(), "narrow/model.safetensors")
    configuration = {"architecture": "test_resnet", "model_args": NARROW}
    configuration["pretrained_cfg"] = network.pretrained_cfg
    Path("narrow/config.json").write_text(json.dumps(configuration))


def write_images():
    """Every third picture of the pile is oblong, so that the framing matters."""
    sample, truth = load_dataset(SAMPLE), {}
    for code in range(10):
        pictures = [sample.pictures[row] for row in np.flatnonzero(sample.labels == code)]
        Path(f"source/{code}").mkdir(parents=True)
        for number, picture in enumerate(pictures[:12]):
            Image.fromarray(picture).save(f"source/{code}/{number}.png")
        for number, picture in enumerate(pictures[12:18] if code in NAMES else []):
            path = THEN / "pile" / f"{len(truth):02}.png"
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(picture).resize((28 if number % 3 else 70, 28)).save(path)
            truth[str(path)] = NAMES[code]
    shutil.copytree("pile", HERE / "pile", dirs_exist_ok=True)
    return truth


def fill_in(name, chosen, truth):
    """Save a sheet, fill in all but its last row as a spreadsheet would, and read it back."""
    chosen.save(path := HERE / f"{name}.csv")
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows[: len(chosen.rows) - 1]:
        row[1] = truth[row[0]].replace("=", "'=")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    read = wass.read(path, labelled=True, **BACKBONE)
    return read, {"files": [Path(path).name for path in read.paths], "labels": read.labels}


def record(name, model):
    """Save the model, and return what it says of the pile's images."""
    model.save(HERE / f"{name}.npz")
    attributes = ["classes_"]
    if isinstance(model, ShiftClassifier):
        attributes += ["proportions_", "intervals_", "doubt_"]
    else:
        attributes += ["source_classes_", "weights_", "source_used_", "layers_used_"]
        attributes += ["rehearsed_gain_", "training_", "pile_size_"]
    return {
        "version": json.loads(str(np.load(HERE / f"{name}.npz")["wass"]))["version"],
        "recipe": {k: v for k, v in vars(model.recipe_).items() if not callable(v)}
        if getattr(model, "recipe_", None)
        else None,
        "tuning": str(getattr(model, "tuning_", None)),
        "framing": model.backbone_.framing,
        "attributes": {attribute: getattr(model, attribute) for attribute in attributes},
        "answers": {m: getattr(model, m)("pile") for m in ("predict_proba", "familiarity")},
    }


def trained(shots, source):
    recipe = wass.Recipe(training_steps=6, proxy_classes=3, most_strangeness=1)
    for seed in count():
        model = wass.WassClassifier(recipe, random_state=seed)
        if model.fit(shots, shots.labels, wass.Source(source)).tuning_.kept:
            return model


def write_all():
    write_backbone()
    truth, sheets, models = write_images(), {}, {}
    pile, source = (wass.embed(folder, **BACKBONE) for folder in ("pile", "source"))
    first, sheets["suggested"] = fill_in("suggested", wass.suggest(pile, 6), truth)
    shots, sheets["second"] = fill_in("second", wass.suggest(pile, 4, labelled=first), truth)
    _, sheets["check"] = fill_in("check", wass.suggest(pile, 6, check=True), truth)
    shots.save(HERE / "chosen.npz")

    model = wass.WassClassifier(class_prior="labels", random_state=0)
    model.fit(shots, shots.labels, wass.Source(source), pile=pile)
    models["with_pile"] = record("with_pile", model)
    _, sheets["review"] = fill_in("review", wass.review(model, pile, 4), truth)
    models["trained"] = record("trained", trained(shots, source))

    padded = wass.embed("pile", framing="pad", **BACKBONE)
    padded.save(HERE / "padded_features.npz")
    labels = [truth[path] for path in padded.paths]
    models["padded"] = record("padded", wass.WassClassifier("layers-only").fit(padded, labels))
    for method in ("auto", "mars-c"):
        model = ShiftClassifier(method, random_state=0, **BRIEF)
        model.fit(source[:36], source.labels[:36], pile)
        models[f"shift_{method}"] = record(f"shift_{method}", model)
    return {"models": models, "sheets": sheets, "fingerprint": padded.backbone.fingerprint}


if __name__ == "__main__":
    THEN.mkdir()
    os.chdir(THEN)
    os.environ["WASS_CACHE"] = str(THEN / "cache")
    text = json.dumps(write_all(), default=lambda array: array.tolist())
    (HERE / "expected.json").write_text(text + "\n")
    shutil.rmtree(THEN)
