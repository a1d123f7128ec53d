"""`wass.suggest`: which images of a pile to label, and the sheet or page to label them on."""

import csv
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np

from wass.app.io.image_inputs import is_image_input
from wass.app.labelling.page import sheet_page
from wass.app.report import matching, page
from wass.base.checks import as_finite_matrix, check_count
from wass.base.display import for_notebook
from wass.base.features import Features
from wass.base.outputs import check_replaceable, writing
from wass.base.paths import rows_of_files
from wass.base.text import as_text, printable

_BYTE_ORDER_MARK = "\ufeff"  # without it, Excel misreads accents


def suggest(
    pile: Features,
    n: int = 20,
    source: Features | None = None,
    labelled: Features | None = None,
    *,
    avoid: Sequence[str | Path] = (),
    check: bool = False,
    seed: int = 0,
) -> "Suggestions":
    """Choose the images of a pile that are most worth labelling.

    Args:
        pile: :class:`wass.Features`, best with ``layers=True``, or a matrix. Labels are ignored.
        n: How many to choose. There are fewer if the pile runs out.
        source: Labelled features of other classes, which show what differences to ignore.
        labelled: The images labelled so far. New ones stand for what these leave in doubt.
        avoid: Files not to choose, nor their copies, such as those that you skipped.
        check: Draw a simple random sample of the whole pile instead, to measure accuracy and
            counts on. The source and ``avoid`` are then not used.
        seed: Fixes the choice.
    """
    check_count("n", n, least=1)
    if is_image_input(pile):
        raise ValueError("suggest takes features; embed images with wass.read(path, layers=True)")
    if not isinstance(pile, Features):
        pile = Features(as_finite_matrix(pile, "pile"))
    if not len(pile):
        raise ValueError("the pile is empty")
    if check:
        rows = np.random.default_rng(seed).permutation(len(pile))[:n]
        shares = np.full(len(rows), 1 / len(rows))
        return Suggestions(rows, shares, [], pile, labelled, check)

    from wass.pile.teaching import choose

    source = None if source is None else matching.labelled(source, "source")
    labelled = None if labelled is None else matching.labelled(labelled, "labelled")
    skip = []
    if len(avoid):
        if pile.paths is None:
            raise ValueError("avoid names files, but the pile has no paths")
        skip = [row for row in rows_of_files(avoid, pile.paths) if row is not None]
    chosen = choose(pile, n, source, labelled, skip, seed)
    if not len(chosen.rows):
        raise ValueError("every image of the pile has a label already, or was skipped")
    order = np.argsort(-chosen.shares, kind="stable")
    members = [chosen.members[place] for place in order]
    return Suggestions(chosen.rows[order], chosen.shares[order], members, pile, labelled, check)


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions:
    """What :func:`wass.suggest` chose. A notebook shows the pictures.

    Attributes:
        rows: Row numbers in the pile, largest share first.
        paths: Their files, or None if the pile has no paths.
        shares: The part of the pile that each stands for.
    """

    rows: np.ndarray
    shares: np.ndarray
    _members: list[np.ndarray]
    _pile: Features
    _labelled: Features | None
    _is_check: bool

    @property
    def paths(self) -> np.ndarray | None:
        return None if self._pile.paths is None else np.asarray(self._pile.paths)[self.rows]

    def save(self, path: str | Path) -> None:
        """Write a ``.csv`` sheet, or an ``.html`` page to label on, which saves that sheet.

        The labels so far are filled in. It replaces only a page or a blank sheet that ``wass``
        wrote, and that nobody has changed.
        """
        check_sheet(path := Path(path))
        if self.paths is None:
            raise ValueError("the pile has no paths to put on a sheet; label its .rows instead")
        table, elsewhere = self._table()
        if is_page := path.suffix.lower() == ".html":
            groups = [np.asarray(self._pile.paths)[members] for members in self._members]
            text = sheet_page(f"{path.stem}.csv", table, groups, elsewhere)
        else:
            sheet = io.StringIO()
            csv.writer(sheet).writerows(map(as_text, row) for row in table)
            text = _BYTE_ORDER_MARK + sheet.getvalue()
        is_blank = not any(label for _, label, *_ in table[1:])
        with writing(path, "sheet", replaceable=is_page or is_blank) as scratch:
            scratch.write_bytes(text.encode(errors="surrogateescape"))

    def _table(self) -> tuple[list[list[str]], list[str]]:
        """The sheet's cells, and the labels so far that are not on it."""
        known, earlier = {}, self._labelled
        if earlier is not None and earlier.paths is not None and earlier.labels is not None:
            known = dict(zip(map(_whole, earlier.paths), map(str, earlier.labels), strict=True))
        elif earlier is not None and not self._is_check:
            warnings.warn("the labels so far have no paths, so the sheet lacks them", stacklevel=3)
        paths = map(_whole, np.asarray(self.paths))
        rows = [
            [path, known.pop(path, ""), f"{share:.6f}"]
            for path, share in zip(paths, self.shares, strict=True)
        ]
        header = ["path", "label", "share"]
        if self._is_check:
            # The numbers show if rows are lost or moved, or the pile grows. As in any sheet, an
            # earlier label has no share. Other labels stay off, since they would spoil the sample.
            rows = [
                [path, label, "" if label else share, "1", f"{number} of {len(self._pile)}"]
                for number, (path, label, share) in enumerate(rows, 1)
            ]
            return [[*header, "check", "drawn"], *rows], list(known.values())
        return [header, *rows, *([path, label, ""] for path, label in known.items())], []

    def _lines(self) -> list[str]:
        names = [f"row {row}" for row in self.rows] if self.paths is None else self.paths
        return [f"{share:6.1%}  {name}" for name, share in zip(names, self.shares, strict=True)]

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _repr_html_(self) -> str:
        if self.paths is None:
            return for_notebook(self._lines())
        figures = []
        for path, row, share in zip(self.paths, self.rows, self.shares, strict=True):
            image = page.thumbnail(Path(path))
            figures.append(
                f'<div><img src="data:image/jpeg;base64,{image["jpeg"]}" '
                f'alt="{escape(printable(image["file"]))}" '
                'style="width:7rem;height:7rem;object-fit:contain">'
                f"<br>row {row}: {share:.1%}</div>"
            )
        return f'<div style="display:flex;flex-wrap:wrap;gap:.6rem">{"".join(figures)}</div>'


def _whole(path: str) -> str:
    """A sheet must still find its images from the folder of downloads."""
    return str(Path(path).absolute())


def check_sheet(path: Path) -> None:
    """Refuse a name of no known format, and a file that may hold somebody's work."""
    if path.suffix.lower() not in (".csv", ".html"):
        raise ValueError(f"name {path} .csv for a sheet, or .html for a page to label on")
    check_replaceable(path, "sheet")
