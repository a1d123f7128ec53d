import pickle

import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path, read_features, refuse_unused_label_column

LABELS = ["007", "NA", "007", "é, b", "NA", "7"]
VALUES = np.arange(18).reshape(6, 3) / 8 - 0.3125
FRAME = pd.DataFrame(VALUES, columns=["f0", "f1", "f2"]).assign(label=LABELS)
CLEAN = FRAME.to_csv(index=False)
KIND = CLEAN.replace("label", "kind")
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
        ("title.csv", "My features\n" + CLEAN),
        ("titles.csv", "My features,,,\nYear,2024,,\n\n" + CLEAN),
        ("title.tsv", "Title\n" + FRAME.to_csv(sep="\t")),
        ("declared.csv", "sep=:\n" + FRAME.to_csv(index=False, sep=":")),
        ("a.xlsx", FRAME.to_excel),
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
        ("Title\n" + KIND, {}, "--skip-rows", {"label_column": "kind"}),
        ("Title,,,\n" + KIND, {}, "--skip-rows", {"label_column": "kind"}),
        (CLEAN.encode("utf-16"), {}, "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {}, "--encoding", {"encoding": "cp1252"}),
        (KIND, {}, "--label-column", {"label_column": "kind"}),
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
        ("f0,label,Label\n1,a,b\n", {}, "the columns 'label' and 'Label'"),
        ('f0,label\n1,"[""a"", ""b""]"\n', {}, "line 2 has several labels"),
        ("row,prediction,p(a),p(b)\n0,a,0.9,0.1\n", {"label_column": "prediction"}, "predictions"),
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
        (tmp_path / "table.csv").write_text(content)
        open_path(tmp_path / "table.csv", ReadingFlags(**options))


def test_a_table_of_several_blocks_keeps_its_rows_and_their_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("wass.app.io.cells._BLOCK_CELLS", 5)
    assert_clean(read(tmp_path, CLEAN))
    with pytest.raises(ValueError, match="line 9, column 'f1'"):
        read(tmp_path, CLEAN + "\n1,x,3,a\n")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.npz"])
def test_relative_paths_start_at_the_tables_folder(tmp_path, name):
    paths = ["day1/a.jpg", "./b.png", "/else/c.jpg", "s3://bucket/d.jpg", "sample 5", "1.5"]
    writers = {
        "t.csv": FRAME.assign(path=paths).to_csv,
        "t.parquet": FRAME.assign(path=paths).to_parquet,
        "t.npz": lambda path: np.savez(path, features=VALUES, paths=paths),
    }
    found = read(tmp_path, writers[name], name).paths.tolist()
    assert found == [str(tmp_path / "day1/a.jpg"), str(tmp_path / "b.png"), *paths[2:]]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.npz", "t.npy", "list.csv"])
def test_a_label_column_that_no_input_has_is_refused(tmp_path, name):
    frame = FRAME.drop(columns="label").assign(species=[1, 2] * 3)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    np.savez(tmp_path / "t.npz", features=VALUES, species=frame.species)
    np.save(tmp_path / "t.npy", VALUES)
    frame[["species"]].to_csv(tmp_path / "t_labels.csv")
    (tmp_path / "list.csv").write_text("path,species\na.jpg,crab\n")
    (tmp_path / "unlabelled.csv").write_text("f0\n0.5\n")
    paths = [tmp_path / "unlabelled.csv", tmp_path, tmp_path / name]
    refuse_unused_label_column(paths, ReadingFlags(label_column="Species"))
    with pytest.raises(ValueError, match="'speceis'; there are .*species"):
        refuse_unused_label_column(paths, ReadingFlags(label_column="speceis"))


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
