"""The head's arithmetic against slower ways to it, and its soundness on tasks of many shapes."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import wass
from wass.recipe.head import HeadNumbers, fit_means


def problem(sizes, width):
    rng, codes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    rows = rng.normal(size=(len(sizes), width))[codes] + rng.normal(size=(len(codes), width))
    return rows * rng.uniform(0.3, 3, width), codes, rng.random((len(codes), len(sizes)))


def means_of(rows, codes):
    return np.array([rows[codes == code].mean(axis=0) for code in np.unique(codes)])


def numbers_of(rows, codes):
    """The penalty and the classes' weights in the centre, as the book gives them."""
    sizes, spare = np.bincount(codes), len(codes) - codes.max() - 1
    noise = np.square(rows - means_of(rows, codes)[codes]).sum() / spare
    return 0.5 * noise * (1 + 0.14 * spare / sizes.prod() ** (1 / len(sizes))), sizes / (sizes + 8)


def projections(new, rows, codes, penalty, trust):
    """Whiten by a matrix's square root, and then take each row's length times its cosines."""
    means = means_of(rows, codes)
    deviations, centre = rows - means[codes], np.average(means, axis=0, weights=trust)
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    new, means = ((part - centre) @ axes / np.sqrt(variances + penalty) for part in (new, means))
    return np.linalg.norm(new, axis=1)[:, None] * (1 - cdist(new, means, "cosine"))


def scale_and_handicap(head, rows, codes):
    """What maps the oracle's projections to the head's scores, which must be all that differs."""
    new = np.random.default_rng(1).normal(size=(50, rows.shape[1]))
    expected = projections(new, rows, codes, *numbers_of(rows, codes))
    scores = new @ head.weight + head.bias
    scale = scores.std(axis=0).mean() / expected.std(axis=0).mean()
    handicap = (scores - scale * expected).mean(axis=0)
    np.testing.assert_allclose(scores, scale * expected + handicap, atol=1e-7)
    return scale, handicap


@pytest.mark.parametrize("width", [4, 40])
def test_scores_are_whitened_cosines_and_only_smaller_classes_get_a_larger_bias(width):
    rows, codes, _ = problem([1, 2, 3, 3, 9], width)
    _, handicap = scale_and_handicap(fit_means(rows, codes, 0, HeadNumbers()), rows, codes)
    assert handicap[0] > handicap[1] > handicap[2] > handicap[4]
    assert handicap[2] == pytest.approx(handicap[3]) and handicap.sum() == pytest.approx(
        0, abs=1e-7
    )


def test_two_even_classes_with_no_penalty_give_fishers_discriminant():
    rows, codes, _ = problem([30, 30], 5)
    head = fit_means(rows, codes, 0, HeadNumbers(penalty=1e-9))
    ours = (rows @ head.weight + head.bias) @ [-1, 1]
    fishers = LinearDiscriminantAnalysis().fit(rows, codes).decision_function(rows)
    np.testing.assert_allclose(ours / ours.std(), fishers / fishers.std(), atol=1e-6)


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("sizes", [[4, 4, 4], [1, 2, 3, 6]])
def test_leave_one_out_equals_refitting_with_the_same_penalty_and_centre_weights(width, sizes):
    rows, codes, offset = problem(sizes, width)
    head, numbers = fit_means(rows, codes, offset, HeadNumbers()), numbers_of(rows, codes)
    scale, handicap = scale_and_handicap(head, rows, codes)
    for row in np.flatnonzero(np.bincount(codes)[codes] > 1):
        rest = np.delete(rows, row, axis=0), np.delete(codes, row)
        expected = scale * projections(rows[[row]], *rest, *numbers)[0] + handicap + offset[row]
        np.testing.assert_allclose(head.held_out[row], expected, atol=1e-7)


@pytest.mark.parametrize("width", [4, 40])
def test_one_row_of_each_class_is_its_own_answer(width):
    rows, codes, _ = problem([1] * 4, width)
    head = fit_means(rows, codes, 0, HeadNumbers())
    assert (
        head.held_out is None and ((rows @ head.weight + head.bias).argmax(axis=1) == codes).all()
    )


def drawn(sizes, width, seed):
    """Unit rows, codes and the same to test on. As in embeddings, some directions vary the most."""
    rng = np.random.default_rng(seed)
    spreads = np.arange(1, width + 1) ** -0.5
    centres = 0.5 * rng.normal(size=(len(sizes), width)) * spreads**0.5 / width**0.15
    common, axes = 3 * normalize(rng.random((1, width))), rng.permutation(width)

    def draw(counts):
        codes = np.repeat(np.arange(len(sizes)), counts)
        noise = rng.normal(size=(len(codes), width)) * spreads
        return normalize(common + (centres[codes] + noise)[:, axes]), codes

    return *draw(sizes), *draw(max(10, 600 // len(sizes)))


def ours(rows, codes, new):
    squares = [part * np.abs(part) for part in (rows, new)]  # the model takes square roots
    return wass.WassClassifier("target-only").fit(squares[0], codes).predict(squares[1])


def class_means(rows, codes, new):
    centre = rows.mean(axis=0)
    return cdist(new - centre, means_of(rows, codes) - centre, "cosine").argmin(axis=1)


def accuracies(method, sizes, width, seed):
    """On the classes of these sizes: alone, and beside one row of a further class."""
    rows, codes, new, truth = drawn([*sizes, 1], width, seed)
    new, truth = new[truth < len(sizes)], truth[truth < len(sizes)]
    return [100 * np.mean(method(rows[:n], codes[:n], new) == truth) for n in (-1, None)]


def random_shape(rng):
    classes = rng.choice([2, 3, 5, 10, 30, 100])
    most = min(rng.choice([1, 3, 10, 30, 100, 300]), 600 // classes)
    even, rare = np.full(classes, most), np.ones(classes - 1, int)
    mixes = even, [most, *rare], [*even[1:], 1], np.geomspace(most, 1, classes).round().astype(int)
    return mixes[rng.integers(4)], rng.choice([64, 256, 1024])


def test_no_shape_is_far_behind_class_means_or_suffers_more_from_a_newcomer():
    rng, leads, extra_costs = np.random.default_rng(0), [], []
    for _ in range(30):
        shape = random_shape(rng)
        (before, after), (plain_before, plain_after) = (
            np.mean([accuracies(method, *shape, seed) for seed in range(2)], axis=0)
            for method in (ours, class_means)
        )
        leads.append(before - plain_before)
        extra_costs.append((before - after) - (plain_before - plain_after))
    assert min(leads) > -12 and np.mean(leads) > 0
    assert max(extra_costs) < 3


def test_one_image_of_a_sixth_class_leaves_five_large_ones_alone():
    before, after = np.mean([accuracies(ours, [300] * 5, 256, seed) for seed in range(3)], axis=0)
    assert before > 80 and after > before - 3


def test_a_hundred_rows_a_class_match_logistic_regression():
    rows, codes, new, truth = drawn([100] * 5, 256, 0)
    best = max(
        LogisticRegression(C=value, max_iter=1000).fit(rows, codes).score(new, truth)
        for value in (10, 100)
    )
    assert np.mean(ours(rows, codes, new) == truth) > best - 0.01
