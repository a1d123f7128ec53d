"""The training splits of MNIST, USPS and MNIST-M, as pixels."""

import numpy as np
from PIL import Image

from notebooks.lab.data.domains import join_domains
from wass.app.io.images import open_rgb
from wass.base.paths import data_dir
from wass.data import Corpus
from wass.data.datasets import (
    DIGITS,
    ImageSet,
    MissingDataError,
    labelled_images,
    load_parts,
    one_domain,
)

SIDE = 32


def digit_domains(per_class: int | None, download: bool) -> Corpus:
    """All three, as bytes of shape (3, 32, 32), flattened."""
    domains = {}
    for name in ("mnist", "usps", "mnist-m"):
        images = _training_split(name, download).subsample(per_class)
        pixels = [
            np.asarray(open_rgb(picture).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
            for picture in images.pictures
        ]
        domains[name] = np.transpose(pixels, (0, 3, 1, 2)).reshape(len(pixels), -1), images.labels
    return join_domains(domains, DIGITS)


def mnist_pixels(per_class: int | None, download: bool) -> Corpus:
    """Every second pixel of MNIST each way: 196 bytes."""
    images = _training_split("mnist", download).subsample(per_class)
    pixels = np.array([np.asarray(picture)[::2, ::2].ravel() for picture in images.pictures])
    return join_domains({"mnist": (pixels, images.labels)}, DIGITS)


def _training_split(name: str, download: bool) -> ImageSet:
    if name != "mnist-m":
        return load_parts(name, ["train"], download)
    if not (listing := data_dir() / name / "mnist_m_train_labels.txt").exists():
        raise MissingDataError(
            f"mnist-m is missing: get it from http://yaroslav.ganin.net/ and unpack it so that "
            f"{listing} lists the images in mnist_m_train/ beside it"
        )
    return one_domain(*labelled_images(listing), DIGITS)
