"""The bundled sample, and the data sets that torchvision can download."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from wass.app.io.flags import ReadingFlags
from wass.app.io.images import Picture, digest, open_rgb
from wass.app.io.opening import open_path
from wass.base.checks import check_names
from wass.base.paths import data_dir

SAMPLE = "fashion-sample"
SAMPLE_FILE = Path(__file__).with_name("fashion_sample.npz")
FASHION_CLASSES = (
    "T-shirt", "Trouser", "Pullover", "Dress", "Coat",
    "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
)  # fmt: skip

DIGITS = tuple("0123456789")
# Grey images, whose class folders are named 0 to 9, and what those stand for.
_GREY = {"fashion-mnist": FASHION_CLASSES, "mnist": DIGITS, "usps": DIGITS}

NAMES = (SAMPLE, "fashion-mnist", "cifar10", "cifar100")


class MissingDataError(FileNotFoundError):
    """A named data set that is not in the data folder."""


@dataclass(frozen=True)
class ImageSet:
    """Labelled images. `labels` index `classes`; `domains` names each image's domain, or ""."""

    pictures: Sequence[Picture]
    labels: np.ndarray
    classes: Sequence[str]
    domains: np.ndarray

    def subsample(self, per_class: int | None) -> "ImageSet":
        """At most `per_class` images of each class in each domain.

        Images are ranked by the hash of their content, so the choice is as good as random, a
        smaller subsample lies within a larger one, and file names and order play no part.
        """
        digests = [digest(picture) for picture in self.pictures]
        members: dict[tuple[str, int], list[int]] = {}
        for row in sorted(range(len(digests)), key=digests.__getitem__):
            members.setdefault((self.domains[row], self.labels[row]), []).append(row)
        order = list(dict.fromkeys(self.domains))
        cells = sorted(members, key=lambda cell: (order.index(cell[0]), cell[1]))
        rows = [row for cell in cells for row in members[cell][:per_class]]
        pictures = [self.pictures[row] for row in rows]
        return ImageSet(pictures, self.labels[rows], self.classes, self.domains[rows])


def load_dataset(name: str, download: bool = False) -> ImageSet:
    """All images of a named data set, from its folder or else through torchvision."""
    check_names([name], NAMES, "data set")
    if name == SAMPLE:
        with np.load(SAMPLE_FILE) as sample:
            return one_domain(list(sample["images"]), sample["labels"], FASHION_CLASSES)
    return load_parts(name, ("train", "test"), download)


def load_parts(name: str, parts: Sequence[str], download: bool) -> ImageSet:
    """The "train" or "test" parts of a data set, from their folders or else through torchvision."""
    if (data_dir() / name / "train").is_dir():
        return _from_part_folders(name, parts)
    return _from_torchvision(name, parts, download)


def superclasses(classes: ArrayLike) -> np.ndarray:
    """If these are CIFAR-100's classes, the group that leaves the source with each. Else empty."""
    with Path(__file__).with_name("cifar100_superclasses.csv").open(encoding="utf-8") as table:
        groups = {row["class"]: row["superclass"] for row in csv.DictReader(table)}
    names = np.asarray(classes).tolist()
    return np.array([groups[name] for name in names] if set(names) == set(groups) else [], str)


def one_domain(pictures: Sequence[Picture], labels: ArrayLike, classes: Sequence[str]) -> ImageSet:
    return ImageSet(pictures, np.asarray(labels, int), classes, np.full(len(pictures), ""))


def _from_torchvision(name: str, parts: Sequence[str], download: bool) -> ImageSet:
    from torchvision import datasets

    read = datasets.FashionMNIST if name == "fashion-mnist" else getattr(datasets, name.upper())
    try:
        found = [read(data_dir(), train=part == "train", download=download) for part in parts]
    except (RuntimeError, OSError) as error:
        folders = " and ".join(f"{part}/<class>/" for part in parts)
        raise MissingDataError(
            f"{name} is not in {data_dir()} ({str(error).splitlines()[0]}). With a network, "
            f"`wass run GRID --stage download` gets it through torchvision; or put its images in "
            f"{data_dir() / name}/{folders}"
        ) from error
    pictures = [image for part in found for image in np.asarray(part.data)]
    labels = np.concatenate([np.asarray(part.targets) for part in found])
    return one_domain(pictures, labels, _GREY.get(name) or found[0].classes)


def _from_part_folders(name: str, parts: Sequence[str]) -> ImageSet:
    found = [labelled_images(data_dir() / name / part) for part in parts]
    folders, labels = np.unique([label for _, part in found for label in part], return_inverse=True)
    # Decoded here so that each image hashes as it does when torchvision supplies it.
    pictures = [np.asarray(open_rgb(path)) for paths, _ in found for path in paths]
    if name not in _GREY:
        return one_domain(pictures, labels, folders.tolist())
    if tuple(folders) != DIGITS:
        raise ValueError(f"the class folders in {data_dir() / name} must be named 0 to 9")
    return one_domain([picture[..., 0] for picture in pictures], labels, _GREY[name])


def labelled_images(path: Path) -> tuple[list[Path], list[str]]:
    """From a folder with a subfolder for each class, or from a list of paths and labels."""
    found = open_path(path, ReadingFlags(), labelled=True)
    return list(found.images), np.asarray(found.labels).tolist()
