"""All that the page can ask for and do. Its answers are plain data, and pictures are numbers."""

import hashlib
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np

from wass.app.labelling.labels_file import MARKS, Key, LabelsFile, Row, marked
from wass.app.labelling.learner import Learner, Learnt, Lesson, Wanted
from wass.app.labelling.page import spread
from wass.app.labelling.pictures import Pictures
from wass.app.labelling.stages import Stage, Stages
from wass.base.labels import as_label
from wass.base.text import printable, some_of
from wass.pile.counts import estimate_counts

Data = dict[str, Any]
_AHEAD = 3  # pictures that the page loads before they are needed
_GUESSES = 5
_RECENT = 12
_NO_ROW = Row()


class Work(NamedTuple):
    """The whole pile, and labels by its rows."""

    stage: Stage
    labels: dict[int, str]  # all that a person gave
    taught: dict[int, str]
    check: dict[int, str]


class Session:
    """A pile, its labels file and the learner. Any thread may call the public methods."""

    def __init__(self, file: LabelsFile, pictures: Pictures, stages: Stages, seed: int) -> None:
        self.file, self.pictures, self.stages, self.seed = file, pictures, stages, seed
        self._turn = threading.RLock()
        self._stage: Stage | None = None
        self._check_order: list[int] = []
        self._find_pictures()
        self.learner = Learner(stages.run(list(self._keys), seed), self._lesson(), seed)

    def close(self) -> None:
        self.stages.stopped = True
        self.learner.stop()
        with self._turn:
            self.file.close()

    # Changes. Each is on disk when it returns, and gives the revision that `undo` takes.

    def label(self, changes: Sequence[Data], passed: Sequence[int] = ()) -> int:
        """Each change has a picture's `id`, `label` and `mark`, and the label that it `was`.

        `passed` is from `screen`: the check's pictures that a confirmed screenful left out.
        """
        with self._changing():
            rows: dict[int, Row] = {}
            for change in changes:
                number, mark = self._number(change["id"]), change["mark"]
                label, row = _clean(change["label"]), self._row(number)
                if mark not in MARKS or bool(label) == (mark == "skip"):
                    raise ValueError("a picture needs a label, unless it is skipped")
                if row.label not in (change["was"], label):
                    raise ValueError(
                        f"the label of {self.pictures.name(number)} was changed to "
                        f"{row.label!r} in another tab or in the file, and stays so"
                    )
                if row.checks and not label:
                    raise ValueError("a picture of the check cannot be skipped")
                rows[number] = marked(row, label, "check" if row.checks else mark)
            # With their neighbours confirmed, they no longer stand for any unlabelled picture.
            for number in map(self._number, passed):
                if (row := self._row(number)).checks:
                    rows[number] = marked(row, row.label, "")
            for number in rows.keys() - self._keys.keys():
                self._keys[number] = self.pictures.key(number)
            return self.file.save({self._keys[number]: row for number, row in rows.items()})

    def rename(self, old: str, new: str) -> int:
        """To give a class the name of another is to merge them."""
        if not (new := _clean(new)):
            raise ValueError("a class needs a name")
        with self._changing():
            rows = {key: row for key, row in self.file.rows.items() if row.label == old}
            if not old or not rows:
                raise ValueError(f"there is no class {old!r} any more")
            return self.file.save({key: marked(row, new, row.mark) for key, row in rows.items()})

    def undo(self, revision: int) -> None:
        with self._changing():
            self.file.undo(revision)

    # Questions

    def state(self) -> Data:
        """Where the work stands, and the next pictures to name and to check."""
        with self._turn:
            try:
                self._refresh()
                trouble = self.learner.error and f"Learning has stopped: {self.learner.error}"
            except (ValueError, OSError) as error:
                trouble = f"Nothing can be saved until this is mended: {error}"
            learnt, rows = self.learner.learnt, self._rows()
            checked, to_check = self._check()
            latest = [number for number, row in reversed(rows.items()) if row.label or row.skips]
            return {
                "total": len(self.pictures),
                "read": self.stages.done,
                "task": "" if self._is_whole else self.stages.task,
                "learning": not self.learner.is_current,
                "labelled": sum(row.teaches for row in rows.values()),
                "checked": len(checked),
                "classes": self._classes(learnt, rows),
                "unseen": learnt and learnt.unseen,
                "gain": learnt and learnt.gain,
                "to_name": learnt and [self._card(w.number, w) for w in self._queue(learnt)],
                "to_check": [self._card(number, blind=True) for number in to_check],
                "recent": [self._tile(number) for number in latest[:_RECENT]],
                "notices": self._notices(rows, checked),
                "trouble": trouble,
            }

    def card(self, number: int) -> Data:
        with self._turn:
            return self._card(self._number(number))

    def screen(self, name: str, count: int, start: int = 0, labelled: bool = False) -> Data:
        """A class's guessed pictures, most doubtful first; or its labelled, latest first."""
        learnt = self.learner.learnt
        self.learner.wait(seconds=1 if labelled or (learnt and name in learnt.classes) else 30)
        with self._turn:
            self._refresh()
            learnt, rows = self.learner.learnt, self._rows()
            numbers: list[int] = []
            if labelled:
                numbers = [number for number, row in reversed(rows.items()) if row.label == name]
            elif learnt and name in learnt.classes:
                code = learnt.classes.index(name)
                members = np.flatnonzero(learnt.guesses == code)
                order = members[np.argsort(learnt.probabilities[members, code], kind="stable")]
                numbers = learnt.stage.numbers[order].tolist()
            is_open = [labelled or not _is_settled(rows.get(n, _NO_ROW)) for n in numbers]
            places = np.flatnonzero(is_open)
            shown, after = places[start : start + count], places[start + count :]
            first = places[start - 1] + 1 if 0 < start <= len(places) else 0
            spanned = [] if labelled else numbers[first : after[0] if len(after) else None]
            return {
                "total": len(places),
                "cards": [self._card(numbers[place]) for place in shown],
                "passed": [n for n in spanned if rows.get(n, _NO_ROW).checks],
            }

    def counts(self) -> Data:
        """Each class's size, with an interval and the accuracy once there is a check."""
        self.learner.wait(seconds=30)
        with self._turn:
            self._refresh()
            learnt, (checked, _) = self.learner.learnt, self._check()
        if learnt is None or not learnt.classes:
            return {"classes": []}
        numbers, size = learnt.stage.numbers, len(learnt.guesses)
        given = np.isin(numbers, list(learnt.lesson.labels))
        checked = {n: label for n, label in checked.items() if n not in learnt.lesson.labels}
        names = learnt.classes + sorted(set(checked.values()).difference(learnt.classes))
        sizes = np.bincount(learnt.guesses, minlength=len(names)).tolist()
        table = [{"name": n, "size": s, "count": s} for n, s in zip(names, sizes, strict=True)]
        if not checked:
            return {"classes": table}
        rows, codes = np.searchsorted(numbers, list(checked)), map(names.index, checked.values())
        found = estimate_counts(learnt.guesses, given, rows, list(codes), len(names))
        for line, count, interval in zip(table, found.counts, found.intervals, strict=True):
            line |= {"count": int(count), "interval": interval.tolist()}
        shares = found.accuracy, *found.accuracy_interval
        return {
            "classes": table,
            "checked": found.checked,
            "agreed": found.agreed,
            "right": [1 - (1 - share) * float(size - given.sum()) / size for share in shares],
        }

    def work(self) -> Work:
        with self._turn:
            self._refresh()
            if self._stage is None or not self._is_whole:
                raise ValueError(self.learner.error or "the pile is still being read")
            row_of = {number: row for row, number in enumerate(self._stage.numbers.tolist())}
            every = {number: row.label for number, row in self._rows().items() if row.label}
            every, taught, check = (
                {row_of[number]: label for number, label in some.items() if number in row_of}
                for some in (every, self._lesson().labels, self._check()[0])
            )
            if len(set(taught.values())) < 2:
                raise ValueError("a model needs at least two classes; name more pictures")
            return Work(self._stage, every, taught, check)

    # Keeping the file, the pictures and the learner in step

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._turn:
            self._refresh()
            yield
            self.file.restored = 0
            self.learner.teach(self._lesson())

    def _refresh(self) -> None:
        """Take in an edit of the file, or a larger stage, in which lost pictures may turn up."""
        learnt = self.learner.learnt
        if has_grown := learnt is not None and learnt.stage is not self._stage:
            self._take(learnt.stage)
        if self.file.refresh() or has_grown:
            self._find_pictures()
            self.learner.teach(self._lesson())

    def _take(self, stage: Stage) -> None:
        self._stage, numbers, hashes = stage, stage.numbers.tolist(), stage.features.hashes
        for number, digits in zip(numbers, () if hashes is None else hashes, strict=False):
            self.pictures.note_hash(number, digits)
        if stage.is_whole:
            names = map(self.pictures.name, numbers) if hashes is None else hashes
            self._check_order = _shuffled(dict(zip(numbers, names, strict=True)), self.seed)

    def _find_pictures(self) -> None:
        self._keys: dict[int, Key] = self.pictures.find(list(self.file.rows))
        now = {number: self.pictures.key(number) for number in self._keys}
        moves = {key: now[n] for n, key in self._keys.items() if key != now[n] and now[n].hash}
        if moves:
            self.file.follow(moves)
            self._keys = {number: moves.get(key, key) for number, key in self._keys.items()}

    @property
    def _is_whole(self) -> bool:
        return self._stage is not None and self._stage.is_whole

    def _number(self, number: Any) -> int:
        if type(number) is not int or not 0 <= number < len(self.pictures):
            raise ValueError(f"the pile has no picture {number!r}")
        return number

    def _row(self, number: int) -> Row:
        return self.file.rows.get(self._keys[number], _NO_ROW) if number in self._keys else _NO_ROW

    def _rows(self) -> dict[int, Row]:
        """By picture, in the file's order."""
        numbers = {key: number for number, key in self._keys.items()}
        return {numbers[key]: row for key, row in self.file.rows.items() if key in numbers}

    def _lesson(self) -> Lesson:
        rows = self._rows()
        labels = {number: row.label for number, row in rows.items() if row.teaches}
        return Lesson(labels, frozenset(n for n, row in rows.items() if row.checks or row.skips))

    def _check(self) -> tuple[dict[int, str], list[int]]:
        """The check's labels, and its next pictures.

        It is the start of a random order of the pictures that do not teach, up to the first gap.
        So it stays a simple random sample when the pile grows, or a row is deleted.
        """

        def others() -> Iterator[int]:
            return (number for number in self._check_order if not self._row(number).teaches)

        done = takewhile(lambda number: self._row(number).checks, others())
        to_do = (number for number in others() if not self._row(number).checks)
        return {number: self._row(number).label for number in done}, list(islice(to_do, _AHEAD))

    # Parts of the answers

    def _queue(self, learnt: Learnt) -> list[Wanted]:
        """A picture goes to the back if one that it stands for was labelled after it was chosen."""
        news = [n for n in self._lesson().labels if n not in learnt.lesson.labels]
        queue = [wanted for wanted in learnt.queue if not _is_settled(self._row(wanted.number))]
        return sorted(queue, key=lambda wanted: np.isin(news, wanted.members).any())[:_AHEAD]

    def _classes(self, learnt: Learnt | None, rows: dict[int, Row]) -> list[Data]:
        labelled = Counter(row.label for row in rows.values() if row.label)
        guessed: Counter[str] = Counter()
        if learnt and learnt.classes:
            settled = [number for number, row in rows.items() if _is_settled(row)]
            guesses = learnt.guesses[~np.isin(learnt.stage.numbers, settled)]
            sizes = np.bincount(guesses, minlength=len(learnt.classes)).tolist()
            guessed.update(dict(zip(learnt.classes, sizes, strict=True)))
        first = {row.label: number for number, row in reversed(rows.items())}
        return [
            {
                "name": name,
                "labelled": labelled[name],
                "guessed": guessed[name],
                "example": first[name],
            }
            for name in sorted(labelled, key=str.casefold)
        ]

    def _tile(self, number: int) -> Data:
        row = self._row(number)
        name = printable(self.pictures.name(number))
        return {"id": number, "name": name, "label": row.label, "mark": row.mark}

    def _card(self, number: int, wanted: Wanted | None = None, blind: bool = False) -> Data:
        card: Data = self._tile(number) | {"guesses": [], "others": []}
        row, learnt = self._row(number), self.learner.learnt
        if wanted is not None:
            others = spread(wanted.members[wanted.members != number])
            card |= {"share": wanted.share, "others": others.tolist()}
        if learnt and not blind and not row.label:
            for chances in learnt.probabilities[learnt.stage.numbers == number]:
                best = np.argsort(-chances, kind="stable")[:_GUESSES]
                card["guesses"] = [
                    {"name": learnt.classes[code], "chance": float(chances[code])} for code in best
                ]
        return card

    def _notices(self, rows: dict[int, Row], checked: dict[int, str]) -> list[str]:
        notices, name = [], self.file.path.name
        if self.file.restored:
            notices.append(
                f"{name} was saved from an old copy. Its edits are in, and the rows that it "
                f"lacked ({self.file.restored:,}) were put back."
            )
        if self._stage is None or not self._is_whole:
            return notices
        found = {self._keys[number] for number in rows}
        if lost := [key.path for key, row in self.file.rows.items() if key not in found]:
            notices.append(
                f"{name} has rows whose pictures have changed or are not in the pile: "
                f"{some_of(lost, 2)}. They are kept, and not used."
            )
        if waiting := sum(row.checks for row in rows.values()) - len(checked):
            notices.append(
                f"To stay a random sample, the check needs a few more pictures before the rest of "
                f"its labels ({waiting:,}) can count."
            )
        if len(self._stage.numbers) < len(self.pictures):
            numbers = np.setdiff1d(np.arange(len(self.pictures)), self._stage.numbers)
            names = [self.pictures.name(number) for number in numbers]
            notices.append(f"Left out, as unreadable: {some_of(names, 2)}.")
        return [printable(notice) for notice in notices]


def _is_settled(row: Row) -> bool:
    return bool(row.label) or row.skips


def _clean(label: Any) -> str:
    if not isinstance(label, str):
        raise ValueError(f"a label must be text, got {label!r}")
    return as_label(label.strip())


def _shuffled(names: dict[int, str], seed: int) -> list[int]:
    """A random order, in which any two pictures keep their turn when others come, go or move."""
    seen: Counter[str] = Counter()
    lots = {}
    for number, name in names.items():
        seen[name] += 1  # copies are drawn one by one
        lots[number] = hashlib.sha256(f"{seed} {name} {seen[name]}".encode()).digest()
    return sorted(lots, key=lots.__getitem__)
