import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import wass
from tests.torch_states import STATES, settings
from wass.base.files import read_archive
from wass.shift import Method, ShiftClassifier
from wass.shift.classifier import METHODS

BRIEF = {"epochs": 3, "warmup": 1, "critic_steps": 1, "batch_size": 30, "device": "cpu"}
STORED = Path(__file__).with_name("format1.npz")
rng = np.random.default_rng(0)
LABELS = np.repeat(["cat", "é=1", "007"], 20)
SOURCE = np.repeat(5 * np.eye(3, 4), 20, axis=0) + rng.normal(size=(60, 4))
PROBES = 4 * rng.normal(size=(200, 4))


class MatchMeans(Method):
    def distance(self, source, target):
        return (source.mean(0) - target.mean(0)).square().sum()


def saved(folder, method="otda", source=SOURCE, **options):
    model = ShiftClassifier(method, **BRIEF | {"random_state": np.int64(0)} | options)
    model.fit(source, LABELS, source[10:] + 0.5).save(folder / "model.npz")
    return model, folder / "model.npz"


@pytest.mark.parametrize("method", [*METHODS, "auto", "probe"])
def test_every_method_comes_back_whole(method, tmp_path):
    model, path = saved(tmp_path, method)
    wass.load(path).save(path)
    loaded = wass.load(path)
    assert loaded.get_params() == model.get_params() | {"device": None}
    for name in ("proportions_", "intervals_", "doubt_", "n_features_in_"):
        np.testing.assert_equal(getattr(loaded, name), getattr(model, name))
    for name in ("predict", "predict_proba", "transform", "familiarity"):
        np.testing.assert_array_equal(getattr(loaded, name)(PROBES), getattr(model, name)(PROBES))


def test_a_file_of_format_1_still_opens():
    """Written once, by "otda" on SOURCE. Never write it again."""
    assert wass.load(STORED).predict(5 * np.eye(3, 4) + 0.5).tolist() == ["cat", "é=1", "007"]


def test_a_file_of_a_method_that_has_gone_still_predicts(tmp_path):
    model, path = saved(tmp_path, "mars-c")
    header, arrays = read_archive(path)
    header["parameters"]["method"] = "wass"
    np.savez(tmp_path / "wass.npz", wass=json.dumps(header), **arrays)
    loaded = wass.load(tmp_path / "wass.npz")
    np.testing.assert_array_equal(loaded.predict_proba(PROBES), model.predict_proba(PROBES))


def test_what_only_trains_is_left_out(tmp_path):
    own = {"critic": nn.Identity(), "random_state": np.random.default_rng(0)}
    model, path = saved(tmp_path, MatchMeans(), **own)
    loaded = wass.load(path)
    np.testing.assert_array_equal(loaded.predict_proba(PROBES), model.predict_proba(PROBES))
    with pytest.raises(ValueError, match="instance of wass.shift.Method; got 'class MatchMeans'"):
        loaded.fit(SOURCE, LABELS, SOURCE)


@pytest.mark.parametrize("part", ["encoder", "head"])
def test_a_network_of_your_own_is_refused_with_a_way_forward(part, tmp_path):
    old = saved(tmp_path)[1].read_bytes()
    with pytest.raises(ValueError, match="Keep this model with pickle"):
        saved(tmp_path, **{part: nn.Tanh()})
    assert (tmp_path / "model.npz").read_bytes() == old


def test_the_inputs_shape_and_columns_are_kept(tmp_path):
    model, path = saved(tmp_path, source=SOURCE.reshape(-1, 2, 2))
    squares = PROBES.reshape(-1, 2, 2)
    assert wass.load(path).predict(squares).tolist() == model.predict(squares).tolist()
    frame = pd.DataFrame(SOURCE, columns=[7, 3, 9, 1])
    loaded = wass.load(saved(tmp_path, source=frame)[1])
    assert len(loaded.predict(frame)) == 60
    with pytest.raises(ValueError, match="different orders"):
        loaded.predict(frame[[1, 3, 7, 9]])
    with pytest.raises(ValueError, match="X is a path; fit the model on what wass.embed"):
        loaded.predict("photos")


@pytest.mark.parametrize("state", STATES)
def test_loading_neither_minds_nor_changes_the_callers_torch_state(state):
    clean = wass.load(STORED).transform(PROBES)
    with STATES[state]():
        before = settings(), torch.get_rng_state().tolist()
        np.testing.assert_array_equal(wass.load(STORED).transform(PROBES), clean)
        assert (settings(), torch.get_rng_state().tolist()) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=9), "version 9 .* upgrade"),
        (lambda header, arrays: arrays.pop("moved.rows"), "not a whole model"),
        (lambda header, arrays: arrays.pop("network.head.1.bias"), "not a whole model"),
        (lambda header, arrays: header.update(input_shape=[5]), "not a whole model"),
        (lambda header, arrays: arrays.update(classes=np.array([{}])), "pickled"),
    ],
)
def test_a_faulty_file_is_refused_by_name(change, message, tmp_path):
    header, arrays = read_archive(STORED)
    change(header, arrays)
    np.savez(tmp_path / "faulty.npz", wass=json.dumps(header), **arrays)
    with pytest.raises(ValueError, match=f"faulty.npz.*{message}"):
        wass.load(tmp_path / "faulty.npz")


def test_what_is_marked_is_unlike_the_target_and_not_merely_unlike_the_source():
    rng, codes = np.random.default_rng(0), np.arange(300) % 3

    def domain(codes, look):
        return 6 * np.eye(80)[codes] + look + rng.random((len(codes), 80)) / 20

    plain, busy = np.zeros(80), np.zeros(80)
    plain[10:40], busy[40:45] = 4, 1  # the source's images are all alike, as sketches are
    model = ShiftClassifier("auto", random_state=0)
    model.fit(domain(codes, plain), codes, domain(codes, busy))
    assert np.mean(model.familiarity(domain(codes, busy)) < 0) < 0.2
    assert (model.familiarity(domain(codes + 70, 0)) < 0).all()
