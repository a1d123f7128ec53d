"""Whether an image is like any of the target's classes, which a softmax cannot say."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from wass.base.arrays import Rows, namespace, side_by_side

FALSE_MARKS = 0.05  # the share of the classes' own new images that may fall below the bar


class Familiar(NamedTuple):
    """The classes' mean directions, and the cosine that an image must reach with one of them.

    The field names are the model file's format: keep them.
    """

    means: np.ndarray
    bar: np.ndarray | float

    def margins(self, *layers: Rows) -> Rows:
        cosines = side_by_side(layers) @ self.means.T
        return namespace(cosines).amax(cosines, axis=1) - self.bar


def learn_familiar(layers: Sequence[np.ndarray], codes: np.ndarray) -> Familiar:
    """An image's likeness to a class is its mean cosine with the class's rows, however many.

    The bar is a lower prediction limit, from how like its nearest class each row is when left out.
    A class's only row is then compared with other classes alone, which errs towards fewer marks.
    """
    rows, sizes = side_by_side(layers), np.bincount(codes)
    own = codes[:, None] == np.arange(len(sizes))
    sums = own.T.astype(np.float32) @ rows
    others = sizes - own
    totals = rows @ sums.T - own * np.square(rows).sum(axis=1, keepdims=True)
    nearest = np.where(others > 0, totals / np.maximum(others, 1), -1).max(axis=1)
    count = len(nearest)
    margin = stats.t.ppf(FALSE_MARKS, count - 1) * np.sqrt(1 + 1 / count)
    bar = nearest.mean() + margin * nearest.std(ddof=1)
    return Familiar(sums / sizes[:, None].astype(np.float32), float(bar))
