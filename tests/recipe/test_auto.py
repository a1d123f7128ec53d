import numpy as np
import pytest

import wass


def world(seed, nuisance=4.0):
    """Twelve classes that all vary strongly along the same four irrelevant directions."""
    rng = np.random.default_rng(seed)
    centres, directions = rng.normal(size=(12, 64)), rng.normal(size=(4, 64)) / 2

    def draw(codes):
        noise = nuisance * rng.normal(size=(len(codes), 4)) @ directions
        return 30 + centres[codes] + noise + rng.normal(size=(len(codes), 64))

    return draw


def accuracy(recipe, seed, classes, names):
    draw, source_labels = world(seed), np.repeat(np.arange(9), 40)
    model = wass.WassClassifier(recipe, random_state=0)
    model.fit(draw(classes), names, draw(source_labels), source_labels)
    return model.score(draw(np.repeat(classes, 60)), np.repeat(names, 60)), model


def test_shared_nuisance_directions_are_learned_from_disjoint_classes():
    auto, alone = (
        np.mean([accuracy(recipe, seed, [9, 10, 11], [9, 10, 11])[0] for seed in range(4)])
        for recipe in ("auto", "target-only")
    )
    assert auto > alone + 0.15


def test_an_equal_label_is_trusted_only_if_the_images_agree():
    _, true_names = accuracy("auto", 0, [2, 5, 11], [2, 5, 11])
    assert np.argwhere(true_names.predictor_.layers[0].shared_label_prior).tolist() == [
        [2, 0],
        [5, 1],
    ]
    _, coincidence = accuracy("auto", 0, [9, 10, 11], [0, 1, 2])
    assert not coincidence.predictor_.layers[0].shared_label_prior.any()


def test_a_misleading_source_is_dropped():
    """The source's noise lies along the one direction that tells the target's classes apart."""
    rng = np.random.default_rng(0)
    signal, labels, y = np.r_[np.ones(32), -np.ones(32)], np.arange(300) % 3, np.arange(60) % 2
    source = 30 + 5 * rng.normal(size=(300, 1)) * signal + 0.1 * rng.normal(size=(300, 64))
    target = 30 + 0.5 * (y[:, None] - 0.5) * signal + rng.normal(size=(60, 64))
    model = wass.WassClassifier(random_state=0).fit(target, y, source, labels)
    assert not model.source_used_
    alone = wass.WassClassifier("target-only").fit(target, y)
    np.testing.assert_array_equal(model.predict_proba(target), alone.predict_proba(target))


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2]])
def test_degenerate_sources_still_give_probabilities(labels):
    source = np.zeros((len(labels), 5))
    model = wass.WassClassifier().fit(np.eye(5)[:2], ["a", "b"], source, labels)
    assert model.predict(np.eye(5)[:2]).tolist() == ["a", "b"]
    assert np.isfinite(model.predict_proba(np.zeros((1, 5)))).all()
