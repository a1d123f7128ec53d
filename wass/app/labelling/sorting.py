"""`wass.sort` and `wass.review`: a pile in class folders, and its most doubtful images."""

import os
import re
import shutil
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.io.folders import is_visible
from wass.app.labelling.guesses import as_pile, best_guesses
from wass.app.labelling.suggestions import Suggestions
from wass.app.models.estimator import Classifier
from wass.base.checks import check_count
from wass.base.copies import first_copies
from wass.base.labels import as_label, text_labels
from wass.base.paths import abandoned, places_of, scratch_name
from wass.base.text import some_of

# What some file system refuses in a folder's name, or would take for a path.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)  # by Windows
_NAME_BYTES = 240  # of the usual 255, which leaves room for a number
UNSURE = "_unsure"
_UNFINISHED = "unfinished"


def sort(
    model: Classifier, pile: Any, folder: str | Path, link: bool = False, unsure_below: float = 0
) -> dict[str, int]:
    """Copy each image of a pile into a subfolder for its class, and return the subfolders' sizes.

    An image that the model was fitted on goes by the label that you gave it.

    Args:
        model: A fitted classifier.
        pile: Image files in any form that the model takes, or their :class:`wass.Features`.
        folder: A new or empty folder outside the pile.
        link: Make symbolic links in place of copies.
        unsure_below: An image whose largest probability is below this goes to ``_unsure``.
    """
    if not 0 <= unsure_below <= 1:
        raise ValueError(f"unsure_below must be from 0 to 1, got {unsure_below}")
    roots = [Path(pile)] if isinstance(pile, str | Path) else []
    pile = as_pile(model, pile)
    files = check_sorting(pile.paths, Path(folder), roots)
    guesses = best_guesses(model, pile)
    labels = guesses.labels.astype(object)
    labels[(guesses.confidence < unsure_below) & ~guesses.is_given] = None
    return sort_files(files, labels.tolist(), Path(folder), link)


def sort_files(
    files: Sequence[Path], labels: Sequence[str | None], folder: Path, link: bool = False
) -> dict[str, int]:
    """As `sort`, for files that `check_sorting` gave. Those whose label is None are unsure."""
    if missing := [file for file in files if not file.is_file()]:
        raise FileNotFoundError(f"cannot sort {some_of(missing, 1)}: there is no such file")
    subfolders = _folder_names(set(labels))
    names = [Path(file.name) for file in files]
    if len({as_label(file.name).casefold() for file in files}) < len(files):
        top = os.path.commonpath(files)
        names = [file.relative_to(top) for file in files]

    for left in abandoned(folder, _UNFINISHED):
        shutil.rmtree(left)
    # No class shows until all are filled, so a full disk leaves no half-sorted pile. This folder
    # is in sight, in case of a kill, and not tempfile's, which Windows keeps from other users.
    scratch = folder / scratch_name(_UNFINISHED)
    scratch.mkdir(parents=True)
    try:
        for file, label, name in zip(files, labels, names, strict=True):
            copy = scratch / subfolders[label] / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            if link:
                copy.symlink_to(file)
            else:
                copy.touch(exist_ok=False)
                shutil.copy2(file, copy)
        for subfolder in subfolders.values():
            (scratch / subfolder).rename(folder / subfolder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return dict(Counter(subfolders[label] for label in labels))


def check_sorting(paths: Any, folder: Path, roots: Sequence[Path] = ()) -> list[Path]:
    """The files to sort, from the paths of a pile that was read from `roots`."""
    if paths is None:
        raise ValueError("the pile has no paths, so there are no files to sort")
    files = places_of(paths)
    if repeated := [file for file, times in Counter(files).items() if times > 1]:
        raise ValueError(f"the pile lists {repeated[0]} twice")
    homes = {file.parent for file in files} | {root.resolve() for root in roots}
    if inside := homes.intersection([folder.resolve(), *folder.resolve().parents]):
        raise ValueError(
            f"{folder} is inside the pile's folder {min(inside)}, which would then hold each image "
            "twice; sort into a folder beside it"
        )
    held = set(folder.iterdir() if folder.exists() else ()) - set(abandoned(folder, _UNFINISHED))
    if any(is_visible(entry.name) for entry in held):
        raise FileExistsError(
            f"{folder} is not empty, and an earlier sorting could leave an image in two classes; "
            "name a new folder, or delete that one"
        )
    return files


def _folder_names(labels: set[str | None]) -> dict[str | None, str]:
    """Names that every file system takes and tells apart, and that wass reads back as classes."""
    classes = sorted(label for label in labels if label is not None)
    safe: dict[str | None, str] = {}
    for label in classes:
        name = _UNSAFE.sub("_", os.fsencode(label)[:_NAME_BYTES].decode(errors="ignore"))
        is_usable = name and is_visible(name) and not _RESERVED.fullmatch(name)
        safe[label] = name if is_usable else f"_{name}"
    taken = {UNSURE} if None in labels else set()
    for label in sorted(classes, key=lambda label: safe[label] != label):  # the unchanged first
        stem, number = safe[label], 1
        while safe[label].casefold() in taken:
            number += 1
            safe[label] = f"{stem} ({number})"
        taken.add(safe[label].casefold())
    if renamed := [f"{label!r} is in {name!r}" for label, name in safe.items() if label != name]:
        warnings.warn(f"some classes cannot name a folder: {some_of(renamed)}", stacklevel=4)
    return safe | {None: UNSURE} if None in labels else safe


def review(model: Classifier, pile: Any, n: int = 20) -> Suggestions:
    """The ``n`` images of a pile on which the model is least confident, the most doubtful first.

    It returns the same kind of object as :func:`wass.suggest`. Its sheet has an empty ``label``
    beside each ``prediction`` and ``confidence``, and ``fit`` takes the rows that you fill in.
    It lists no image that the model was fitted on, and no image twice.
    """
    check_count("n", n, least=1)
    pile = as_pile(model, pile)
    guesses, images = best_guesses(model, pile), first_copies(np.asarray(pile))
    rows = np.setdiff1d(images, images[guesses.is_given])
    if not len(rows):
        raise ValueError("every image of the pile has a label already")
    rows = rows[np.argsort(guesses.confidence[rows], kind="stable")[:n]]
    shares, members = np.full(len(rows), 1 / len(pile)), [rows[:0]] * len(rows)
    classes = text_labels(model.classes_).tolist()
    predictions, confidence = guesses.labels[rows].tolist(), guesses.confidence[rows]
    return _Doubts(rows, shares, members, pile, None, False, classes, predictions, confidence)


@dataclass(frozen=True, eq=False, repr=False)
class _Doubts(Suggestions):
    _classes: list[str]  # for the page to complete labels from
    _predictions: list[str]
    _confidence: np.ndarray

    def _table(self) -> tuple[list[list[str]], list[str]]:
        cells = zip(np.asarray(self.paths), self._predictions, self._confidence, strict=True)
        rows = [[str(Path(path).absolute()), "", guess, f"{p:.4f}"] for path, guess, p in cells]
        return [["path", "label", "prediction", "confidence"], *rows], self._classes

    def _lines(self) -> list[str]:
        names = [f"row {row}" for row in self.rows] if self.paths is None else self.paths
        cells = zip(self._confidence, self._predictions, names, strict=True)
        return [f"{confidence:6.1%}  {guess}  {name}" for confidence, guess, name in cells]
