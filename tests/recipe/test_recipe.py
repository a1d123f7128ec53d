"""`wass.Recipe`: its steps and numbers, under scikit-learn, and in a model's file."""

import pickle
from dataclasses import FrozenInstanceError, fields, replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import wass

STEPS = ["select", "train", "whiten", "choose_mix", "fit_head"]
NUMBERS = [field.name for field in fields(wass.Recipe) if field.name not in STEPS]


def images(classes, count, seed):
    """Three layers, in which all 30 classes vary strongly along four irrelevant directions."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    codes, layers = np.repeat(classes, count), []
    for _ in range(3):
        centres, nuisance = world.normal(size=(30, 40)), 2 * world.normal(size=(4, 40))
        noise = rng.normal(size=(len(codes), 4)) @ nuisance + rng.normal(size=(len(codes), 40))
        layers.append(40 + 0.5 * centres[codes] + noise)
    return wass.Features(layers[0], codes, layers=tuple(layers[1:]))


SOURCE, TARGET = images(range(26), 12, 1), images(range(26, 30), 2, 2)
TEST = images(range(26, 30), 30, 3)


def fitted(recipe="auto", **options):
    model = wass.WassClassifier(recipe, random_state=0, device="cpu", **options)
    return model.fit(TARGET, TARGET.labels, wass.Source(SOURCE))


def probabilities(**changes):
    return fitted(wass.Recipe(**changes)).predict_proba(TEST)


def first_ten(task, recipe):
    return 3.0 * (task.source.classes < 10)


def logistic(features, codes, offset, recipe):
    model = LogisticRegression().fit(features, codes)
    return model.coef_.T, model.intercept_


def test_auto_is_the_recipe_without_changes():
    np.testing.assert_array_equal(probabilities(), fitted().predict_proba(TEST))
    assert fitted().recipe_ == wass.Recipe()
    assert repr(wass.Recipe(penalty=2, spans=[0, 1])) == "Recipe(penalty=2, spans=(0.0, 1.0))"


def test_a_select_step_gives_the_model_that_the_same_selector_does():
    model = fitted(wass.Recipe(select=first_ten))
    np.testing.assert_allclose(model.weights_, [0.1] * 10 + [0] * 16)
    same = fitted(selector=lambda *_: np.arange(26) < 10)
    np.testing.assert_array_equal(model.predict_proba(TEST), same.predict_proba(TEST))
    with pytest.raises(ValueError, match="either a selector or a recipe"):
        fitted(wass.Recipe(select=first_ten), selector="mn")


def test_a_whiten_step_that_finds_nothing_is_the_same_as_no_whitening():
    def nothing(deviations, recipe, seed):
        assert np.abs(deviations.mean(axis=0)).max() < 0.1 * deviations.std()
        return np.eye(3, 40), np.zeros(3)

    np.testing.assert_allclose(
        probabilities(whiten=nothing), probabilities(directions=0), atol=1e-4
    )
    assert fitted().score(TEST) > fitted(wass.Recipe(whiten=nothing)).score(TEST) + 0.15


def test_a_mix_step_is_the_same_as_that_cautious_mix():
    layers = (0.25, 2, 0)
    ours = probabilities(choose_mix=lambda task, weights, views, recipe: (layers, 3))
    cautious = probabilities(proxy_classes=0, cautious_layer_weights=[layers] * 2, cautious_span=3)
    np.testing.assert_allclose(ours, cautious, atol=1e-6)
    assert np.abs(ours - probabilities(proxy_classes=0)).max() > 0.05


def test_a_head_step_gives_the_logits():
    heads = []

    def kept(features, codes, offset, recipe):
        weight, bias = logistic(features, codes, offset, recipe)
        heads.append(softmax(features @ weight + bias + offset, axis=1))
        return weight, bias

    model = fitted(wass.Recipe(fit_head=kept))
    unknown = replace(TARGET, features=TARGET.features + 1e-5)  # or it would give their labels
    np.testing.assert_allclose(model.predict_proba(unknown), heads[-1], atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(unknown.features), heads[-2], atol=1e-4)


@pytest.mark.parametrize(
    ("step", "answer", "message"),
    [
        ("select", [1, 2], "must be 26 numbers"),
        ("select", np.zeros(26), "not all zero"),
        ("whiten", (np.eye(40, 3), np.ones(3)), "whiten must return directions as rows of 40"),
        ("choose_mix", ((1, 1), 0), "choose_mix must weight 3 layers"),
        ("fit_head", (np.ones((4, 40)), np.ones(4)), r"fit_head must return .* \(40, 4\)"),
    ],
)
def test_a_steps_wrong_answer_is_refused(step, answer, message):
    with pytest.raises(ValueError, match=message):
        probabilities(**{step: lambda *_: answer})


@pytest.mark.parametrize("name", [*STEPS, *NUMBERS])
def test_no_part_takes_nonsense(name):
    for value in (-1, np.nan, np.inf, "many", None, [], [-1], [[1, 1]]):
        with pytest.raises(ValueError, match=f"the recipe's {name} must be"):
            wass.Recipe(**{name: value})


@pytest.mark.parametrize("changes", [{"directions": 1.5}, {"penalty": 0}, {"chosen_classes": 0}])
def test_a_number_must_suit_its_part(changes):
    with pytest.raises(ValueError, match=f"{next(iter(changes))} must be"):
        wass.Recipe(**changes)


def test_a_recipe_cannot_change_under_a_model():
    with pytest.raises(FrozenInstanceError):
        wass.Recipe().penalty = 2


def test_clone_and_pickle_keep_the_recipe():
    recipe = wass.Recipe(select=lambda *_: None, penalty=2)
    assert clone(wass.WassClassifier(recipe)).recipe == recipe
    model = fitted(wass.Recipe(whiten=wass.Recipe.whiten, directions=2))
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_proba(TEST), model.predict_proba(TEST))
    again.fit(TARGET, TARGET.labels, wass.Source(SOURCE))
    np.testing.assert_array_equal(again.predict_proba(TEST), model.predict_proba(TEST))


def test_a_search_finds_the_recipe_that_whitens():
    recipes = [wass.Recipe(directions=0), wass.Recipe(directions=4), "layers-only"]
    search = GridSearchCV(wass.WassClassifier(random_state=0), {"recipe": recipes}, cv=2)
    target = images(range(26, 30), 6, 4)
    search.fit(target, target.labels, X_source=wass.Source(SOURCE))
    assert search.best_estimator_.recipe_ == wass.Recipe(directions=4)


def test_a_file_keeps_the_numbers_and_refits_alike(tmp_path):
    recipe = wass.Recipe(directions=np.int64(3), shrinkage=0.02, spans=[2], posterior_weight=0.4)
    model = fitted(recipe)
    model.save(tmp_path / "model.npz")
    again = wass.load(tmp_path / "model.npz")
    assert again.recipe == again.recipe_ == recipe
    np.testing.assert_allclose(again.predict_proba(TEST), model.predict_proba(TEST), atol=1e-5)
    again.fit(TARGET, TARGET.labels, wass.Source(SOURCE))
    np.testing.assert_allclose(again.predict_proba(TEST), model.predict_proba(TEST), atol=1e-6)


@pytest.mark.parametrize(("step", "function"), [("select", first_ten), ("fit_head", logistic)])
def test_a_loaded_model_predicts_without_its_function_and_asks_for_it_to_refit(
    step, function, tmp_path
):
    model = fitted(wass.Recipe(**{step: function}))
    model.save(tmp_path / "model.npz")
    wass.load(tmp_path / "model.npz").save(tmp_path / "model.npz")
    again = wass.load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match=f"{function.__name__} was not saved"):
        again.fit(TARGET, TARGET.labels, wass.Source(SOURCE))
    np.testing.assert_allclose(again.predict_proba(TEST), model.predict_proba(TEST), atol=1e-5)


def test_a_saved_model_outlives_the_defaults(tmp_path, monkeypatch):
    model = fitted()
    model.save(tmp_path / "model.npz")
    expected = model.predict_proba(TEST), model.familiarity(TEST)
    changed = ["shrinkage", "last_shrinkage", "posterior_weight", "posterior_inverse_temperature"]
    for name in [*changed, "penalty", "inverse_temperature"]:
        value = 3 * getattr(wass.Recipe, name)
        monkeypatch.setitem(wass.Recipe.__init__.__kwdefaults__, name, value)
        monkeypatch.setattr(wass.Recipe, name, value)
    monkeypatch.setattr("wass.base.familiarity.FALSE_MARKS", 0.3)
    assert np.abs(fitted().predict_proba(TEST) - expected[0]).max() > 0.05
    again = wass.load(tmp_path / "model.npz")
    assert again.recipe_ == model.recipe_ != wass.Recipe()
    np.testing.assert_allclose(again.predict_proba(TEST), expected[0], atol=1e-5)
    np.testing.assert_allclose(again.familiarity(TEST), expected[1], atol=1e-6)
