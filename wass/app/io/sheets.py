"""Reading a sheet, or any list of images: columns under a header, or lines of `path label`."""

import csv
import fnmatch
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from wass.app.io.cells import (
    CELL_SUFFIXES,
    NUMBER,
    first_where,
    numbered_lines,
    numbered_rows,
    read_cells,
    refuse_json,
    table_suffix,
)
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import IMAGE_SUFFIXES, is_image_path, is_visible
from wass.app.io.images import digest
from wass.app.io.locating import locate
from wass.app.io.tables import FEW_COLUMNS, ROW_NUMBERS
from wass.base.checks import are_numbered
from wass.base.labels import class_number, text_labels

MARKS = ("check", "skip", "confirmed", "junk")  # of the rows in the file of `wass label`
_IMAGE = rf".+?(?:{'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})"
# The path ends at its suffix, so it may hold spaces and commas.
_LINE = re.compile(rf'"?(?P<path>{_IMAGE})"?(?:(?: *(?P<mark>[,;|\t])|\s)(?P<rest>.*))?', re.I)
_SWALLOWED = re.compile(rf"\n{_IMAGE}[,;|\t]", re.I)  # later rows, inside one cell
_FRACTION = re.compile(r"(^|[\s,;|])-?\d+\.\d+(e[-+]?\d+)?($|[,;|\t])")
_WHOLE_NUMBERS = re.compile(r"(-?\d+(\s+|$))*")
_WORDS_AND_NUMBER = re.compile(r"\d\s|\s-?\d")
_FEATURE = re.compile(r"(f|v|pc|dim|feat(ure)?|emb(edding)?)[_ ]?0*[01]")
_PROBABILITY = re.compile(r"p\(.*\)", re.S)  # a column that `wass predict` writes
_FOLDER = re.compile(
    r"(sub|parent)?[_ ]?(folder|dir|directory)([_ ]?(name|path))?|(relative.?)?path"
)


def read_sheet(path: Path, flags: ReadingFlags) -> pd.DataFrame | None:
    """The rows as `read_cells` gives them, with the columns `path` and perhaps `label`.

    None unless the file starts with an image's path, or has such a column and no features.
    """
    if table_suffix(path) not in CELL_SUFFIXES or not path.is_file():
        return None
    _, header = next(numbered_rows(path, flags), (0, []))
    start = [_LINE.fullmatch(line) for _, line in islice(numbered_lines(path, flags), 2)]
    if not header:
        return None
    has_heading = not start[0] and len(header) == 1
    if not (first := start[-1] if has_heading else start[0]):
        return None if has_heading else _from_columns(path, flags)
    rest = (first["rest"] or "").strip()
    if _FRACTION.search(rest) and not class_number(rest):
        return None  # features without a header
    return _from_lines(path, flags, has_heading)


def rows_with_files(
    path: Path, sheet: pd.DataFrame, labelled: bool, pile: Sequence[Path], skip_bad: bool
) -> pd.DataFrame:
    """The rows that count, with each one's file under `path`, and with a `label` and a `mark`.

    A column of labels may be half filled. Then `labelled` keeps the rows that have one, and
    otherwise every row is kept and no label. Rows marked check or skip are always kept.
    """
    names = sheet["path"].map(lambda written: re.split(r"[/\\]", written)[-1])
    rows = sheet[names.map(is_visible)]
    if rows.empty:
        raise ValueError(f"{path} lists only hidden files")
    rows = rows.assign(label=rows.get("label", ""), mark=rows.get("mark", ""))
    ordinary = rows[~rows["mark"].isin(["check", "skip"])]
    if ordinary.empty:
        raise ValueError(f"{path} has no labels but those of its rows marked check or skip")
    blank = ordinary.index[ordinary["label"] == ""]
    if 0 < len(blank) < len(ordinary):
        labelled = labelled or "mark" in sheet
        count = f"{len(blank):,} of the {len(ordinary):,} rows of {path} have no label"
        outcome = "they are left out" if labelled else "it is read as unlabelled"
        warnings.warn(f"{count}, so {outcome}", stacklevel=2)
        rows = rows.drop(blank) if labelled else rows.assign(label="")
    return without_replaced(path, rows.assign(path=locate(path, rows, pile, skip_bad)))


