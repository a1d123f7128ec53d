import pytest

from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path

pytestmark = pytest.mark.filterwarnings("error")
PILE = ["pile/day 1/a.jpg", "pile/day 2/a.jpg", "pile/day 2/é (1).png"]
A, B, C = PILE
STUDIO = "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at\n"


@pytest.fixture
def read(tmp_path):
    for name in PILE:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def read(text, labelled=False, with_pile=False):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        pile = [tmp_path / name for name in PILE] if with_pile else []
        item = open_path(tmp_path / "sheet.csv", ReadingFlags(), labelled, pile)
        names = [image.relative_to(tmp_path).as_posix() for image in item.images]
        return names, None if item.labels is None else item.labels.tolist()

    return read


def exported(*rows):
    when = "2025-03-01T10:00:00.123456Z"
    lines = (
        f'{n},1,"{label}",{when},{n},{url},2.5,{when}\n' for n, (url, label) in enumerate(rows)
    )
    return STUDIO + "".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        f"path,label,share\n{A},'=1+1,0.75\n{C},7,0.25\n",
        f"path,label,share,check\n{A},'=1+1,0.75,0\n{C},7,0.25,1\n",
        f"path,guess,label,share\n{A},3,'=1+1,0.75\n{C},cat,7,0.25\n",
        f"\ufeffpath;label;share;;\r\n;;;;\r\n{A};'=1+1;0,75;;\r\n\r\n{C};7;0,25;;\r\n",
        f"Path;Label;Share\n{A};=1+1;75,0 %\n{C};7;25%\n",
        exported((f"/data/local-files/?d={A}", "=1+1"), ("/data/local-files/?d=" + C, "7")),
        exported((A, "=1+1"), ("/data/local-files/?d=pile/day%202/%C3%A9%20(1).png", "7")),
    ],
)
def test_a_sheet_is_a_list_of_images(read, text):
    assert read(text) == ([A, C], ["=1+1", "7"])


def test_features_beside_a_share_are_still_features(read):
    assert read(f"path,label,share,f0,f1\n{A},cat,0.5,1.5,2.5\n") == ([], ["cat"])


def test_an_empty_sheet_has_no_labels(read):
    text = f"path,label,share\n{A},,0.5\n{B}, ,0.5\n"
    assert read(text) == ([A, B], None)
    with pytest.raises(ValueError, match="needs a label"):
        read(text, labelled=True)


def test_a_half_filled_sheet_gives_its_labelled_rows_or_all_without_labels(read):
    text = f"path,label,share\n{A},,0.5\n{B},cat,0.3\n{C},,0.2\n"
    with pytest.warns(UserWarning, match="2 of the 3 rows .* left out"):
        assert read(text, labelled=True) == ([B], ["cat"])
    with pytest.warns(UserWarning, match="2 of the 3 rows .* read as unlabelled"):
        assert read(text) == (PILE, None)


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ("/home/else/photos/day 2/a.jpg", B),
        ("D:\\photos\\day 1\\a.jpg", A),
        ("e\u0301 (1).png", C),
        ("/data/local-files/?d=day%201/a.jpg", A),
        ("/data/upload/1/0a1b2c3d-%C3%A9_1.png", C),
    ],
)
def test_files_that_have_moved_are_found_in_the_pile(read, written, file):
    text = exported((written, "cat"))
    assert read(text, with_pile=True) == ([file], ["cat"])
    with pytest.raises(FileNotFoundError, match="line 2"):
        read(text)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a.jpg", "cat")], "line 2: a.jpg could be .*day 1.* or .*day 2"),
        ([("/data/upload/1/0a1b2c3d-a.jpg", "cat")], "could be .*day 1.* or .*day 2"),
        ([("x/é (1).png", "cat"), ("y/é (1).png", "dog")], "line 3: both x.* and y"),
        ([("é_1.png", "cat")], "line 2: there is no file"),
        ([(A, '{""choices"": [""cat"", ""dog""]}')], "line 2 has several labels"),
    ],
)
def test_what_is_ambiguous_or_absent_is_refused(read, rows, message):
    with pytest.raises((ValueError, OSError), match=message):
        read(exported(*rows), with_pile=True)
