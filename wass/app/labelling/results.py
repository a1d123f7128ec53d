"""What Finish writes: the model, the counts and the sorted folders, in one new folder."""

import csv
import logging
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import count as numbers_from
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.labelling.counts import Counts, count
from wass.app.labelling.guesses import best_guesses
from wass.app.labelling.session import Session, Work
from wass.app.labelling.sorting import sort_files
from wass.app.models.classifier import WassClassifier
from wass.base.task import Source
from wass.base.text import as_text, printable

_LOG = logging.getLogger(__name__)


class Results:
    """If `out` exists, they go to `out-2`, and so on. Nothing is ever replaced."""

    def __init__(self, session: Session, out: Path, link: bool) -> None:
        self.folder: Path | None = None
        self._session, self._out, self._link = session, out, link
        self._error = ""
        self._writing = threading.Lock()

    def state(self) -> dict[str, Any]:
        folder = self.folder and printable(str(self.folder))
        return {"isRunning": self._writing.locked(), "folder": folder, "error": self._error}

    def start(self) -> None:
        """Write in the background, since a large pile takes longer than a browser waits."""

        def write_or_tell() -> None:
            try:
                self._write(work)
            except Exception as error:  # nobody waits on this thread, so the page must tell
                self._error = printable(str(error) or type(error).__name__)
                is_bug = not isinstance(error, ValueError | OSError | MemoryError)
                _LOG.error("error: %s", self._error, exc_info=is_bug)
            finally:
                self._writing.release()

        work = self._session.work()
        if self._writing.acquire(blocking=False):
            threading.Thread(target=write_or_tell, daemon=True).start()

    def wait(self) -> None:
        with self._writing:
            pass

    def write(self) -> Path:
        with self._writing:
            return self._write(self._session.work())

    def _write(self, work: Work) -> Path:
        self._error = ""
        pile, source = work.stage.features, work.stage.source
        labelled = replace(pile[list(work.taught)], labels=np.array(list(work.taught.values())))
        model = WassClassifier("auto" if source else "layers-only", random_state=self._session.seed)
        model.fit(labelled, labelled.labels, source and Source(source), pile=pile)
        guesses = best_guesses(model, pile).labels.tolist()
        labels = [work.labels.get(row, guess) for row, guess in enumerate(guesses)]
        files = [Path(self._session.pictures.paths[number]) for number in work.stage.numbers]

        self._out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".wass-", dir=self._out.parent) as scratch:
            (filling := Path(scratch, "results")).mkdir()
            model.save(filling / "model.npz")
            _write_counts(count(model, pile, work.check or None), filling / "counts.csv")
            sort_files(files, labels, filling / "sorted", self._link)
            self.folder = filling.rename(_unused(self._out))
        _LOG.info(printable(f"Wrote model.npz, counts.csv and sorted/ in {self.folder}"))
        return self.folder


def _write_counts(counts: Counts, path: Path) -> None:
    intervals: Sequence = counts.intervals or [["", ""]] * len(counts.classes)
    rows = zip(map(as_text, counts.classes), counts.counts, intervals, strict=True)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        lines = csv.writer(file)
        lines.writerow(["class", "count", "low", "high"])
        lines.writerows([name, size, *interval] for name, size, interval in rows)


def _unused(folder: Path) -> Path:
    names = (folder.with_name(f"{folder.name}-{n}") if n > 1 else folder for n in numbers_from(1))
    return next(name for name in names if not name.exists())
