import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

import wass
from tests.selection.checks import assert_optimal, audit
from wass.selection.distances import widen


@pytest.fixture
def problem():
    rng = np.random.default_rng(3)
    labels = np.repeat([0, 1, 2], [30, 20, 25])
    source = rng.integers(0, 40, (75, 6)) + 9.0 * labels[:, None]
    return source, labels, rng.integers(5, 50, (17, 6)).astype(float)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", ["source", "target"])
def test_non_finite_values_name_the_argument_and_first_row(problem, name, metric, dtype, value):
    arrays = {"source": problem[0].astype(dtype), "target": problem[2].astype(dtype)}
    arrays[name][[4, 9], 2] = value
    with pytest.raises(ValueError, match=f"{name} has NaN or infinity in row 4"):
        wass.select(labels=problem[1], metric=metric, **arrays)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"source": np.empty((0, 6)), "labels": []}, "source has no rows"),
        ({"target": []}, "target has no rows"),
        ({"target": np.ones((3, 5))}, "source has 6 features in a row but target has 5"),
        ({"target": np.ones(6)}, r"target must have the shape .* got \(6,\)"),
        ({"target": [["a"] * 6]}, "target must be a table of numbers"),
        ({"target": pd.DataFrame([[1] * 6, [None] * 6], dtype="Int64")}, "target .* row 1"),
        ({"labels": [0] * 70}, "labels has 70 entries for 75 rows .* row 70"),
        ({"labels": None}, "labels must give one label"),
        ({"labels": ["a"] * 5 + [None] * 70}, "labels has a missing label in row 5"),
        ({"labels": np.r_[np.zeros(6), np.full(69, np.nan)]}, "missing label in row 6"),
        ({"labels": pd.Series(["a"] * 7 + [pd.NA] * 68, dtype="string")}, "label in row 7"),
        ({"target": [[1] * 6] * 2 + [[0] * 6], "metric": "cosine"}, "target row 2 is all zeros"),
        ({"solver": "fast"}, "solver .* 'fast'"),
        ({"metric": "sqeuclidean"}, "metric .* 'sqeuclidean'"),
        ({"max_weight": 0.3}, "between 1/3 and 1 .* 0.3"),
        ({"tol": -1}, "tol .* -1"),
        ({"max_iter": 0}, "max_iter .* 0"),
        ({"memory_limit": "lots"}, "memory_limit .* 'lots'"),
        ({"device": "mps"}, "device .* 'mps'"),
        ({"device": "gpu"}, "device .* 'gpu'"),
    ],
)
def test_bad_arguments_are_named(problem, change, message):
    with pytest.raises(ValueError, match=message):
        wass.select(**dict(zip(["source", "labels", "target"], problem, strict=True)) | change)


@pytest.mark.parametrize("solver", ["exact", "sinkhorn"])
@pytest.mark.parametrize(
    ("n", "m", "classes"), [(9, 4, 1), (12, 1, 3), (5, 7, 5), (1, 1, 1), (5, 960, 2), (292, 2, 4)]
)
def test_extreme_shapes(n, m, classes, solver):
    rng = np.random.default_rng(n)
    problem = rng.normal(size=(n, 3)), np.arange(n) % classes, rng.normal(size=(m, 3))
    selection = wass.select(*problem, solver=solver)
    (assert_optimal if solver == "exact" else audit)(selection, *problem)
    assert selection.converged


@pytest.mark.parametrize(
    "names", [[3, 7, 11], ["a", "b", "c"], [(0, "x"), (0, "y"), (1, "x")], [1, 2, "1"]]
)
def test_any_labels_in_any_order(problem, names):
    source, labels, target = problem
    order = np.random.default_rng(0).permutation(len(source))
    selection = wass.select(source[order], [names[label] for label in labels[order]], target)
    assert selection.classes.tolist() == names
    np.testing.assert_allclose(selection.weights, wass.select(*problem).weights, atol=1e-12)


@pytest.mark.parametrize(
    "convert",
    [
        np.float16,
        np.float32,
        np.int64,
        np.uint8,
        np.asfortranarray,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda x: np.broadcast_to(x, x.shape),
        lambda x: torch.tensor(x, requires_grad=True),
        lambda x: torch.tensor(x, dtype=torch.bfloat16),
    ],
)
def test_any_kind_of_array(problem, convert):
    source, labels, target = problem
    clean = wass.select(*problem)
    selection = wass.select(convert(source), torch.tensor(labels), convert(target))
    assert selection.distance == pytest.approx(clean.distance, rel=1e-12)
    np.testing.assert_allclose(selection.weights, clean.weights, atol=1e-12)


