import hashlib

import numpy as np
import pandas as pd
import pytest

from wass.app.io.class_names import one_spelling
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import Input, open_path, spelt_alike
from wass.base.features import Features
from wass.base.labels import text_labels

pytestmark = pytest.mark.filterwarnings("error")
PILE = ["pile/day 1/a.jpg", "pile/day 2/a.jpg", "pile/day 2/é (1).png"]
A, B, C = PILE
STUDIO = "annotation_id,annotator,choice,created_at,id,image,lead_time,updated_at\n"


@pytest.fixture
def opened(tmp_path):
    for name in PILE:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()

    def opened(text, labelled=False, with_pile=False, **flags):
        (tmp_path / "sheet.csv").write_bytes(text.encode())
        pile = [tmp_path / name for name in PILE] if with_pile else []
        return open_path(tmp_path / "sheet.csv", ReadingFlags(**flags), labelled, pile)

    return opened


@pytest.fixture
def read(opened, tmp_path):
    def read(*given, **options):
        item = opened(*given, **options)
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
        f"Reef survey, 2024\n\npath,label,share\n{A},=1+1,0.75\n{C},7,0.25\n",
        f"\ufeffsep=;\r\npath;label\r\n{A};=1+1\r\n{C};7\r\n",
        f"Title\npath\tlabel\n{A}\t=1+1\n{C}\t7\n",
        f"path,label,share\n(file),(species),%\n{A},=1+1,0.75\n{C},7,0.25\n",
        f"path,label,depth\n,,m\n{A},=1+1,3.5\n{C},7,0.25\n",
        f"path,label,share,rater1\n{A},=1+1,0.75,cat\n{C},7,0.25,dog\n",
        f"path,label,rater1,rater2\n{A},=1+1,1,2\n{C},7,2,2\n",
        f"path,label,lat,lon,note,Note\n{A},=1+1,51.5,0.1\n{C},7,48.9,2.3,a,b\n",
        f"path,label,{','.join('abcdefghijklmnopqrst')}\n{A},=1+1,x\n{C},7,y\n",
        f"path,prediction,{','.join(f'p({n})' for n in range(20))},label\n"
        f"{A},3{',0.05' * 20},=1+1\n{C},3{',0.05' * 20},7\n",
        "file,folder,label\na.jpg,pile/day 1,=1+1\né (1).png,pile\\day 2,7\n",
        f"annotation_id,choice,id,label,lead_time,path,share\n1,=1+1,1,,2.5,{A},0.7\n2,,2,7,1.5,{C},\n",
        exported((A, "=1+1"), (C, "7")).replace(",image,", ",image_url,"),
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
        ("upload/1/0a1b2c3d-é_1.png", C),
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
        ([("x/é (1).png", "cat")], "line 2: there is no file"),
        ([(f"/data/upload/1/0a1b2c3{n}-é_1.png", "cat") for n in "12"], "line 3: both"),
        ([("/data/upload/1/0a1b2c3d-z.jpg", "cat")], "uploaded to Label Studio"),
        ([("https://example.org/z.jpg", "cat")], "is an address"),
        ([(A, '[""cat"", ""dog""]')], "line 2 has several labels"),
        ([(A, "['cat']")], "a label as JSON"),
        ([("é_1.png", "cat")], "line 2: there is no file"),
        ([(A, '{""choices"": [""cat"", ""dog""]}')], "line 2 has several labels"),
    ],
)
def test_what_is_ambiguous_or_absent_is_refused(read, rows, message):
    with pytest.raises((ValueError, OSError), match=message):
        read(exported(*rows), with_pile=True)


@pytest.mark.parametrize("file", ["0a1b2c3d-z.jpg", "upload/1/0a1b2c3d-z.jpg", "z.jpg"])
@pytest.mark.parametrize("start", ["/data/", "", "http://localhost:8080/data/"])
def test_an_upload_that_is_there_is_found(read, tmp_path, file, start):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    assert read(exported((f"{start}upload/1/0a1b2c3d-z.jpg", "cat"))) == ([file], ["cat"])


def files_of(sheet, text, pile, with_folder=True):
    sheet.write_text(text)
    files = [pile] * with_folder + sorted(pile.rglob("*.jpg"))
    return open_path(sheet, ReadingFlags(), True, files).images


