"""The book's rivals, PU and PUSB."""

import numpy as np
import pytest

from notebooks.lab.positives import draw
from notebooks.lab.pu_kernels import fit, kernel_scores
from wass.partial.wasserstein import highest


def scores(positives, unlabelled, prior):
    return kernel_scores(positives, unlabelled, prior, np.random.default_rng(0))


def test_the_kernel_fit_reaches_the_known_optimum():
    # With a constant alone, the unbiased risk is least where the model's probability is the prior.
    theta = fit(np.zeros(1), np.array([0.2]), np.ones((7, 1)), 0)
    assert theta[0] == pytest.approx(np.log(0.2 / 0.8), abs=1e-3)
    shrunk = fit(np.zeros(1), np.array([0.2]), np.ones((7, 1)), 0.5)[0]
    assert 1 / (1 + np.exp(-shrunk)) - 0.2 + shrunk == pytest.approx(0, abs=1e-4)


def test_both_find_real_trousers(sample):
    pixels = np.array(sample.pictures)[:, ::4, ::4].reshape(len(sample.labels), -1) / 255
    domain = pixels, sample.labels == 1
    *sets, truth = draw(domain, domain, (40, 60), 0.25, True, np.random.default_rng(0))
    found = scores(*sets, 0.25)
    for mask in found > 0, highest(found, 15):
        assert mask[truth].mean() > 0.6 and mask[~truth].mean() < 0.15


def test_pu_abstains_where_the_positives_look_like_the_rest():
    assert scores(*np.random.default_rng(0).normal(size=(2, 40, 2)), 0.1).max() <= 0


@pytest.mark.parametrize(
    ("rows", "message"), [(255 * np.eye(6), "361 apart"), (np.eye(4), "need 5")]
)
def test_bad_input_names_its_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        scores(rows, rows, 0.5)
