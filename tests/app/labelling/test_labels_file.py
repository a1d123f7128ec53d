import errno
import os

import pytest

from tests.app.labelling.small_pile import labels_in, rows_of
from wass.app.labelling.labels_file import Key, LabelsFile, Row

A, B, C = (Key(f"pile/{name}.png", f"sha256:{name}") for name in "abc")


@pytest.fixture
def file(tmp_path):
    opened = LabelsFile(tmp_path / "labels.csv")
    yield opened
    opened.close()


def edit(path, old, new, content=None):
    path.write_bytes((content or path.read_bytes()).replace(old.encode(), new.encode()))


@pytest.mark.parametrize("label", ["=1+1", "'@home", 'a, "b"; c', "桡足类 é", "-x", "007", "a\nb"])
def test_a_label_comes_back_as_it_was_and_is_no_formula(file, label):
    file.save({Key("=a.png", ""): Row(label)})
    file.close()
    assert file.path.read_bytes().startswith(b"\xef\xbb\xbfpath,label,mark,")
    assert not any(cell.startswith(("=", "@", "-")) for cell in rows_of(file.path)[0].values())
    assert LabelsFile(file.path).rows == {Key("=a.png", ""): Row(label)}


def test_a_spreadsheets_columns_and_semicolons_are_kept(file):
    file.path.write_text("Notes;Path;Label\n=A1;pile/z.png;cat\n;;\n")
    assert file.refresh()
    file.save({A: Row("dog")})
    assert file.path.read_text(encoding="utf-8-sig").splitlines() == [
        "path;label;mark;hash;backbone;revision;Notes",
        "pile/z.png;cat;;;;1;=A1",
        "pile/a.png;dog;;sha256:a;;1;",
    ]


def test_saving_an_old_copy_keeps_its_edits_and_the_later_labels(file):
    file.save({A: Row("cat"), B: Row("cat")})
    old_copy = file.path.read_bytes()
    file.save({C: Row("eel")})
    file.save({A: Row("owl"), B: Row("owl")})
    edit(file.path, "a.png,cat", "a.png,dog", old_copy)
    assert file.refresh()
    assert labels_in(file.path) == {"a.png": "dog", "b.png": "owl", "c.png": "eel"}
    assert file.restored == 2


def test_a_copy_from_before_a_restart_loses_no_row_either(file):
    file.save({A: Row("cat")})
    old_copy = file.path.read_bytes()
    file.save({B: Row("dog")})
    file.close()
    resumed = LabelsFile(file.path)
    edit(file.path, "cat", "lion", old_copy)
    resumed.refresh()
    assert labels_in(file.path) == {"a.png": "lion", "b.png": "dog"}


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_row_that_is_deleted_on_purpose_stays_deleted(file, line):
    for key in A, B, C:
        file.save({key: Row("cat")})
    lines = file.path.read_bytes().splitlines(keepends=True)
    file.path.write_bytes(b"".join(lines[:line] + lines[line + 1 :]))
    file.refresh()
    assert set(file.rows) == {A, B, C} - {(A, B, C)[line - 1]}


def test_a_label_typed_into_a_skipped_row_counts(file):
    file.save({A: Row("", "skip"), B: Row("junk", "junk")})
    edit(file.path, ",,skip", ",cat,skip")
    edit(file.path, "junk,junk", "dog,junk")
    file.refresh()
    assert file.rows == {A: Row("cat"), B: Row("dog")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,age\nAda,36\n", "needs the columns"),
        (b"path,label\na.png,caf\xe9\n", "not in UTF-8"),
        (b"path,label,mark\na.png,cat,chekc\n", "line 2: the mark 'chekc'"),
        (b"path,label\na.png,cat\na.png,dog\n", "line 3: a.png has a row already"),
        (b"path,label\na.png,cat,tabby\n", "more cells"),
        (b'path,label\na.png,"cat\nb.png,dog\n', "line 3"),
        (b"path,label,share,check\na.png,cat,0.1,1\n", "check sheet"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_and_left(tmp_path, content, message):
    (path := tmp_path / "labels.csv").write_bytes(content)
    for _ in range(2):  # the first refusal leaves no lock
        with pytest.raises(ValueError, match=message):
            LabelsFile(path)
    assert path.read_bytes() == content


def test_a_failed_save_changes_nothing(file, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file.save({A: Row("cat")})
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            file.save({A: Row("dog")})
    assert file.rows == {A: Row("cat")}
    assert labels_in(file.path) == {"a.png": "cat"}


def test_undo_refuses_to_take_back_a_later_change(file):
    first, second = file.save({A: Row("cat")}), file.save({A: Row("dog")})
    with pytest.raises(ValueError, match="changed since"):
        file.undo(first)
    file.undo(second)
    file.undo(first)
    assert rows_of(file.path) == []


def test_one_file_is_open_once_under_any_name(file, tmp_path):
    (tmp_path / "alias.csv").symlink_to(file.path)
    with pytest.raises(OSError, match="open in another"):
        LabelsFile(tmp_path / "alias.csv")
