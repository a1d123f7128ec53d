"""A model knows the images that it was given: their labels stand, and never flatter it."""

from dataclasses import replace
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.models.known import KnownImages
from wass.base.files import read_archive

STORED = Path(__file__).parents[2] / "stored"


def images(count, seed):
    rng, codes = np.random.default_rng(seed), np.arange(count) % 2
    rows = (rng.normal(size=(count, 32)) + 2 * codes[:, None] - 1).astype(np.float32)
    hashes = np.array([f"{seed}-{row}" for row in range(count)])
    return wass.Features(rows, np.array(["a", "b"])[codes], hashes=hashes)


# The user disagrees with the head about the first image, and so it would file it under "a".
GIVEN = images(200, 0)
GIVEN = replace(GIVEN, labels=np.r_[["b"], GIVEN.labels[1:]])
NEW = images(40, 1)


def fitted(given=GIVEN):
    return wass.WassClassifier("target-only").fit(given, given.labels)


def test_a_given_label_stands_in_every_form_and_after_saving(tmp_path):
    model, first = fitted(), GIVEN[:1]
    model.save(tmp_path / "model.npz")
    assert model.predict(first.features + 1e-3).tolist() == ["a"]
    table = pd.DataFrame(first.features.astype(float))
    embedded_again = replace(first, features=first.features + 1e-3)
    another_file = replace(first, hashes=np.array(["other"]))
    for same in model, wass.load(tmp_path / "model.npz"):
        for form in first, first.features, table, embedded_again, another_file:
            assert same.predict_proba(form).tolist() == [[0, 1]]
            assert same.given_labels(form).tolist() == [1]
        assert (same.given_labels(NEW) == -1).all() and (same.predict(NEW) == NEW.labels).all()


def test_a_new_fit_forgets_the_old_images():
    assert (fitted().fit(NEW, NEW.labels).given_labels(GIVEN) == -1).all()


def test_an_old_file_knows_no_images():
    model, target = (wass.load(STORED / name) for name in ("auto.npz", "target.npz"))
    assert model.given_labels(target).tolist() == [-1] * len(target)


def test_a_stored_key_is_the_hash_that_the_format_names(tmp_path):
    fitted().save(tmp_path / "model.npz")
    arrays = read_archive(tmp_path / "model.npz")[1]
    for name, content in ("content_keys", b"0-0"), ("row_keys", GIVEN.features[0].tobytes()):
        assert arrays[f"known.{name}"][:1].tobytes() == blake2b(content, digest_size=8).digest()


def test_given_images_do_not_flatter_the_score():
    half_wrong = replace(NEW, labels=np.full(len(NEW), "a"))
    both = wass.Features.join([GIVEN, half_wrong])
    with pytest.warns(UserWarning, match="200 of these 240"):
        assert fitted().score(both) == 0.5
        assert fitted().score(both, sample_weight=1 + 2 * (np.arange(240) % 2)) == 0.25


def test_the_training_score_is_the_heads_own():
    with pytest.warns(UserWarning, match="says nothing of new images"):
        assert fitted().score(GIVEN) == 199 / 200


def test_an_image_under_two_labels_keeps_both():
    given = replace(GIVEN[[0, 0, 0, 1, 2]], labels=np.array(list("accba")))
    with pytest.warns(UserWarning, match="more than one label"):
        model = fitted(given)
    np.testing.assert_allclose(model.predict_proba(GIVEN[:1]), [[1 / 3, 0, 2 / 3]])
    assert model.given_labels(GIVEN[:3]).tolist() == [2, 1, 0]


def test_found_answers_are_kept_but_are_no_labels_and_never_beat_one():
    known = KnownImages.from_labels(GIVEN[:1], GIVEN.features[:1], np.array([1]), 2)
    pile = replace(GIVEN[[0, 0, 1]], hashes=np.array(["0-0", "another file", "0-1"]))
    known = known.with_answers(pile, pile.features, np.tile([0.75, 0.25], (3, 1)))
    asked = wass.Features.join([pile, NEW[:1]])
    entries = known.find(asked, asked.features)
    assert known.are_given(entries).tolist() == [True, True, False, False]
    answers = known.overrule(np.full((4, 2), 0.5), entries)
    assert answers.tolist() == [[0, 1], [0, 1], [0.75, 0.25], [0.5, 0.5]]


@pytest.mark.parametrize(("fitted_as", "asked_as"), [(int, str), (float, str), (str, int)])
def test_numbers_and_their_text_are_the_same_labels(fitted_as, asked_as):
    given, new = (np.where(data.labels == "a", 3, 10) for data in (GIVEN, NEW))
    model = wass.WassClassifier("target-only").fit(GIVEN, given.astype(fitted_as))
    assert model.score(NEW, new.astype(asked_as)) == 1


@pytest.mark.parametrize("name", [None, "with_backbone.npz"])
def test_showing_a_model_loads_no_backbone(name, monkeypatch):
    model = wass.load(STORED / name) if name else fitted()
    monkeypatch.setattr(type(model), "_restore_backbone", lambda *_: pytest.fail("loaded"))
    assert "predict" in dir(model) and "WassClassifier" in model._repr_html_()


def test_classes_that_were_ruled_out_are_listed_with_no_weight():
    source = wass.Source(replace(NEW, labels=np.tile(["m", "x"], 20)), ruled_out=["z", "n"])
    model = wass.WassClassifier(selector=lambda *_: [1, 3]).fit(GIVEN, GIVEN.labels, source)
    assert model.source_classes_.tolist() == ["m", "n", "x", "z"]
    assert model.weights_.tolist() == [0.25, 0, 0.75, 0]
