import shutil
import warnings
from pathlib import Path

import pytest
from PIL import Image

from wass.app.io.class_names import nested_otherwise, source_names
from wass.app.io.flags import ReadingFlags
from wass.app.io.folders import read_folder
from wass.app.io.opening import open_path
from wass.app.report.page import by_collection

pytestmark = pytest.mark.filterwarnings("error")
GROCERY = ["Fruit/Apple/Gala", "Fruit/Apple/Pink", "Fruit/Kiwi", "Packages/Juice/Bravo"]


def tree(root, folders):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        (root / folder / "a.jpg").touch()
    return root


def test_uneven_nesting_gives_a_class_for_each_folder_of_images(tmp_path):
    folders = [*GROCERY, "Fruit/Apple", "Greek/character01", "Latin/character01"]
    paths, labels = read_folder(tree(tmp_path, folders), "leaf")
    assert sorted(labels) == sorted(folders)
    assert [path.parent for path in paths] == [tmp_path / label for label in labels]


def test_top_keeps_its_classes_and_names_the_flag(tmp_path):
    with pytest.warns(UserWarning, match="1 of the 2 classes .* as Fruit does.*--classes leaf"):
        _, labels = read_folder(tree(tmp_path, [*GROCERY[:3], "Milk"]))
    assert labels == ["Fruit"] * 3 + ["Milk"]


def test_a_download_pools_its_splits_and_agrees_with_each(tmp_path):
    splits = ["train", "Test", "val", "iconic-images"]
    tree(tmp_path, [f"{split}/{name}" for split in splits for name in GROCERY] + ["extra/Bread"])
    with pytest.warns(UserWarning, match="Test and iconic-images and train and val are pooled"):
        _, labels = read_folder(tmp_path, "leaf")
    assert sorted(labels) == sorted(GROCERY * 4 + ["extra/Bread"])
    assert read_folder(tmp_path / "train", "leaf")[1] == GROCERY


def test_a_class_that_one_split_nests_deeper_is_still_one_class(tmp_path):
    folders = ["train/Veg/Cap", "test/Veg/Mushroom/Cap", "train/Greek/c1", "test/Latin/c1"]
    with pytest.warns(UserWarning, match="pooled"):
        _, labels = read_folder(tree(tmp_path, folders), "leaf")
    assert labels == ["Latin/c1", "Veg/Cap", "Greek/c1", "Veg/Cap"]


def test_classes_are_not_matched_when_there_is_doubt():
    assert nested_otherwise(["red"], ["car/red"]) == {"red": "car/red"}
    assert not nested_otherwise(["red"], ["car/red", "hat/red"])
    assert not nested_otherwise(["car/red", "hat/red"], ["red"])
    assert not nested_otherwise(["red", "car/red"], ["red"])


def test_splits_of_different_collections_stay_apart(tmp_path):
    _, labels = read_folder(tree(tmp_path, ["a/train/cat", "b/train/cat", "toys/train"]), "leaf")
    assert labels == ["a/cat", "b/cat", "toys/train"]


@pytest.mark.parametrize(
    ("folders", "classes"),
    [
        (["train/cat", "test/cat"], "top"),
        (["train", "test"], "top"),
        (["training_set/cat", "notes"], "top"),
        (["train", "test"], "leaf"),
        (["train/cat", "train/dog", "test"], "leaf"),
        (["pets/train", "pets/test", "cars/red"], "leaf"),
    ],
)
def test_splits_taken_for_classes_are_warned_of(tmp_path, folders, classes):
    with pytest.warns(UserWarning, match="like (a )?split"):
        read_folder(tree(tmp_path, folders), classes)


@pytest.mark.parametrize("classes", ["top", "leaf"])
def test_a_class_of_trains_is_no_split(tmp_path, classes):
    assert read_folder(tree(tmp_path, ["bus", "train"]), classes)[1] == ["bus", "train"]


def test_an_unsorted_split_is_named(tmp_path):
    tree(tmp_path, ["train/n01/images", "train/n02/images", "test/n01/images"])
    with pytest.warns(UserWarning) as caught:
        read_folder(tree(tmp_path, ["val/images"]), "leaf")
    _, unsorted = caught  # after the one on pooling; test/ holds a real class
    assert str(unsorted.message).startswith(f"{tmp_path / 'val' / 'images'} looks like images")