@pytest.mark.parametrize("with_folder", [True, False])
@pytest.mark.parametrize("folder_remains", [True, False])
@pytest.mark.parametrize("start", ["{}/pile/", "pile/", "", "/moved/from/"])
@pytest.mark.parametrize("others", [[], ["day2/IMG_1.jpg"]])
def test_a_deleted_photos_label_never_goes_to_its_namesake(
    tmp_path, start, others, folder_remains, with_folder
):
    for folder in ["day2"] + ["day1"] * folder_remains:
        (tmp_path / "pile" / folder).mkdir(parents=True)
    for name in ("IMG_0.jpg", "IMG_1.jpg"):
        (tmp_path / "pile" / "day2" / name).touch()
    rows = "".join(f"{start.format(tmp_path)}{name},crab\n" for name in ["day1/IMG_0.jpg", *others])
    with pytest.raises(
        FileNotFoundError, match=r"line 2: there is no file .*day1.IMG_0.jpg \(1 of"
    ):
        files_of(tmp_path / "s.csv", f"path,label\n{rows}", tmp_path / "pile", with_folder)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nIMG_0.jpg,crab\nIMG_5.jpg,crab\n",
        "file,folder,label\nIMG_0.jpg,day1,crab\n",
        "file,camera,label\nIMG_0.jpg,day1,crab\nIMG_1.jpg,day2,crab\n",
    ],
)
def test_a_name_alone_does_not_match_if_the_list_says_where_it_was(tmp_path, text):
    (tmp_path / "day2").mkdir()
    for name in ("IMG_5.jpg", "day2/IMG_0.jpg", "day2/IMG_1.jpg"):
        (tmp_path / name).touch()
    with pytest.raises(FileNotFoundError, match="line 2"):
        files_of(tmp_path / "s.csv", text, tmp_path)


def test_a_column_of_cameras_tells_namesakes_apart(read):
    text = "file,camera,label\na.jpg,day 2,cat\na.jpg,day 1,dog\n"
    assert read(text, with_pile=True) == ([B, A], ["cat", "dog"])


def test_a_pile_that_was_renamed_is_found_unless_its_old_folder_remains(tmp_path):
    (pile := tmp_path / "new").mkdir()
    (pile / "a.jpg").touch()
    text = f"path,label\n{tmp_path}/old/a.jpg,cat\n"
    assert files_of(tmp_path / "s.csv", text, pile) == [pile / "a.jpg"]
    (tmp_path / "old").mkdir()
    with pytest.raises(FileNotFoundError):
        files_of(tmp_path / "s.csv", text, pile)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        (f"path,label,Label\n{A},cat,dog\n", {}, "two columns named 'label'"),
        (f"path,prediction,p(a)\n{A},a,1.0\n", {"label_column": "prediction"}, "predictions"),
        (f"path,label,mark\n{A},a,check\n{B},a,chek\n", {}, "line 3 has the mark 'chek'"),
        (f"path,label,mark\n{A},a,check\n", {}, "no labels but those of its rows marked"),
        (f'path,label\n{A},"cat\n{B},dog\n', {}, "a quote that is not closed, above line 3"),
        (f"path,species,share\n{A},cat,0.5\n", {"labelled": True}, "name the --label-column"),
        (f"Title\npath,label\n{A},cat\n", {"labelled": True, "label_column": "x"}, "needs a label"),
        (f"path,label\n,cat\n{A},cat\n", {}, "line 2 has no path"),
        (f"path,label\nIMG_7,heron\n{A},cat\n", {}, "line 2: there is no file"),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused(read, text, flags, message):
    with pytest.raises((ValueError, OSError), match=message):
        read(text, **flags)


@pytest.mark.parametrize(
    ("columns", "cells", "chosen"),
    [
        ("share", "0.5", True),
        ("prediction,confidence", "cat,0.5", True),
        ("mark", "", True),
        ("share,check", "0.5,1", False),
        ("confidence", "0.9", False),
        ("mark", "striped", False),
    ],
)
def test_only_our_own_columns_make_a_sheet_chosen(opened, columns, cells, chosen):
    item = opened(f"path,label,{columns}\n{A},cat,{cells}\n")
    assert (item.chosen, len(item.images)) == (chosen, 1)


@pytest.mark.parametrize("labelled", [True, False])
def test_checks_and_skips_are_set_apart(opened, tmp_path, labelled):
    for name in "abc":
        (tmp_path / f"{name}.jpg").touch()
    rows = [f"{C},dog,Check,1", f"{A},cat,", "gone.jpg,,skip", f"{B},junk,junk", "c.jpg,,check"]
    rows += ["a.jpg,dog,confirmed", "b.jpg,cat,check"]
    item = opened("\r\n".join(["\ufeffpath,label,mark,revision", *rows]), labelled)
    assert item.images == [tmp_path / name for name in (A, B, "a.jpg")]
    assert item.labels.tolist() == ["cat", "junk", "dog"] and item.chosen
    checks = [(C, "dog"), ("c.jpg", ""), ("b.jpg", "cat")]
    assert list(item.checks.items()) == [(tmp_path / name, label) for name, label in checks]
    assert item.skips == [tmp_path / "gone.jpg"]


