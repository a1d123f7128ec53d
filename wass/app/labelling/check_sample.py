"""Reading the labels of a check: a simple random sample of a pile."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from wass.app.io.flags import ReadingFlags
from wass.app.io.image_lists import labels_of, list_entries, lists_chosen_images
from wass.app.io.locating import locate
from wass.app.labelling.sorting import place_of
from wass.base.features import Features

_NOT_RANDOM = "so they are no random sample of the pile; draw a check with `wass suggest --check`"


def read_check(sheet: Path, pile: Features, flags: ReadingFlags) -> dict[Path, str]:
    """The labelled files of a check sheet. The pile need not have been embedded yet."""
    if not sheet.exists():
        raise FileNotFoundError(f"there is no file {sheet}")
    if not (entries := list_entries(sheet, flags)):
        raise ValueError(
            f"{sheet} is no sheet of paths and labels, as `wass suggest --check` makes"
        )
    if lists_chosen_images(sheet, flags):
        raise ValueError(f"the images of {sheet} were chosen for labelling, {_NOT_RANDOM}")
    filled = [entry for entry in entries if entry.label]
    if not filled:
        raise ValueError(f"{sheet} has no labels; fill in its column {flags.label_column!r}")
    # The sheet is in random order, so its top is a random sample too. Skipping is not random.
    if skipped := [entry for entry in entries[: len(filled)] if not entry.label]:
        raise ValueError(
            f"{sheet}, line {skipped[0].line} has no label. To skip the hard images would bias the "
            "counts, so label it, if only as 'unsure'"
        )
    if len(filled) < len(entries):
        warnings.warn(
            f"only the first {len(filled)} of the {len(entries)} rows of {sheet} have labels, "
            "which is a random sample only if the sheet has kept its order",
            stacklevel=2,
        )
    files = locate(sheet, filled, list(_rows_of_files(pile)), flags.skip_bad)
    if len(set(files)) < len(files):
        raise ValueError(f"{sheet} lists an image twice")
    check = dict(zip(files, labels_of(sheet, filled) or (), strict=True))
    labels_by_row(check, pile)  # refuses images that are not in the pile
    return check


def labels_by_row(check: Any, pile: Features) -> dict[int, Any]:
    if isinstance(check, str | PathLike):
        check = read_check(Path(check), pile, ReadingFlags())
    elif isinstance(check, Features) and check.labels is not None and check.paths is not None:
        if check.chosen:
            raise ValueError(f"the check's images were chosen for labelling, {_NOT_RANDOM}")
        check = dict(zip(check.paths, check.labels, strict=True))
    elif not isinstance(check, Mapping):
        raise ValueError("check must be a sheet, a dictionary, or Features with labels and paths")
    names_files = any(isinstance(key, str | PathLike) for key in check)
    row_of = _rows_of_files(pile) if names_files else {row: row for row in range(len(pile))}
    unreadable = set(map(place_of, pile.skipped))
    labels = {}
    for key, label in check.items():
        image: Any = place_of(key) if isinstance(key, str | PathLike) else key
        if image in unreadable:
            continue
        if image not in row_of:
            raise ValueError(f"the check's image {key} is not in the pile, which it must sample")
        if label is None or label != label or label == "":
            raise ValueError(f"the check's image {key} has no label")
        labels[row_of[image]] = label
    if not labels:
        raise ValueError("the check has no labelled images")
    return labels


def _rows_of_files(pile: Features) -> dict[Any, int]:
    if pile.paths is None:
        raise ValueError(
            "the check names files, but the pile has no paths; in Python, give row numbers"
        )
    return {place_of(path): row for row, path in enumerate(pile.paths)}
