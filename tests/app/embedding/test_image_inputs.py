import shutil
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from scipy import sparse
from torchvision import transforms
from torchvision.datasets import ImageFolder

import wass
from wass.app.embedding.backbone import Backbone
from wass.app.embedding.embed import embed_images
from wass.app.io.image_inputs import is_image_input

SMALL = {"model": "resnet18.a1_in1k", "size": 32}


@pytest.fixture(scope="module")
def backbone():
    return Backbone.pretrained(**SMALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_folder):
    return write_folder(tmp_path_factory.mktemp("images"), {"a": 0, "b": 7}, count=18)


@pytest.fixture(scope="module")
def clean(folder, backbone):
    return embed_images(folder, backbone, layers=True)


def same(left, right):
    return left.shape == right.shape and np.allclose(left, right, rtol=1e-2, atol=1e-3)


class Records(torch.utils.data.Dataset):
    """As Hugging Face gives them, and with no IndexError past the end."""

    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, place):
        return {
            "image": Image.open(self.paths[place % len(self)]),
            "label": torch.tensor(place // 18),
        }


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_paths_keep_their_order_and_have_no_labels(clean, backbone, form):
    paths = form(clean.paths[::-1].tolist())
    features = embed_images(paths, backbone)
    assert is_image_input(paths) and same(features, clean[::-1]) and features.labels is None
    assert features.paths.tolist() == list(paths)


@pytest.mark.parametrize(
    "make",
    [
        lambda folder, _: ImageFolder(folder),
        lambda folder, _: ImageFolder(folder, transforms.ToTensor()),
        lambda folder, _: ImageFolder(folder, transforms.PILToTensor()),
        lambda _, paths: Records(paths),
    ],
)
def test_a_dataset_gives_the_folders_features_and_its_own_labels(folder, clean, backbone, make):
    dataset = make(folder, clean.paths)
    features = embed_images(dataset, backbone, layers=True)
    assert is_image_input(dataset) and same(features, clean) and features.paths is None
    assert features.labels.tolist() == [0] * 18 + [1] * 18 and features.backbone == clean.backbone
    assert len(features.layers) == 2 and all(map(same, features.layers, clean.layers))


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK", "I;16", "rotated"])
def test_a_pil_image_is_embedded_as_its_file_is(tmp_path, backbone, mode):
    pixels = np.random.default_rng(0).integers(256, size=(40, 60, 4), dtype=np.uint8)
    image, exif = Image.fromarray(pixels), Image.Exif()
    if mode == "I;16":
        image = Image.fromarray(pixels[..., 0].astype(np.uint16) * 257)
    elif mode == "rotated":
        image, exif[274] = image.convert("RGB"), 6
    else:
        image = image.convert(mode)
    image.save(path := tmp_path / ("a.jpg" if mode in ("CMYK", "rotated") else "a.png"), exif=exif)
    with Image.open(path) as opened:
        assert same(embed_images(opened, backbone), embed_images(path, backbone))
        assert opened.size == (60, 40) and opened.getexif().get(274) == exif.get(274)


def test_embed_takes_leaves_lists_and_generators(tmp_path, write_folder):
    write_folder(tmp_path, {"x/a": 0, "y/a": 1}, count=1)
    leaves = wass.embed(tmp_path, classes="leaf", **SMALL)
    (tmp_path / "list.txt").write_text("x/a/0.png 3\ny/a/0.png 7\n")
    listed = wass.embed(tmp_path / "list.txt", **SMALL)
    assert (leaves.labels.tolist(), listed.labels.tolist()) == (["x/a", "y/a"], ["3", "7"])
    globbed = wass.embed(tmp_path.glob("x/*/*.png"), **SMALL)
    assert same(listed, leaves) and globbed.paths.tolist() == [leaves.paths[0]]
    assert same(wass.embed(map(Image.open, leaves.paths), **SMALL), leaves)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([], "no images"),
        (None, "expected a folder"),
        (["gone.png"], "gone.png"),
        ([torch.zeros(3, 8, 8), torch.full((3, 8, 8), -2.0)], "item 1 .* Normalize"),
        ([torch.full((3, 8, 8), torch.nan)], "item 0 .* nan"),
        ([np.zeros((3, 8, 8))], "channels"),
        (np.zeros((8, 8, 3)), "one image or many"),
        ([(Image.new("L", (8, 8)), "a"), Image.new("L", (8, 8))], "missing label in row 1"),
        (torch.utils.data.DataLoader([(torch.zeros(3, 8, 8), 0)]), "channels"),
    ],
)
def test_what_is_no_image_is_refused(backbone, images, message):
    with pytest.raises(ValueError, match=message):
        embed_images(images, backbone)


class Hub:
    """As a Hugging Face data set: no torch Dataset, and with a table's shape."""

    def __init__(self, records):
        self.records, self.shape = records, (len(records), 2)

    def __len__(self):
        return len(self.records)

    def __getitem__(self, place):
        return self.records[place]


class Shaped(Hub, torch.utils.data.Dataset):
    pass


@pytest.mark.parametrize("keys", [("img", "labels"), ("image", "target"), ("img", "fine_label")])
@pytest.mark.parametrize("kind", [list, Hub, Shaped])
def test_records_keep_their_labels_under_the_usual_keys(clean, backbone, keys, kind):
    records = kind([dict(zip(keys, (clean.paths[row], row), strict=True)) for row in (0, 20)])
    features = embed_images(records, backbone)
    assert is_image_input(records) and same(features, clean[[0, 20]])
    assert features.labels.tolist() == [0, 20]


