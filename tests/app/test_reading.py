import numpy as np
import pandas as pd
import pytest

import wass
from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import open_path
from wass.base.labels import text_labels

SMALL = {"model": "resnet18.a1_in1k", "size": 32}
ROWS = np.random.default_rng(0).normal(size=(6, 3))
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"]).assign(label=[3, 7] * 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_folder):
    return write_folder(tmp_path_factory.mktemp("images") / "shop", {"shirt": 0, "shoe": 7})


@pytest.fixture(scope="module")
def target(folder):
    return wass.embed(folder, layers=True, **SMALL)


def test_every_kind_of_table_gives_the_same_features(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", sep=";", decimal=",")
    FRAME.to_parquet(tmp_path / "t.parquet")
    np.savez(tmp_path / "t.npz", X=ROWS, y=FRAME.label)
    np.save(tmp_path / "t.npy", ROWS)
    np.save(tmp_path / "t_labels.npy", FRAME.label)
    for suffix in ("csv", "parquet", "npz", "npy"):
        table = wass.read(f"{tmp_path}/t.{suffix}", decimal=",")
        assert (table.features == ROWS).all() and table.labels.tolist() == ["3", "7"] * 3
    assert repr(table) == "<Features: 6 rows, 2 classes, 3 features>"


def test_images_are_embedded_like_features_or_a_model(folder, target):
    model = wass.WassClassifier("layers-only").fit(target, target.labels)
    for like, layers in ((target, True), (model, model.layers_used_)):
        found = wass.read(folder, like=like)
        assert (found.features == target.features).all() and found.backbone == target.backbone
        assert bool(found.layers) == layers
    assert repr(target).startswith(
        "<Features: 8 images, 2 classes, 512 features and 2 early layers from resnet18.a1_in1k"
    )


def test_columns_follow_like(tmp_path):
    FRAME.to_csv(tmp_path / "one.csv")
    FRAME[["c", "a", "b"]].to_csv(tmp_path / "two.csv")
    found = wass.read(tmp_path / "two.csv", like=wass.read(tmp_path / "one.csv"))
    assert (found.features == ROWS).all()


def test_several_sources_are_named_and_share_a_backbone(tmp_path, folder, target):
    target[:4].save(tmp_path / "saved.npz")
    found = wass.read(folder, tmp_path / "saved.npz")
    assert found.labels.tolist() == ["saved/shirt"] * 4 + ["shop/shirt"] * 4 + ["shop/shoe"] * 4
    assert (found.features[4:] == target.features).all()


def test_a_sample_leaves_out_most_of_the_far_classes(tmp_path, write_folder, target, monkeypatch):
    monkeypatch.setattr("wass.recipe.shortlist.SMALL_SOURCE", 10)
    monkeypatch.setattr("wass.recipe.shortlist._FINALISTS", 1)
    write_folder(tmp_path, {"shirt": 0, "shoe": 7, "trousers": 1}, count=12, start=4)
    far = np.flatnonzero((whole := wass.read(tmp_path, like=target)).labels == "trousers")
    with monkeypatch.context() as patch:  # with three classes, the recipe's cap would weigh all
        patch.setattr(
            "wass.recipe.shortlist.capped_selection", lambda *given, **_: wass.select(*given[:3])
        )
        found = wass.read(tmp_path, sample_for=target[target.labels == "shoe"])
    assert (found.labels == "shoe").sum() == len(far) > (found.labels == "trousers").sum()
    assert (found.features == whole[np.isin(whole.paths, found.paths)].features).all()
    assert len(found.layers) == 2


def test_an_image_needs_no_suffix(tmp_path, folder, target):
    (tmp_path / "photo").write_bytes((folder / "shirt" / "0.png").read_bytes())
    assert (wass.read(tmp_path / "photo", like=target).features == target.features[:1]).all()


def test_what_does_not_fit_is_refused(tmp_path, folder, target):
    FRAME.to_csv(table := tmp_path / "t.csv")
    for call, message in [
        (lambda: wass.read([table]), "one path or several"),
        (lambda: wass.read(table, like=ROWS), "Features or a fitted model"),
        (lambda: wass.read(folder, like=wass.read(table)), "which backbone"),
        (lambda: wass.read(folder / "shoe", labelled=True), "needs labels"),
        (lambda: wass.read(folder, like=target, model=SMALL["model"], size=40), "--size 40"),
        (lambda: wass.embed(table), "use wass.read"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def sheet(folder, tmp_path, **columns):
    paths = [str(path) for path in sorted(folder.glob("*/*.png"))]
    frame = pd.DataFrame({"path": paths, "label": ["shirt"] * 4 + ["shoe"] * 4} | columns)
    frame.to_csv(tmp_path / "list.csv", index=False)
    return tmp_path / "list.csv"


@pytest.mark.parametrize(
    "columns",
    [
        {"fold": [0, 1] * 4},
        {"width": 28, "height": [28, 30] * 4, "aspect": 0.9},
        {"area": [90, 70] * 4, "perimeter": 35.5},
        {"kilobytes": np.linspace(0.4, 0.6, 8)},
        {"fold": [0, 1] * 4, "split": "train"},
    ],
)
def test_folds_and_sizes_are_not_taken_for_features(folder, target, tmp_path, columns):
    file = sheet(folder, tmp_path, **columns)
    assert (wass.read(file, like=target).features == target.features).all()
    pd.read_csv(file).drop(columns="label").to_csv(file, index=False)
    with pytest.raises(ValueError, match="pass --columns 'path'"):
        wass.read(file)
    assert (wass.read(file, columns="path", like=target).features == target.features).all()
    assert wass.read(file, columns=(first := next(iter(columns)))).columns == (first,)


@pytest.mark.parametrize(
    "columns",
    [
        {"f0": [0, 1] * 4, "f1": 3},
        {"x1": [90, 70] * 4, "x2": 35.5, "x3": 0.8},
        {f"count of {letter}": 2 for letter in "abcdefghijklmnopqrstuvwxyz"},
    ],
)
def test_feature_tables_keep_their_paths(folder, target, tmp_path, columns):
    table = wass.read(sheet(folder, tmp_path, **columns))
    assert table.columns == tuple(columns) and table.paths.tolist() == target.paths.tolist()


def test_a_command_says_how_it_read_each_input(command, folder, tmp_path):
    FRAME.to_csv(table := tmp_path / "t.csv")
    listed, small = sheet(folder, tmp_path), ("--model", SMALL["model"], "--size", 32)
    for path, said in [
        (table, "a table of 6 rows and the features a, b, c, with 2 classes"),
        (listed, "a list of 8 images, with 2 classes"),
        (folder / "shoe", "a folder of 4 images, with no labels"),
    ]:
        status, _, error = command("embed", path, "-o", tmp_path / "out.npz", *small)
        assert (status, error) == (0, f"Read {path} as {said}\n")


def test_class_numbers_are_the_same_from_every_file(tmp_path):
    floats = FRAME.assign(label=FRAME.label.astype(float))
    floats.to_csv(tmp_path / "a.csv")
    floats.to_parquet(tmp_path / "a.parquet")
    np.savez(tmp_path / "a.npz", X=ROWS, y=floats.label)
    np.save(tmp_path / "a.npy", ROWS)
    np.savetxt(tmp_path / "a_labels.txt", FRAME.label)
    (tmp_path / "a.png").touch()
    (tmp_path / "a.txt").write_text("a.png 3.0\na.png 7.0\n" * 3)
    (tmp_path / "a.tsv").write_text("path\tlabel\n" + "a.png\t3,0\na.png\t7\n" * 3)
    for suffix in ("csv", "parquet", "npz", "npy", "txt", "tsv"):
        assert open_path(tmp_path / f"a.{suffix}", ReadingFlags()).labels.tolist() == ["3", "7"] * 3


def test_a_model_of_float_classes_agrees_with_a_files_labels(command, tmp_path):
    rows, labels = np.repeat(np.eye(2), 3, axis=0) + ROWS[:, :2] / 100, [3.0] * 3 + [7.0] * 3
    wass.WassClassifier("target-only").fit(rows, labels).save(tmp_path / "model.npz")
    np.savez(tmp_path / "rows.npz", X=rows + 0.01, y=labels)
    assert "6 of 6 agree" in command("predict", tmp_path / "model.npz", tmp_path / "rows.npz")[2]


@pytest.mark.parametrize("labels", [["0.5", "1.0"], ["007", "7"], ["1.0", "cat"], ["1e5", "1,000"]])
def test_other_labels_stay_as_written(labels):
    assert text_labels(labels).tolist() == labels
