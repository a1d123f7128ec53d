"""Every notebook in notebooks/runs, on its grid in canaries/, still gives the rows kept there.

After changing a method on purpose, run this file with `--remake` to write its rows anew.
"""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from scipy.io import savemat

from notebooks.lab.currency import TRAININGS
from notebooks.lab.glyphs import GREEK, glyphs, write_folder
from wass.base.paths import data_dir
from wass.experiments import recheck
from wass.experiments.results import gather, read_table
from wass.experiments.runner import execute_all

ROOT = Path(__file__).parents[2]
TINY = Path("notebooks/runs/canaries")  # from the root, as their records name their grids
COMMITTED = {"split": "table1", "label_shift": "digits"}  # elsewhere, the notebook's own name
# Which image is labelled next can turn on rounding too. These notebooks get a wide tolerance, and
# these columns of theirs are left to the bounds in their own tests.
CHAOTIC = TRAININGS | {
    "archive": "accuracy accuracy_last_layer marked",  # as can the mix that a rehearsal keeps
    "counts": "accuracy classes_found error width coverage coverage_largest coverage_smallest",
    "pile": "accuracy confidence classes_found",
    "tuned": "accuracy trained",  # some processors train in bfloat16, and others in float32
    "whole_pile": "accuracy accuracy_new unseen unseen_estimate gain confidence confidence_new",
}
ADVICE = "see 'Rechecking a row' in book/batches.md"


def write_digits(data, sample):
    """Clothes stand in for digits, with other images in each domain."""
    listing = []
    for label in range(10):
        for number, row in enumerate(np.flatnonzero(sample.labels == label)[:61]):
            name = f"{label}_{number}.png"
            folder = data / f"{('mnist', 'usps')[number % 2]}/train/{label}"
            if number == 60:
                folder = data / "mnist-m/mnist_m_train"
                listing.append(f"{name} {label}")
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(sample.pictures[row]).save(folder / name)
    (data / "mnist-m/mnist_m_train_labels.txt").write_text("\n".join(listing))


def write_descriptors(data):
    """Ten far-apart clusters in each domain."""
    rng, labels = np.random.default_rng(0), np.arange(120) % 10
    kinds = ("surf", "{}_SURF_L10", "Caltech10", "fts"), ("decaf", "{}_decaf", "caltech", "feas")
    for kind, pattern, caltech, key in kinds:
        (folder := data / f"office-caltech-{kind}").mkdir()
        for domain in (caltech, "amazon", "webcam", "dslr"):
            rows = 20 * np.eye(50)[labels] + rng.normal(size=(120, 50))
            savemat(folder / f"{pattern.format(domain)}.mat", {key: rows, "labels": labels + 1})


def write_characters(data):
    """Letters stand in for Omniglot. A run's test items are its shots, in another order."""
    write_folder(data / "omniglot/images_background/greek", GREEK[:6], 4)
    (run := data / "lake/run01").mkdir(parents=True)
    for number, letter in enumerate("mixo"):
        picture = ImageOps.invert(next(glyphs(ord(letter), 1)))
        picture.save(run / f"class{number}.png")
        picture.save(run / f"item{(number + 1) % 4}.png")
    pairs = (f"run01/item{item}.png run01/class{(item - 1) % 4}.png" for item in range(4))
    (run / "class_labels.txt").write_text("\n".join(pairs))


@pytest.fixture(scope="module")
def home(tmp_path_factory, sample):
    root = tmp_path_factory.mktemp("tiny")
    write_digits(root / "data", sample)
    write_descriptors(root / "data")
    write_characters(root / "data")
    if (weights := data_dir() / "weights").is_dir():
        (root / "data" / "weights").symlink_to(weights)
    return root


