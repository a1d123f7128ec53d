"""A data set and a selector that live outside the package."""

import numpy as np
from sklearn.datasets import load_digits


def digits() -> tuple[np.ndarray, np.ndarray]:
    """Features and labels. Return a list of image paths or arrays instead to have them embedded."""
    pixels, labels = load_digits(return_X_y=True)
    return pixels / 4, labels


def three_nearest_means(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    target_labels: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Equal weight on the three classes whose means are nearest to the target's mean."""
    means = np.array([source[labels == label].mean(axis=0) for label in np.unique(labels)])
    distances = np.linalg.norm(means - target.mean(axis=0), axis=1)
    return distances.argsort().argsort() < 3
