import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wass
from tests.app.labelling.small_pile import sheet_in
from wass.recipe import shortlist

SMALL = ["--model", "resnet18.a1_in1k", "--size", 32]
SIZES = {"a": 30, "b": 18, "c": 8, "=d": 4}


def clusters(sizes, seed):
    rng = np.random.default_rng(seed)
    rows = np.repeat(rng.normal(size=(len(sizes), 128)), list(sizes.values()), axis=0)
    labels = np.repeat(list(sizes), list(sizes.values()))
    return wass.Features(rows + rng.normal(size=rows.shape) / 4, labels)


SOURCE = clusters({f"s{number}": 10 for number in range(12)}, seed=1)


@pytest.fixture(autouse=True)
def pile(tmp_path, monkeypatch):
    """Four clear classes, as a table that names files which are not here."""
    monkeypatch.chdir(tmp_path)
    pile = clusters(SIZES, seed=0)
    paths = [str(tmp_path / f"{label}_{row}.png") for row, label in enumerate(pile.labels)]
    pile = replace(pile, paths=np.array(paths))
    replace(pile, labels=None).save("pile.npz")
    SOURCE.save("source.npz")
    return pile


@pytest.fixture
def run(command):
    def run(*arguments):
        status, out, error = command(*arguments)
        assert status == 0, error
        return out, error

    return run


def rows_of(sheet):
    with Path(sheet).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def truth(path):
    return Path(path).stem.split("_")[0]


def fill(sheet, label=truth, first=None):
    frame = pd.read_csv(sheet, dtype=str)
    frame["label"] = frame["label"].fillna(frame["path"][:first].map(label))
    frame.to_csv(sheet, index=False)


def test_one_image_of_each_class_with_the_class_s_share(run, pile):
    run("suggest", "source.npz", "pile.npz", "-n", 4)
    rows = rows_of("todo.csv")
    assert list(rows[0]) == ["path", "label", "share"]
    assert [(truth(row["path"]), row["label"]) for row in rows] == [(name, "") for name in SIZES]
    shares = np.array(list(SIZES.values())) / len(pile)
    np.testing.assert_allclose([float(row["share"]) for row in rows], shares, atol=1e-6)

    chosen = wass.suggest(pile, 4, SOURCE)
    assert chosen.paths.tolist() == pile.paths[chosen.rows].tolist() == [r["path"] for r in rows]


def test_the_next_sheet_holds_both_rounds_and_is_enough_to_fit(run, pile):
    run("suggest", "pile.npz", "-n", 4)
    fill("todo.csv", first=2)
    run("suggest", "pile.npz", "-n", 2, "--labels", "todo.csv", "-o", "next.csv")
    rows = rows_of("next.csv")
    assert [(truth(row["path"]), row["label"]) for row in rows] == [
        ("c", ""),
        ("=d", ""),
        ("a", "a"),
        ("b", "b"),
    ]
    fill("next.csv")
    _, error = run("fit", "source.npz", "next.csv", "--pile", "pile.npz")
    assert "also in" not in error
    model = wass.load("model.npz")
    assert model.pile_size_ == len(pile)
    assert model.score(pile, pile.labels) == 1


def test_a_later_label_replaces_an_earlier_one(run, pile):
    a, b, c = pile.paths[[0, 30, 48]]
    Path("first.csv").write_text(f"path,label\n{a},a\n{b},oops\n")
    Path("second.csv").write_text(f"path,label\n{b},worse\n{c},c\n")
    Path("review.csv").write_text(f"path,label,prediction,confidence\n{b},b,a,0.3\n{a},,a,0.4\n")
    later = ["--labels", "second.csv", "--labels", "review.csv"]
    out, error = run("fit", "first.csv", *later, "--pile", "pile.npz")
    assert wass.load("model.npz").classes_.tolist() == ["a", "b", "c"]
    assert "from 3 labelled images" in out
    assert "more than one label" not in error

    run("suggest", "pile.npz", "-n", 1, "--labels", "first.csv", *later)
    assert {row["path"]: row["label"] for row in rows_of("todo.csv")[1:]} == {
        a: "a",
        b: "b",
        c: "c",
    }


@pytest.mark.parametrize(
    "text",
    [
        b"path,label,share\nx.png,,1\ny.png,cat,0\n",
        b"Path;Label\nx.png;\xe9\n",
        b"x.png 1\ny.png 2\n",
        b"x.png,cat\n",
    ],
)
def test_a_sheet_with_labels_is_never_replaced(command, pile, text):
    Path("todo.csv").write_bytes(text)
    status, _, error = command("suggest", "pile.npz")
    assert (status, "may hold labels" in error) == (2, True)
    with pytest.raises(FileExistsError):
        wass.suggest(pile, 2).save("todo.csv")
    assert Path("todo.csv").read_bytes() == text


