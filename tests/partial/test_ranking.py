import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

from wass.partial import rank_positive
from wass.partial.gromov import distortions
from wass.partial.predict import METHODS


@pytest.mark.parametrize("method", METHODS)
def test_the_mask_is_the_top_of_the_scores(method):
    rng = np.random.default_rng(0)
    positives = rng.normal(size=(15, 2)) * 0.2
    pool = np.vstack([rng.normal(size=(20, 2)) * 0.2, rng.normal(size=(20, 2)) * 3 + 8])
    truth = np.arange(40) < 20
    scores, mask = rank_positive(positives, pool, 0.3, method)
    assert truth[mask].all() and mask.sum() == 12
    assert 0 < scores[~mask].max() < scores[mask].min() <= 1
    assert roc_auc_score(truth[~mask], scores[~mask]) > 0.9


def test_a_row_that_transport_chose_outranks_a_nearer_one_that_it_left():
    scores, mask = rank_positive([[0], [10]], [[0.1], [0.2], [12], [30], [30]], 0.4)
    assert mask.tolist() == [True, False, True, False, False]
    assert scores.tolist() == [1, 0.6, 0.8, 0.3, 0.3]


def test_distortions_are_their_definition():
    rng = np.random.default_rng(0)
    positives, pool, plan = rng.normal(size=(4, 2)), rng.normal(size=(6, 3)), rng.random((4, 6))
    gaps = cdist(positives, positives)[:, None, :, None] - cdist(pool, pool)[None, :, None, :]
    expected = np.einsum("ijkl,kl->ij", gaps**2, plan)
    np.testing.assert_allclose(distortions(positives, pool, plan), expected)