def test_a_label_does_not_pass_to_a_picture_that_took_the_files_place(read, tmp_path):
    noted = f"sha256:{hashlib.sha256(b'').hexdigest()[:16]}"
    (tmp_path / B).write_text("another picture")
    with pytest.warns(UserWarning, match="left out 1 rows .* have changed"):
        found = read(f"path,label,mark,hash\n{A},cat,,{noted}\n{B},dog,,{noted}\n{C},fox,,\n")
    assert found == ([A, C], ["cat", "fox"])


def test_a_workbook_is_read_from_the_worksheet_that_has_labels(opened, tmp_path):
    rows = pd.DataFrame({"Path": PILE, "Label": ["NA", 7, "007"], "share": 0.5})
    with pd.ExcelWriter(book := tmp_path / "sheet.xlsx") as writer:
        pd.DataFrame([["How to fill it in"]]).to_excel(writer, sheet_name="Notes", index=False)
        rows.to_excel(writer, sheet_name="Labels", startrow=2, startcol=1, index=False)
    item = open_path(book, ReadingFlags())
    assert item.images == [tmp_path / name for name in PILE]
    assert item.labels.tolist() == ["NA", "7", "007"]
    with pd.ExcelWriter(book, mode="a") as writer:
        rows.to_excel(writer, sheet_name="More")
    with pytest.raises(ValueError, match="worksheets 'Labels', 'More'"):
        open_path(book, ReadingFlags())


def test_case_and_spacing_are_one_class_on_a_sheet(read):
    with pytest.warns(UserWarning, match="'Sea  Star' and 'sea star' .as 'sea star'"):
        _, labels = read(f"path,label\n{A},Sea  Star\n{B},sea star\n{C},sea star\n")
    assert labels == ["sea star"] * 3


def test_of_equally_common_spellings_the_first_is_kept():
    with pytest.warns(UserWarning, match="one class"):
        assert one_spelling([["crab"], ["CRAB"]]) == {"crab": "crab", "CRAB": "crab"}


def test_the_names_of_folders_stay_apart_on_a_sheet(read, tmp_path):
    for name in ("x/Cardigan", "y/cardigan"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "a.jpg").touch()
    with pytest.warns(UserWarning, match="count as different classes"):
        _, labels = read("path,label\nx/Cardigan/a.jpg,Cardigan\ny/cardigan/a.jpg,cardigan\n")
    assert labels == ["Cardigan", "cardigan"]


def test_one_rule_holds_over_all_the_sheets_and_their_checks(opened, tmp_path):
    folder = Input("folder", text_labels(["Crab", "Eel", "eel"]))
    first = opened(f"path,label\n{A},001\n{B},crab\n{C},eel\n")
    second = opened(f"path,label,mark\n{A},1,\n{B},Fox,\n{C},CRAB,check\n")
    with pytest.warns(UserWarning, match="one class is made of '001' and '1'"):
        found = spelt_alike([folder, first, second], known=["fox"])
    labels = [item.labels.tolist() for item in found]
    assert labels == [["Crab", "Eel", "eel"], ["001", "Crab", "eel"], ["001", "fox"]]
    assert found[2].checks == {tmp_path / C: "Crab"}


@pytest.mark.parametrize(
    "sheets",
    [
        [["a"], ["A"]],
        [["Aa", "AA", "aa"]],
        [["007", "7"], ["7"]],
        [["1.1"], ["1.10"]],
        [["bin 1 12"], ["bin 11 2"]],
        [["banana"], ["bananna"]],
    ],
)
def test_labels_that_may_be_meant_to_differ_stay_apart(sheets):
    assert all(typed == name for typed, name in one_spelling(sheets).items())


def test_a_models_float_classes_do_not_respell_a_sheet(opened):
    (item,) = spelt_alike([opened(f"path,label\n{A},3\n")], known=np.array([3.0, 7.0]))
    assert item.labels.tolist() == ["3"]


def test_an_input_of_a_table_and_images_has_the_paths_of_both(tmp_path):
    table = Features(np.ones((1, 2)), paths=np.array(["/saved.jpg"]))
    both = Input("two piles", None, table, [tmp_path / "new.jpg"])
    assert both.paths.tolist() == ["/saved.jpg", str(tmp_path / "new.jpg")]
