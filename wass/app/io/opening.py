"""The one place that decides what a path is: images, a list of images, or features."""

import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from wass.app.io.cells import CELL_SUFFIXES, read_blocks, read_cells, table_suffix
from wass.app.io.class_names import one_spelling
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import is_image_path, read_folder, warn_of_left_out
from wass.app.io.images import is_image_file
from wass.app.io.locating import WEB_ADDRESS
from wass.app.io.mapped import label_files, read_mapped
from wass.app.io.sheets import is_chosen, labels_of, read_sheet, rows_with_files
from wass.app.io.tables import FEW_COLUMNS, as_features, read_parquet
from wass.base.checks import warn_of_spellings
from wass.base.features import Features, features_from_archive
from wass.base.files import read_archive
from wass.base.labels import count_classes, text_labels
from wass.base.text import some_of

FEATURE_SUFFIXES = (*CELL_SUFFIXES, ".parquet", ".npy", ".npz")
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar")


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
    typed: bool = False  # its labels come from a list, where one class may be spelt in two ways
    checks: Mapping[Path, str] = field(default_factory=dict)  # the rows marked check, in order
    skips: Sequence[Path] = ()  # the files marked skip

    def __len__(self) -> int:
        return len(self.table or ()) + len(self.images)

    @property
    def has_layers(self) -> bool:
        """Whether every row can come with early layers."""
        return self.table is None or bool(self.table.layers)

    @property
    def paths(self) -> np.ndarray | None:
        """Each row's file, as `Features.paths` will have it."""
        files = np.array([str(image.absolute()) for image in self.images], str)
        if not self.table:
            return files
        return None if self.table.paths is None else np.concatenate([self.table.paths, files])


def open_path(
    path: Path, flags: ReadingFlags, labelled: bool = False, pile: Sequence[Path] = ()
) -> Input:
    """Labels are text, so that 3 in one file and "3" in another are the same class.

    `labelled` refuses an input without labels, and leaves out a list's rows that have none. A list
    may name files of the `pile`, as in `locate`.
    """
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    if _is_folder_or_image(path):
        images, labels = read_folder(path, flags.classes, flags.exclude)
        item = Input(path, None if labels is None else text_labels(labels), images=images)
        form = f"a folder of {len(item):,} images" if path.is_dir() else "an image"
        lack = "needs labels: put every image in a subfolder for its class"
    elif (sheet := read_sheet(path, flags)) is not None:
        rows = rows_with_files(path, sheet, labelled, pile, flags.skip_bad)
        item = replace(_of_rows(path, rows), chosen=is_chosen(sheet))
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
    if path.is_dir() or is_image_path(path):
        return True
    return table_suffix(path) not in FEATURE_SUFFIXES and is_image_file(path)


def _of_rows(path: Path, rows: pd.DataFrame) -> Input:
    skips, rows = rows[rows["mark"] == "skip"], rows[rows["mark"] != "skip"]
    is_filled, is_check = rows["label"] != "", rows["mark"] == "check"
    rows = rows.assign(label=pd.Series(labels_of(path, rows[is_filled]), rows.index[is_filled]))
    checks, rows = rows[is_check].fillna({"label": ""}), rows[~is_check]
    if rows.empty:
        raise ValueError(f"{path} has no rows left to learn from")
    item = Input(
        path,
        np.array(rows["label"].tolist()) if rows["label"].notna().all() else None,
        images=rows["path"].tolist(),
        typed=True,
        checks=dict(zip(checks["path"], checks["label"], strict=True)),
        skips=skips["path"].tolist(),
    )
    warn_of_left_out(path, item.images)
    if item.labels is not None:
        (item,) = spelt_alike([item])
        warn_of_spellings([*np.unique(np.asarray(item.labels)).tolist(), *item.checks.values()])
    return item


def spelt_alike(inputs: Sequence[Input], known: Iterable[object] = ()) -> list[Input]:
    """The inputs, with `one_spelling` for each class in all their lists.

    The classes that are `known` keep their names, and so do those of folders and of tables.
    """
    fixed, sheets = set(text_labels(list(known)).tolist()), []
    for item in inputs:
        labels = [] if item.labels is None else item.labels.tolist()
        if item.typed:
            sheets.append([*labels, *filter(None, item.checks.values())])
            files = map(str, item.images)
            pairs = zip(labels, files, strict=False)
            labels = [label for label, file in pairs if f"{os.sep}{label}{os.sep}" in os.sep + file]
        fixed.update(labels)
    names = one_spelling(sheets, fixed)
    return [_renamed(item, names) if item.typed else item for item in inputs]


def _renamed(item: Input, names: Mapping[str, str]) -> Input:
    if item.labels is None:
        return item
    labels = np.array([names[label] for label in item.labels.tolist()])
    table = item.table and replace(item.table, labels=labels)
    checks = {file: names.get(label, "") for file, label in item.checks.items()}
    return replace(item, labels=labels, table=table, checks=checks)


def read_features(path: Path, flags: ReadingFlags) -> Features:
    """A feature table, or features saved by wass under any name."""
    suffix = table_suffix(path)
    if suffix in CELL_SUFFIXES:
        table = as_features(path, read_blocks(path, flags), flags)
    elif suffix == ".parquet":
        table = as_features(path, [read_parquet(path)], flags)
    elif path.suffix.lower() == ".npy":
        table = read_mapped(path, flags)
    elif suffix in _ARCHIVES or path.suffix.lower() in _ARCHIVES:
        raise ValueError(f"{path} is an archive; unzip it, and give the folder")
    elif path.suffix.lower() in (".xls", ".ods", ".numbers", ".gz", ".json"):
        raise ValueError(f"cannot read {path}; save it as CSV, TSV, XLSX, Parquet, NPZ or NPY")
    elif suffix != ".npz" and not zipfile.is_zipfile(path):
        raise ValueError(
            f"{path} is no image, list or table in a format that is read; pickles are never loaded"
        )
    else:
        header, arrays = read_archive(path)
        table = features_from_archive(path, header, arrays, flags.label_column)
        if header:  # ours, whose paths stay as they were saved
            return table
    if table.paths is None:
        return table
    folder = path.parent.absolute()
    return replace(table, paths=np.array([_from(folder, str(name)) for name in table.paths]))


def _from(folder: Path, name: str) -> str:
    """A table's relative paths start at its folder, as a list's do. An id or address stays."""
    is_file = Path(name).suffix[1:2].isalpha() and not WEB_ADDRESS.match(name)
    return str(folder / name) if is_file else name


def refuse_unused_label_column(paths: Iterable[Path], flags: ReadingFlags) -> None:
    """One of a command's inputs must have the column. An unlabelled one beside it need not."""
    if flags.label_column.casefold() == "label":
        return
    names = list(dict.fromkeys(name for path in paths for name in _column_names(path, flags)))
    if flags.label_column.casefold() not in map(str.casefold, names):
        found = f"; there are {some_of(names, FEW_COLUMNS)}" if names else ""
        raise ValueError(f"no input has the --label-column {flags.label_column!r}{found}")


def _column_names(path: Path, flags: ReadingFlags) -> list[str]:
    from pyarrow.parquet import read_schema

    if _is_folder_or_image(path):
        return []
    if path.suffix.lower() == ".npy":
        files = [file for file in label_files(path) if file.suffix != ".npy"]
        return _column_names(files[0], flags) if files else []
    if table_suffix(path) in CELL_SUFFIXES:
        sheet = read_sheet(path, flags)
        return list(read_cells(path, flags, rows=0) if sheet is None else sheet)
    if table_suffix(path) == ".parquet":
        return read_schema(path).names
    with zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]