def test_a_blank_sheet_is_replaced(run):
    for count in (2, 3):
        run("suggest", "pile.npz", "-n", count)
        assert len(rows_of("todo.csv")) == count


def test_what_was_skipped_or_checked_is_not_offered_nor_are_copies(run, pile):
    pile.features[[10, 11, 12, 13]] = pile.features[[0, 2, 3, 14]]
    pile.save("pile.npz")
    lines = ["a,", "a,", ",skip", "a,check", ",check"]
    sheet = [f"{path},{line}" for path, line in zip(pile.paths, lines, strict=False)]
    Path("labels.csv").write_text("\n".join(["path,label,mark", *sheet]))
    run("suggest", "pile.npz", "--labels", "labels.csv", "-n", 60)
    asked = {row["path"] for row in rows_of("todo.csv") if not row["label"]}
    copies = set(pile.paths[[13, 14]])
    assert asked - copies == set(pile.paths[np.r_[5:10, 15:60]]) and len(asked & copies) == 1


def test_a_sheet_tells_excel_its_encoding(pile):
    known = replace(pile[:1], labels=np.array(["méduse"]))
    wass.suggest(pile, 2, labelled=known).save("todo.csv")
    assert Path("todo.csv").read_bytes().startswith(b"\xef\xbb\xbfpath,")
    assert rows_of("todo.csv")[-1]["label"] == "méduse"
    with pytest.raises(FileExistsError):  # it may be the only copy of that label
        wass.suggest(pile, 2).save("todo.csv")


def test_a_check_sample_is_uniform_over_labelled_images_too(pile):
    draws = [wass.suggest(pile, 15, labelled=pile[:9], check=True, seed=s).rows for s in range(800)]
    assert all(len(set(rows)) == 15 for rows in draws)
    counts = np.bincount(np.concatenate(draws), minlength=60)
    assert np.abs(counts - 200).max() < 5 * np.sqrt(800 * 0.25 * 0.75)
    assert sorted(wass.suggest(pile, 99, check=True).rows) == list(range(60))


def test_a_check_sheet_keeps_known_labels_but_no_further_rows(run, pile):
    Path("known.csv").write_text("path,label\n" + "".join(f"{p},a\n" for p in pile.paths[:30]))
    run("suggest", "pile.npz", "--check", "--labels", "known.csv", "--seed", 3)
    rows = rows_of("todo.csv")
    assert [row["path"] for row in rows] == wass.suggest(pile, check=True, seed=3).paths.tolist()
    assert [row["drawn"] for row in rows] == [f"{number} of 60" for number in range(1, 21)]
    assert {(row["check"], row["share"]) for row in rows if not row["label"]} == {("1", "0.050000")}
    assert all(row["label"] == ("a" if truth(row["path"]) == "a" else "") for row in rows)


def test_a_table_without_paths_gives_rows_in_python_alone(command, pile):
    chosen = wass.suggest(pile.features, 4)
    assert (pile.labels[chosen.rows].tolist(), chosen.paths) == (list(SIZES), None)
    assert f"row {chosen.rows[0]}" in chosen._repr_html_()
    with pytest.raises(ValueError, match="no paths"):
        chosen.save("todo.csv")
    status, _, error = command("suggest", "source.npz")
    assert (status, "needs a column 'path'" in error) == (2, True)


def test_a_feature_table_in_text_is_a_pile(run, pile):
    frame = pd.DataFrame(pile.features).add_prefix("f")
    frame.assign(path=[Path(path).name for path in pile.paths]).to_csv("pile.csv", index=False)
    run("suggest", "pile.csv", "-n", 4)
    fill("todo.csv")
    run("fit", "todo.csv", "--pile", "pile.csv")
    assert wass.load("model.npz").classes_.tolist() == sorted(SIZES)