@pytest.fixture
def canary(request, home, command, scheduler_here, monkeypatch):
    """Recheck a grid's committed rows, or remake them. The fresh tables are left in `home`."""
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("WASS_DATA", str(home / "data"))
    places = "--work", home, "--scheduler", scheduler_here

    def execute_and_keep(runs, workplace, *rest):
        if not (failures := execute_all(runs, workplace, *rest)):
            gather(runs[0].grid.name, list(map(workplace.destination, runs)), home, {})
        return failures

    def check(grid, folder):
        if request.config.getoption("remake"):
            status, _, error = command("run", grid, "--out", folder, *places)
            assert status == 0, error
            for path in folder.glob(f"{grid.stem}[._]*"):
                shutil.copy(path, home)
            return
        monkeypatch.setattr(recheck, "execute_all", execute_and_keep)
        leeway = [f"--ignore={column}" for column in CHAOTIC.get(grid.stem, "").split()]
        leeway += ["--tolerance=0.1"] if grid.stem in CHAOTIC else []
        status, said, error = command("recheck", folder / f"{grid.stem}.csv", *leeway, *places)
        print(said)  # `pytest -rP` shows which rows are the same and which only close
        assert status == 0, f"{ADVICE}\n{error}"

    return check


@pytest.fixture
def rows(request, home, canary):
    """The fresh rows of the notebook that the test is named after."""
    name = request.node.name.removeprefix("test_")
    canary(TINY / f"{name}.yml", TINY)
    table = read_table(home, name)
    committed = ROOT / "book/results/cpu" / f"{COMMITTED.get(name, name)}.csv"
    if committed.exists():
        assert set(pd.read_csv(committed, nrows=1)) <= set(table)
    return table


def test_every_run_notebook_has_a_tiny_grid_and_a_test():
    notebooks = {path.stem for path in (ROOT / "notebooks/runs").glob("*.py")}
    assert notebooks == {path.stem for path in (ROOT / TINY).glob("*.yml")}
    assert {f"test_{name}" for name in notebooks} <= set(globals())


def test_split(rows, home):
    names = read_table(home, "split", "classes")["name"]
    target = names[list(map(int, rows["target_classes"][0].split()))]
    assert target.tolist() == ["Trouser", "Ankle boot", "Bag"]
    standard = rows.query("variant == 'standard'").set_index("method")
    assert len(standard) == 10 and standard.loc["ALL", "weights"] == " ".join(["0.1429"] * 7)
    assert standard.loc["target-only", "accuracy"] > 80
    # The fifth epoch's last layer is the model's own, when that too is trained for five.
    assert standard.loc["WaSS", "accuracy_5"] == standard.loc["WaSS", "accuracy"]
    variant = rows.query("method == 'WaSS'").set_index("variant")
    assert variant.loc["fast", "accuracy"] > variant.loc["slow", "accuracy"] + 20
    assert "learning_rate=0.01 batch_size=16 patience=9" in variant.loc["fast", "changes"]
    largest = variant["weights"].map(lambda text: max(map(float, text.split())))
    assert largest["capped"] == pytest.approx(0.2, abs=1e-3) and largest["standard"] > 0.25
    assert variant.loc["fast", "weights"] == variant.loc["standard", "weights"]
    assert variant.loc[["standard", "one shot", "unit"], "weights"].nunique() == 3
    auto = rows.query("method == 'auto'").set_index("variant")
    assert auto.loc["narrow", "changes"].endswith("chosen_classes=2 large_source=0")
    assert len(auto.loc["narrow", "weights"].split()) < len(auto.loc["fast", "weights"].split())


def test_the_main_recipes_with_their_default_training(canary, home):
    """After test_split, since a remade record keeps that notebook's canary."""
    canary(Path("notebooks/runs/grids/canary.yml"), Path("book/results/cpu"))
    assert set(read_table(home, "canary")["method"]) == {"WaSS", "ALL", "target-only", "auto"}


def test_schedule(rows):
    loss = rows.pivot(index="method", columns="finetune_rate", values="validation_loss")
    assert (loss[1e-3] < 0.3).all() and (loss[1e-8] > 0.9).all()  # a guess has a loss of log 3
    assert rows["finetune_stopped_early"].all() and "accuracy" not in rows


def test_weightings(rows):
    assert rows["method"].tolist() == ["WaSS", "ALL", "random", "random"]
    assert rows["distance"].idxmin() == 0
    assert rows["effective_classes"][1] == pytest.approx(7)


