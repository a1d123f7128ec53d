import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from torch import nn

from notebooks.lab.adaptation import METHODS as NAMES
from notebooks.lab.adaptation import adapt, as_images, networks
from notebooks.lab.data.shifted import draw_shifted, shifted_toy
from tests.torch_states import STATES, settings
from wass.shift import Method, ShiftClassifier, Target, methods
from wass.shift.classifier import METHODS, AdaptedClassifier

BRIEF = {"epochs": 4, "warmup": 1, "critic_steps": 2, "batch_size": 30, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:the method .* makes no use of")


@pytest.fixture(scope="module")
def toy():
    return shifted_toy(0.66, 60, 0)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_the_contract_on_real_images(method, sample, device):
    images, rng = np.array(sample.pictures)[:, None] / 255, np.random.default_rng(0)
    (source, codes), (target, truth) = (
        draw_shifted((images[half::2], sample.labels[half::2]), [1, 7, 8], shares, 150, rng)
        for half, shares in ((0, [1 / 3] * 3), (1, [0.5, 0.3, 0.2]))
    )
    names = np.array(["trouser", "sneaker", "bag"])
    torch.manual_seed(0)
    encoder = nn.Sequential(nn.Conv2d(1, 4, 7, 7), nn.BatchNorm2d(4), nn.Tanh())
    before, state = encoder[0].weight.clone(), torch.get_rng_state()
    options = BRIEF | {"epochs": 8, "warmup": 5, "learning_rate": 0.01}
    model = ShiftClassifier(method, encoder=encoder, device=device, **options)
    probabilities = model.fit(source, names[codes], 0.9 * target).predict_proba(0.9 * target)

    assert encoder[0].weight.equal(before) and torch.get_rng_state().equal(state)
    assert model.classes_.tolist() == sorted(names)
    assert model.score(0.9 * target, names[truth]) > 0.85
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.proportions_ is not None) == (method in methods.REWEIGHTINGS)
    copies = [pickle.loads(pickle.dumps(model))]
    if device == "cpu":
        copies.append(clone(model).fit(torch.tensor(source), names[codes], 0.9 * target))
    for copy in copies:
        np.testing.assert_array_equal(copy.predict_proba(0.9 * target), probabilities)


@pytest.mark.parametrize(
    "name", [name for name in NAMES if name not in ("Source", "batch norm only")]
)
def test_the_target_shapes_every_method_but_source(name, toy):
    def outputs(name, offset):
        model = ShiftClassifier(**NAMES[name], **BRIEF).fit(*toy[0], toy[1][0] + offset)
        return model.predict_proba(toy[1][0])

    assert np.array_equal(outputs("Source", 0), outputs("Source", 2))
    assert not np.allclose(outputs(name, 0), outputs(name, 2))


@pytest.mark.parametrize(("method", "batches"), [("wd", 1), ("mars-c", 3)])
def test_the_schedule(method, batches, toy, monkeypatch):
    events, seen = [], set()

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(self, first, *rest):
            events.append(name[0])
            if name != "refresh":
                seen.add(tuple(first.codes.tolist()))
            return original(self, first, *rest)

        monkeypatch.setattr(owner, name, watched)

    watch(methods.Wasserstein, "critic_loss")
    watch(methods.Wasserstein, "loss")
    watch(methods.Reweighted, "refresh")
    options = BRIEF | {"epochs": 6, "warmup": 2, "refresh": 4, "batch_size": 50}
    ShiftClassifier(method, **options).fit(*toy[0], toy[1][0])
    assert "".join(events) == ("cclcclccl" if method == "wd" else "rcclrcclccl")
    assert len(seen) == 3 * batches


def test_both_domains_share_a_pass_and_the_encoder_is_frozen_for_the_critic(toy):
    passes, encoder = [], nn.Linear(2, 4)
    encoder.register_forward_hook(
        lambda m, _, out: passes.append((len(out), m.training, out.requires_grad))
    )
    options = BRIEF | {"epochs": 2, "warmup": 0, "batch_size": 50}
    ShiftClassifier("wd", encoder=encoder, **options).fit(*toy[0], toy[1][0])
    _, *training, marking = passes
    assert training == [(50, True, True), (100, False, False), (100, True, True)]
    assert marking[1:] == (False, False)


