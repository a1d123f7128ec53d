"""A data set of my own."""

import numpy as np
from sklearn.datasets import load_digits

NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


def digits():
    """Handwritten digits of 8 × 8 pixels, whose 64 pixels serve as the features."""
    pixels, numbers = load_digits(return_X_y=True)
    return pixels / 4, NAMES[numbers]
