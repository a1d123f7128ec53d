"""The recipe on an archive of two unlike collections, with early layers."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import wass
from wass.recipe.rehearsal import play

WIDTHS = (48, 64, 64)  # the last layer, then the two early ones
CLASSES = 150  # of each collection; the first 70 are in the archive


def collection(seed, signals):
    """Classes differ in twelve directions of each layer, by `signals`; images vary in four more."""
    rng = np.random.default_rng(seed)
    homes = [30 + 4 * rng.normal(size=width) for width in WIDTHS]
    centres = [rng.normal(size=(CLASSES, 12)) @ rng.normal(size=(12, w)) / 4 for w in WIDTHS]
    nuisances = [rng.normal(size=(4, width)) for width in WIDTHS]

    def draw(classes, count, seed=0):
        rng, codes = np.random.default_rng([seed, count]), np.repeat(classes, count)
        last, *early = (
            homes[depth]
            + signals[depth] * centres[depth][codes]
            + 1.2 * rng.normal(size=(len(codes), 4)) @ nuisances[depth]
            + rng.normal(size=(len(codes), width))
            for depth, width in enumerate(WIDTHS)
        )
        return wass.Features(
            last, np.char.add(f"{signals} ", codes.astype(str)), layers=tuple(early)
        )

    return draw


LETTERS, PHOTOS = collection(1, (0.2, 1, 1)), collection(2, (1.5, 0, 0))
NEW = np.arange(100, 110)


def archive(*collections, classes=70):
    parts = [draw(np.arange(classes), 20) for draw in collections]
    last, *early = map(np.vstack, zip(*((p.features, *p.layers) for p in parts), strict=True))
    return wass.Features(last, np.concatenate([p.labels for p in parts]), layers=tuple(early))


MIXED = archive(LETTERS, PHOTOS)


def fitted(draw, recipe="auto", selector="wass", source=MIXED, shots=1, seed=0):
    target = draw(NEW, shots, seed)
    model = wass.WassClassifier(recipe, selector, random_state=0, device="cpu")
    return model.fit(target, target.labels, wass.Source(source))


def accuracy(draw, *options, **keywords):
    test = draw(NEW, 30, 99)
    models = (fitted(draw, *options, seed=seed, **keywords) for seed in range(3))
    return np.mean([model.score(test, test.labels) for model in models])


def test_layers_the_source_and_its_choice_each_add_something():
    def wrong_collection(source, labels, *_):
        return np.char.startswith(np.unique(labels), "(1.5")

    probe, layers = accuracy(LETTERS, "target-only"), accuracy(LETTERS, "layers-only")
    wrong, chosen = accuracy(LETTERS, "auto", wrong_collection), accuracy(LETTERS)
    assert probe + 0.05 < layers and max(layers, wrong) + 0.25 < chosen


def test_the_weight_goes_to_dozens_of_classes_of_the_targets_collection():
    model = fitted(LETTERS)
    assert model.weights_[np.char.startswith(model.source_classes_, "(0.2")].sum() > 0.99
    assert 48 <= np.count_nonzero(model.weights_) < 70 and model.rehearsed_gain_ > 0.2


def test_rehearsal_turns_down_layers_that_hold_only_noise():
    def early_share(model):
        parts = [np.abs(part.weight).sum() for part in model.layered_.layers]
        return 1 - parts[0] / sum(parts)

    assert early_share(fitted(PHOTOS)) + 0.2 < early_share(fitted(LETTERS))


def test_an_unrelated_archive_is_not_rehearsed_on_and_costs_little():
    letters = archive(LETTERS, classes=140)
    assert fitted(PHOTOS, source=letters).rehearsed_gain_ is None
    assert accuracy(PHOTOS, source=letters) > accuracy(PHOTOS, "layers-only") - 0.03


@pytest.mark.parametrize("recipe", ["auto", "layers-only"])
def test_a_saved_model_predicts_from_layers_and_from_plain_features(recipe, tmp_path):
    model, test = fitted(LETTERS, recipe, shots=3), LETTERS(NEW, 30, 99)
    model.save(tmp_path / "model.npz")
    test.save(tmp_path / "test.npz")
    again = wass.load(tmp_path / "model.npz")
    assert again.layers_used_ and again.rehearsed_gain_ == model.rehearsed_gain_
    for ours, theirs in ((test, wass.load(tmp_path / "test.npz")), (test.features,) * 2):
        np.testing.assert_allclose(
            again.predict_proba(theirs), model.predict_proba(ours), atol=1e-9
        )
    assert again.score(test, test.labels) > again.score(test.features, test.labels) + 0.1


def test_plain_features_still_learn_from_an_archive():
    def plain(*arguments):
        rows = PHOTOS(*arguments)
        return wass.Features(rows.features, rows.labels)

    source = wass.Features(MIXED.features, MIXED.labels)
    assert accuracy(plain, source=source) > accuracy(plain, "target-only", source=source) + 0.1
    with pytest.warns(UserWarning, match="X_source has no early layers"):
        assert not fitted(PHOTOS, source=source).layers_used_


def test_cross_validation_keeps_the_layers():
    target, source = LETTERS(NEW, 4), {"X_source": wass.Source(MIXED)}
    model = wass.WassClassifier(random_state=0)
    assert cross_val_score(model, target, target.labels, cv=2, params=source).mean() > 0.7


def test_the_rehearsals_probe_is_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    labels, shots = np.arange(300) % 3, np.arange(6)
    rows = rng.normal(size=(300, 8)) + np.eye(8)[labels] + 5
    ridge = Ridge(0.5 * rows[shots].var(axis=0).sum()).fit(rows[shots], np.eye(3)[labels[shots]])
    expected = np.mean(ridge.predict(rows[6:]).argmax(axis=1) == labels[6:])
    scores, truth = play((rows @ rows.T)[None], labels, [shots], penalty=0.5)
    assert np.mean(scores[0].argmax(axis=1) == truth) == pytest.approx(expected)