@pytest.mark.parametrize("method", ["dann", "wd", "mars-c"])
def test_the_adversary_is_trained(method, toy):
    seen, critic = [], nn.Linear(100, 3)
    critic.register_forward_hook(lambda module, *_: seen.append(module.weight.detach().clone()))
    ShiftClassifier(method, critic=critic, **BRIEF).fit(*toy[0], toy[1][0])
    assert not seen[0].equal(seen[-1])


def test_reordered_columns_are_refused(toy):
    frame = pd.DataFrame(toy[0][0], columns=["a", "b"])
    model = ShiftClassifier("source", **BRIEF).fit(frame, toy[0][1])
    with pytest.raises(ValueError, match="same columns in different orders"):
        model.predict(frame[["b", "a"]])


def test_mars_beats_marginal_alignment_under_strong_label_shift():
    options = {"epochs": 30, "strength": 0.4, "critic_steps": 3, "learning_rate": 3e-3}
    accuracy = {}
    for name in ("DANN", "WD_beta0", "MARSc", "MARSg"):
        rows = [
            adapt(name, *shifted_toy(0.78, 600, seed), "small toy", options, seed)[1]
            for seed in range(3)
        ]
        accuracy[name] = np.mean([row["accuracy"] for row in rows])
        assert max(row.get("proportion_error", 0) for row in rows) <= 0.02
    assert (
        min(accuracy["MARSc"], accuracy["MARSg"]) > max(accuracy["DANN"], accuracy["WD_beta0"]) + 5
    )


@pytest.mark.parametrize(
    ("name", "columns", "width"),
    [("toy", 2, 200), ("features", 9, 100), ("digits", None, 128), ("small digits", None, 32)],
)
def test_the_protocols_networks_fit_together(name, columns, width):
    rng = np.random.default_rng(0)
    rows = rng.integers(256, size=(8, 3072))
    inputs = as_images(rows, name) if columns is None else rng.random((8, columns))
    model = ShiftClassifier("wd", **networks(name, 9), **BRIEF).fit(inputs, [0, 1] * 4, inputs)
    assert model.transform(inputs).shape == (8, width)


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"method": "MARS"}, np.eye(2), "one of source.*'MARS'"),
        ({}, None, "needs the unlabelled rows"),
        ({}, np.eye(3), r"X_target has the shape \(3,\).*\(2,\)"),
        ({}, np.full((3, 2), np.inf), "X_target has NaN or infinity in row 0"),
        ({}, np.ones((9, 2)), "never split into 3 groups"),
        ({}, np.c_[[0, 1, 2], [1, 0, 1e20]], r"X_target row 2 holds 1e\+20"),
        ({"method": "otda"}, np.c_[[0, 1, 2], [1, 1e5, 0]], "X_target row 1 holds"),
        ({}, np.c_[[0, 1, 2], [1, 1e200, 0]], "X_target row 1 is too large"),
        ({"method": Method}, np.eye(2), "an instance of wass.shift.Method"),
        ({"device": "mps"}, np.eye(2), "device .* 'mps'"),
        ({"epochs": 2}, np.eye(2), "none to adapt after warmup=1"),
        ({"beta": -1}, np.eye(2), "beta must be a number, 0 or more"),
        ({"encoder": nn.Linear(5, 5)}, np.eye(2), "the encoder cannot take rows"),
        ({"optimiser": "sgd", "learning_rate": 1e20, "method": "dann"}, np.eye(2), "diverged"),
    ],
)
def test_bad_input_names_its_cause(options, target, message, toy):
    with pytest.raises(ValueError, match=message):
        ShiftClassifier(**{"method": "mars-c"} | BRIEF | options).fit(*toy[0], target)


def fitted(toy, method="mars-c", **options):
    model = ShiftClassifier(method, device="cpu", **BRIEF | options)
    return model.fit(*toy[0], toy[1][0]).predict_proba(toy[1][0])


@pytest.mark.parametrize("state", STATES)
def test_the_callers_torch_state_neither_matters_nor_changes(state, toy):
    encoder = nn.Linear(2, 40)
    with STATES[state]():
        before = settings()
        found = fitted(toy, encoder=encoder)
        assert settings() == before
    np.testing.assert_array_equal(found, fitted(toy, encoder=encoder))


