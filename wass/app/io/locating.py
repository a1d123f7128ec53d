"""Finding the files that a list of images names."""

import re
import warnings
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from wass.base.labels import as_label

# Label Studio serves a copy of an uploaded file under a random prefix, and others by their path.
_UPLOADED = re.compile(r"/data/upload/\d+/(?:[0-9a-f]{8}-)?(?P<name>[^/]+)$")
_SERVED = re.compile(r"/data/local-files/?\?d=(?P<name>.+)$")


def locate(listed_in: Path, rows: pd.DataFrame, pile: Sequence[Path], skip_bad: bool) -> list[Path]:
    """Each row's file. One that is not found as it stands may be one of the `pile`."""
    if isinstance(rows, list):  # until image_lists.py goes
        rows = pd.DataFrame(rows).set_index("line")
    # MNIST-M keeps the images of train_labels.txt in train/.
    here, names = listed_in.parent, list(map(_file_name, rows["path"]))
    roots = here, here / listed_in.name.split(".")[0].removesuffix("_labels")
    root = next((root for root in roots if any((root / name).is_file() for name in names)), here)
    images = [root / name for name in names]
    missing = [row for row, image in enumerate(images) if not image.is_file()]
    if pile:
        found = _find_in_pile(listed_in, rows["path"].iloc[missing], pile)
        for row, image in zip(missing, found, strict=True):
            images[row] = image or images[row]
        missing = [row for row, image in zip(missing, found, strict=True) if image is None]
    if missing:
        fault = (
            f"{listed_in}, line {rows.index[missing[0]]}: there is no file {images[missing[0]]} "
            f"({len(missing)} of {len(images)} are missing; paths are relative to the list)"
        )
        if not skip_bad:
            raise FileNotFoundError(f"{fault}. To leave them out, pass --skip-bad (skip_bad=True)")
        warnings.warn(fault, stacklevel=2)
    return images


def _file_name(written: str) -> Path:
    url = _UPLOADED.search(written) or _SERVED.search(written)
    if url and not Path(written).is_file():
        written = unquote(url["name"])
    return Path(written.replace("\\", "/"))


def _find_in_pile(listed_in: Path, paths: pd.Series, pile: Sequence[Path]) -> list[Path | None]:
    by_name: dict[str, list[Path]] = {}
    for file in pile:
        by_name.setdefault(_as_uploaded(file.name), []).append(file)
    found: list[Path | None] = []
    first_named: dict[Path, Path] = {}
    for line, written in paths.items():
        name = _file_name(written)
        files = by_name.get(_as_uploaded(name.name), [])
        if not _UPLOADED.search(written):
            files = _longest_matches(name, files)
        place = f"{listed_in}, line {line}"
        if len(files) > 1:
            raise ValueError(f"{place}: {name} could be {files[0]} or {files[1]}; give its path")
        if files and first_named.setdefault(files[0], name) != name:
            raise ValueError(
                f"{place}: both {first_named[files[0]]} and {name} could be {files[0]}"
            )
        found.append(files[0] if files else None)
    return found


def _longest_matches(name: Path, files: list[Path]) -> list[Path]:
    """The files that share most of the name's last parts, and at least the very last."""

    def backwards(path: Path) -> list[str]:
        return [as_label(part) for part in reversed(path.parts)]

    shared = {
        file: len(commonprefix([backwards(name), backwards(file.absolute())])) for file in files
    }
    most = max([1, *shared.values()])
    return [file for file, count in shared.items() if count == most]


def _as_uploaded(name: str) -> str:
    """An upload turns spaces into underscores, and drops other punctuation."""
    return re.sub(r"[^-\w.]", "", as_label(name).replace(" ", "_"))
