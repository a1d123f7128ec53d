"""The mixed archive, on made-up folders in the collections' own layouts."""

import numpy as np
import pytest
from PIL import Image

from notebooks.lab.archive import Archive
from notebooks.lab.data.mixed import load_mixed
from wass.data.datasets import MissingDataError
from wass.data.splits import Corpus

FILES = [
    *(
        f"caltech101/101_ObjectCategories/{c}/{n}.png"
        for c, count in (("Faces", 15), ("Faces_easy", 15), ("inline_skate", 14))
        for n in range(count)
    ),
    *(f"cifar100/{part}/fox/{n}.png" for part in ("train", "test") for n in range(20)),
    *(f"grocery/dataset/{part}/Fruit/Kiwi/{n}.png" for part in ("train", "test") for n in range(3)),
    *(f"gtsrb/Final_Training/Images/stop/{t}_{f}.png" for t in range(6) for f in range(15)),
    *(
        f"omniglot/images_{part}/{alphabet}/character{c:02}/{n:02}.png"
        for part, alphabet in (("background", "Greek"), ("evaluation", "Keble"))
        for c in (1, 11)
        for n in range(20)
    ),
]


def test_nothing_that_belongs_together_is_on_both_sides(tmp_path, monkeypatch):
    monkeypatch.setenv("WASS_DATA", str(tmp_path))
    with pytest.raises(MissingDataError):
        load_mixed()
    rng = np.random.default_rng(0)
    for name in FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(4, 4), dtype=np.uint8)).save(tmp_path / name)
    images, found = load_mixed(), {}
    for picture, label, side in zip(images.pictures, images.labels, images.domains, strict=True):
        found.setdefault(images.classes[label], {}).setdefault(side, []).append(picture)

    assert {name: {s: len(p) for s, p in sides.items()} for name, sides in found.items()} == {
        "caltech101/Faces": {"archive": 10, "test": 5},
        "caltech101/inline_skate": {"archive": 14},  # too few to be in a task
        "cifar100/fox": {"archive": 10, "test": 30},
        "grocery/Kiwi": {"archive": 3, "test": 3},
        "gtsrb/stop": {"archive": 40, "test": 30},
        "omniglot/Greek/character01": {"archive": 20},
        "omniglot/Keble/character01": {"spare": 10, "test": 10},
    }
    learned, tested = ({p.name[0] for p in paths} for paths in found["gtsrb/stop"].values())
    assert len(learned) == len(tested) == 3 and not learned & tested
    assert all("test" in path.parts[-4] for path in found["grocery/Kiwi"]["test"])


@pytest.mark.parametrize("stage", ["held-out", "development"])
@pytest.mark.parametrize("added", ["aardvarks", "dogs", "plankton", "zebras"])
def test_adding_a_collection_leaves_the_others_tasks_as_they_are(stage, added):
    def tasks(*collections):
        names = np.array(sorted(f"{c}/{n}" for c in collections for n in range(85)))
        numbers, sides = np.arange(2 * len(names)), np.array(["archive", "test"])
        return Archive(Corpus(numbers[:, None] * 1.0, numbers, names, sides, [])).tasks(stage)

    present = "caltech101", "cifar100", "fruit", "grocery"
    before, after = tasks(*present), tasks(*present, added)
    assert len(before) == 16 and before.items() <= after.items()
    assert stage == "development" or len(after) == 20


def test_tasks_share_no_class_and_are_not_in_their_sources():
    names = np.array([f"{c}/{n}" for c in ("fruit", "tools") for n in range(85)])
    numbers = np.arange(340).repeat(2)
    corpus = Corpus(np.arange(680.0)[:, None], numbers, names, np.array(["archive", "test"]), [])
    archive = Archive(corpus)
    tasks = archive.tasks("held-out") | archive.tasks("development")
    assert len(tasks) == 16 and len({name for task in tasks.values() for name in task}) == 160
    classes = tasks["tools-2"]
    source = archive.rows[archive.source(classes, ["fruit", "tools"])]
    assert set(source.labels) == set(names) - set(classes)
    shots, test = archive.shots(classes, 5, 0), archive.test(classes)
    assert max(source.features.max(), shots.features.max()) < 340 <= test.features.min()
