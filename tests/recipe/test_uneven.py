"""Classes with unequal numbers of images: the head's fairness, and the prior."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

import wass

SIZES = np.array([1, 1, 1, 2, 2, 3, 4, 6, 8, 10])
HEADS = ["auto", "target-only", "layers-only"]


def made_up(count, width=64, spread=0.45):
    """Three layers of `count` images of each of 30 classes. The last 20 classes are the source."""
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(30), count)
    last, *early = (
        30 + spread * rng.normal(size=(30, width))[codes] + rng.normal(size=(len(codes), width))
        for _ in range(3)
    )
    rows = wass.Features(last, codes, layers=tuple(early))
    return rows[codes < 10], rows[codes >= 10][::2]


def split(target, sizes, seed):
    """Shots of so many images of some classes, smallest first; the first of each; test images."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(target.labels))[: len(sizes)]
    rows = [rng.permutation(np.flatnonzero(target.labels == name)) for name in classes]
    shots = np.concatenate([own[:size] for own, size in zip(rows, sizes, strict=True)])
    test = np.concatenate([own[max(sizes) :] for own in rows])
    return target[shots], target[np.array([own[0] for own in rows])], target[test]


def fitted(recipe, shots, source=None, **options):
    model = wass.WassClassifier(recipe, "all", random_state=0, **options)
    return model.fit(shots, shots.labels, source and wass.Source(source))


def ridge_guesses(recipe, shots, test, class_weight):
    """scikit-learn's ridge, on the features that the recipe has before it learns from a source."""

    def rows(images):
        layers = [images.features, *images.layers[::-1]][: 1 if recipe == "target-only" else 3]
        scaled = zip(layers, (1, 1, 0.5), strict=False)
        return np.hstack([w**0.5 * normalize(np.sqrt(layer)) for layer, w in scaled])

    ridge = RidgeClassifier(0.5 * rows(shots).var(axis=0).sum(), class_weight=class_weight)
    return ridge.fit(rows(shots), shots.labels).predict(rows(test))


def recalls(recipe, target, source, sizes, draws):
    """Each method's accuracy on each class, smallest first, averaged over the draws."""
    found = {}
    for seed in range(draws):
        shots, first, test = split(target, sizes, seed)
        guesses = {
            "ours": fitted(recipe, shots, source).predict(test),
            "first images": fitted(recipe, first, source).predict(test),
            "plain": ridge_guesses(recipe, shots, test, None),
            "weighted": ridge_guesses(recipe, shots, test, "balanced"),
        }
        for name, guess in guesses.items():
            right = (guess == test.labels).reshape(len(sizes), -1)
            found.setdefault(name, []).append(right.mean(axis=1))
    return {name: np.mean(values, axis=0) for name, values in found.items()}


def assert_fair(recall):
    ours = recall.pop("ours")
    for name, rival in recall.items():
        assert ours.mean() > rival.mean() + 0.01, name
    assert ours[:3].mean() > max(recall["plain"][:3].mean(), recall["weighted"][:3].mean()) + 0.1


@pytest.mark.parametrize("recipe", HEADS)
def test_more_labels_beat_the_first_images_and_plain_and_weighted_ridge(recipe):
    assert_fair(recalls(recipe, *made_up(40), SIZES, draws=8))


@pytest.mark.parametrize("recipe", ["auto", "target-only"])
def test_the_same_holds_on_real_features(recipe, fashion):
    """The source of "auto" is the three garments that the target lacks. There is one layer."""
    rows = wass.Features(*fashion)
    in_source = np.isin(rows.labels, [0, 4, 5])
    sizes = [1, 1, 1, 3, 6, 8, 10]
    assert_fair(recalls(recipe, rows[~in_source], rows[in_source], sizes, draws=12))


@pytest.mark.parametrize("recipe", HEADS)
def test_a_class_of_one_image_holds_its_own_against_one_of_ten(recipe):
    recall = recalls(recipe, *made_up(40, spread=0.35), [1, 10], draws=16)
    assert recall["ours"].min() > 0.55 and recall["ours"].mean() > recall["weighted"].mean()
    assert recall["ours"][0] > recall["weighted"][0] + 0.1
    assert recall["ours"].mean() > recall["first images"].mean()


@pytest.mark.parametrize("recipe", HEADS)
def test_the_prior_of_the_labels_is_bayes_rule(recipe):
    target, source = made_up(20)
    shots, _, test = split(target, SIZES, 0)
    uniform, labels = (fitted(recipe, shots, source, class_prior=p) for p in ("uniform", "labels"))
    for rows in (test, test.features):
        odds = uniform.predict_proba(rows) * np.bincount(shots.labels)
        np.testing.assert_allclose(labels.predict_proba(rows), normalize(odds, "l1"), atol=1e-6)


def test_the_papers_network_favours_large_classes_only_under_the_prior_of_the_labels():
    """Images that say nothing of their class leave a network only the prior to learn."""
    rows, labels = np.ones((40, 32)) + 1e-3 * np.eye(40, 32), np.repeat([0, 1], [10, 30])
    quick = {"folds": 1, "width": 16, "learning_rate": 0.02, "patience": 100, "random_state": 0}
    for prior, share in ("uniform", 0.5), ("labels", 0.25):
        model = wass.WassClassifier("untrained", class_prior=prior, **quick)
        model.fit(rows + np.random.default_rng(0).normal(0, 0.01, rows.shape), labels)
        assert model.predict_proba(np.ones((1, 32)))[0, 0] == pytest.approx(share, abs=0.08)


def test_an_unknown_prior_is_refused():
    with pytest.raises(ValueError, match="class_prior.*'balanced'"):
        fitted("target-only", made_up(2)[0], class_prior="balanced")
