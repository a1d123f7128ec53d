"""A prepared pile: it spreads labels over its images, and chooses which to ask for next."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from wass.base.arrays import blocks, normalise, softmax
from wass.base.copies import first_copies
from wass.base.task import Labelled, Task
from wass.pile import doubt
from wass.pile.choosing import cheapest_additions
from wass.pile.graph import diffusion
from wass.pile.space import BLOCK_ROWS, Reader, largest, nearest, neighbour_count, place
from wass.recipe.head import HeadNumbers, class_means, fit_means
from wass.recipe.narrowing import select_classes
from wass.recipe.settings import Settings
from wass.recipe.views import Mix, learn_views, mixed

LANDMARKS = 5000  # the graph's size. A class of 0.1% has five of them, on average
_HOMES = 3  # the landmarks that any other image takes its answer from
_MOST_COMPARED = 2000  # labelled images, when seeking each landmark's nearest
# Chosen on the development collections.
HEAD_SHARE, HEAD_SHARPNESS, PENALTY, DOUBT_POWER = 0.5, 12, 0.1, 3
_EVENNESS = 3
_SOURCE_MIX = Mix((1, 1, 1), span=1)


class Answers(NamedTuple):
    """What the labels say of the pile. `probabilities` is (images, classes).

    `unseen` is the estimated part of the pile whose classes have no label, and `gain` the part that
    twenty more labels may put right. `doubts` has each image's mass for the next choice.
    """

    classes: np.ndarray
    probabilities: np.ndarray
    unseen: float
    gain: float
    labelled: np.ndarray
    doubts: np.ndarray


class Chosen(NamedTuple):
    """Rows of the pile, the share of it that each stands for, and those rows, nearest first."""

    rows: np.ndarray
    shares: np.ndarray
    members: list[np.ndarray]


class Pile:
    """f(x) = h(x) + K(x, L) (K(L, L) + 0.1 I)⁻¹ (Y - h(L)), for labelled images L with labels Y.

    h is half the probabilities of our head, in a space that the pile itself whitens. The second
    term spreads what the head gets wrong over the graph of neighbours, whose kernel is K. So near a
    label a class may have any shape, and far from all labels the head decides, which is fair to
    classes of any size. notebooks/beyond/pile.py builds it by hand.

    >>> rng, truth = np.random.default_rng(0), np.arange(90) % 3
    >>> pile = Pile([rng.normal(size=(3, 64))[truth] + 0.3 * rng.normal(size=(90, 64))])
    >>> rows = pile.choose(pile.learn([], []), 3).rows
    >>> bool((pile.learn(rows, truth[rows]).probabilities.argmax(axis=1) == truth).all())
    True

    Args:
        layers: A matrix (images, d) for each layer, the last layer first.
        seed: Fixes the landmarks: the images that stand for a large pile in the graph.
        source: Labelled rows of other classes. The pile is first whitened by those of its classes
            that have `weights`, which by default are WaSS's for the pile.
    """

    def __init__(
        self,
        layers: Sequence[np.ndarray],
        seed: int = 0,
        source: Labelled | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self.originals = first_copies(layers[0])
        distinct = np.random.default_rng(seed).permutation(np.unique(self.originals))
        self.landmarks = np.sort(distinct[:LANDMARKS])
        read = _reader(layers, seed, source, weights)
        self.points = place(read, len(self.originals), self.landmarks, seed)
        links = neighbour_count(len(self.landmarks))
        self.neighbours, cosines = nearest(self.points[self.landmarks], links)
        self.kernel = diffusion(self.neighbours, cosines)
        self.homes = self._nearest_landmarks()

    def learn(self, rows: Any, labels: Any, is_added: Any = False) -> Answers:
        """From the labels of some rows. There may be none, or one class.

        `is_added` marks those that were not of the pile, and came with their labels.
        """
        rows, size = np.asarray(rows, int), len(self.points)
        classes, codes = np.unique(labels, return_inverse=True)
        if not len(rows):
            return Answers(classes, np.zeros((size, 0)), 1.0, 1.0, rows, np.ones(size))
        guesses, own = self._head(rows, codes)
        scores, left_out = self._spread(guesses, own, rows, codes, _penalties(codes, is_added))
        is_alone = np.bincount(codes)[codes] == 1
        unseen = self._unseen_chances(rows, is_alone)
        sharpness = doubt.sharpness(left_out[~is_alone], codes[~is_alone])
        likeliest = guesses[self.landmarks].argmax(axis=1)
        agreement = np.mean(likeliest[self.neighbours] == likeliest[:, None])
        probabilities = doubt.hedged(softmax(sharpness * scores), unseen, agreement)
        ranked = np.sort(np.pad(scores, [(0, 0), (0, 1)]) if len(classes) == 1 else scores, axis=1)
        doubts = (1 - ranked[:, -1] + ranked[:, -2]).clip(0, 1) ** DOUBT_POWER

        images, places = np.unique(self.originals[rows], return_inverse=True)
        is_given = np.isin(self.originals, images)
        given = class_means(np.eye(len(classes))[codes], places)
        probabilities[is_given] = given[np.searchsorted(images, self.originals[is_given])]
        unseen[is_given] = doubts[is_given] = 0
        errors = 1 - probabilities.max(axis=1) if len(classes) > 1 else unseen
        gain = doubt.expected_gain(errors, len(rows))
        return Answers(classes, probabilities, float(unseen.mean()), gain, rows, doubts)

    def choose(self, answers: Answers, count: int, skip: Any = ()) -> Chosen:
        """The images most worth a label, best first; never a labelled or skipped one, or a copy."""
        barred = self.originals[np.r_[answers.labelled, np.asarray(skip, int)]]
        free = np.setdiff1d(self.originals, barred)
        homes, size = self.homes[:, 0], len(self.landmarks)
        # A landmark speaks for itself. Once it has a label, another of its images takes over.
        speakers = np.full(size, -1)
        speakers[homes[free]] = free
        speakers = np.where(np.isin(self.landmarks, free), self.landmarks, speakers)
        mass = np.bincount(
            homes, np.where(np.isin(self.originals, barred), 0, answers.doubts), size
        )
        labelled = np.unique(homes[answers.labelled])
        rows = speakers[cheapest_additions(self.kernel, mass, labelled, speakers >= 0, count)]
        return self._with_members(rows, labelled)

    def _nearest_landmarks(self) -> np.ndarray:
        """(images, homes), as places among the landmarks. A landmark is all its own homes."""
        count, landmarks = min(_HOMES, len(self.landmarks)), self.points[self.landmarks]
        homes = np.empty((len(self.points), count), int)
        homes[self.landmarks] = np.arange(len(landmarks))[:, None]
        others = np.setdiff1d(self.originals, self.landmarks)
        for block in blocks(len(others), BLOCK_ROWS):
            homes[others[block]] = largest(self.points[others[block]] @ landmarks.T, count)
        return homes[self.originals]

    def _spread(
        self,
        guesses: np.ndarray,
        own: np.ndarray,
        rows: np.ndarray,
        codes: np.ndarray,
        penalties: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """f for every image, and for each labelled one when it is left out."""
        homes, places = np.unique(self.homes[rows, 0], return_inverse=True)
        residuals = class_means(np.eye(guesses.shape[1])[codes] - own, places)
        to_labels, penalties = self.kernel[homes], class_means(penalties[:, None], places)[:, 0]
        inverse = np.linalg.inv(to_labels[:, homes] + np.diag(penalties))
        duals = inverse @ residuals
        spread = to_labels.T @ duals.astype(np.float32)
        left_out = own + (residuals - duals / np.diag(inverse)[:, None])[places]
        return guesses + spread[self.homes].mean(axis=1), left_out

    def _head(self, rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """h for every image, and for the labelled ones as if they were new."""
        if not codes.any():  # one class has no rival to be told from
            return np.zeros((len(self.points), 1)), np.zeros((len(rows), 1))
        head = fit_means(self.points[rows], codes, 0, HeadNumbers())
        # As cosines, whatever the classes' number and size.
        scores = self.points @ head.weight.astype(np.float32) + head.bias
        scale = 1 / (np.linalg.norm(head.weight, axis=0).mean() + 1e-12)
        own = scores[rows]
        if head.held_out is not None:
            own = np.where((np.bincount(codes)[codes] > 1)[:, None], head.held_out, own)
        every, labelled = (HEAD_SHARE * softmax(HEAD_SHARPNESS * scale * s) for s in (scores, own))
        return every, labelled

    def _unseen_chances(self, rows: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
        some = slice(None, None, len(rows) // _MOST_COMPARED + 1)
        labelled = self.points[rows[some]]
        among = labelled @ labelled.T
        np.fill_diagonal(among, 0)
        nearness = (self.points[self.landmarks] @ labelled.T).max(axis=1)
        chances = doubt.unseen_chances(nearness, among.max(axis=1), is_alone[some])
        return chances[self.homes].mean(axis=1)

    def _with_members(self, rows: np.ndarray, labelled: np.ndarray) -> Chosen:
        """An image belongs to the chosen or labelled image that is nearest to its landmark."""
        if not len(rows):
            return Chosen(rows, np.zeros(0), [])
        landmarks = self.points[self.landmarks]
        owners = (landmarks @ np.vstack([self.points[rows], landmarks[labelled]]).T).argmax(axis=1)
        owners[self.homes[rows, 0]] = np.arange(len(rows))
        owners, members = owners[self.homes[:, 0]], []
        for number, row in enumerate(rows):
            own = np.setdiff1d(np.flatnonzero(owners == number), row)
            members.append(own[np.argsort(-self.points[own] @ self.points[row], kind="stable")])
        return Chosen(rows, np.bincount(owners)[: len(rows)] / len(owners), members)


def _penalties(codes: np.ndarray, is_added: Any) -> np.ndarray:
    """The larger a label's penalty, the less it spreads.

    How many images a class came with says nothing of its share of the pile. Unchecked, 300 of them
    would flood a class that came with one.
    """
    added = np.bincount(codes, np.broadcast_to(is_added, len(codes)))
    surplus = (added / np.bincount(codes).min() - 1).clip(min=0)
    return PENALTY * (1 + _EVENNESS * is_added * surplus[codes])


def _reader(
    layers: Sequence[np.ndarray], seed: int, source: Labelled | None, weights: np.ndarray | None
) -> Reader:
    """Some rows' layers: normalised, and as any source teaches us to see them."""
    if source is None or not len(source.classes):
        return lambda rows: [normalise(layer[rows]) for layer in layers]
    task = Task(source, Labelled([], source.codes[:0], source.classes[:0]), seed, layers)
    if weights is None:
        weights = select_classes(task, Settings())
    views = learn_views(task, weights / weights.sum(), Settings())

    def read(rows: np.ndarray | slice) -> list[np.ndarray]:
        pairs = zip(views, layers, strict=True)
        seen = [view.transform(normalise(layer[rows])) for view, layer in pairs]
        return [layer.astype(np.float32) for layer in mixed(views, seen, _SOURCE_MIX)]

    return read
