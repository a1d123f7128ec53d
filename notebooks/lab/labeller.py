"""A script that knows the classes, and does on the page of `wass.label` what a person would."""

from pathlib import Path

import numpy as np

SCREENFUL = 24  # pictures, as in a window of 1280 by 760 pixels


class Labeller:
    """`class_of` gives a file's true class. The attributes count the work done."""

    def __init__(self, page, class_of):
        self.session = page.session
        self.truth = np.array([class_of(Path(path)) for path in self.session.pictures.paths])
        self.named = self.corrected = self.confirmed = self.screenfuls = 0
        self.session.learner.wait(whole=True)

    def name(self, count, hurry=1):
        """Name the pictures that the page shows, letting it learn after each `hurry` of them."""
        for _ in range(count):
            self._give(self.session.state()["to_name"][:1], "")
            self.named += 1
            if self.named % hurry == 0:
                self.session.learner.wait()

    def check(self, count):
        for _ in range(count):
            self._give(self.session.state()["to_check"][:1], "check")

    def confirm(self, name):
        """Correct the wrong pictures in a class's first screenful, and confirm the rest."""
        self.session.learner.wait()
        screen = self.session.screen(name, SCREENFUL)
        wrong = [card for card in screen["cards"] if self.truth[card["id"]] != name]
        right = [card for card in screen["cards"] if card not in wrong]
        if screen["cards"]:
            changes = self._changes(wrong, "") + self._changes(right, "confirmed")
            self.session.label(changes, screen["passed"])
            self.corrected += len(wrong)
            self.confirmed += len(right)
            self.screenfuls += 1

    def classes(self):
        return [entry["name"] for entry in self.session.state()["classes"]]

    def accuracy(self):
        """The share of the pile that has the right label, or else the right guess."""
        self.session.learner.wait()
        learnt = self.session.learner.learnt
        return np.mean(np.array(learnt.classes)[learnt.guesses] == self.truth[learnt.stage.numbers])

    def _give(self, cards, mark):
        self.session.label(self._changes(cards, mark))

    def _changes(self, cards, mark):
        ids = [card["id"] for card in cards]
        return [{"id": n, "label": str(self.truth[n]), "mark": mark, "was": ""} for n in ids]
