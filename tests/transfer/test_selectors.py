import numpy as np
import pytest

import wass
from wass.base.class_weights import draw
from wass.base.task import Labelled
from wass.transfer import adversarial
from wass.transfer.selectors import named_selectors, nearest_means

QUICK = {
    "source_budget": 200,
    "folds": 1,
    "pretrain_epochs": 1,
    "finetune_epochs": 1,
    "random_state": 0,
}
BLIND = {"all", "rnd", "pada", "oss", "wass", "nn-vote"}


def weigh(name, data, seed=0, target_labels=None):
    y = data["y"] if target_labels is None else target_labels
    rng = np.random.default_rng(seed)
    weights = named_selectors("cpu")[name](data["X_source"], data["y_source"], data["X"], y, rng)
    return weights / weights.sum()


@pytest.mark.parametrize("name", named_selectors())
def test_every_selector_keeps_the_contract(task, name, device):
    data = task[0] | {"y": np.array(["left", "right"])[task[0]["y"]]}
    before = {key: value.copy() for key, value in data.items()}
    model = wass.WassClassifier("paper", name, device=device, **QUICK).fit(**data)
    assert model.source_classes_.tolist() == list("abcdefgh")
    assert model.weights_.min() >= 0 and model.weights_.sum() == pytest.approx(1)
    assert all(np.array_equal(data[key], before[key]) for key in data)
    np.testing.assert_allclose(
        weigh(name, data), model.weights_, atol=0.05 * (device != "cpu") + 1e-12
    )
    relabelled = weigh(name, data, target_labels=np.zeros(40))
    assert np.array_equal(relabelled, weigh(name, data)) == (name in BLIND)
    if name not in ("all", "rnd"):
        assert set(np.argsort(-model.weights_)[:2]) == {1, 5}


def test_a_built_in_selector_can_be_passed_as_a_function(task):
    model = wass.WassClassifier(selector=nearest_means).fit(**task[0])
    assert model.source_classes_[model.weights_ > 0].tolist() == ["b", "f"]


@pytest.mark.parametrize("recipe", ["paper", "auto"])
def test_options_reach_wass(task, recipe):
    data, options = task[0], {"metric": "cosine", "max_weight": 0.25}
    model = wass.WassClassifier(recipe, selector_options=options, **QUICK).fit(**data)
    source, target, weights = data["X_source"], data["X"], model.weights_
    if recipe == "auto":  # it selects on square roots, and spreads half of the weight evenly
        source, target = (np.sign(rows) * np.abs(rows) ** 0.5 for rows in (source, target))
        weights = 2 * weights - 1 / 8
    expected = wass.select(source, data["y_source"], target, **options).weights
    np.testing.assert_allclose(weights, expected, atol=1e-4)
    assert weights.max() == pytest.approx(0.25)


def large_source():
    """150 classes. The target's two are those of the source's first two, and one has its label."""
    rng = np.random.default_rng(0)
    centres, labels = rng.normal(size=(150, 32)), np.repeat(np.arange(150), 4)
    target, source = (centres[c] + 0.1 * rng.normal(size=(len(c), 32)) for c in ([0, 1], labels))
    return target, [0, 500], source, labels


@pytest.mark.parametrize("cap", [0.5, 0.1, 0.01])
def test_no_weight_passes_the_cap_beside_a_shared_label(cap):
    model = wass.WassClassifier(selector_options={"max_weight": cap}).fit(*large_source())
    assert model.weights_.max() <= cap + 1e-9 and model.weights_[0] == pytest.approx(cap)


@pytest.mark.parametrize("name", ["mn", "nn-vote", "uot-select"])
def test_a_rival_gives_our_recipe_as_many_classes_as_wass(name):
    weights = wass.WassClassifier(selector=name).fit(*large_source()).weights_
    assert np.count_nonzero(weights) == wass.Recipe().chosen_classes and weights[:2].all()


def only(source, labels, target, target_labels, rng, label):
    return np.unique(labels) == label


def test_options_reach_a_users_selector(task):
    model = wass.WassClassifier(selector=only, selector_options={"label": "c"}).fit(**task[0])
    assert model.weights_.tolist() == [0, 0, 1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("selector", "options", "message"),
    [
        ("WaSS", {"max_wieght": 0.5}, "'max_wieght'.* max_weight"),
        ("mn", {"metric": "cosine"}, "'metric'.* none"),
        (only, {"lable": "c"}, "'lable'.* label"),
        (only, None, "missing .* 'label'"),
        ("wass", ["cosine"], "must be a dictionary"),
    ],
)
def test_wrong_options_are_refused_before_the_data_is_read(selector, options, message):
    with pytest.raises(ValueError, match=message):
        wass.WassClassifier("paper", selector, selector_options=options).fit(None, None)


