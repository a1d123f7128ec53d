from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import wass
from wass.recipe.shortlist import SMALL_SOURCE, Preview, sample_for_fitting


def clusters(classes, depth, near, seed=0):
    """Well-separated classes, and a target of five points from each of the `near` ones."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(size=(classes, 16))

    def around(codes):
        points = centres[codes] + 0.1 * rng.normal(size=(len(codes), 16))
        return wass.Features(points, np.array([f"class {code}" for code in codes]))

    source = around(rng.permutation(np.repeat(np.arange(classes), depth)))
    target = around(np.repeat(near, 5))
    return source, wass.Features(target.features, np.char.add("my ", target.labels))


def depths(source, rows):
    return dict(zip(*np.unique(source.labels[rows], return_counts=True), strict=True))


def sample(source, target, seed=0, **options):
    return sample_for_fitting(source.labels, source.__getitem__, target, seed, **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_near_classes_go_deep_and_a_large_source_stays_large(seed):
    source, target = clusters(200, 130, [3, 77, 150], seed)
    asked = set()

    def embed(rows):
        asked.update(rows)
        return source[rows]

    # Negated features are as good, but would mislead if they met the others.
    rough, rough_target = (replace(f, features=-f.features) for f in (source, target))
    glance = Preview(rough.__getitem__, rough_target)
    rows = sample_for_fitting(source.labels, embed, target, seed, glance=glance)
    found = depths(source, rows)
    assert asked <= set(rows)
    assert len(found) > wass.Recipe().large_source
    assert Counter(found.values()) == {71: 56, 4: 73}
    assert {found[f"class {code}"] for code in (3, 77, 150)} == {71}


def test_a_source_of_a_hundred_classes_has_no_runners_up():
    source, target = clusters(100, 130, [3, 77])
    assert Counter(depths(source, sample(source, target)).values()) == {71: 56}


@pytest.mark.parametrize(("classes", "depth"), [(10, 200), (40, 100)])
def test_a_source_of_few_classes_needs_no_look(classes, depth):
    source, target = clusters(classes, 500, [3])
    found = depths(source, sample_for_fitting(source.labels, None, target, 0))
    assert Counter(found.values()) == {depth: classes}


def test_selecting_on_the_sample_finds_the_planted_weights():
    source, target = clusters(200, 130, [3, 3, 3, 77])
    seen = source[sample(source, target)]
    selection = wass.select(seen, seen.labels, target)
    weights = dict(zip(selection.classes, selection.weights, strict=True))
    assert (weights["class 3"], weights["class 77"]) == pytest.approx((0.75, 0.25))


def test_a_class_with_a_target_label_goes_deep_wherever_it_lies():
    source, target = clusters(200, 50, [3, 77])
    far = min(set(source.labels) - set(source.labels[sample(source, target)]))
    named = wass.Features(target.features, np.repeat([far, "other"], 5))
    assert depths(source, sample(source, named))[far] == 50
    assert depths(source, sample(source, target, always=[far]))[far] == 50


def test_a_tight_cap_keeps_enough_classes_to_meet_it():
    source, target = clusters(200, 30, [3, 77])
    rows = sample(source, target, max_weight=1 / 150)
    assert sum(depth == 30 for depth in depths(source, rows).values()) >= 150


def test_the_seed_fixes_the_draw():
    source, target = clusters(120, 80, [3, 77])
    first, again, other = (sample(source, target, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_a_small_source_is_taken_whole_without_a_look():
    source, target = clusters(100, SMALL_SOURCE // 100, [3, 77])
    assert sample_for_fitting(source.labels, None, target, 0).tolist() == list(range(len(source)))
