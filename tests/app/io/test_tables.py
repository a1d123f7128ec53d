import pickle

import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import read_features

LABELS = ["007", "NA", "007", "é, b", "NA", "7"]
VALUES = np.arange(18).reshape(6, 3) / 8 - 0.3125
FRAME = pd.DataFrame(VALUES, columns=["f0", "f1", "f2"]).assign(label=LABELS)
CLEAN = FRAME.to_csv(index=False)
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")


def read(tmp_path, content, name="table.csv", **options):
    path = tmp_path / name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_features(path, ReadingFlags(**options))


def assert_clean(table):
    np.testing.assert_array_equal(table.features, VALUES)
    assert table.labels.tolist() == LABELS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN),
        ("bom.CSV", "\ufeff" + CLEAN),
        ("crlf.csv", CLEAN.replace("\n", "\r\n")),
        ("blank.csv", "\n" + CLEAN.replace("\n", "\n,,,\n\n")),
        ("trailing.csv", CLEAN.replace("\n", ",,\n")),
        ("index.csv", FRAME.to_csv()),
        ("id.csv", FRAME.to_csv(index_label="ID")),
        ("capital.csv", CLEAN.replace("label", " Label ")),
        ("first.csv", FRAME[["label", "f0", "f1", "f2"]].to_csv(index=False)),
        ("tabs.tsv", FRAME.to_csv(index=False, sep="\t")),
        ("tabs.csv", FRAME.to_csv(index=False, sep="\t")),
        ("semicolons.csv", "\n" + FRAME.to_csv(sep=";")),
        ("quoted.csv", FRAME.to_csv(sep=";", quoting=1)),
        ("a.csv.gz", FRAME.to_csv),
        ("a.csv.zip", lambda path: FRAME.to_csv(path, sep=";")),
        ("a.tsv.xz", lambda path: FRAME.to_csv(path, sep="\t")),
        ("a.parquet", FRAME.set_axis([5, 3, 9, 1, 0, 2]).to_parquet),
        ("indexed.parquet", FRAME.set_index("label").to_parquet),
        ("lists.parquet", pd.DataFrame({"v": list(VALUES), "label": LABELS}).to_parquet),
        ("a.npz", lambda path: np.savez(path, features=VALUES, labels=LABELS)),
        ("xy.npz", lambda path: np.savez(path, X=VALUES, y=np.char.encode(LABELS))),
    ],
)
def test_usual_forms_give_the_clean_result(tmp_path, name, content):
    assert_clean(read(tmp_path, content, name))


@pytest.mark.parametrize(
    ("content", "given", "message", "remedy"),
    [
        (FRAME.to_csv(index=False, sep=":"), {}, "--delimiter", {"delimiter": ":"}),
        (GERMAN, {}, "line 2, column 'f0'.*--decimal", {"decimal": ","}),
        (FRAME.to_csv(index=False, decimal=","), {}, "--decimal", {"decimal": ","}),
        ("Title\n" + FRAME.to_csv(sep="\t"), {"delimiter": "tab"}, "--skip-rows", {"skip_rows": 1}),
        ("My features\n" + CLEAN, {}, "--skip-rows", {"skip_rows": 1}),
        ("My features,,,\n" + CLEAN, {}, "--skip-rows", {"skip_rows": 1}),
        (CLEAN.encode("utf-16"), {}, "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {}, "--encoding", {"encoding": "cp1252"}),
        (CLEAN.replace("label", "kind"), {}, "--label-column", {"label_column": "kind"}),
        (FRAME.to_csv(index_label="n"), {}, "'n' looks like an index", {"columns": "f*"}),
        (FRAME.assign(note="ok").to_csv(), {}, "'note'.*--columns", {"columns": "f*"}),
    ],
)
def test_ambiguous_forms_name_the_option_that_settles_them(
    tmp_path, content, given, message, remedy
):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **given)
    assert_clean(read(tmp_path, content, **given | remedy))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("f0,label\n", {}, "no rows"),
        ("0.5,1.5\n2.5,3.5\n", {}, "add a first line of column names"),
        ("f0,label\n1,a\nnan,b\n", {}, "line 3, column 'f0'"),
        ("f0,label\n1,a\n2,a\n.5,b\n3.5,Total\n", {}, "line 5 is the total"),
        ("f0,label\n1,a\n2,\n", {}, "line 3 has no label"),
        ("f0,f1,label\n1,2,a\n2,b\n", {}, "line 3 has 2 cells"),
        ("f0;label\n1.234;a\n", {"delimiter": ";", "decimal": ","}, "'1.234' is not"),
    ],
)
def test_broken_tables_are_refused(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **options)


def test_a_lone_column_is_not_split(tmp_path):
    assert read(tmp_path, "petal width\n0.5\n1.5\n").columns == ("petal width",)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.csv.zip"])
def test_a_compressed_table_that_is_cut_short_is_named(tmp_path, name):
    FRAME.to_csv(tmp_path / name)
    with pytest.raises(OSError, match=name):
        read(tmp_path, (tmp_path / name).read_bytes()[:-30], name)


def test_two_spellings_of_a_label_are_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="'Cat' and 'cat'"):
        read(tmp_path, "f0,label\n0.5,cat\n1.5,Cat\n")


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return self.marker.touch, ()


@pytest.mark.parametrize("inside_archive", [True, False])
def test_pickles_are_never_loaded(tmp_path, inside_archive):
    trap, path = Trap(tmp_path / "sprung"), tmp_path / "file.npz"
    if inside_archive:
        np.savez(path, features=VALUES, labels=np.array([trap] * 6))
    else:
        path.write_bytes(pickle.dumps(trap))
    for load in wass.load, lambda path: read_features(path, ReadingFlags()):
        with pytest.raises(ValueError, match="never loaded"):
            load(path)
    assert not trap.marker.exists()
