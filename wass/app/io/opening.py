"""The one place that decides what a path is: images, a list of images, or features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wass.app.io.cells import TEXT_SUFFIXES, read_blocks, table_suffix
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import IMAGE_SUFFIXES, read_folder
from wass.app.io.images import is_image_file
from wass.app.io.mapped import read_mapped
from wass.app.io.sheets import images_of, is_chosen, read_sheet
from wass.app.io.tables import FEW_COLUMNS, as_features, read_parquet
from wass.base.features import Features, features_from_archive
from wass.base.files import read_archive
from wass.base.labels import count_classes, text_labels

FEATURE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".npy", ".npz")


@dataclass(frozen=True)
class Input:
    """A table that has been read, or images that have only been listed.

    Several sources may bring both. The table's rows then come first, and `path` names them all.
    """

    path: Path | str
    labels: np.ndarray | None
    table: Features | None = None
    images: Sequence[Path] = ()
    read_as: str = ""  # for the user, who may have meant otherwise
    chosen: bool = False  # as in `Features`

    def __len__(self) -> int:
        return len(self.table or ()) + len(self.images)

    @property
    def has_layers(self) -> bool:
        """Whether every row can come with early layers."""
        return self.table is None or bool(self.table.layers)

    @property
    def paths(self) -> np.ndarray | None:
        """Each row's file, as `Features.paths` will have it."""
        if self.table:
            return self.table.paths
        return np.array([str(image.absolute()) for image in self.images])

    def listing(self, paths: bool = True) -> Features:
        return Features(np.empty((len(self), 0)), self.labels, self.paths if paths else None)


def open_path(
    path: Path, flags: ReadingFlags, labelled: bool = False, pile: Sequence[Path] = ()
) -> Input:
    """Labels are text, so that 3 in one file and "3" in another are the same class.

    `labelled` refuses an input without labels, and leaves out a list's rows that have none. A list
    may name files of the `pile` by the ends of their paths.
    """
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    if _is_folder_or_image(path):
        item = _of_images(path, *read_folder(path, flags.classes))
        form = f"a folder of {len(item):,} images" if path.is_dir() else "an image"
        lack = "needs labels: put every image in a subfolder for its class"
    elif (sheet := read_sheet(path, flags)) is not None:
        item = _of_images(path, *images_of(path, sheet, labelled, pile, flags.skip_bad))
        item = replace(item, chosen=is_chosen(sheet))
        form = f"a list of {len(item):,} images"
        lack = "needs a label after each path; under a header, fill in or name the --label-column"
    else:
        table = read_features(path, flags)
        if table.labels is not None:
            table = replace(table, labels=text_labels(table.labels))
        item = Input(path, table.labels, table)
        form = f"a table of {len(table):,} rows and {_name_features(table)}"
        lack = f"has no column {flags.label_column!r}; name the labels with --label-column"
        if path.suffix.lower() == ".npy":
            lack = f"needs labels: save them beside it as {path.stem}_labels.npy, .txt or .csv"
    if labelled and item.labels is None:
        raise ValueError(f"{path} {lack}")
    return replace(item, read_as=f"{form}, with {count_classes(item.labels)}")


def _name_features(table: Features) -> str:
    if table.columns and len(table.columns) <= FEW_COLUMNS:
        return f"the features {', '.join(table.columns)}"
    return f"{table.shape[1]:,} features"


def _is_folder_or_image(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    return table_suffix(path) not in FEATURE_SUFFIXES and is_image_file(path)


def _of_images(path: Path, images: list[Path], labels: list[str] | None) -> Input:
    return Input(path, None if labels is None else text_labels(labels), images=images)


def read_features(path: Path, flags: ReadingFlags) -> Features:
    """A feature table, or features saved by wass under any name."""
    if table_suffix(path) in TEXT_SUFFIXES:
        return as_features(path, read_blocks(path, flags), flags)
    if table_suffix(path) == ".parquet":
        return as_features(path, [read_parquet(path)], flags)
    if path.suffix.lower() == ".npy":
        return read_mapped(path, flags)
    if path.suffix.lower() in (".xls", ".xlsx", ".gz", ".json"):
        raise ValueError(f"cannot read {path}; save the table as CSV, TSV, Parquet, NPZ or NPY")
    return features_from_archive(path, *read_archive(path), flags.label_column)
