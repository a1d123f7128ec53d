"""Training a backbone on any classes, with no guard, for the controls of the recipe "tuned"."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wass.app.embedding.extract import embed_pictures
from wass.base.task import Labelled, Task, last_first


def trained_on(backbone, source, weights, recipe, seed=0):
    """The backbone after the recipe's `train` step. `weights` are by the source's sorted labels."""
    classes, codes = np.unique(source.labels, return_inverse=True)
    images = Labelled(last_first(source.features, source.layers), codes, classes, source.paths)
    task = Task(images, images.take(codes[:0]), seed)
    return backbone.with_network(recipe.train(backbone, task, weights / weights.sum(), recipe))


def seen_by(backbone, images):
    """The same images and labels, with another backbone's features."""
    seen = embed_pictures([*map(Path, images.paths)], backbone, layers=True)
    return replace(images, features=seen.features, layers=seen.layers, backbone=backbone.spec)
