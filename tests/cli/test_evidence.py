import numpy as np
import pytest

import wass
from wass.base.copies import find_copies


def noise(rows, seed, classes=2):
    """Labels that the features say nothing about: only a copy can be got right by skill."""
    features = np.random.default_rng(seed).normal(size=(rows, 64)).astype(np.float32)
    return wass.Features(features, (np.arange(rows) % classes).astype(str))


def joined(*parts):
    return wass.Features(*(np.concatenate([getattr(p, n) for p in parts]) for n in FIELDS))


FIELDS = ("features", "labels")
SOURCE, TARGET, TEST = noise(60, 0, classes=12), noise(20, 1), noise(30, 2)


def weigh(source, target, test=None):
    model = wass.WassClassifier(random_state=0).fit(target, target.labels, source, source.labels)
    return wass.assess(model, target, source, test)


def test_a_target_that_is_in_the_source_proves_nothing():
    rounded = wass.Features(TARGET.features.round(5), TARGET.labels)
    with pytest.warns(UserWarning, match="20 of the target's 20 images are also in the source"):
        assert weigh(joined(SOURCE, rounded), TARGET).answer == "It cannot be measured."


def test_copies_in_the_test_set_are_not_counted():
    with pytest.warns(UserWarning) as caught:
        padded = weigh(SOURCE, TARGET, joined(TARGET, TEST, TEST))
    assert [str(warning.message) for warning in caught] == [
        "20 of the test set's 80 images are also in the target",
        "30 of the test set's 80 images repeat another of them",
    ]
    assert padded.details[:2] == weigh(SOURCE, TARGET, TEST).details[:2]


def test_copies_never_fall_on_both_sides_of_a_fold():
    with pytest.warns(UserWarning, match="40 of the target's 60 images repeat"):
        tripled = weigh(SOURCE, joined(TARGET, TARGET, TARGET))
    assert tripled.details[:2] == weigh(SOURCE, TARGET).details[:2]


@pytest.mark.filterwarnings("error")
def test_the_classes_drawn_on_are_listed_by_weight():
    def by_number(source, labels, *_):
        return np.unique(labels).astype(float)

    shots = noise(2, 3)
    model = wass.WassClassifier(selector=by_number).fit(shots, shots.labels, SOURCE, SOURCE.labels)
    line = wass.assess(model, shots, SOURCE).details[-1]
    assert line.endswith("classes 11, 10, 9, 8, 7 and 6 more.")


@pytest.mark.parametrize("width", [3, 20, 200])
@pytest.mark.filterwarnings("ignore:.* images ")
def test_copies_are_found_anywhere_in_a_long_source_and_near_misses_are_not(width):
    source = np.random.default_rng(0).normal(size=(9000, width))
    target = source[[8999, 4096, 0, 17, 18]] + (1e-7 if width > 3 else 0)
    target[3, 0] += 0.5
    target[4, -1] += 0.5
    numbers = find_copies(wass.Features(source), wass.Features(target))
    assert numbers[1].tolist() == [8999, 4096, 0, 9003, 9004]
