"""Finding the images in a folder, and their classes."""

import os
import unicodedata
import warnings
from pathlib import Path

from wass.data.spreadsheets import as_unicode
from wass.inputs import warn_of_spellings

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"}
    | {".bmp", ".gif", ".ppm", ".pgm", ".avif", ".jp2"}
)
_UNSUPPORTED_SUFFIXES = frozenset([".heic", ".heif", ".cr2", ".nef", ".arw", ".dng", ".jxl"])
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"})


def list_images(folder: Path) -> list[Path]:
    """Every image below `folder`, in a fixed order, without hidden and system files."""
    files: list[Path] = []
    for parent, children, names in os.walk(folder, followlinks=True, onerror=_raise):
        here = Path(parent)
        above = {ancestor.resolve() for ancestor in (here, *here.parents)}
        children[:] = [
            name for name in children if _visible(name) and (here / name).resolve() not in above
        ]
        files += [here / name for name in names if _visible(name)]
    if unsupported := [path for path in files if path.suffix.lower() in _UNSUPPORTED_SUFFIXES]:
        warnings.warn(
            f"left out {len(unsupported)} files that Pillow cannot decode, such as "
            f"{unsupported[0]}; convert them to JPEG or PNG",
            stacklevel=2,
        )
    return sorted(path for path in files if path.suffix.lower() in IMAGE_SUFFIXES)


def read_folder(folder: str | Path) -> tuple[list[Path], list[str] | None]:
    """The images of a folder, each labelled by its top subfolder.

    The labels are None when some images are in no subfolder.
    """
    folder = Path(folder)
    if not folder.exists():
        raise FileNotFoundError(f"there is no file or folder {folder}")
    if folder.is_file():
        return [folder], None
    paths = list_images(folder)
    if not paths:
        raise ValueError(f"there are no images in {folder}")
    parts = [path.relative_to(folder).parts for path in paths]
    loose = [part[0] for part in parts if len(part) == 1]
    if loose:
        if len(loose) < len(paths):
            warnings.warn(
                f"{folder} is read as unlabelled, because {loose[0]} is in no class folder",
                stacklevel=2,
            )
        return paths, None
    classes = {part[0] for part in parts}
    for child in sorted(folder.iterdir()):
        if child.is_dir() and _visible(child.name) and child.name not in classes:
            warnings.warn(f"the class folder {child} has no images", stacklevel=2)
    if len(classes) == 1 and all(len(part) > 2 for part in parts):
        inner = folder / parts[0][0]
        warnings.warn(f"{folder} has a single class; did you mean {inner}?", stacklevel=2)
    # macOS spells accents differently from other systems; the label must not.
    labels = [unicodedata.normalize("NFC", as_unicode(part[0])) for part in parts]
    warn_of_spellings(labels)
    return paths, labels


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _raise(error: OSError) -> None:
    raise error
