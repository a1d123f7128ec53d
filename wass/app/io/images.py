"""One image: its identity and its pixels."""

import hashlib
import io
import re
import threading
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

Picture = Path | np.ndarray
_DIMMEST = 1 / 16  # of white: 12-bit data in a 16-bit file stays below this
_OPENING = threading.Lock()  # all threads share the filters of warnings


class BadImageError(ValueError):
    """An image file that cannot be decoded."""


@cache
def _prepare_pillow() -> None:
    """When the first file is opened, so that importing changes nothing for other code."""
    from pi_heif import register_heif_opener

    register_heif_opener()
    # Editors leave megabytes of history in a PNG. Pillow's limit on all its text still holds.
    limit = max(PngImagePlugin.MAX_TEXT_CHUNK, PngImagePlugin.MAX_TEXT_MEMORY)
    PngImagePlugin.MAX_TEXT_CHUNK = limit


def is_image_file(path: Path) -> bool:
    """Whether Pillow knows the file by its first bytes."""
    _prepare_pillow()
    with suppress(Exception), Image.open(path):  # each of Pillow's decoders fails in its own way
        return True
    return False


def has_more_pages(path: Path) -> bool:
    """Whether a TIFF or GIF file holds pictures after the first, which alone is read."""
    if path.suffix.lower() in (".tif", ".tiff", ".gif"):
        with suppress(Exception), Image.open(path) as image:  # `open_rgb` reports a bad file
            return getattr(image, "is_animated", False)
    return False


def digest(picture: Picture) -> bytes:
    """A hash of the content, so that a renamed file is the same and an edited one is not."""
    if isinstance(picture, np.ndarray):
        return hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).digest()
    try:
        return hashlib.sha256(picture.read_bytes()).digest()
    except OSError as error:
        raise BadImageError(f"cannot read the image {picture}: {error.strerror}") from error


def open_rgb(picture: Picture | Image.Image, side: int | None = None) -> Image.Image:
    """The picture as a viewer shows it: upright, 8-bit RGB, transparency on white.

    With `side`, a JPEG file is decoded at a half, a quarter or an eighth of its size, if that
    leaves it so many pixels each way.
    """
    if isinstance(picture, np.ndarray):
        return Image.fromarray(picture).convert("RGB")
    try:
        if isinstance(picture, Image.Image):
            return _upright(_as_displayed(picture), picture)
        with _OPENING, warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            _prepare_pillow()
            stored = Image.open(picture)
        with stored:
            if side:
                stored.draft(None, (side, side))
            return _upright(_as_displayed(stored), stored)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise BadImageError(
            f"the image {picture} is past Pillow's limit of {Image.MAX_IMAGE_PIXELS:,} pixels; "
            "shrink it, or raise PIL.Image.MAX_IMAGE_PIXELS"
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise BadImageError(f"cannot read the image {picture}: {error}") from error


def _upright(shown: Image.Image, stored: Image.Image) -> Image.Image:
    """Pillow rewrites all the metadata as it turns an image, so it gets the orientation alone."""
    shown.info.clear()
    with suppress(Exception):  # a viewer passes over metadata that it cannot read
        tag = ExifTags.Base.Orientation
        shown.getexif()[tag] = int(stored.getexif()[tag])
    ImageOps.exif_transpose(shown, in_place=True)
    return shown


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns deep images white or black."""
    values = np.asarray(image)
    low, high = values.min(), values.max()
    white = 1 if image.mode == "F" else 65535
    if (image.mode, image.format) == ("I", "TIFF") and high <= 255:
        white = 255  # 8-bit data that NumPy saved with its default integers
    elif 0 < high < _DIMMEST * white:
        raise ValueError(_too_dim(low, high, white))
    if not 0 <= low <= high <= white:
        raise ValueError(f"its values run from {low:g} to {high:g}; rescale them to 0 to {white}")
    return Image.fromarray(np.rint(values / white * 255).astype(np.uint8))


def _too_dim(low: float, high: float, white: int) -> str:
    # Stretching each image by its own range would erase the differences in brightness.
    return (
        f"its values run from {low:g} to {high:g} where white is {white}, so it would be nearly "
        "black; rescale all such images by one factor"
    )


def _as_displayed(image: Any) -> Image.Image:
    layout = str(getattr(image, "tile", ""))  # only a file has one, and loading forgets it
    keeps_high_bytes = re.search(";16[BLN]", layout)
    image.load()
    if image.mode.startswith("I") or image.mode == "F":
        return _from_deep_grey(image).convert("RGB")
    if keeps_high_bytes and (high := int(np.max(image.convert("RGB")))) < _DIMMEST * 256:
        raise ValueError(_too_dim(0, 256 * high + 255, 65535))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        with suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")
