"""Features that need no backbone."""

import numpy as np

from wass.data.datasets import SAMPLE, load_dataset


def fashion():
    images = load_dataset(SAMPLE).subsample(40)
    pixels = np.stack(images.pictures)[:, ::3, ::3].reshape(len(images.labels), -1)
    return pixels / 64, np.array(images.classes)[images.labels]


def two_collections():
    """Pictures for a mixed archive: each garment turned four ways, on black and on white."""
    images, pictures, labels = load_dataset(SAMPLE).subsample(7), [], []
    for row, (picture, label) in enumerate(zip(images.pictures, images.labels, strict=True)):
        for turns in range(4):
            for collection, shown in (("black", picture), ("white", 255 - picture)):
                pictures.append(np.rot90(shown, turns).copy())
                labels.append(
                    f"{'test' if row % 7 < 2 else 'archive'}/{collection}/{label} {turns}"
                )
    return pictures, labels


def black_classes(task, recipe):
    """A recipe's step that selects from the wrong collection."""
    return np.char.startswith(task.source.classes, "black")


def a_pile():
    """Thirty garments of each kind as a pile, and ten as new images."""
    images = load_dataset(SAMPLE).subsample(40)
    sides = np.where(np.arange(len(images.labels)) % 4, "pile/", "new/")
    return list(images.pictures), np.char.add(sides, images.labels.astype(str)).tolist()
