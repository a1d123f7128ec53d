"""The mixed archive, on made-up folders in the collections' own layouts."""

import numpy as np
import pytest
from PIL import Image

from notebooks.lab.archive import Archive
from wass.data.datasets import MissingDataError
from wass.data.mixed import load_mixed
from wass.data.splits import Corpus

FILES = [
    *(
        f"caltech101/101_ObjectCategories/{c}/{n}.png"
        for c in ("Faces", "Faces_easy")
        for n in range(9)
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
        "caltech101/Faces": {"archive": 6, "test": 3},
        "cifar100/fox": {"archive": 10, "test": 30},
        "grocery/Kiwi": {"archive": 3, "test": 3},
        "gtsrb/stop": {"archive": 40, "test": 30},
        "omniglot/Greek/character01": {"archive": 20},
        "omniglot/Keble/character01": {"spare": 10, "test": 10},
    }
    learned, tested = ({p.name[0] for p in paths} for paths in found["gtsrb/stop"].values())
    assert len(learned) == len(tested) == 3 and not learned & tested
    assert all("test" in path.parts[-4] for path in found["grocery/Kiwi"]["test"])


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
