"""The forms in which a program gives images: paths, PIL images, arrays, tensors and Datasets."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import is_image_path, warn_of_left_out
from wass.app.io.images import open_rgb
from wass.app.io.opening import Input, open_path

_IMAGE_KEYS = ("image", "img")
_LABEL_KEYS = ("label", "labels", "fine_label", "target", "class", "category", "y")


def is_image_input(value: Any) -> bool:
    """Whether `wass.embed` takes this, so that it is no table of features. Nothing is read."""
    if isinstance(value, str | PathLike | Image.Image | Iterator) or _is_dataset(value):
        return True
    if _is_list(value):
        return _is_image_item(next(iter(value), None))
    return getattr(value, "ndim", None) == 4


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) or getattr(value, "ndim", None) == 1


def _is_dataset(value: Any) -> bool:
    """A torch Dataset, or anything else that a DataLoader can index, as Hugging Face's are."""
    if isinstance(value, getattr(sys.modules.get("torch.utils.data"), "Dataset", ())):
        return True
    kind = type(value)
    is_table = any(hasattr(kind, name) for name in ("__array__", "toarray", "__dataframe__"))
    is_indexed = hasattr(kind, "__getitem__") and hasattr(kind, "__len__")
    return is_indexed and not (is_table or isinstance(value, Sequence | Mapping))


def _is_image_item(item: Any) -> bool:
    if isinstance(item, Mapping):
        return any(key in item for key in _IMAGE_KEYS)
    if isinstance(item, tuple | list) and item:  # a pair, or a row of features
        item = item[0]
        if isinstance(item, str):
            return is_image_path(item)
    shape = getattr(item, "shape", ())
    has_pixels = len(shape) == 3 or (len(shape) == 2 and min(shape) > 1)
    return has_pixels or isinstance(item, str | PathLike | Image.Image)


def class_folders(images: Any) -> tuple[str, ...]:
    """The folders that an ImageFolder's labels 0, 1, ... stand for."""
    while hasattr(images, "indices") and hasattr(images, "dataset"):  # a Subset
        images = images.dataset
    if not hasattr(images, "find_classes") or images.target_transform is not None:
        return ()
    return tuple(images.classes)


def open_images(images: Any, flags: ReadingFlags) -> Input | Iterable[Any]:
    """Files are listed. Anything else is left as items for `labelled_pixels`."""
    if isinstance(images, str | PathLike):
        item = open_path(Path(images), flags)
        if not item.images:
            raise ValueError(f"{images} holds features and is no list of images; use wass.read")
        return item
    if isinstance(images, Image.Image):
        return [images]
    if isinstance(images, Iterator):  # paths, as `glob` gives them, are few enough to list
        first = list(islice(images, 1))
        if not first or not isinstance(first[0], str | PathLike):
            return chain(first, images)
        images = [*first, *images]
    if _is_dataset(images):
        return images
    if _is_list(images):
        if len(images) and all(isinstance(image, str | PathLike) for image in images):
            files = [Path(image) for image in images]
            warn_of_left_out("the images", files)
            return Input("the images", None, images=files)
    elif hasattr(images, "shape") and len(images.shape) != 4:
        raise ValueError(
            f"an array of the shape {tuple(images.shape)} could be one image or many; pass a list"
        )
    elif not isinstance(images, Iterable):
        raise ValueError(f"expected a folder, paths, PIL images or a Dataset, got {images!r}")
    return images


def labelled_pixels(items: Any) -> Iterator[tuple[np.ndarray, Any]]:
    """Each item's pixels and its label, or None. An item is an image or (image, label)."""
    if hasattr(items, "__len__") and not hasattr(items, "__iter__"):
        items = map(items.__getitem__, range(len(items)))  # a Dataset need not raise IndexError
    for place, item in enumerate(items):
        if isinstance(item, Mapping):
            item = _from_record(item)
        image, label, *_ = (*item, None) if isinstance(item, tuple | list) else (item, None)
        try:
            yield np.asarray(open_rgb(_as_picture(image))), label
        except (TypeError, ValueError) as error:
            raise ValueError(f"item {place} of the images: {error}") from error


def _from_record(item: Mapping[Any, Any]) -> tuple[Any, Any]:
    image_key = next((key for key in _IMAGE_KEYS if key in item), None)
    if image_key is None:
        raise ValueError(f"an item needs the key 'image' or 'img', but this has {list(item)}")
    label_key = next((key for key in _LABEL_KEYS if key in item), None)
    if label_key is None and (alike := [key for key in item if re.search("label|class", str(key))]):
        warnings.warn(
            f"the items' {alike[0]!r} is ignored; name their labels 'label'", stacklevel=2
        )
    return item[image_key], item.get(label_key)


def _as_picture(image: Any) -> Any:
    if isinstance(image, str | PathLike):
        return Path(image)
    if isinstance(image, Image.Image):
        return image
    if hasattr(image, "detach"):  # torch puts the channels first
        image = image.detach().cpu()
        image = image.float() if image.is_floating_point() else image
        image = (image.movedim(0, -1) if image.ndim == 3 else image).numpy()
    if not isinstance(image, np.ndarray):
        raise ValueError(f"expected a path, a PIL image, an array or a tensor, got {type(image)}")
    if image.ndim not in (2, 3) or image.shape[2:] > (4,) or not image.size:
        raise ValueError(
            "an image is a tensor of (channels, height, width) or an array of (height, width, "
            f"channels), but this has the height, width and channels {image.shape}"
        )
    white = 1 if image.dtype.kind in "fb" else 255
    if not -0.001 <= image.min() <= image.max() <= white + 0.001:  # resizing rounds past the ends
        raise ValueError(
            f"its values run from {image.min():g} to {image.max():g}, not from 0 to {white}. The "
            "backbone does its own preprocessing, so leave out any Normalize transform"
        )
    pixels = np.rint(image * (255 / white)).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
