"""The same image twice in one matrix."""

import numpy as np
import pytest

from wass.base.copies import first_copies, first_of_each_label

ORDER = [0, 1, 0, 2, 1, 1, 3]


def distinct_rows(matrix):
    return np.unique(first_copies(matrix))


@pytest.mark.parametrize("width", [1, 2, 16, 515])
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1, np.float16), (1e4, np.float16), (1e3, int), (4e307, float), (1e-310, float)],
)
def test_each_image_is_kept_once_at_any_width_and_scale(width, scale, dtype):
    images = (scale * np.random.default_rng(0).uniform(-4, 4, (4, width))).astype(dtype)
    assert distinct_rows(images[ORDER]).tolist() == [0, 1, 3, 6]
    assert first_copies(images[ORDER]).tolist() == [0, 1, 0, 3, 1, 1, 6]
    assert distinct_rows(images[:1]).tolist() == [0]
    assert distinct_rows(images[[2] * 37]).tolist() == [0]
    assert distinct_rows(0 * images).tolist() == [0]


def test_copies_under_different_labels_are_each_kept():
    images = np.random.default_rng(0).normal(size=(4, 32))[ORDER]
    firsts = first_of_each_label(first_copies(images), np.array([0, 0, 0, 1, 1, 1, 1]))
    assert firsts.tolist() == [0, 1, 0, 3, 4, 4, 6]


def test_rounding_does_not_hide_a_copy_and_an_outlier_does_not_make_one():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(3000, 64))
    images[0] *= 1e30
    burst = images[7] + 1e-7 * rng.normal(size=(2000, 64))
    near_miss = images[8] + 1e-2 * rng.normal(size=64)
    assert distinct_rows(np.vstack([images, burst, near_miss])).tolist() == [*range(3000), 5000]
