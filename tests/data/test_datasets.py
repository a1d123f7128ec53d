import struct

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from notebooks.lab.data.folders import DOMAINS, load_domains
from wass.data.datasets import NAMES, SAMPLE, SAMPLE_FILE, load_dataset, superclasses
from wass.data.splits import Corpus, make_split, random_triples
from wass.experiments.corpora import DataRequest, open_corpus, plan_corpus


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("WASS_DATA", str(tmp_path))
    return tmp_path


def test_the_sample_is_small_and_balanced(sample):
    assert np.bincount(sample.labels).tolist() == [300] * 10
    assert SAMPLE_FILE.stat().st_size < 3e6


@pytest.mark.parametrize("name", [name for name in (*NAMES, *DOMAINS) if name != SAMPLE])
def test_missing_data_says_where_to_get_it_and_put_it(data, name):
    with pytest.raises(FileNotFoundError, match=f"(https://|torchvision).*{data / name}"):
        plan_corpus(DataRequest(name))


@pytest.mark.parametrize(
    ("name", "folders"),
    [
        ("pacs", ["art_painting", "cartoon", "photo", "sketch"]),
        ("office31", ["amazon/images", "dslr/images", "webcam/images"]),
        ("office-home", ["Art", "Clipart", "Product", "Real World"]),
    ],
)
def test_domain_folders(data, write_folder, name, folders):
    for folder in folders:
        write_folder(data / name / folder, {"TV": 0, "Table": 1}, count=2)
    images = load_domains(name)
    assert images.classes == ["Table", "TV"]
    assert images.domains[::4].tolist() == [folder.split("/")[0] for folder in folders]
    assert [images.classes[c] for c in images.labels] == [p.parent.name for p in images.pictures]


def test_visda_takes_test_labels_from_the_list(data, write_folder):
    for folder in ("train", "validation"):
        write_folder(data / "visda" / folder, {"aeroplane": 0, "bicycle": 1}, count=1)
    test = write_folder(data / "visda" / "test", {"trunk01": 0}, count=2)
    (test / "image_list.txt").write_text("trunk01/0.png 1\ntrunk01/1.png 0\n")
    images = load_domains("visda")
    assert images.labels.tolist() == [0, 1, 0, 1, 1, 0]
    assert images.pictures[4] == test / "trunk01" / "0.png"


def test_torchvision_and_folders_give_the_same_subsample(data, sample):
    raw = data / "FashionMNIST" / "raw"
    raw.mkdir(parents=True)
    parts = {("train", "train"): slice(0, None, 100), ("t10k", "test"): slice(1, None, 150)}
    for (prefix, _), rows in parts.items():
        images, labels = np.stack(sample.pictures[rows]), sample.labels[rows].astype(np.uint8)
        for kind, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape)
            (raw / f"{prefix}-{kind}-ubyte").write_bytes(header + array.tobytes())
    packed = load_dataset("fashion-mnist").subsample(2)
    for (_, folder), rows in parts.items():
        for row in range(3000)[rows]:
            path = data / "fashion-mnist" / folder / str(sample.labels[row]) / f"{-row}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(sample.pictures[row]).save(path)
    unpacked = load_dataset("fashion-mnist").subsample(2)
    np.testing.assert_array_equal(packed.pictures, unpacked.pictures)
    assert packed.labels.tolist() == unpacked.labels.tolist() == np.repeat(range(10), 2).tolist()


def corpus(classes, domains=("",), groups=(), size=30):
    numbers = np.repeat(np.arange(classes * len(domains)), size)
    names = np.array([f"c{number}" for number in range(classes)])
    return Corpus(np.zeros((len(numbers), 1)), numbers, names, np.array(domains), np.array(groups))


@pytest.mark.parametrize("setting", ["disjoint", "open", "open-renamed"])
def test_source_shots_and_test_share_no_image(setting):
    data = corpus(6)
    split = make_split(data, "5 0 1", seed=0, setting=setting)
    rows = np.concatenate([split.source, split.shots, split.test])
    assert len(set(rows)) == len(rows)
    assert set(data.numbers[split.source]) == {2, 3, 4} | (
        set() if setting == "disjoint" else {5, 0}
    )
    assert len(split.shots) == 3 * (15 if setting == "disjoint" else 7)
    shared = set(split.source_labels()) & set(split.target_labels(split.shots))
    assert shared == ({"c5", "c0"} if setting == "open" else set())


def test_a_superclass_leaves_the_source_whole():
    names = pd.read_csv(SAMPLE_FILE.with_name("cifar100_superclasses.csv"))["class"]
    assert not len(superclasses(names[:99]))
    data = corpus(100, groups=superclasses(names), size=2)
    left_out = set(range(100)) - set(data.numbers[make_split(data, "72 4 95", 0).source])
    assert left_out == {4, 30, 55, 72, 95}


def test_domains_are_numbered_rotated_and_left_out():
    data = corpus(4, domains=("x", "y", "z"))
    split = make_split(data, "4 5 6", 0)
    assert split.domain == "y" and set(data.numbers[split.source]) == {0, 1, 2, 3, 8, 9, 10, 11}
    assert set(data.numbers[make_split(data, "4 5 6", 0, drop_namesakes=True).source]) == {3, 11}
    assert [make_split(data, "0 1", s, rotate_domain=True).domain for s in range(4)] == [*"xyzx"]
    with pytest.raises(ValueError, match="more than one domain"):
        make_split(data, "3 4", 0)


def test_random_triples_are_new_and_keep_to_one_group():
    triples = random_triples(8, 1, np.array(list("aaaabbbb")), 7, 0, exclude=["2 1 0"])
    members = {frozenset(map(int, triple.split())) for triple in triples}
    assert len(members) == 7 and frozenset({0, 1, 2}) not in members
    assert all(len({member // 4 for member in triple}) == 1 for triple in members)
    assert random_triples(8, 1, np.array(list("aaaabbbb")), 3, 0, ["2 1 0"]) == triples[:3]


def test_a_table_of_features_keeps_its_domains_and_serves_as_either_parameter(tmp_path):
    labels = np.repeat([f"{d}/{c}" for d in ("photo", "sketch") for c in "abc"], 4)
    np.savez(file := tmp_path / "pacs.npz", features=np.eye(24), labels=labels)
    for found in open_corpus("ignored", str(file)), plan_corpus(DataRequest(str(file))).compute():
        assert found.names[found.numbers].tolist() == labels.tolist()
        source = make_split(found, "0 1", seed=0).source_labels()
        assert set(source) == {"sketch/a", "sketch/b", "sketch/c"}
