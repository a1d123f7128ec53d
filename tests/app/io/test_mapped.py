import numpy as np
import pytest

from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import read_features

ROWS, LABELS = np.arange(6.0).reshape(3, 2), ["007", "NA", "a, b"]


@pytest.fixture
def read(tmp_path):
    def read(files, **options):
        for name, content in files.items():
            if isinstance(content, str):
                (tmp_path / name).write_bytes(content.encode())
            else:
                np.save(tmp_path / name, content)
        return read_features(tmp_path / next(iter(files)), ReadingFlags(**options))

    return read


@pytest.mark.parametrize(
    "files",
    [
        {"s.npy": ROWS, "s_labels.npy": LABELS},
        {"s.npy": ROWS.astype("f2"), "s.labels.npy": np.array(LABELS, "S")[:, None]},
        {"X_train.npy": ROWS.astype(int), "y_train.npy": LABELS},
        {"features.npy": np.asfortranarray(ROWS), "labels.txt": "007\nNA\na, b\n"},
        {"s.npy": ROWS, "s_labels.txt": "\ufeff007\r\nNA \r\na, b\r\n\r\n"},
        {"s.npy": ROWS, "s_labels.csv": '007\nNA\n"a, b"\n'},
        {"s.npy": ROWS, "s_labels.csv": ";Label\n0;007\n1;NA\n2;a, b\n"},
    ],
)
def test_awkward_forms_give_the_clean_result_and_stay_mapped(read, files):
    table = read(files)
    assert isinstance(table.features, np.memmap) and (table.features == ROWS).all()
    assert table.labels.tolist() == LABELS


def test_a_header_settles_lines_of_index_and_label(read):
    files = {"s.npy": ROWS, "s_labels.txt": "index label\n0 cat\n1 cat\n2 dog\n"}
    assert read(files, delimiter=" ").labels.tolist() == ["cat", "cat", "dog"]


def test_a_list_of_images_gives_paths_too(read, tmp_path):
    table = read({"s.npy": ROWS, "s_labels.txt": "a.jpg 0\nb.jpg 1\nc.jpg 0\n"})
    assert table.paths.tolist() == [str(tmp_path / f"{name}.jpg") for name in "abc"]
    assert table.labels.tolist() == ["0", "1", "0"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"s.npy": np.where(ROWS == 3, np.nan, ROWS)}, "s.npy has NaN or infinity in row 1"),
        ({"s.npy": ROWS[:0]}, "s.npy has no rows"),
        ({"s.npy": ROWS[0]}, r"s.npy must have the shape"),
        ({"s.npy": ROWS.astype(object)}, "pickles are never loaded"),
        ({"s.npy": "no array"}, "s.npy is damaged"),
        ({"s.npy": ROWS, "s_labels.npy": np.array(LABELS, object)}, "s_labels.npy .* pickles"),
        ({"s.npy": ROWS, "s_labels.npy": [0, np.nan, 1]}, "missing label in row 1"),
        ({"s.npy": ROWS, "s_labels.npy": np.eye(3)}, "one-dimensional"),
        ({"s.npy": ROWS, "s_labels.txt": "a\nb\n"}, r"s_labels.txt has 2 labels.*\(3, 2\)"),
        ({"s.npy": ROWS, "s_labels.txt": "0 cat\n1 cat\n2 dog\n"}, "an index of its own"),
        ({"s.npy": ROWS, "s_labels.txt": "id7,0\nid9,0\nid8,1\n"}, "an index of its own"),
        ({"s.npy": ROWS, "s_labels.txt": ""}, "has 0 labels"),
        ({"s.npy": ROWS, "s_labels.csv": "kind\na\nb\nc\n"}, "4 labels.*--label-column"),
        ({"s.npy": ROWS, "s_labels.csv": "0,a\n1,b\n2,c\n"}, "--label-column"),
        ({"s.npy": ROWS, "s_labels.csv": "id,label\n0,a\n1,\n2,c\n"}, "line 3 has no label"),
        ({"s.npy": ROWS, "s_labels.txt": "a", "s_labels.npy": LABELS}, "keep one"),
    ],
)
def test_faults_are_named(read, files, message):
    with pytest.raises(ValueError, match=message):
        read(files)


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:-8], lambda b: b.replace(b"(3, 2)", b"(2, 2)"), lambda b: b.replace(b"}", b"(")],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    np.save(path := tmp_path / "s.npy", ROWS)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=r"s\.npy is damaged"):
        read_features(path, ReadingFlags())