@pytest.mark.parametrize("scalar", [torch.tensor, np.array])
def test_scalars_of_numpy_and_torch_are_options(scalar, toy):
    options = BRIEF | {"strength": 0.25, "beta": 0.5, "learning_rate": 2**-9, "refresh": 2}
    wrapped = {name: scalar(value) for name, value in options.items()}
    np.testing.assert_array_equal(fitted(toy, "wd", **wrapped), fitted(toy, "wd", **options))


def test_rows_may_be_a_list_of_tensors_that_need_gradients(toy):
    rows = list(torch.tensor(toy[0][0], requires_grad=True))
    listed = (rows, list(torch.tensor(toy[0][1]))), toy[1]
    np.testing.assert_array_equal(fitted(listed), fitted(toy))


def test_cross_validation_cannot_slice_a_target(toy):
    (source, labels), rows = toy[0], toy[1][0][: len(toy[0][0])]
    assert len(rows) == len(source)
    model = ShiftClassifier("mars-c", device="cpu", **BRIEF)
    folds = cross_validate(
        model,
        source,
        labels,
        cv=2,
        params={"X_target": Target(rows)},
        return_estimator=True,
        return_indices=True,
    )
    for fold, seen in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        whole = clone(model).fit(source[seen], labels[seen], rows)
        np.testing.assert_array_equal(fold.predict_proba(rows), whole.predict_proba(rows))


class MatchMeans(Method):
    def distance(self, source, target):
        return (source.mean(0) - target.mean(0)).square().sum()


def test_a_users_distance_is_lowered_as_strength_says(toy):
    def distance(strength):
        model = clone(ShiftClassifier(MatchMeans(), strength=strength, **BRIEF | {"epochs": 20}))
        model.fit(*toy[0], toy[0][0] + 1)
        embeddings = (torch.tensor(model.transform(toy[0][0] + step)) for step in (0, 1))
        return MatchMeans().distance(*embeddings)

    assert distance(10) < 0.1 * distance(0)


def test_a_users_loss_trains_a_copy_of_its_parameters(toy):
    seen = []

    class Pulled(Method):
        def __init__(self):
            super().__init__()
            self.value = nn.Parameter(torch.ones(()))

        def loss(self, batch, logits, target_logits):
            seen.append(self.value.item())
            return nn.functional.cross_entropy(logits, batch.codes) + self.value**2

    method = Pulled()
    fitted(toy, method)
    assert method.value == seen[0] == 1 and np.diff(seen).max() < 0


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_a_fitted_model_knows_how_many_values_an_input_has(shape):
    model = ShiftClassifier("source", **BRIEF)
    assert not hasattr(model, "n_features_in_")
    model.fit(np.random.default_rng(0).normal(size=(40, *shape)), np.arange(40) % 2)
    assert model.n_features_in_ == 6


def test_continuous_labels_are_refused_and_whole_floats_are_not():
    rows, model = np.random.default_rng(0).normal(size=(40, 6)), ShiftClassifier("source", **BRIEF)
    with pytest.raises(ValueError, match="y must hold class labels, but its values are continuous"):
        model.fit(rows, np.linspace(0, 1, 40))
    assert model.fit(rows, np.arange(40.0) % 2).classes_.tolist() == [0, 1]


@pytest.mark.parametrize("method", ["auto", "otda", "mars-c"])
def test_the_public_class_adds_nothing_to_the_plain_estimators_answers(method, toy):
    model = AdaptedClassifier(method, device="cpu", **BRIEF).fit(*toy[0], toy[1][0])
    np.testing.assert_array_equal(model.predict_proba(toy[1][0]), fitted(toy, method))


CHANGES = {
    "strength": 3.0,
    "beta": 2.0,
    "weighted_loss": False,
    "warmup": 2,
    "refresh": 3,
    "critic_steps": 1,
    "critic": nn.Tanh(),
    "learning_rate": 0.01,
}


@pytest.mark.parametrize("method", ["auto", "source", "dann", "wd", "iw-wd", MatchMeans()])
def test_a_parameter_either_changes_the_model_or_is_named_in_a_warning(method, toy):
    def answers(**change):
        model = AdaptedClassifier(method, epochs=5, warmup=1, device="cpu", random_state=0)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.set_params(**change).fit(*toy[0], toy[1][0])
        return model.predict_proba(toy[1][0]), " ".join(str(one.message) for one in caught)

    usual, _ = answers()
    for name, value in CHANGES.items():
        found, said = answers(**{name: value})
        assert np.array_equal(found, usual) == (name in said.replace(",", "").split()), name
