"""A selector of my own."""

import numpy as np


def nearest_classes(source, labels, target, target_labels, rng, count=3):
    """Equal weight on the `count` classes whose means are nearest to the target's mean."""
    means = np.array([source[labels == label].mean(axis=0) for label in np.unique(labels)])
    distances = np.linalg.norm(means - target.mean(axis=0), axis=1)
    weights = np.zeros(len(means))
    weights[np.argsort(distances)[:count]] = 1
    return weights
