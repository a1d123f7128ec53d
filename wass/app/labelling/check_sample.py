"""Reading the labels of a check, and refusing one that is no random sample of its pile."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from wass.app.io.flags import ReadingFlags
from wass.app.io.locating import locate
from wass.app.io.sheets import is_chosen, read_sheet
from wass.base.features import Features
from wass.base.paths import places_of, rows_of_files

_REDRAW = "draw a new check with `wass suggest --check`"
_NOT_RANDOM = f"so they are no random sample of the pile; {_REDRAW}"
_UNLIKELY = 1e-3  # how often each test of randomness may refuse a sound check
_SHARE_ROUNDING = 1e-6


class CheckSheet(NamedTuple):
    path: Path
    sample: pd.DataFrame  # `path`, `label` and `came_filled`, by line, in the order of drawing
    others: dict[str, str]  # the files that are labelled outside the sample, as in labels.csv
    pile_size: int | None  # when the sample was drawn, if the sheet says
    is_ours: bool  # drawn by wass, and so from all over the pile


def read_check(
    path: Path, pile_paths: Any, flags: ReadingFlags, roots: Sequence[Path] = ()
) -> CheckSheet:
    """All that can be done before the pile, which was read from `roots`, has been embedded."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    if (sheet := read_sheet(path, flags)) is None or "label" not in sheet:
        raise ValueError(f"{path} is no sheet of paths and labels, as `wass suggest --check` makes")
    pile_paths = _require_paths(pile_paths)

    def located(rows: pd.DataFrame, skip_bad: bool) -> pd.DataFrame:
        lost = rows[(rows["label"] != "") & ~rows["path"].isin(pile_paths)]
        pile = [*filter(Path.is_dir, roots), *map(Path, pile_paths)] if len(lost) else []
        rows = rows.copy()
        rows.loc[lost.index, "path"] = list(map(str, locate(path, lost, pile, skip_bad)))
        return rows

    others, pile_size, is_ours = sheet[:0], None, "mark" in sheet or "check" in sheet
    if "mark" in sheet:
        marks = sheet["mark"].str.casefold()
        others = located(sheet[(marks == "") & (sheet["label"] != "")], skip_bad=True)
        sheet = sheet[marks == "check"]
        if sheet.empty:
            raise ValueError(f"no row of {path} is marked as a check; {_REDRAW}")
    elif is_chosen(sheet):
        raise ValueError(f"the images of {path} were chosen for labelling, {_NOT_RANDOM}")
    # `suggest --labels` fills in the labels that it knows, and gives those rows no share.
    sheet = sheet.assign(came_filled=(sheet["label"] != "") & (sheet.get("share") == ""))
    if (sheet["label"] == "").all():
        raise ValueError(f"{path} has no labels; fill in its column {flags.label_column!r}")
    if "drawn" in sheet:
        sheet, pile_size = _in_drawn_order(path, sheet)
    elif "share" in sheet:
        _check_length(path, sheet)

    sheet = located(sheet, flags.skip_bad)
    if len(set(places_of(sheet["path"]))) < len(sheet):
        raise ValueError(f"{path} lists an image twice")
    labelled = dict(zip(others["path"], others["label"], strict=True))
    return CheckSheet(path, sheet, labelled, pile_size, is_ours)