def without_replaced(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """`wass label` notes each picture's hash, so that a label cannot pass to another picture."""
    replaced = [
        line
        for line, file, noted in zip(rows.index, rows["path"], rows.get("hash", ()), strict=False)
        if noted.startswith("sha256:")
        and file.is_file()
        and not f"sha256:{digest(file).hex()}".startswith(noted)
    ]
    if replaced:
        warnings.warn(
            f"left out {len(replaced):,} rows of {path} whose files have changed since they were "
            f"labelled, such as {rows['path'][replaced[0]]}; if they are the same pictures, empty "
            "their cells under 'hash'",
            stacklevel=2,
        )
    return rows.drop(replaced)


def is_chosen(sheet: pd.DataFrame) -> bool:
    """Whether its images were picked for labelling or for review, and so are no random sample."""
    is_check = "check" in sheet and sheet["check"].eq("1").all()
    is_ours = "mark" in sheet or "share" in sheet or {"prediction", "confidence"} <= set(sheet)
    return is_ours and not is_check


def labels_of(path: Path, rows: pd.DataFrame) -> list[str]:
    if line := first_where(rows["label"] == ""):
        raise ValueError(f"{path}, line {line} has no label")
    refuse_json(f"{path}, line", rows["label"])
    labels = text_labels(rows["label"]).tolist()
    if len(set(labels)) == len(labels) > 2 and all(map(_WORDS_AND_NUMBER.search, labels)):
        warnings.warn(
            f"every line of {path} is a class of its own, such as {labels[0]!r}; if that is "
            "several columns, part them with commas or tabs, and pass --label-column",
            stacklevel=2,
        )
    return labels


def _from_columns(path: Path, flags: ReadingFlags) -> pd.DataFrame | None:
    top, labels = read_cells(path, flags, rows=5), flags.label_column.casefold()
    top = top.loc[:, ~top.columns.duplicated()]
    paths = _path_column(top, labels, flags.columns)
    has_probabilities = any(map(_PROBABILITY.fullmatch, top))
    is_guess = labels == "prediction" and (has_probabilities or "confidence" in top)
    if is_guess or (has_probabilities and not paths and not flags.columns):
        raise ValueError(
            f"{path} holds a model's predictions, which are neither labels nor features. Beside "
            "the images' paths, put the labels that you have checked in a column 'label'"
        )
    if paths is None:
        return None
    cells = read_cells(path, flags)
    if twice := {paths, labels, "mark"}.intersection(cells.columns[cells.columns.duplicated()]):
        raise ValueError(f"{path} has two columns named {twice.pop()!r}, in any case; rename one")
    cells = cells.loc[:, ~cells.columns.duplicated()]
    if line := first_where(cells.map(_SWALLOWED.search).notna().any(axis=1)):
        raise ValueError(f"{path} has a quote that is not closed, above line {line}")
    if _starts_with_units(cells, paths, labels):
        cells = cells.iloc[1:]
    if line := first_where(cells[paths] == ""):
        raise ValueError(f"{path}, line {line} has no path")
    sheet = cells.drop(columns="label", errors="ignore").assign(path=_in_folders(cells, paths))
    if labels in cells:
        sheet["label"] = cells[labels]
    # Label Studio's own column. If our sheet went through it, `label` has the earlier labels.
    if (
        labels == "label"
        and "choice" in cells
        and ("annotation_id" in cells or labels not in cells)
    ):
        sheet["label"] = cells["choice"].mask(cells["choice"] == "", cells.get("label", ""))
    return _with_known_marks(path, sheet) if "mark" in sheet else sheet


def _path_column(top: pd.DataFrame, labels: str, pattern: str | None) -> str | None:
    """`path`, or else the first column of paths, unless there are features beside it."""
    cells = {name: top[name].tolist() for name in top if name != labels}
    paths = [name for name in cells if any(map(is_image_path, cells[name]))]
    if pattern and pattern.casefold() in paths:
        return pattern.casefold()
    numbers = [
        name
        for name in cells
        if any(map(NUMBER.fullmatch, cells[name]))
        and not (ROW_NUMBERS.fullmatch(name) or _PROBABILITY.fullmatch(name))
        and name != "sample_weight"  # a manifest's
    ]
    is_sheet = not {labels, "share", "prediction", "choice", "annotation_id"}.isdisjoint(top)
    is_asked_for = pattern and fnmatch.filter(numbers, pattern.casefold())
    if numbers and (not is_sheet or is_asked_for or _are_plainly_features(top[numbers])):
        return None
    if "path" in paths or ("path" in cells and len(top) and not paths and not numbers):
        return "path"
    return paths[0] if paths else None


def _are_plainly_features(numbers: pd.DataFrame) -> bool:
    """They are many, or named as f0 or dim_1, or numbered fractions. rater1 and rater2 are not."""
    names = list(numbers.columns)
    if len(names) > FEW_COLUMNS or any(map(_FEATURE.fullmatch, names)):
        return True
    return len(names) > 1 and are_numbered(names) and not numbers.map(class_number).all(axis=None)


def _starts_with_units(cells: pd.DataFrame, paths: str, labels: str) -> bool:
    """A first row such as `(file), (species)`: nothing like a path, and no class of other rows."""
    if len(cells) < 2 or re.search(r"[\d./\\]", cells[paths].iloc[0]):
        return False
    first, *others = cells.get(labels, [""])
    return is_image_path(cells[paths].iloc[1]) and (not first or first not in others)


def _in_folders(cells: pd.DataFrame, paths: str) -> pd.Series:
    """A bare name means the file in that row's folder, if the list has a column of folders."""
    names = cells[paths]
    for column in filter(_FOLDER.fullmatch, cells.columns.drop(paths)):
        is_bare = ~names.str.contains(r"[/\\]") & (cells[column] != "")
        names = names.mask(is_bare, cells[column] + "/" + names)
    return names


def _with_known_marks(path: Path, sheet: pd.DataFrame) -> pd.DataFrame:
    marks = sheet["mark"].str.casefold()
    if not (line := first_where(~marks.isin(["", *MARKS]))):
        return sheet.assign(mark=marks)
    if marks.isin(MARKS).any() or "revision" in sheet:
        raise ValueError(
            f"{path}, line {line} has the mark {marks[line]!r}, which is none of {', '.join(MARKS)}"
        )
    return sheet.drop(columns="mark")  # somebody else's column of that name


def _from_lines(path: Path, flags: ReadingFlags, has_heading: bool) -> pd.DataFrame:
    column = int(flags.label_column) if flags.label_column.isdecimal() else 2
    rows, after_paths = {}, []
    for number, line in islice(numbered_lines(path, flags), int(has_heading), None):
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"{path}, line {number} does not start with an image's path: {line!r}")
        rest = (match["rest"] or "").strip()
        if match["mark"]:
            cells = next(csv.reader([rest], delimiter=match["mark"], skipinitialspace=True))
        elif _WHOLE_NUMBERS.fullmatch(rest):
            cells = rest.split()
            if len(cells) > 1 and "-" in rest and not flags.label_column.isdecimal():
                raise ValueError(
                    f"{path}, line {number} has several signed numbers, {rest!r}, as a list of "
                    "attributes does; choose one with --label-column 2, 3, ..."
                )
        else:  # words are one label
            cells = [rest]
        if cells and not 2 <= column <= len(cells) + 1:
            raise ValueError(f"{path}, line {number} has no label in column {column}")
        after_paths.append(cells)
        rows[number] = match["path"], cells[column - 2].strip() if cells else None
    if not flags.label_column.isdecimal() and _are_one_hot(after_paths):
        raise ValueError(
            f"{path} has a 0 or a 1 for each class; give each image one label instead, or choose "
            "one column with --label-column 2, 3, ..."
        )
    sheet = pd.DataFrame(rows.values(), rows, ["path", "label"]).dropna(axis=1, how="all")
    if bare := first_where(sheet.isna().any(axis=1)):
        raise ValueError(f"{path}, line {bare} has no label")
    return sheet.assign(**{str(column): sheet["label"]}) if "label" in sheet else sheet


def _are_one_hot(rows: list[list[str]]) -> bool:
    """Or several-hot. Two columns of 0 and 1 that are not opposites may be a label and a note."""
    distinct = {tuple(cell.strip() for cell in row) for row in rows}
    are_bits = all(len(row) > 1 and set(row) <= {"0", "1"} for row in distinct)
    return are_bits and all(len(row) > 2 or row.count("1") == 1 for row in distinct)
