"""Embedding a sample of a large source, after a glance has ruled out most of its classes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.embedding.backbone import Backbone
from wass.app.embedding.embed import embed_images
from wass.app.io.opening import Input
from wass.base.features import Features
from wass.recipe import shortlist
from wass.recipe.narrowing import TARGET_ROWS


def embed_sample(
    source: Input,
    target: Features,
    backbone: Backbone,
    layers: bool,
    skip_bad: bool,
    seed: int,
    **options: Any,
) -> Features:
    """The rows that `sample_for_fitting` asks for, given these `options`."""
    labels, skipped = np.asarray(source.labels), list[str]()

    def embed(network: Backbone, rows: np.ndarray) -> Features:
        part = replace(source, labels=labels[rows], images=[source.images[row] for row in rows])
        # Any pass of the full network keeps its early layers, or it would have to be repeated.
        keep_layers = layers and network is backbone
        found = embed_images(part, network, skip_bad=skip_bad, layers=keep_layers)
        skipped.extend(found.skipped)
        return found

    glance, full = None, partial(embed, backbone)
    files = _some_files(target, seed) if len(source) > shortlist.SMALL_SOURCE else []
    if files and (small := backbone.for_a_glance()):
        seen = embed_images(Input("the target", None, images=files), small)
        glance = shortlist.Preview(partial(embed, small), seen)
    rows = shortlist.sample_for_fitting(labels, full, target, seed, glance=glance, **options)
    sample = full(rows)
    return replace(sample, skipped=tuple(dict.fromkeys(skipped)))


def _some_files(target: Features, seed: int) -> list[Path]:
    """As many of the target's images as a selection uses; none if they cannot be opened again."""
    if target.paths is None or target.backbone is None:
        return []
    paths = np.random.default_rng(seed).permutation(np.asarray(target.paths))[:TARGET_ROWS]
    files = [Path(path) for path in paths]
    return files if all(file.is_file() for file in files) else []
