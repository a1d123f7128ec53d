"""Probabilities and marks that mean what they say."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import wass
from wass.shift import ShiftClassifier

HEADS = ["auto", "target-only"]


def world(spread, seed=0):
    """300 classes whose means differ in twelve directions, by about `spread` of the noise."""
    rng = np.random.default_rng(seed)
    centres = spread * rng.normal(size=(300, 12)) @ rng.normal(size=(12, 64)) / 12**0.5

    def draw(classes, counts):
        codes = np.repeat(classes, counts)
        return wass.Features(centres[codes] + rng.normal(size=(len(codes), 64)), codes)

    return draw


def fitted(recipe, target, source):
    model = wass.WassClassifier(recipe, random_state=0, device="cpu")
    return model.fit(target, target.labels, wass.Source(source))


def overconfidence(model, test):
    return model.predict_proba(test).max(axis=1).mean() - model.score(test)


@pytest.mark.parametrize("recipe", HEADS)
@pytest.mark.parametrize("spread", [1.0, 1.15])
def test_one_class_of_a_single_image_leaves_the_others_calibrated(recipe, spread):
    draw = world(spread)
    model = fitted(recipe, draw(range(91), [5] * 90 + [1]), draw(range(100, 120), 20))
    test = draw(range(91), 20)
    assert 0.2 < model.score(test) < 0.95 and abs(overconfidence(model, test)) < 0.08


@pytest.mark.parametrize("spread", [0.4, 1.0])
def test_with_one_shot_everywhere_the_rehearsal_calibrates(spread):
    """No fixed inverse temperature suits both a hard world and an easy one."""
    draw, gaps = world(spread), []
    source = draw(range(140), 16)
    for classes in np.arange(200, 230).reshape(3, 10):
        shots, test = draw(classes, 1), draw(classes, 40)
        recipes = "auto", wass.Recipe(proxy_classes=0)
        models = [fitted(recipe, shots, source) for recipe in recipes]
        assert [model.rehearsed_gain_ is None for model in models] == [False, True]
        gaps.append([overconfidence(model, test) for model in models])
    rehearsed, fixed = np.abs(np.mean(gaps, axis=0))
    assert rehearsed < 0.07
    assert spread == 1 or fixed > 0.15


@pytest.mark.parametrize("recipe", [*HEADS, "untrained"])
@pytest.mark.parametrize("shots", [1, 3])
def test_every_image_twice_gives_the_same_model(recipe, shots):
    draw = world(0.5)
    target, source, test = draw(range(4), shots), draw(range(100, 110), 20), draw(range(4), 10)
    once = fitted(recipe, target, source)
    twice = fitted(recipe, target[np.repeat(np.arange(len(target)), 2)], source)
    np.testing.assert_allclose(twice.predict_proba(test), once.predict_proba(test), atol=1e-6)
    np.testing.assert_allclose(twice.familiarity(test), once.familiarity(test), atol=1e-6)


@pytest.mark.parametrize("classes", [10, 100])
def test_false_marks_are_near_five_percent_whatever_the_number_of_classes(classes):
    marked = []
    for seed in range(5):
        draw = world(1.5, seed)
        target = draw(range(classes), 5)
        model = wass.WassClassifier("target-only").fit(target, target.labels)
        own, unrelated = draw(range(classes), 1000 // classes), world(1.5, 99)(range(300), 1)
        marked.append([np.mean(model.familiarity(rows) < 0) for rows in (own, unrelated)])
    false, caught = np.mean(marked, axis=0)
    assert 0.025 < false < 0.085 and caught > 0.95


def test_false_marks_on_real_features(fashion):
    rows, marked = wass.Features(*fashion), []
    for part in range(4):
        is_shot = np.argsort(np.argsort(rows.labels, kind="stable")) % 4 == part
        model = wass.WassClassifier("target-only").fit(rows[is_shot], rows.labels[is_shot])
        marked.append(np.mean(model.familiarity(rows[~is_shot]) < 0))
    assert 0.02 < np.mean(marked) < 0.1


def test_an_adapted_model_marks_few_of_the_targets_new_images():
    draw, shift = world(1.5), np.random.default_rng(1).normal(size=64) / 2
    source, target, new = (draw(range(6), 60) for _ in range(3))
    model = ShiftClassifier("auto", random_state=0)
    model.fit(source.features, source.labels, target.features + shift)
    assert 0.02 < np.mean(model.familiarity(new.features + shift) < 0) < 0.1
    assert np.mean(model.familiarity(world(1.5, 99)(range(300), 1).features) < 0) > 0.95


@pytest.mark.parametrize("recipe", [*HEADS, "layers-only"])
def test_two_columns_of_measurements_are_warned_of(recipe, recwarn):
    rows, labels = make_blobs(30, centers=[[10, 10], [50, 50], [90, 90]], random_state=0)
    draw = world(1)
    fitted(recipe, draw(range(3), 2), draw(range(5, 9), 5))
    assert not [warning for warning in recwarn if "embeddings" in str(warning.message)]
    source = wass.Features(np.random.default_rng(0).random((40, 2)), np.arange(40) % 4)
    with pytest.warns(UserWarning, match="is for embeddings.*With 2 columns"):
        fitted(recipe, wass.Features(rows, labels), source)