@pytest.fixture
def plain_umap(monkeypatch):
    """Compiling UMAP takes a minute or more, and a few epochs on so few points do not need it."""
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    import umap

    monkeypatch.setattr(umap, "UMAP", partial(umap.UMAP, n_epochs=20))


def test_projection(plain_umap, rows):
    distance = rows.groupby("sample")["distance"].first()
    assert distance["target"] < 0.01 * distance["weighted"]
    assert distance["weighted"] < distance["uniform"]
    assert rows.query("sample == 'weighted'")["name"].mode()[0] == "Sneaker"
    assert np.isfinite(rows[["x", "y"]]).all(axis=None) and len(rows) == 3 * 40


def test_pixels(rows):
    accuracy = rows.set_index(["method", "shots"])["accuracy"]
    assert len(accuracy) == 6 and accuracy["ALL", 30] > 80
    assert accuracy["ALL"].tolist() != accuracy["untrained"].tolist()


def test_toy_shift(rows):
    error = rows.set_index("method")["proportion_error"]
    assert np.isnan(error["Source"]) and error["MARSc"] < 0.05


def test_digit_trial(rows):
    rows = rows.set_index("method")
    assert (rows["accuracy"] > 30).all()  # chance is 10
    assert rows["target_statistics"].notna().tolist() == [True, False, False]
    shares = np.array(rows.loc["MARSc", "shares"].split(), float)
    truth = [0.07] * 4 + [0.22] * 2 + [0.07] * 4
    error = np.abs(shares - truth).sum() / 2
    assert rows.loc["MARSc", "proportion_error"] == pytest.approx(error, abs=0.005)


def test_label_shift(rows, home):
    assert rows["method"].tolist() == ["Source", "MARSc", "JAN"]
    assert rows["shift"].tolist() == pytest.approx([0.24] * 3)
    assert rows["accuracy"][0] > 40  # chance is 10
    points = read_table(home, "label_shift", "embeddings")
    assert points.groupby(["method", "domain"]).size().tolist() == [200, 100] * 2


def test_domain_pairs(rows):
    error = rows.groupby("method")["proportion_error"].mean()
    assert error["auto"] < 0.02 and error["equal shares"] > 0.1
    assert rows.groupby("method").size()[["auto", "em"]].tolist() == [2, 1]
    assert (rows.query("method == 'auto'")["coverage"] == 100).all()


def test_pu_mnist(rows):
    accuracy = rows.set_index("method")["accuracy"]
    assert accuracy.pop("all negative") == 75
    assert len(accuracy) == 6 and (accuracy > 85).all()


def test_pu_office(rows):
    assert set(rows["source"]) == {"Surf C"} and rows["target"].nunique() == 4
    accuracy = rows.pivot(index="target", columns="method", values="accuracy")
    assert set(accuracy) == {"P-GW", "P-GW oracle", "all negative"}  # the widths differ
    assert (accuracy["all negative"] == 80).all()
    # The clusters have one shape, so P-GW may take any. Some start must end on the right one.
    assert accuracy["P-GW oracle"].mean() > 85


def test_pu_starts(rows):
    truth = rows.query("method == 'true set'")
    assert len(truth) == 4 and (truth["bound"] > 0).all()
    assert (truth["bound"] <= truth["objective"]).all()
    objective = rows.query("scaling == 'unit range'").set_index("method")["objective"]
    assert objective["line search"] <= 1.001 * objective[["no steps", "line search, oracle"]].min()


def test_pu_prior(rows):
    assert len(rows) == 20 and (rows["low"] <= rows["high"]).all()
    mean = rows.groupby("prior")[["estimate", "warned"]].mean()
    assert mean["estimate"][0] < 0.1 < 0.2 < mean["estimate"][0.4] and mean["warned"][0] > 0.7


def test_unseen_classes(rows):
    recall = rows.groupby(["error", "method"])["recall"].mean()
    assert (recall[0] == 100).all() and (recall[0.1] < 70).all()


