"""WaSS's rivals as our recipe runs them: on normalised rows, and for as many classes as WaSS.

In the paper's form they choose about one source class for each of the target's, which is too few
to learn what to ignore, or to rehearse. Each function here scores every class, the best highest.
"""

import numpy as np
from scipy.spatial.distance import cdist

from wass.base.arrays import normalise
from wass.base.task import Task
from wass.selection.ranges import check_range
from wass.transfer.selectors import Array, Rng, class_means, neighbour_vote, unbalanced_transport


def means_in_turn(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """sᵢ = −minⱼ (the rank of source class i, by the cosine of its mean with target class j's).

    So each target class's nearest source class comes first, then each one's second, and so on.

    >>> source = np.array([[1, 0], [2, 1], [0, 1]])
    >>> means_in_turn(source, [0, 1, 2], np.array([[1, 0]]), [0], None).tolist()
    [0, -1, -2]
    """
    distances = cdist(class_means(source, labels), class_means(target, target_labels), "cosine")
    return -distances.argsort(axis=0).argsort(axis=0).min(axis=1)


def votes_then_means(
    source: Array, labels: Array, target: Array, target_labels: Array, rng: Rng
) -> Array:
    """The classes that hold a target row's nearest neighbour, and after them the nearest means."""
    votes = neighbour_vote(source, labels, target, target_labels, rng)
    return np.where(votes > 0, votes, means_in_turn(source, labels, target, target_labels, rng))


RIVALS = {"mn": means_in_turn, "nn-vote": votes_then_means, "uot-select": unbalanced_transport}


def best_classes(rival: str, task: Task, count: int) -> np.ndarray:
    """For each source class, whether it is among the `count` that the rival scores highest."""
    source, target = task.source.layers[0], task.target.layers[0]
    check_range(X_source=source, X=target)
    sets = normalise(source), task.source.labels, normalise(target), task.target.labels
    scores = RIVALS[rival](*sets, np.random.default_rng(task.seed))
    return np.argsort(-scores, kind="stable").argsort() < count