def test_bad_calls_name_the_cause(command, pile):
    for call, cause in [
        (lambda: wass.suggest(pile, 0), "n must be"),
        (lambda: wass.suggest(pile[:0], check=True), "is empty"),
        (lambda: wass.suggest("folder"), "takes features"),
        (lambda: wass.suggest(pile.features[:, :5], 2, SOURCE), "128"),
        (lambda: wass.suggest(pile, 2, labelled=pile), "has a label already"),
        (lambda: wass.suggest(pile, 2).save("todo.xlsx"), ".csv for a sheet"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    status, _, error = command("fit", "s", "t", "--pile", "pile.npz", "--recipe", "paper")
    assert (status, "cannot learn from a pile" in error) == (2, True)


def test_a_pile_s_accuracy_comes_from_a_check_sheet_alone(run):
    run("suggest", "pile.npz", "-n", 10)
    run("suggest", "pile.npz", "-n", 25, "--check", "-o", "check.csv")
    fill("todo.csv")
    fill("check.csv")
    fit = ["fit", "source.npz", "todo.csv", "--pile", "pile.npz", "--json", "--resamples", 2]
    unjudged = json.loads(run(*fit, "--report", "report.html")[0])
    assert unjudged["accuracy"] is unjudged["by_class"] is None
    assert "suggest --check" in unjudged["details"][0]

    judged = json.loads(run(*fit, "--test", "check.csv")[0])
    taught, checked = ({row["path"] for row in rows_of(f"{s}.csv")} for s in ("todo", "check"))
    assert judged["basis"] == f"On {len(checked - taught)} test images"
    assert judged["accuracy"] == 1
    assert "Without the source: 100.0%" in " ".join(judged["details"])


def test_the_rival_learns_from_the_pile_too(pile, monkeypatch):
    shots, test = pile[::3], pile[1::3]
    model = wass.WassClassifier().fit(shots, shots.labels, wass.Source(SOURCE), pile=pile)
    assert wass.assess(model, shots, SOURCE).summary()["accuracy"] is None
    with pytest.raises(ValueError, match="pile="):
        wass.assess(model, shots, SOURCE, test)

    fitted, fit = [], wass.WassClassifier.fit
    monkeypatch.setattr(
        wass.WassClassifier, "fit", lambda m, *a, **k: fitted.append(m) or fit(m, *a, **k)
    )
    wass.assess(model, shots, SOURCE, test, pile)
    assert [(rival.source_used_, rival.pile_size_) for rival in fitted] == [(False, len(pile))]


@pytest.fixture
def images(write_folder):
    return write_folder(Path("pile"), {"train/legs": 1, "test/feet": 7}, count=6)


def folder_of(path):
    return Path(path).parent.name


def test_chosen_labels_give_no_accuracy_even_without_a_pile(run, command, images):
    run("suggest", images, "-n", 6, *SMALL)
    fill("todo.csv", folder_of)
    assert "No accuracy is given" in run("fit", "todo.csv", *SMALL)[0]
    run("embed", "todo.csv", "-o", "chosen.npz", *SMALL)
    chosen = wass.read("chosen.npz")
    model = wass.WassClassifier("target-only").fit(chosen, chosen.labels)
    assert wass.assess(model, chosen).summary()["accuracy"] is None
    status, _, error = command("compare", "chosen.npz", "--shots", 1)
    assert (status, "no random sample" in error) == (2, True)

    pd.read_csv("todo.csv").drop(columns="share").to_csv("plain.csv", index=False)
    assert "Leaving out each" in run("fit", "plain.csv", *SMALL)[0]
    assert "the accuracy is biased" in run("fit", "plain.csv", "--test", "todo.csv", *SMALL)[0]


def test_a_check_embeds_nothing_and_a_pile_s_folders_mean_nothing(run, images, embedded):
    (images / "train" / "broken.png").write_text("no image")
    _, error = run("suggest", "missing source", images, "--check", "-o", "check.html")
    assert (embedded, error) == ([], "")
    pictures = sheet_in("check.html")["pictures"]
    assert (len(pictures), sum("base64,/9j/" in picture for picture in pictures)) == (13, 12)


def test_a_notebook_shows_the_pictures(images):
    paths = np.array(sorted(images.rglob("*.png")), str)
    pile = replace(clusters({"a": 8, "b": 4}, seed=0), paths=paths)
    html = wass.suggest(pile, 2)._repr_html_()
    assert (html.count("base64,/9j/"), html.count("66.7%")) == (2, 1)


def test_suggest_and_fit_embed_one_sample_of_the_source(
    run, images, write_folder, embedded, monkeypatch, tmp_path
):
    monkeypatch.setenv("WASS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shortlist, "SMALL_SOURCE", 100)
    monkeypatch.setattr(shortlist, "_FINALISTS", 3)
    monkeypatch.setattr(shortlist, "_IMAGES", 24)
    monkeypatch.setattr(shortlist, "_SHORT_LIST", 10)
    write_folder(Path("source"), {f"c{label}": label for label in range(10)}, count=12, start=6)
    run("suggest", "source", images, "-n", 4, *SMALL)
    first = sum(embedded)
    assert first < 100

    # As Label Studio exports files that were uploaded to it.
    for row, path in enumerate(sorted(images.rglob("*.png"))):
        path.rename(path.with_name(f"{folder_of(path)} {row}.png"))
    Path("export.csv").write_text(
        "annotation_id,choice,image\n"
        "1,feet,/data/upload/1/0a1b2c3d-feet_0.png\n2,legs,/data/upload/1/0a1b2c3d-legs_7.png\n"
    )
    out, error = run("fit", "source", "export.csv", "--pile", images, "--json", *SMALL)
    assert json.loads(out)["sample"] == {"images": first - 12, "of": 120}
    assert sum(embedded) == first
    assert "also in" not in error