def test_archive(rows, home):
    whole = rows.query("variant == 'whole'").set_index("method")
    assert len(whole) == 9 + 3 + 3 and whole["accuracy"].min() > 20  # chance is 10
    confidence = whole["confidence"]
    assert confidence["unchanged"] == confidence["WaSS"] != confidence["no whitening"]
    images = rows.query("method == 'WaSS'").set_index("variant")["source_images"]
    assert images["whole"] == 70 * 5 and images["shared"] == 70 * 5 + 10 * 4  # less one shot each
    shares = whole["own_share"]
    assert (
        shares["every class"] == pytest.approx(30 / 70, abs=1e-4) and shares["own collection"] == 1
    )
    assert shares["WaSS"] > shares["every class"] + 0.03 and shares["own step"] == 0
    assert rows.query("variant == 'others'")["own_share"].tolist() == [0]
    assert read_table(home, "archive", "tasks")["source_size"].tolist() == [70] * 10


def test_shapes(rows):
    assert set(rows["columns"]) == {64, 3968} and set(rows["classes"]) == {10, 40}
    few = rows.query("classes == 10").groupby("method")[["accuracy", "newcomer_cost"]].mean()
    assert len(few) == 3 and few["accuracy"].min() > 20  # chance is 10
    assert few["newcomer_cost"].count() == 2
    assert rows.query("classes == 40")["newcomer_cost"].isna().all()  # no class is left


def test_unfamiliar(rows):
    familiarity, confidence = (row for _, row in rows.iterrows())
    assert familiarity["auroc_unrelated"] > 70 and np.isnan(confidence["marked_real"])
    assert familiarity["marked_unrelated"] > familiarity["marked_real"] + 20


def test_counts(rows):
    assert set(rows["checked"]) == {5, rows["images"][0] // 2}
    means = rows.groupby("method")[["coverage", "width", "error"]].mean()
    assert means.loc["ours", "coverage"] > 80 and np.isnan(means.loc["plain counting", "width"])
    assert means.loc["ours", "width"] < means.loc["check alone", "width"]
    assert means.loc["plain counting", "error"] <= 100.001 - rows["accuracy"][0]


def test_pile(rows):
    few, every = (rows.query("variant == @name") for name in ("few", "all"))
    assert (rows["accuracy"] > 20).all() and (rows["accuracy"] <= 10 * rows["classes_found"]).all()
    assert (every["classes_found"] == 10).all()
    assert few["pile"].max() / every["pile"].max() == pytest.approx(0.8, abs=0.02)


def test_whole_pile(rows):
    assert (rows["accuracy"] <= 100 - rows["unseen"] + 1e-3).all()
    natural = rows.query("variant == 'natural' and labels == 30").set_index("method")
    assert natural["accuracy"].min() > 25 and natural["accuracy_new"].min() > 20  # chance is 10
    assert natural["accuracy"]["ours"] > natural["accuracy"]["ours, at random"] - 5


def test_tuned(rows):
    rows = rows.set_index("method")
    assert rows["steps"].tolist() == [0, 2, 2, 2, 2] and rows["accuracy"].min() > 20  # chance is 10
    for _, row in rows.loc[["WaSS", "nearest means"]].iterrows():
        assert row["was_trained"] and row["trained"] > 20
        assert row["accuracy"] == row["trained" if row["kept"] else "first_fit"]
    assert rows.loc["auto", "accuracy"] == rows.loc["WaSS", "frozen"]
    controls = rows.loc[["random classes", "every class"]]
    assert controls["accuracy"].tolist() == controls["trained"].tolist()


def test_sampled(rows):
    rows = rows.set_index("method")
    assert rows["accuracy"].min() > 20  # chance is 10
    # So small a source is its own sample.
    assert rows.loc["whole", "embedded"] == rows.loc["sample", "embedded"] == 60 * 5
    assert rows.loc["whole", "accuracy"] == rows.loc["sample", "accuracy"]


def test_lake(rows):
    accuracy = rows.set_index("method")["accuracy"]
    assert len(accuracy) == 5 and (rows["trials"] == 4).all()
    assert accuracy["modified Hausdorff distance"] == 100 and accuracy.min() >= 75