def test_records_with_other_keys_are_named(clean, backbone):
    with pytest.warns(UserWarning, match="'class_id' is ignored"):
        embed_images([{"image": clean.paths[0], "class_id": 3}], backbone)
    with pytest.raises(ValueError, match="'photo'"):
        embed_images([{"photo": clean.paths[0]}], backbone)


@pytest.fixture(scope="module")
def model(clean):
    return wass.WassClassifier("layers-only").fit(clean[1::2], clean.labels[1::2])


@pytest.mark.parametrize(
    "make",
    [
        lambda paths: [(Image.open(path), "a") for path in paths],
        lambda paths: [(str(path), 0) for path in paths],  # as ImageFolder.samples
        iter,  # as a glob
        lambda paths: map(Image.open, paths),
        lambda paths: [transforms.ToTensor()(Image.open(path)) for path in paths],
        lambda paths: torch.stack([transforms.ToTensor()(Image.open(path)) for path in paths]),
        lambda paths: [np.asarray(Image.open(path)) for path in paths],
        lambda paths: Shaped([(path, 0) for path in paths]),
    ],
)
def test_a_model_predicts_whatever_embed_takes(clean, model, make):
    some = clean[[0, 20]]
    found = model.predict_proba(make(some.paths))
    np.testing.assert_allclose(found, model.predict_proba(some), atol=1e-3)


@pytest.mark.filterwarnings("error:.*ImageFolder")
def test_an_image_folder_that_lacks_a_class_is_warned_of(folder, backbone, tmp_path, write_folder):
    train = embed_images(ImageFolder(folder), backbone)
    model = wass.WassClassifier("target-only").fit(train, train.labels)
    assert model.score(train) == 1
    lacking = ImageFolder(write_folder(tmp_path / "test", {"b": 7}))
    embed_images(torch.utils.data.Subset(lacking, [0]), backbone).save(tmp_path / "test.npz")
    for test in (lacking, wass.load(tmp_path / "test.npz")):
        with pytest.warns(UserWarning, match="ImageFolder has 1 of the model's 2 classes"):
            model.score(test)
    with pytest.warns(UserWarning, match="part 0 and part 1 have different classes"):
        wass.Features.join([train, test])


def test_features_are_no_images(clean):
    tables = [clean, clean.features, [["1", "2"]], pd.DataFrame({"a": [1]}), torch.ones(2, 2), []]
    tables += [list(torch.ones(2, 5)), [np.ones((1, 5))], sparse.eye(3).tocsr(), {"a": [1]}]
    assert not any(map(is_image_input, tables))


def test_joining_undoes_indexing(clean):
    joined = wass.Features.join([clean[:5], clean[5:]])
    for name in ("features", "labels", "paths"):
        assert np.array_equal(getattr(joined, name), getattr(clean, name))
    assert joined.backbone == clean.backbone and len(joined.layers) == 2
    assert all(map(np.array_equal, joined.layers, clean.layers))
    named = wass.Features.join({"x": clean[0], "y": clean[[0, -1]]})
    assert named.labels.tolist() == ["x/a", "y/a", "y/b"]


def test_what_does_not_belong_together_is_not_joined(folder, clean):
    for other, message in [
        (wass.embed(folder / "a" / "0.png", model=SMALL["model"], size=40), "same model and size"),
        (wass.Features(np.ones((1, 3)), np.array(["a"])), "512 features .* has 3"),
        (wass.Features(clean.features), "only one has labels"),
    ]:
        with pytest.raises(ValueError, match=message):
            wass.Features.join([clean, other])


def test_hashes_follow_the_content_through_slicing_joining_and_saving(clean, backbone, tmp_path):
    expected = [sha256(Path(path).read_bytes()).hexdigest()[:16] for path in clean.paths]
    assert clean.hashes.tolist() == expected
    (tmp_path / "broken.png").write_bytes(b"no image")
    copy = shutil.copy(clean.paths[3], tmp_path / "renamed.png")
    with pytest.warns(UserWarning, match="skipped"):
        again = embed_images([tmp_path / "broken.png", copy], backbone, skip_bad=True)
    assert again.hashes.tolist() == [expected[3]]

    wass.Features.join([clean[[5, 2]], clean[7]]).save(tmp_path / "some.npz")
    assert wass.load(tmp_path / "some.npz").hashes.tolist() == [expected[i] for i in (5, 2, 7)]
    assert wass.Features.join([clean, replace(clean, hashes=None)]).hashes is None

    first, second = (Image.open(path) for path in clean.paths[:2])
    hashes = embed_images([first, second, first.copy()], backbone).hashes
    assert hashes[0] == hashes[2] != hashes[1]


def test_streams_that_are_chained_have_no_length_but_are_embedded(clean, backbone):
    class Stream(torch.utils.data.IterableDataset):
        def __init__(self, part):
            self.part = part

        def __iter__(self):
            return zip(map(Image.open, self.part.paths), self.part.labels, strict=True)

    found = embed_images(Stream(clean[:2]) + Stream(clean[-3:]), backbone)
    assert same(found, clean[[0, 1, -3, -2, -1]]) and "".join(found.labels) == "aabbb"
