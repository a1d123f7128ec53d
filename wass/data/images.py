"""One image: its identity and its pixels."""

import hashlib
import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

Picture = Path | np.ndarray


class BadImageError(ValueError):
    """An image file that cannot be decoded."""


def digest(picture: Picture) -> bytes:
    """A hash of the content, so that a renamed file is the same and an edited one is not."""
    if isinstance(picture, np.ndarray):
        return hashlib.sha256(repr(picture.shape).encode() + picture.tobytes()).digest()
    try:
        return hashlib.sha256(picture.read_bytes()).digest()
    except OSError as error:
        raise BadImageError(f"cannot read the image {picture}: {error.strerror}") from error


def open_rgb(picture: Picture) -> Image.Image:
    """The picture as a viewer shows it: upright, 8-bit RGB, transparency on white."""
    if isinstance(picture, np.ndarray):
        return Image.fromarray(picture).convert("RGB")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(picture) as stored:
                return _as_displayed(ImageOps.exif_transpose(stored))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise BadImageError(
            f"the image {picture} is past Pillow's limit of {Image.MAX_IMAGE_PIXELS:,} pixels; "
            "shrink it, or raise PIL.Image.MAX_IMAGE_PIXELS"
        ) from error
    except (OSError, SyntaxError, ValueError, ImageCms.PyCMSError) as error:
        raise BadImageError(f"cannot read the image {picture}: {error}") from error


def _as_displayed(image: Image.Image) -> Image.Image:
    # Pillow's own conversion clips deep images at 255, which turns them white or black.
    if image.mode.startswith("I") or image.mode == "F":
        white = 1.0 if image.mode == "F" else 65535.0
        levels = np.asarray(image) / white
        if not ((levels >= 0) & (levels <= 1)).all():
            raise ValueError(f"its values are not within 0 to {white:g}; save it with 8 or 16 bits")
        return Image.fromarray(np.rint(levels * 255).astype(np.uint8)).convert("RGB")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        screen = ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
        assert shown is not None
        return shown
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")
