"""The method, in the background: it learns from each label, and refills a queue of pictures."""

import logging
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from wass.app.labelling.stages import Stage
from wass.base.task import Labelled, shared_layers
from wass.pile.spreading import Pile

_LOG = logging.getLogger(__name__)
_PATIENCE = 10  # seconds, for a thread to end. Preparing a large pile cannot be interrupted
_QUEUE = 20  # pictures, which last while a large pile is learnt again


class Wanted(NamedTuple):
    """A picture to label, and those that it stands for, nearest first."""

    number: int
    share: float
    members: np.ndarray


class Lesson(NamedTuple):
    labels: dict[int, str]  # by picture
    barred: frozenset[int]  # never to be chosen


class Learnt(NamedTuple):
    """What the method made of a lesson. The arrays have a row for each picture of the stage."""

    stage: Stage
    lesson: Lesson
    classes: list[str]
    probabilities: np.ndarray
    guesses: np.ndarray  # places in `classes`, or -1 while there are none
    unseen: float
    gain: float
    queue: list[Wanted]


class Learner:
    """One thread prepares each stage and another learns, so that neither delays the page."""

    def __init__(self, stages: Iterator[Stage], lesson: Lesson, seed: int) -> None:
        self.learnt: Learnt | None = None
        self.error = ""
        self._lesson, self._seed = lesson, seed
        self._prepared: tuple[Stage, Pile] | None = None
        self._stopped = False
        self._news = threading.Condition()
        self._threads = [self._start(lambda: self._prepare(stages)), self._start(self._learn)]

    @property
    def is_current(self) -> bool:
        learnt, prepared = self.learnt, self._prepared
        if learnt is None or prepared is None:
            return False
        return learnt.stage is prepared[0] and learnt.lesson is self._lesson

    def teach(self, lesson: Lesson) -> None:
        with self._news:
            if lesson != self._lesson:
                self._lesson = lesson
                self._news.notify_all()

    def wait(self, seconds: float | None = None, whole: bool = False) -> None:
        """Until the last lesson has been learnt; with `whole`, for the whole pile."""

        def is_done() -> bool:
            is_whole = self.learnt is not None and self.learnt.stage.is_whole
            return self.is_current and (is_whole or not whole)

        with self._news:
            self._news.wait_for(lambda: is_done() or self.error or self._stopped, seconds)

    def stop(self) -> None:
        with self._news:
            self._stopped = True
            self._news.notify_all()
        for thread in self._threads:
            thread.join(_PATIENCE)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def reporting() -> None:
            try:
                work()
            except Exception as error:  # nobody waits on this thread, so the page must tell
                is_bug = not isinstance(error, ValueError | OSError | MemoryError)
                _LOG.error("error: %s", error, exc_info=is_bug)
                with self._news:
                    self.error = str(error) or type(error).__name__
                    self._news.notify_all()

        thread = threading.Thread(target=reporting, daemon=True)
        thread.start()
        return thread

    def _prepare(self, stages: Iterator[Stage]) -> None:
        for stage in stages:
            pile = _pile_of(stage, self._seed)
            with self._news:
                self._prepared = stage, pile
                self._news.notify_all()
                if self._stopped:
                    return

    def _learn(self) -> None:
        while True:
            with self._news:
                self._news.wait_for(
                    lambda: self._stopped or (self._prepared and not self.is_current)
                )
                if self._stopped or self._prepared is None:
                    return
                (stage, pile), lesson = self._prepared, self._lesson
            learnt = _learnt(stage, pile, lesson)
            with self._news:
                self.learnt = learnt
                self._news.notify_all()


def _pile_of(stage: Stage, seed: int) -> Pile:
    sets = {"pile": stage.features} | ({"source": stage.source} if stage.source else {})
    layers = shared_layers(**{name: (one, np.asarray(one)) for name, one in sets.items()})
    if stage.source is None:
        return Pile(layers[0], seed=seed)
    classes, codes = np.unique(np.asarray(stage.source.labels), return_inverse=True)
    return Pile(layers[0], seed=seed, source=Labelled(layers[1], codes, classes))


def _learnt(stage: Stage, pile: Pile, lesson: Lesson) -> Learnt:
    numbers = stage.numbers
    rows = np.flatnonzero(np.isin(numbers, list(lesson.labels)))
    answers = pile.learn(rows, np.array([lesson.labels[n] for n in numbers[rows]], str))
    chosen = pile.choose(answers, _QUEUE, np.flatnonzero(np.isin(numbers, list(lesson.barred))))
    queue = [
        Wanted(int(numbers[row]), float(share), numbers[members])
        for row, share, members in zip(chosen.rows, chosen.shares, chosen.members, strict=True)
    ]
    classes, probabilities = [str(name) for name in answers.classes], answers.probabilities
    guesses = probabilities.argmax(axis=1) if classes else np.full(len(numbers), -1)
    unseen, gain = float(answers.unseen), float(answers.gain)
    return Learnt(stage, lesson, classes, probabilities, guesses, unseen, gain, queue)
