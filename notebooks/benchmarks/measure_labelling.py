# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Measuring `wass label`
#
# This notebook makes the figures in [the test on piles](../beyond/pile_test.py), on Grocery
# Store's 2,640 training photos with the default backbone. `make bench` runs each `part`.

# %% tags=["parameters"]
part = "effort"  # or "coverage", "cold" or "ready"
seed: int = 0
budget: int = 350  # pictures named or corrected
named_first: int = 150  # before the first screenful
repeats: int = 8  # of the check
checked: int = 100
files: int = 100_000
output = "wass-output"

# %%
import io
import os
import shutil
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
from PIL import Image

import wass
from notebooks.lab.labeller import Labeller
from wass.base.paths import data_dir
from wass.experiments import write_table

photos = data_dir() / "grocery" / "dataset" / "train"
scratch = TemporaryDirectory()
folder = Path(scratch.name)


def class_of(path):
    return path.parent.name


def opened(pile, name, seed):
    return wass.label(pile, labels=folder / f"{name}.csv", browser=False, seed=seed)


# %% [markdown]
# ## The effort
#
# A script that makes no mistakes names the pictures that the page shows. In the second way, it
# stops naming early, and goes round the classes: it corrects the wrong pictures in a screenful and
# confirms the rest. The script lets the method learn after every fifth name, as if in a hurry.


# %%
def progress(method, labeller):
    work = ("named", "corrected", "confirmed", "screenfuls")
    row = {"method": method, "seed": seed} | {name: getattr(labeller, name) for name in work}
    return row | {"accuracy": 100 * labeller.accuracy()}


def effort():
    pile = wass.read(photos, layers=True, classes="leaf")
    with opened(pile, "naming", seed) as page:
        labeller = Labeller(page, class_of)
        while labeller.named < budget:
            labeller.name(10, hurry=5)
            yield progress("naming", labeller)
            if labeller.named == named_first:
                shutil.copy(folder / "naming.csv", folder / "confirming.csv")
    with opened(pile, "confirming", seed) as page:
        labeller = Labeller(page, class_of)
        labeller.named = named_first
        while labeller.accuracy() < 1:
            for name in labeller.classes():
                labeller.confirm(name)
                if labeller.named + labeller.corrected > budget:
                    return
                yield progress("confirming", labeller)


# %% [markdown]
# ## The intervals
#
# After the first names, each repeat draws another check. It then confirms a screenful in every
# tenth class, which must not spoil that check. `coverage` is the percentage of the 81 true counts
# that lie within their 90% intervals. A class that the page does not list counts as missed.


# %%
def held(labeller):
    found = labeller.session.counts()
    limits = {line["name"]: line["interval"] for line in found["classes"]}
    names, sizes = np.unique(labeller.truth, return_counts=True)
    low, high = np.transpose([limits.get(name, (0, 0)) for name in names])
    accuracy, (_, least, most) = labeller.accuracy(), found["right"]
    row = {"coverage": 100 * np.mean((low <= sizes) & (sizes <= high))}
    row |= {"width": np.mean(high - low), "checked": found["checked"]}
    return row | {"accuracy": 100 * accuracy, "accuracy_held": int(least <= accuracy <= most)}


def coverage():
    pile = wass.read(photos, layers=True, classes="leaf")
    with opened(pile, "named", seed) as page:
        Labeller(page, class_of).name(named_first, hurry=10)
    for repeat in range(repeats):
        shutil.copy(folder / "named.csv", folder / f"{repeat}.csv")
        with opened(pile, repeat, repeat) as page:
            labeller = Labeller(page, class_of)
            labeller.check(checked)
            yield {"method": "checked", "seed": repeat} | held(labeller)
            for name in labeller.classes()[repeat % 10 :: 10]:
                labeller.confirm(name)
            yield {"method": "then confirmed", "seed": repeat} | held(labeller)


# %% [markdown]
# ## The waiting
#
# The pile is small copies of the photos, each with its own number after its last byte. The clock
# starts with the command, and stops when the picture has been fetched as the page fetches it. A
# label follows each second. A `cold` pile has an empty cache, so it is being embedded all the
# while. A `ready` one has made-up features, so the method learns from all of it after each label.


# %%
def write_copies():
    small = []
    for path in sorted(photos.rglob("*.jpg")):
        with Image.open(path) as photo:
            photo.thumbnail((174, 174))
            photo.save(encoded := io.BytesIO(), "JPEG")
        small.append((path.parent.name, encoded.getvalue()))
    (folder / "pile").mkdir()
    for number, (name, content) in zip(range(files), cycle(small)):
        (path := folder / "pile" / f"{name}_{number}.jpg").write_bytes(content + b"%d" % number)
        yield str(path)


def write_features(paths):
    rng = np.random.default_rng(seed)
    classes, codes = np.unique([path.rpartition("_")[0] for path in paths], return_inverse=True)
    rows = rng.normal(size=(len(classes), 256))[codes] + 2 * rng.normal(size=(files, 256))
    wass.Features(rows.astype(np.float32), paths=np.array(paths)).save(folder / "pile.npz")


# %%
def next_picture(client, state):
    while not state["to_name"]:
        assert not state["trouble"], state["trouble"]
        time.sleep(0.25)
        state = client.post("/state", json={}).json()
    card = state["to_name"][0]
    client.get(f"/pictures/large/{card['id']}").raise_for_status()
    return card


def label_for_a_while(client, started):
    card = next_picture(client, client.post("/state", json={}).json())
    yield {"method": "first picture", "seconds": time.perf_counter() - started}
    for _ in range(40):
        time.sleep(1)
        change = {"id": card["id"], "label": card["name"].rpartition("_")[0], "mark": "", "was": ""}
        started = time.perf_counter()
        card = next_picture(
            client, client.post("/label", json={"changes": [change]}).json()["state"]
        )
        yield {"method": "next picture", "seconds": time.perf_counter() - started}


# %%
def waiting():
    paths = list(write_copies())
    if part == "ready":
        write_features(paths)
    pile = folder / ("pile.npz" if part == "ready" else "pile")
    words = [sys.executable, "-m", "wass", "label", pile, "--labels", folder / "labels.csv"]
    cold, started = os.environ | {"WASS_CACHE": str(folder / "cache")}, time.perf_counter()
    with subprocess.Popen([*words, "--no-browser"], env=cold, stdout=subprocess.PIPE) as server:
        try:
            url = httpx.URL(server.stdout.readline().decode().split()[-1])
            address = {"base_url": url.copy_with(query=None), "params": url.params}
            with httpx.Client(**address, timeout=60, trust_env=False) as client:
                yield from (row | {"files": files} for row in label_for_a_while(client, started))
        finally:
            server.kill()


# %%
parts = {"effort": effort, "coverage": coverage, "cold": waiting, "ready": waiting}
table = write_table([{"part": part} | row for row in parts[part]()], output)
scratch.cleanup()
table.groupby("method").tail(3)
