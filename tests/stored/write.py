"""How the files beside this one were written, by commit 0d041c9. Never write them again.

PYTHONPATH=<a checkout of 0d041c9> python write.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import timm
import torch
from PIL import Image

import wass

HERE = Path(__file__).resolve().parent
NETWORK = {"width": 8, "folds": 2, "source_budget": 100, "pretrain_epochs": 3, "finetune_epochs": 5}
GRID = """notebook: split.py
parameters:
  protocol: {seeds: 2, shots: 3, methods: [auto, target-only]}
datasets:
  source.csv: [0 1 2]
"""


def command(*arguments):
    subprocess.run([sys.executable, "-m", "wass", *map(str, arguments)], check=True)


def write_tables(rng):
    centres = rng.normal(size=(12, 16))

    def table(classes, count, names):
        codes = np.repeat(classes, count)
        rows = (centres[codes] + 0.7 * rng.normal(size=(len(codes), 16))).round(3)
        return pd.DataFrame(rows).add_prefix("f").assign(label=[names[code] for code in codes])

    table(range(12), 15, ["007", "=1+1", "é袖", *"abcdefghi"]).to_csv("source.csv", index=False)
    table(range(3), 3, ["007", "=1+1", "new"]).to_csv("target.csv", index=False)
    for name in ("source", "target"):
        command("embed", f"{name}.csv", "-o", HERE / f"{name}.npz")


def write_models(rng):
    source, target = (wass.load(HERE / f"{name}.npz") for name in ("source", "target"))
    frame = pd.DataFrame(target.features, columns=target.columns)
    rows, expected = rng.normal(size=(4, 16)).round(3), {}
    for recipe in ("auto", "paper", "target-only", "untrained"):
        options = NETWORK if recipe in ("paper", "untrained") else {}
        model = wass.WassClassifier(recipe, random_state=0, **options)
        shots = (frame, np.arange(9) // 3) if recipe == "target-only" else (target, target.labels)
        model.fit(*shots, source, source.labels).save(HERE / f"{recipe}.npz")
        names = ("classes_", "source_classes_", "weights_")
        expected[recipe] = {name: getattr(model, name).tolist() for name in names} | {
            "parameters": model.get_params(),
            "source_used_": model.source_used_,
            "training_": model.training_,
            "probabilities": model.predict_proba(rows).tolist(),
        }
    return {"rows": rows.tolist(), "models": expected}


def write_images(rng):
    torch.manual_seed(0)
    state = timm.create_model("test_resnet", zero_init_last=False).state_dict()
    # Coarse weights compress well in git.
    torch.save({key: (value * 16).round() / 16 for key, value in state.items()}, "weights.pth")
    for number in range(4):
        path = HERE / "images" / ("dark", "light")[number // 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(64 * (number + 1), size=(8, 8, 3), dtype=np.uint8)).save(path)
    shutil.copytree(HERE / "images", "images")
    Path("images/dark/broken.png").touch()
    images = wass.embed(
        "images", model="test_resnet", size=32, weights="weights.pth", skip_bad=True
    )
    images.save(HERE / "images.npz")
    model = wass.WassClassifier("target-only").fit(images, images.labels)
    model.save(HERE / "with_backbone.npz")
    return {
        "fingerprint": images.backbone.fingerprint,
        "image_probabilities": model.predict_proba(images).tolist(),
    }


def write_results():
    shutil.copy(Path(wass.__file__).parents[1] / "notebooks" / "runs" / "split.py", ".")
    Path("tiny.yml").write_text(GRID)
    command("run", "tiny.yml", "--out", "results", "--workers", 1)
    shutil.copytree("results", HERE / "results", ignore=shutil.ignore_patterns(".lock"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["WASS_CACHE"] = f"{scratch}/cache"
        generator = np.random.default_rng(0)
        write_tables(generator)
        outputs = write_models(generator) | write_images(generator)
        (HERE / "expected.json").write_text(json.dumps(outputs) + "\n")
        write_results()
