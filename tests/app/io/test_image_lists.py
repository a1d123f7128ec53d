import gzip

import pytest

from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path
from wass.app.io.sheets import read_sheet

FILES = ["a b/1.jpg", "é/2, x.PNG"]
A, B = FILES


@pytest.fixture
def read(tmp_path):
    for name in FILES:
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()

    def read(text, name="list.txt", **options):
        data = text if isinstance(text, bytes) else text.encode()
        (tmp_path / name).write_bytes(data)
        if read_sheet(tmp_path / name, ReadingFlags(**options)) is None:
            return None
        item = open_path(tmp_path / name, ReadingFlags(**options))
        return item.images, None if item.labels is None else item.labels.tolist()

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"{A} 007\n{B} NA", {}),
        (f"{A}, 007, 0\n{B}, NA, 0\n", {}),
        (f"{A}, 0, 007\n{B}, 0, NA\n", {"label_column": "3"}),
        (f"{A}\t007\n{B}\tNA\n", {}),
        (f'"{A}";"007"\n;\n"{B}";"NA"\n', {}),
        (f"\ufeff\r\n./{A}  007 \r\n\r\n{B} NA\r\n", {}),
        (f"{A} 007\n{B} NA\n".replace("/", "\\"), {}),
        (f"{A} 007\na b/._1.jpg 007\n{B} NA\n", {}),
        (f"sep=;\n{A};007\n{B};NA\n", {}),
        (f"path label\n{A} 007\n{B} NA\n", {}),
        (f"{A} 007\n{B} NA\n".encode("utf-16"), {"encoding": "utf-16"}),
        (gzip.compress(f"{A} 007\n{B} NA\n".encode(), mtime=0), {"name": "list.txt.gz"}),
        (f'path,label\n{A},007\n"{B}",NA\n', {}),
        (f"\ufeffLabel;Image;split\r\n007;{A};train\r\n\r\nNA;{B};train\r\n", {"name": "l.csv"}),
        (f',id,filename,label\n0,5,{A},007\n1,9,"{B}",NA\n', {}),
        (f'My images, 2024\npath,label\n{A},007\n"{B}",NA\n', {"skip_rows": 1}),
        (f"file\tspecies\n{A}\t007\n{B}\tNA\n", {"label_column": "species"}),
        (f'path,label,width\n{A},007,64\n"{B}",NA,64\n', {"columns": "path"}),
        (f'path,label,sample_weight\n{A},007,0.5\n"{B}",NA,0.5\n', {}),
    ],
)
def test_awkward_lists_give_the_clean_result(read, tmp_path, text, options):
    assert read(text, **options) == ([tmp_path / name for name in FILES], ["007", "NA"])


def test_words_are_one_label_and_numbers_several(read):
    assert read(f"{A} golden retriever\n{B} 3 1\n")[1] == ["golden retriever", "3"]


def test_signed_attributes_need_a_column(read):
    text = f"{A} 1 -1 0\n{B} -1  1 0\n"
    with pytest.raises(ValueError, match=r"line 1 has several signed numbers.*--label-column"):
        read(text)
    assert read(text, label_column="3")[1] == ["-1", "1"]
    assert read(f"{A} -1\n{B} 1\n")[1] == ["-1", "1"]


def test_columns_that_make_every_line_a_class_are_warned_of(read):
    with pytest.warns(UserWarning, match="a class of its own, such as 'cat 4 9'"):
        read(f"{A} cat 4 9\n{B} cat 5 2\n{A} dog 7 7\n")


def test_a_list_may_be_absolute_and_unlabelled(read, tmp_path):
    assert read(f"{tmp_path / A}\n") == ([tmp_path / A], None)


def test_images_may_lie_in_the_folder_that_the_list_is_named_after(read, tmp_path):
    assert read("1.jpg 5\n", "a b_labels.txt") == ([tmp_path / A], ["5"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{A} 0\n\ngone.jpg 1\n", r"list.txt, line 3: there is no file \S*gone.jpg \(1 of 2"),
        (f"path,label\n{A},0\ngone.jpg,1\n", r"line 3: there is no file \S*gone.jpg.*--skip-bad"),
        (f"{A} 0\n{B}\n", "line 2 has no label"),
        (f"path,label\n{A},0\n,1\n", "line 3 has no path"),
        (f"path,label\n{A},0\n{A},a,b\n", "line 3 has 3 cells"),
        (f"{A} 0 1 0\n{B} 1 0 0\n", "a 0 or a 1 for each class"),
        (f"{A},0,1\n{B},1,0\n", "a 0 or a 1 for each class"),
        (f"{A} 1 1 0\n{B} 0 0 1\n", "a 0 or a 1 for each class"),
        (f'{A} ["a", "b"]\n', "line 1 has several labels"),
        (f"{A} 0\nREADME 1\n", "line 2 does not start with an image"),
        (f"{A} 0\n{B} 1\n".encode("cp1252"), "--encoding"),
    ],
)
def test_a_fault_is_named_with_its_line(read, text, message):
    with pytest.raises((ValueError, OSError), match=message):
        read(text)


def test_labels_spelt_nearly_alike_are_warned_of(read):
    with pytest.warns(UserWarning, match="'cat' and 'cat.' count as different"):
        read(f"{A} cat\n{B} cat.\n")


def test_a_column_of_one_hot_lines_can_be_chosen(read):
    assert read(f"{A} 0 1 0\n{B} 1 0 0\n", label_column="3")[1] == ["1", "0"]


@pytest.mark.parametrize(
    "text",
    ["", "label,f0\ncat,1\n", f"path,label,f0\n{A},cat,1\n", f"{A},0.5,0.25\n", f"{A} 0.5 0.25\n"],
)
def test_a_feature_table_is_no_list(read, text):
    assert read(text) is None