def test_leaves_pass_over_litter_and_name_an_empty_folder(tmp_path):
    tree(tmp_path, ["cafe\u0301/<b> 袖", "x/=1+1", "x/.ipynb_checkpoints", "__MACOSX/x"])
    (tmp_path / "x" / "._a.jpg").touch()
    (tmp_path / "x" / "empty").mkdir()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert read_folder(tmp_path, "leaf")[1] == ["caf\u00e9/<b> 袖", "x/=1+1"]
    assert [str(w.message) for w in caught] == [
        f"the class folder {tmp_path / 'x' / 'empty'} has no images"
    ]


def test_one_line_counts_what_was_left_out(tmp_path):
    tree(tmp_path, ["cat"])
    for name in ("1.CR3", "2.cr3", "3.RAF", "4.HIF", "5.MP4", "6", "1.xmp", "README", "labels.csv"):
        (tmp_path / "cat" / name).touch()
    pages = [Image.new("L", (4, 4), shade) for shade in range(6)]
    pages[0].save(tmp_path / "cat" / "one.tif")
    pages[0].save(tmp_path / "cat" / "six.tif", save_all=True, append_images=pages[1:])
    with pytest.warns(UserWarning) as caught:
        assert len(read_folder(tmp_path)[0]) == 3
    (line,) = [str(warning.message) for warning in caught]
    assert "not read (2 .cr3, 1 .raf, 1 .hif, 1 .mp4, 1 without a suffix)" in line
    assert "hold several (1 .tif), such as six.tif" in line
    (tmp_path / "list.txt").write_text("cat/six.tif")
    for path in tmp_path / "list.txt", tmp_path / "cat" / "six.tif":
        with pytest.warns(UserWarning, match="all but the first picture"):
            open_path(path, ReadingFlags())


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_images_must_be_unzipped(tmp_path, kind):
    archive = shutil.make_archive(tmp_path / "photos", kind, tree(tmp_path / "photos", ["cat"]))
    with pytest.raises(ValueError, match="unzip it"):
        open_path(Path(archive), ReadingFlags())


def test_system_folders_are_never_entered(tmp_path):
    bins = ["#recycle", "#snapshot/cat", "@Recycle", "$Recycle.Bin", "cat/@eaDir", "cat/#recycle"]
    assert read_folder(tree(tmp_path, ["cat", "recycled", *bins]))[1] == ["cat", "recycled"]


@pytest.mark.parametrize(
    ("exclude", "labels"),
    [
        ("old*", ["cat", "dog"]),
        (["old", "older/", "./dog"], ["cat"]),
        (["cat/old", "older"], ["cat", "dog", "old"]),
    ],
)
def test_patterns_exclude_names_and_paths(tmp_path, exclude, labels):
    tree(tmp_path, ["cat", "cat/old", "dog", "old", "older"])
    assert open_path(tmp_path, ReadingFlags(exclude=exclude)).labels.tolist() == labels


def test_a_pattern_excludes_files_too(tmp_path):
    for name in ("a_mask.png", "a.mp4"):
        (tree(tmp_path, ["cat"]) / "cat" / name).touch()
    assert read_folder(tmp_path, exclude=["*_mask.png", "*.mp4"])[0] == [tmp_path / "cat/a.jpg"]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/birds", "cars.npz"], ["birds", "cars"]),
        (["a/train", "b/train", "c"], ["a-train", "b-train", "c"]),
        (["a/x/train", "b/x/train", "a/y/train"], ["a-x-train", "b-x-train", "y-train"]),
        (["f.npz", "f.csv"], ["f.npz", "f.csv"]),
    ],
)
def test_sources_get_the_shortest_names_that_differ(tmp_path, paths, names):
    assert source_names([tmp_path / path for path in paths]) == names


def test_source_names_never_collide(tmp_path):
    paths = [
        "a/train",
        "b/train",
        "a-train",
        "a/train.npz",
        "a-train.npz",
        "b/a/train",
        "b-a/train",
    ]
    assert len(set(source_names([tmp_path / path for path in paths]))) == len(paths)
    with pytest.raises(ValueError, match="given twice"):
        source_names([Path("a"), Path("b/../a")])


def test_a_collection_is_the_first_part_of_a_name():
    kiwi, cat, three = ("a-train/Fruit/Kiwi", 0.25), ("cat", 0.5), (3, 0.25)
    found = by_collection([kiwi, cat, three])
    assert found == [("", 0.75, [cat, three]), ("a-train", 0.25, [kiwi])]
