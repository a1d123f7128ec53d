"""The mixed archive: five unlike collections as one data set, split so that no picture leaks."""

from collections.abc import Mapping
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from wass.app.io.folders import list_images
from wass.base.paths import data_dir
from wass.data.datasets import ImageSet, MissingDataError, labelled_images, load_dataset
from wass.data.mixed import POOL, Classes, by_class, folder_collection

TEST = 30  # images of a class, at most
# A task's shots come from the first two. The spare classes are in no task's source.
SIDES = ("archive", "spare", "test")


def load_mixed(download: bool = False) -> ImageSet:
    return join_collections(five_collections(download))


def five_collections(download: bool = False, depth: int = POOL) -> dict[str, Classes]:
    return {
        "caltech101": _caltech(),
        "cifar100": _cifar(download, depth),
        "grocery": _grocery(),
        "gtsrb": _signs(),
        "omniglot": _omniglot(),
    }


def join_collections(collections: Mapping[str, Classes], depth: int = POOL) -> ImageSet:
    """Classes are named `collection/class`, and the domains are those of `SIDES`.

    A class has up to `depth` images to learn from, where its collection has so many.
    """
    found = {}
    for collection, classes in collections.items():
        for name, pool, test in classes:
            side = "spare" if collection == "omniglot" and test else "archive"
            found[f"{collection}/{name}"] = {side: pool[:depth], "test": test[:TEST]}
    names = sorted(found)
    cells = [(side, code) for side in SIDES for code in range(len(names))]
    rows = [(item, code, side) for side, code in cells for item in found[names[code]].get(side, ())]
    pictures, codes, sides = zip(*rows, strict=True)
    return ImageSet(pictures, np.array(codes), names, np.array(sides))


def _caltech() -> Classes:
    root = _folder(
        "caltech101/101_ObjectCategories", "https://data.caltech.edu/records/mzrjq-6wc02"
    )
    # All but the first are closer views of another class's subjects.
    unfit = {"BACKGROUND_Google", "Faces_easy", "cougar_face", "crocodile_head", "flamingo_head"}
    return (entry for entry in folder_collection(root) if entry[0] not in unfit)


def _cifar(download: bool, depth: int) -> Classes:
    images = load_dataset("cifar100", download).subsample(depth + TEST)
    for code, name in enumerate(images.classes):
        own = [images.pictures[row] for row in np.flatnonzero(images.labels == code).tolist()]
        yield name, own[:-TEST], own[-TEST:]


def _grocery() -> Classes:
    """Its authors' split, as neighbouring photographs show the same shelf."""
    root = _folder("grocery/dataset", "https://github.com/marcusklasson/GroceryStoreDataset")
    parts = (list_images(root / part) for part in ("train", "test"))
    pool, test = (by_class(paths, [path.parent.name for path in paths]) for paths in parts)
    return ((name, pool[name], test[name]) for name in pool)


def _signs() -> Classes:
    """The frames of a track show one physical sign, so a track stays on one side."""
    root = _folder("gtsrb/Final_Training/Images", "https://benchmark.ini.rub.de/gtsrb_dataset.html")
    for name, images in by_class(*labelled_images(root)).items():
        tracks = list(by_class(images, [path.name.split("_")[0] for path in images]).values())
        pool, test = (
            list(filter(None, chain(*zip_longest(*side)))) for side in (tracks[::2], tracks[1::2])
        )
        yield name, pool, test


def _omniglot() -> Classes:
    """Seven characters of each background alphabet, and ten of each evaluation alphabet.

    Only the second kind have test images: those of the last ten of their twenty writers.
    """
    for part, characters, writers in (("background", 7, 20), ("evaluation", 10, 10)):
        root = _folder(f"omniglot/images_{part}", "https://github.com/brendenlake/omniglot")
        paths = list_images(root)
        for folder in sorted({path.parent for path in paths}):
            if int(folder.name.removeprefix("character")) <= characters:
                images = list_images(folder)
                yield f"{folder.parent.name}/{folder.name}", images[:writers], images[writers:]


def _folder(name: str, address: str) -> Path:
    if not (folder := data_dir() / name).is_dir():
        raise MissingDataError(f"the mixed archive needs {folder}; get it from {address}")
    return folder