def test_all_is_uniform_and_rnd_is_redrawn(task):
    assert weigh("all", task[0]).tolist() == [1 / 8] * 8
    draws = [tuple(weigh("rnd", task[0], seed)) for seed in range(4)]
    assert len(set(draws)) > 1 and all(sorted(draw) == [0] * 4 + [0.25] * 4 for draw in draws)


def test_oss_features_pull_against_the_classifier(task, monkeypatch):
    """Unopposed, the classifier holds p(unknown) at 0.5; the reversed gradient drives it away."""
    data, _ = task
    codes = np.unique(data["y_source"], return_inverse=True)[1]
    strangers = np.random.default_rng(1).normal(1.5, 1, size=(200, 48))

    def distance_from_half():
        problem = data["X_source"], codes, strangers, np.random.default_rng(0)
        unknown = adversarial.target_probabilities(*problem, "cpu", open_set=True)[:, -1]
        return np.abs(unknown - 0.5).mean()

    opposed = distance_from_half()
    monkeypatch.setattr(adversarial, "reverse_gradient", lambda values: values)
    unopposed = distance_from_half()
    assert unopposed < 0.05 and opposed > 2 * unopposed


@pytest.mark.parametrize("weights", [[1, 2], [-1] + [1] * 7, [0] * 8, [np.nan] * 8])
def test_bad_weights_from_a_function_are_refused(task, weights):
    with pytest.raises(ValueError, match="the selector's weights must be"):
        wass.WassClassifier(selector=lambda *_: weights).fit(**task[0])


def test_sampler_follows_the_weights_and_repeats_rows_evenly():
    labels = ["b"] * 3 + ["a"] * 50 + ["c"] * 10
    sampler = wass.ClassSampler(labels, [0.6, 0.4, 0], 30, seed=1)
    first, second = list(sampler), list(sampler)
    counts = np.bincount(first, minlength=63)
    assert counts[:3].tolist() == [4, 4, 4]
    assert (counts[3:53].sum(), counts[3:53].max(), counts[53:].sum()) == (18, 1, 0)
    assert len(sampler) == 30 and first != second
    assert first == list(wass.ClassSampler(labels, [0.6, 0.4, 0], 30, seed=1))


@pytest.mark.parametrize("name", ["mn", "uot-select", "nn-vote", "pada"])
def test_a_fill_value_is_refused_by_row(task, name):
    source = task[0]["X_source"].copy()
    source[7, 2] = 1e20
    with pytest.raises(ValueError, match="X_source row 7 holds 1e"):
        wass.WassClassifier(selector=name).fit(**task[0] | {"X_source": source})


@pytest.mark.parametrize("recipe", ["paper", "auto"])
def test_an_image_without_weight_has_no_effect_on_the_model(task, recipe):
    data, (test, _) = task
    kept = np.isin(data["y_source"], ["b", "f"]) & (np.arange(720) % 2 == 0)
    dropped = np.isin(data["y_source"], ["b", "f"]) & ~kept

    def fitted(source):
        options = QUICK if recipe == "paper" else {"random_state": 0}
        model = wass.WassClassifier(recipe, lambda *_: kept, **options)
        return model.fit(**data | {"X_source": source})

    model = fitted(data["X_source"])
    assert model.weights_ == pytest.approx([0, 38 / 90, 0, 0, 0, 52 / 90, 0, 0], abs=0.012)
    for changed, is_same in (dropped, True), (kept, False):
        other = fitted(np.where(changed[:, None], data["X_source"][::-1], data["X_source"]))
        assert np.allclose(other.predict_proba(test), model.predict_proba(test)) == is_same


@pytest.mark.parametrize("seed", range(5))
def test_each_image_is_drawn_as_often_as_its_weight_says(seed):
    rng = np.random.default_rng(seed)
    weights, codes = rng.dirichlet(np.ones(40)), np.arange(40) % 4
    source, totals = Labelled([np.zeros((40, 1))], codes, np.arange(4)).weighted(weights)
    drawn = draw(source.codes, totals, 1000, rng, source.shares)
    assert np.abs(np.bincount(drawn, minlength=40) - 1000 * weights).max() < 2
