"""Features that need no backbone."""

import numpy as np

from wass.data.datasets import SAMPLE, load_dataset


def fashion():
    images = load_dataset(SAMPLE).subsample(40)
    pixels = np.stack(images.pictures)[:, ::3, ::3].reshape(len(images.labels), -1)
    return pixels / 64, np.array(images.classes)[images.labels]