def _in_drawn_order(path: Path, sheet: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows, whose cells under `drawn` are such as "3 of 5000", and the pile's size."""
    drawn = sheet["drawn"].str.extract(r"^(\d+) of (\d+)$")
    if (added := drawn[0].isna()).any():
        raise ValueError(f"{path}, line {added.idxmax()} was not drawn with the rest; delete it")
    numbers, sizes = drawn[0].astype(int), drawn[1].astype(int)
    last = max(numbers[(sheet["label"] != "") & ~sheet["came_filled"]], default=0)
    if dropped := set(range(1, last)).difference(numbers):
        raise _lacking(path, f"{len(dropped)} of its first {last} rows")
    return sheet.loc[numbers.sort_values(kind="stable").index], sizes.min()


def _check_length(path: Path, sheet: pd.DataFrame) -> None:
    """A sheet of an earlier wass gives the number of rows that were drawn as 1 / `share`."""
    share = pd.to_numeric(sheet["share"].str.replace(",", "."), errors="coerce").max()
    if share > 0 and len(sheet) * (share + _SHARE_ROUNDING) < 1:
        raise _lacking(path, f"{round(1 / share) - len(sheet)} of its {round(1 / share)} rows")


def _lacking(path: Path, rows: str) -> ValueError:
    return ValueError(
        f"{path} has lost {rows}, as when Label Studio drops skipped tasks. To skip the hard "
        "images would bias the counts, so put them back and label them, if only as 'unsure'"
    )


def labels_by_row(
    check: Any, pile: Features, is_given: np.ndarray
) -> tuple[dict[int, Any], dict[int, Any]]:
    """The labels of the random sample, and any others that came with it.

    `is_given` marks the rows of the pile that the model was fitted on.
    """
    if isinstance(check, str | PathLike):
        check = read_check(Path(check), pile.paths, ReadingFlags())
    if isinstance(check, CheckSheet):
        return _from_sheet(check, pile, is_given)
    if isinstance(check, Features) and check.labels is not None and check.paths is not None:
        if check.chosen:
            raise ValueError(f"the check's images were chosen for labelling, {_NOT_RANDOM}")
        check = dict(zip(check.paths, check.labels, strict=True))
    elif not isinstance(check, Mapping):
        raise ValueError("check must be a sheet, a dictionary, or Features with labels and paths")
    return _by_row(check, pile), {}


def _from_sheet(
    check: CheckSheet, pile: Features, is_given: np.ndarray
) -> tuple[dict[int, Any], dict[int, Any]]:
    if check.pile_size is not None and len(pile) > check.pile_size:
        raise ValueError(
            f"{check.path} was drawn from {check.pile_size:,} images, and the pile has grown to "
            f"{len(pile):,}, so it says nothing of the new ones; {_REDRAW}"
        )
    paths, sheet = _require_paths(pile.paths), check.sample
    rows = rows_of_files(list(sheet["path"]), [*paths, *pile.skipped])
    needs_no_label = [row is not None and (row >= len(pile) or is_given[row]) for row in rows]
    is_asked = ~(sheet["came_filled"] | np.array(needs_no_label))

    # The sheet is in random order, so its top is a random sample too. Skipping is not random.
    is_blank = sheet["label"] == ""
    is_below_top = (is_blank & is_asked).cummax()
    if (is_below_top & is_asked & ~is_blank).any():
        raise ValueError(
            f"{check.path}, line {is_below_top.idxmax()} has no label. To skip the hard images "
            "would bias the counts, so label it, if only as 'unsure'"
        )
    top = sheet[~is_below_top & ~is_blank]
    if is_below_top.any() and check.pile_size is None:
        warnings.warn(
            f"only the first {len(top)} of the {len(sheet)} rows of {check.path} have labels, "
            "which is a random sample only if the sheet has kept its order",
            stacklevel=4,
        )
    sample = _by_row(dict(zip(top["path"], top["label"], strict=True)), pile)

    found = zip(rows_of_files(list(check.others), paths), check.others.values(), strict=True)
    others = {row: label for row, label in found if row is not None and row not in sample}
    is_known = is_given.copy()
    is_known[list(others)] = True
    _check_not_learnt(check.path, list(sample), is_given)
    if check.is_ours:
        _check_spread(check.path, list(sample), is_known, paths)
    return sample, others


def _check_not_learnt(path: Path, rows: list[int], is_given: np.ndarray) -> None:
    """A model that learnt from its mistakes on a check would look faultless on the rest of it.

    It may have learnt the whole top of the sheet, as the rows below are still a random sample.
    """
    learnt = np.trim_zeros(~is_given[rows], "f") == 0
    top = len(rows) - len(learnt)
    pile, given = len(is_given) - top, is_given.sum() - top
    if learnt.any() and stats.hypergeom.sf(learnt.sum() - 1, pile, given, len(learnt)) < _UNLIKELY:
        raise ValueError(
            f"the model was fitted on {top + learnt.sum()} of the {len(rows)} images of {path}, "
            f"too many for chance, so the others would flatter it; {_REDRAW} and another --seed"
        )


def _check_spread(path: Path, rows: list[int], is_known: np.ndarray, paths: Any) -> None:
    """Images that came after the draw tend to lie together, in a stretch that it never met."""
    open_rows = np.flatnonzero(~is_known)
    places = np.flatnonzero(np.isin(open_rows, rows))
    edges = np.r_[-1, places, len(open_rows)]
    gaps = np.diff(edges) - 1
    if gaps.any() and len(gaps) * (1 - gaps.max() / len(open_rows)) ** len(places) < _UNLIKELY:
        first = paths[open_rows[edges[gaps.argmax()] + 1]]
        raise ValueError(
            f"{path} has none of {gaps.max():,} images in a row, from {first} on, so the pile must "
            f"have grown since it was drawn; {_REDRAW}"
        )


def _by_row(check: Mapping[Any, Any], pile: Features) -> dict[int, Any]:
    """The labels of files or of row numbers. An unreadable image is in neither pile nor check."""
    if all(isinstance(key, str | PathLike) for key in check) and check:
        rows = rows_of_files(list(check), [*_require_paths(pile.paths), *pile.skipped])
    else:
        row_of = {row: row for row in range(len(pile))}
        rows = list(map(row_of.get, check))
    labels = {}
    for (key, label), row in zip(check.items(), rows, strict=True):
        if row is None:
            raise ValueError(f"the check's image {key} is not in the pile, which it must sample")
        if label is None or label != label or label == "":
            raise ValueError(f"the check's image {key} has no label")
        if row < len(pile):
            labels[row] = label
    if not labels:
        raise ValueError("the check has no labelled images")
    return labels


def _require_paths(paths: Any) -> list[str]:
    if paths is None:
        raise ValueError(
            "the check names files, but the pile has no paths; in Python, give row numbers"
        )
    return np.asarray(paths, str).tolist()