def test_widening_gives_every_float16_its_value():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    np.testing.assert_array_equal(widen(finite), finite.astype(np.float32))
    np.testing.assert_array_equal(widen(halves), halves.astype(np.float32))


@pytest.mark.parametrize("solver", ["exact", "sinkhorn"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_copy_of_one_class_takes_all_the_weight(solver, metric):
    source = 50 + np.random.default_rng(0).normal(size=(120, 2048)).astype(np.float32)
    labels = np.arange(120) % 3
    selection = wass.select(source, labels, source[labels == 1], solver=solver, metric=metric)
    assert selection.weights.tolist() == [0, 1, 0]
    assert selection.distance == pytest.approx(0, abs=1e-12)
    assert selection.gap == 0 and selection.converged


def test_a_near_copy_is_still_certified():
    rng = np.random.default_rng(0)
    source, labels = rng.normal(size=(90, 40)), np.arange(90) % 3
    target = source[labels == 2] + 1e-9 * rng.normal(size=(30, 40))
    selection = wass.select(source, labels, target)
    truth = np.linalg.norm(target - source[labels == 2], axis=1).mean()
    assert selection.distance == pytest.approx(truth, rel=1e-9, abs=0)
    assert selection.converged


@pytest.mark.parametrize("scale", [1e-200, 1e-8, 1e8, 1e200])
def test_scaling_changes_only_the_distance(problem, scale):
    source, labels, target = problem
    clean, scaled = wass.select(*problem), wass.select(source * scale, labels, target * scale)
    np.testing.assert_allclose(scaled.weights, clean.weights, atol=1e-12)
    assert scaled.distance / scale == pytest.approx(clean.distance, rel=1e-12)


@pytest.mark.parametrize("solver", ["exact", "sinkhorn"])
@pytest.mark.parametrize("limit", [{"tol": 1e-30}, {"max_iter": 1}])
def test_unreached_tolerance_is_reported_with_a_true_bound(problem, solver, limit):
    selection = wass.select(*problem, solver=solver, **limit)
    audit(selection, *problem)
    assert selection.lower_bound <= wass.select(*problem).distance <= selection.distance + 1e-12
    assert not selection.converged


def test_very_uneven_classes_are_warned_of():
    source = np.random.default_rng(0).normal(size=(205, 2))
    with pytest.warns(UserWarning, match=r"from 5 \(class rare\) to 200"):
        wass.select(source, ["rare"] * 5 + ["common"] * 200, source[:9])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_mapped_source_is_streamed_within_the_limit(tmp_path, dtype):
    rng = np.random.default_rng(0)
    labels = np.arange(30_000) % 30
    centres = rng.normal(size=(30, 512))
    np.save(tmp_path / "x.npy", (centres[labels] + rng.normal(size=(30_000, 512))).astype(dtype))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    target = centres[np.arange(20) % 4] + rng.normal(size=(20, 512))
    unlimited = wass.select(np.array(mapped), labels, target)
    tracemalloc.start()
    selection = wass.select(mapped, labels, target, memory_limit="12MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6 < mapped.nbytes / 2
    assert selection.distance == pytest.approx(unlimited.distance, rel=1e-12)


def test_a_problem_past_the_limit_is_refused_before_the_source_is_read():
    unreadable = np.broadcast_to(np.nan, (2_000_000, 4))
    with pytest.raises(ValueError, match="past the memory limit of 4 GiB. Raise memory_limit"):
        wass.select(unreadable, np.zeros(2_000_000, int), np.ones((1000, 4)))


def test_selection_does_not_import_torch():
    program = "import sys, wass; wass.select([[0]], [0], [[1]]); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("scalar", [torch.tensor, np.array, lambda value: np.array(value)[()]])
def test_scalars_of_numpy_and_torch_are_options(problem, scalar):
    options = {"max_weight": 0.5, "tol": 2**-30, "max_iter": 500, "memory_limit": 10**9}
    selection = wass.select(*problem, **{name: scalar(value) for name, value in options.items()})
    np.testing.assert_array_equal(selection.weights, wass.select(*problem, **options).weights)
    even = wass.select(problem[0], np.arange(75) % 25, problem[2], max_weight=scalar(1 / 25))
    np.testing.assert_allclose(even.weights, 1 / 25)
