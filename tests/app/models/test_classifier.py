import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import wass
from wass.app.models.classifier import RECIPES
from wass.recipe.auto import RecipeClassifier
from wass.transfer.classifier import PaperClassifier

ON_FEATURES = [recipe for recipe in RECIPES if recipe != "tuned"]  # that one needs images

QUICK = {"source_budget": 200, "folds": 2, "pretrain_epochs": 4, "random_state": 0}
QUICK |= {"learning_rate": 3e-3, "finetune_epochs": 20}


def make(recipe, selector="wass", **changes):
    return wass.WassClassifier(recipe, selector, **QUICK | changes)


@pytest.mark.parametrize("recipe", ON_FEATURES)
def test_clones_pickles_and_files_predict_alike(task, recipe, tmp_path):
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


@pytest.mark.parametrize("recipe", ON_FEATURES)
def test_one_shot_a_class_gives_a_model(task, recipe):
    data, _ = task
    model = make(recipe).fit(**data | {"X": data["X"][:2], "y": ["007", "NA"]})
    assert model.predict(data["X"][:2] + 1e-3).tolist() == ["007", "NA"]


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


def test_a_stored_network_predicts_without_torch(task, tmp_path):
    make("untrained").fit(**task[0]).save(tmp_path / "model")
    program = "import sys, wass; wass.load(sys.argv[1]).predict([[0] * 48]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"]).split()
    assert b"wass.transfer.classifier" in modules and b"torch" not in modules


@pytest.mark.parametrize("scalar", [torch.tensor, np.array, lambda value: np.array(value)[()]])
def test_numpy_and_torch_scalars_do_for_pythons(task, scalar, tmp_path):
    data, (X, _) = task
    numbers = QUICK | {"learning_rate": 2**-8, "batch_size": 32, "patience": 2, "width": 8}
    numbers |= {"memory_limit": 2**30, "finetune_epochs": 2}
    plain = make("paper", selector_options={"max_weight": 0.25}, **numbers).fit(**data)
    scalars = {name: scalar(value) for name, value in numbers.items()}
    model = make("paper", selector_options={"max_weight": scalar(0.25)}, **scalars).fit(**data)
    np.testing.assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    model.save(tmp_path / "model")
    assert wass.load(tmp_path / "model").get_params() == plain.get_params()


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_class_of_one_sample_is_named_by_its_label(task, recipe):
    labels = task[0]["y_source"].astype(object)
    labels[0] = "lonely"
    with pytest.warns(UserWarning, match="class .?lonely"):
        make(recipe).fit(**task[0] | {"y_source": labels})


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"recipe": "best"}, {}, "recipe .* 'best'"),
        ({"selector": "was"}, {}, "selector .* 'was'"),
        ({"folds": 6}, {}, "folds .* 6"),
        ({"source_budget": 0}, {}, "source_budget .* 0"),
        ({"batch_size": 0.5}, {}, "batch_size .* 0.5"),
        ({"patience": 0}, {}, "patience .* 0"),
        ({"learning_rate": "1e-3"}, {}, "learning_rate .* '1e-3'"),
        ({"learning_rate": np.nan}, {}, "learning_rate .* nan"),
        ({"finetune_rate": 0}, {}, "finetune_rate .* 0"),
        ({"tolerance": -1}, {}, "tolerance .* -1"),
        ({"memory_limit": "lots"}, {}, "memory_limit .* 'lots'"),
        ({"memory_limit": "1kB"}, {}, "memory_limit"),
        ({"memory_limit": "1kB", "recipe": "paper"}, {}, "memory_limit"),
        ({}, {"X_source": None}, "needs X_source"),
        ({}, {"y_source": None}, "y_source must give"),
        ({}, {"X_source": np.ones((720, 3))}, "X_source has 3 features"),
        ({}, {"X": np.full((40, 48), np.nan)}, "X has NaN or infinity in row 0"),
        ({}, {"y": [1] * 40}, "y has one class"),
        ({}, {"y": np.linspace(0, 1, 40)}, "continuous"),
    ],
)
def test_bad_input_is_named(task, options, change, message):
    with pytest.raises(ValueError, match=message):
        wass.WassClassifier(**options).fit(**task[0] | change)


@pytest.mark.parametrize("prefix", ["f", None])
def test_reordered_columns_are_refused(task, prefix, tmp_path):
    data, _ = task
    frame, source = (pd.DataFrame(data[name]) for name in ("X", "X_source"))
    if prefix:
        frame, source = frame.add_prefix(prefix), source.add_prefix(prefix)
    fitted = make("target-only").fit(frame, data["y"])
    fitted.save(tmp_path / "model")
    for model in (fitted, wass.load(tmp_path / "model")):
        assert model.score(frame, data["y"]) > 0.9
        with pytest.raises(ValueError, match="columns"):
            model.predict(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="columns"):
        make("auto").fit(frame, data["y"], wass.Source(source.iloc[:, ::-1], data["y_source"]))


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"recipe": "auto", "width": 8, "folds": 1}, "width, folds"),
        ({"recipe": "target-only", "selector": "mn"}, "selector"),
        ({"recipe": "untrained", "finetune_epochs": 1, "source_budget": 9}, "source_budget"),
        ({"recipe": wass.Recipe(training_rate=1.0)}, "training_rate"),
    ],
)
def test_a_parameter_that_cannot_act_is_named(task, options, idle):
    with pytest.warns(UserWarning, match=f"makes no use of {idle}$"):
        wass.WassClassifier(**options).fit(**task[0])


@pytest.mark.filterwarnings("error")
def test_resources_and_defaults_are_not_taken_for_idle_parameters(task):
    options = {"selector_options": {}, "width": np.int64(256), "memory_limit": "1GiB"}
    wass.WassClassifier("target-only", device="cpu", random_state=0, **options).fit(**task[0])


@pytest.mark.parametrize(
    ("recipe", "kind", "options"),
    [("auto", RecipeClassifier, {}), ("paper", PaperClassifier, QUICK | {"finetune_epochs": 2})],
)
def test_the_plain_estimators_are_the_public_recipes(task, recipe, kind, options):
    (data, (X, _)), options = task, options | {"random_state": 0}
    plain = clone(kind(**options)).fit(**data)
    public = wass.WassClassifier(recipe, **options).fit(**data)
    np.testing.assert_array_equal(plain.predict_proba(X), public.predict_proba(X))
    np.testing.assert_array_equal(plain.weights_, public.weights_)
