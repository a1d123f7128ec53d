import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wass
from wass.transfer.classifier import RECIPES

QUICK = {"source_budget": 200, "folds": 2, "pretrain_epochs": 4, "random_state": 0}


def make(recipe, selector="wass", **changes):
    return wass.WassClassifier(recipe, selector, **QUICK | changes)


@pytest.mark.parametrize("recipe", RECIPES)
def test_scikit_learn_conventions(task, recipe, tmp_path):
    data, (X, y) = task
    model = make(recipe)
    assert model.fit(**data) is model and model.n_features_in_ == 48
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.predict(X) == probabilities.argmax(axis=1)).all() and model.score(X, y) > 0.9
    assert not hasattr(clone(model), "classes_")
    model.save(tmp_path / "model")
    for twin in (
        clone(model).fit(**data),
        pickle.loads(pickle.dumps(model)),
        wass.load(tmp_path / "model"),
    ):
        np.testing.assert_array_equal(twin.predict_proba(X), probabilities)
        assert twin.get_params() == model.get_params()
        assert (twin.training_, twin.source_used_) == (model.training_, model.source_used_)


@pytest.mark.parametrize("recipe", ["paper", "auto"])
def test_only_classes_with_weight_shape_the_model(task, recipe):
    data, (X, _) = task
    data = data | {"X": data["X"][:2], "y": data["y"][:2]}  # with one shot, auto keeps the source

    def fitted(weights, **changes):
        return make(recipe, lambda *_: weights).fit(**data | changes).predict_proba(X)

    weights = [0, 2, 1, 0, 0, 2, 0, 0]
    changed = np.where((data["y_source"] == "a")[:, None], 99.0, data["X_source"])[7:]
    same = fitted(weights, X_source=changed, y_source=data["y_source"][7:])
    np.testing.assert_array_equal(same, fitted(weights))
    assert np.abs(fitted([0, 1, 3, 0, 0, 1, 0, 0]) - same).max() > 1e-5


@pytest.mark.parametrize("recipe", RECIPES)
def test_one_shot_a_class_gives_a_model(task, recipe):
    data, test = task
    model = make(recipe).fit(**data | {"X": data["X"][:2], "y": ["007", "NA"]})
    assert model.predict(data["X"][:2]).tolist() == ["007", "NA"]
    assert model.score(test[0], np.array(["007", "NA"])[test[1]]) > 0.8


def test_all_weight_on_one_class_is_said_and_equals_the_untrained_control(task):
    data, (X, _) = task
    with pytest.warns(UserWarning, match="nothing to learn"):
        model = make("paper", lambda *_: np.eye(8)[3]).fit(**data)
    assert not model.source_used_ and "pretrain_epochs" not in model.training_
    control = make("untrained").fit(data["X"], data["y"])
    np.testing.assert_array_equal(model.predict_proba(X), control.predict_proba(X))


def test_reaching_the_cap_is_recorded(task):
    training = make("paper", finetune_epochs=3).fit(**task[0]).training_
    assert training["finetune_epochs"] == [3, 3]
    assert training["finetune_stopped_early"] == [False, False]


def test_a_pipeline_transforms_the_source_only_when_told_to(task):
    data, _ = task
    seen = []

    def spy(source, *_):
        seen.append(source)
        return np.ones(8)

    source = {"X_source": data["X_source"], "y_source": data["y_source"]}
    plain = make_pipeline(StandardScaler(), make("auto", spy))
    plain.fit(data["X"], data["y"], **{f"wassclassifier__{k}": v for k, v in source.items()})
    with sklearn.config_context(enable_metadata_routing=True):
        model = make("auto", spy).set_fit_request(X_source=True, y_source=True)
        routed = make_pipeline(StandardScaler(), model, transform_input=["X_source"])
        routed.fit(data["X"], data["y"], **source)
    np.testing.assert_array_equal(seen[0], data["X_source"])
    np.testing.assert_allclose(seen[1], routed[0].transform(data["X_source"]))


def test_cross_validation_slices_a_source_as_long_as_the_target(task):
    data, _ = task
    lengths = []

    def spy(source, labels, *_):
        lengths.append(len(source))
        return np.ones(len(set(labels)))

    for rows in (slice(None, None, 6), slice(None, -6, 6)):  # 40 rows, then one fewer
        source = {"X_source": data["X_source"][rows], "y_source": data["y_source"][rows]}
        cross_validate(make("auto", spy), data["X"], data["y"], cv=2, params=source)
    assert lengths == [20, 20, 39, 39]


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"recipe": "best"}, {}, "recipe .* 'best'"),
        ({"selector": "was"}, {}, "selector .* 'was'"),
        ({"folds": 6}, {}, "folds .* 6"),
        ({"source_budget": 0}, {}, "source_budget .* 0"),
        ({}, {"X_source": None}, "needs X_source"),
        ({}, {"y_source": None}, "y_source must give"),
        ({}, {"X_source": np.ones((240, 3))}, "X_source has 3 features"),
        ({}, {"X": np.full((40, 48), np.nan)}, "X has NaN or infinity in row 0"),
        ({}, {"y": [1] * 40}, "y has one class"),
        ({}, {"y": np.linspace(0, 1, 40)}, "continuous"),
    ],
)
def test_bad_input_is_named(task, options, change, message):
    with pytest.raises(ValueError, match=message):
        wass.WassClassifier(**options).fit(**task[0] | change)


def test_reordered_columns_are_refused(task):
    frame = pd.DataFrame(task[0]["X"]).add_prefix("f")
    model = make("target-only").fit(frame, task[0]["y"])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])
