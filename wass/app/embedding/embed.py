"""`wass.embed`."""

import warnings
from dataclasses import replace
from itertools import islice
from operator import length_hint
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wass.app.io.flags import ReadingFlags
from wass.app.io.image_inputs import class_folders, labelled_pixels, open_images
from wass.app.io.opening import Input
from wass.base.backbone_spec import DEFAULT_FRAMING
from wass.base.checks import encode_labels
from wass.base.features import Features
from wass.base.labels import text_labels
from wass.base.progress import progress_bar

if TYPE_CHECKING:
    from wass.app.embedding.backbone import Backbone


def embed(
    folder: Any,
    *,
    classes: str = "top",
    model: str | None = None,
    size: int | None = None,
    framing: str = DEFAULT_FRAMING,
    weights: str | Path | None = None,
    device: Any = None,
    skip_bad: bool = False,
    layers: bool = False,
    fast: bool = False,
) -> Features:
    """Embed images with a frozen, pretrained backbone.

    Features are cached by image content, weights and preprocessing, so a second call, or one
    after an interruption, computes only what is new.

    Args:
        folder: A folder with a subfolder for each class, or with loose images and no labels. Or
            an image's path, a file that lists paths and labels, a PIL image, a list of paths or
            of PIL images, or a torch ``Dataset`` of images or of (image, label) pairs.
        classes: ``"top"`` makes each subfolder a class, and ``"leaf"`` each folder that holds
            images, at any depth.
        model: A timm model name. By default, ``convnext_tiny.fb_in22k`` at 128 pixels.
        size: The input's side in pixels. By default, a model that you name gets the size that it
            was trained at.
        framing: How an oblong image is made to fit. ``"crop"`` is the model's own way, nearly
            always a crop of the centre. ``"pad"`` and ``"squash"`` keep the whole image.
            ``"crop-or-squash"`` squashes an image that is over 1.55 times as long as it is wide,
            and crops the others.
        weights: A local file of weights for ``model``, in place of the model hub's.
        device: A torch device. By default, CUDA if there is a GPU.
        skip_bad: Leave out unreadable files and list them, where they would raise an error.
        layers: Keep two early layers too, from the same pass. :class:`wass.WassClassifier` gains
            much from them, on images that are unlike the backbone's own training photographs.
        fast: Decode large JPEG files at a reduced size, and compute in 16 bits where the device
            can. The features move by a few percent, and cannot be mixed with exact ones. A model
            that is fitted on them embeds new images in the same mode.

    Returns:
        :class:`wass.Features`, with a row for each image, and any labels and paths that it had.
    """
    # A wrong path should not wait for the network.
    images = open_images(folder, ReadingFlags(classes=classes, skip_bad=skip_bad))
    from wass.app.embedding.backbone import Backbone

    backbone = Backbone.pretrained(model, size, device, weights, fast, framing)
    return embed_images(images, backbone, skip_bad=skip_bad, layers=layers)


def embed_images(
    images: Any, backbone: "Backbone", *, skip_bad: bool = False, layers: bool = False
) -> Features:
    """As `embed`, with a backbone that is already loaded. The images may be an opened `Input`."""
    if not isinstance(images, Input):
        images = open_images(images, ReadingFlags(skip_bad=skip_bad))
    if layers and not backbone.layers:
        warnings.warn(f"{backbone.spec.model} gives its last layer alone", stacklevel=3)
    if isinstance(images, Input):
        return _embed_files(images, backbone, skip_bad, layers)
    return _embed_items(images, backbone, layers)


def _embed_files(files: Input, backbone: "Backbone", skip_bad: bool, layers: bool) -> Features:
    from wass.app.embedding.extract import embed_pictures

    found = embed_pictures(files.images, backbone, skip_bad, layers=layers)
    unreadable = set(found.skipped)
    is_read = np.array([str(path) not in unreadable for path in files.images])
    paths = np.array([str(path.absolute()) for path in files.images])
    skipped = tuple(paths[~is_read].tolist())
    for path in skipped:
        warnings.warn(f"skipped the unreadable image {path}", stacklevel=4)
    # The labels of any table that came with the images are first.
    labels = None if files.labels is None else np.asarray(files.labels)[-len(paths) :][is_read]
    return replace(found, labels=labels, paths=paths[is_read], skipped=skipped, chosen=files.chosen)


def _embed_items(images: Any, backbone: "Backbone", layers: bool) -> Features:
    """A few at a time, and each read once: a Dataset may be large, and its transforms random."""
    from wass.app.embedding.extract import embed_pictures

    total = length_hint(images) or None  # a chain of streams has a `__len__` that fails
    items = iter(progress_bar(labelled_pixels(images), "Embedding", total=total, delay=1))
    parts, labels = [], []
    while batch := list(islice(items, max(32, backbone.batch_size))):
        pictures = [picture for picture, _ in batch]
        parts.append(embed_pictures(pictures, backbone, progress=False, layers=layers))
        labels += [label for _, label in batch]
    if not parts:
        raise ValueError("there are no images to embed")
    if all(label is None for label in labels):
        return Features.join(parts)
    classes, codes = encode_labels(labels, None, "the list of labels")
    if classes.dtype.kind == "U":
        classes = text_labels(classes)
    return replace(Features.join(parts), labels=classes[codes], class_folders=class_folders(images))
