"""A pile with ready features, for the tests of `wass label` here and in the browser."""

import csv
import hashlib
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image

import wass

COLOURS = {"red": (200, 40, 40), "green": (40, 160, 60), "blue": (40, 80, 200)}


def write_pile(folder, count=60, start=0, noise=0.01):
    """Pictures of one colour each, named as `7-green.png`. No two files are alike."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(start, start + count):
        name = list(COLOURS)[number % 3]
        picture = Image.new("RGB", (40, 32), COLOURS[name])
        picture.putpixel((0, 0), (number % 256, number // 256, 0))
        picture.save(folder / f"{number}-{name}.png")
    return features_of(folder, noise)


def features_of(folder, noise=0.01):
    """They follow from a file's content alone, as a backbone's do."""
    paths = sorted(folder.rglob("*.png"))
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in paths]
    rows = [noise * np.random.default_rng(int(digits, 16)).normal(size=64) for digits in hashes]
    for row, path in zip(rows, paths, strict=True):
        row[list(COLOURS.values()).index(Image.open(path).getpixel((5, 5)))] += 3
    return wass.Features(np.array(rows), paths=np.array(paths, str), hashes=np.array(hashes))


def colour_of(name):
    return Path(name).stem.partition("-")[2]


def sheet_in(page):
    """The data of a page that is one file, or None for any other page."""
    found = re.search(r'<script id="sheet" [^>]*>(.*?)</script>', Path(page).read_text("utf-8"))
    return found and json.loads(found[1])


def rows_of(path):
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def labels_in(path):
    return {Path(row["path"]).name: row["label"] for row in rows_of(path)}
