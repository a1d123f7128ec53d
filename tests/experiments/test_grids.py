"""Reading a grid: what it refuses, what it makes of YAML, and when a run's key changes."""

import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from wass.experiments import digests, open_corpus
from wass.experiments.corpora import DataRequest, plan_corpus
from wass.experiments.grids import Grid

ROOT = Path(__file__).parents[2]
RUNS = ROOT / "notebooks" / "runs"
SPLIT = f"notebook: {RUNS}/split.py\n"
DATA = "datasets: {data.npz: [0 1]}\n"
TOY = f"notebook: {RUNS}/toy_shift.py\n"
NAMES = ["007", "Ankle boot", "a, b", "no"]
NOTE = '# %% tags=["parameters"]\nvalue = output = None\nname: str = ""\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", features=np.eye(8), labels=NAMES * 2)
    Path("note.py").write_text(NOTE)
    Path("rules.py").write_text("def rule(a, b, c, d, rng, count: int = 3): ...\n")


def runs(text):
    Path("grid.yml").write_text(text)
    return Grid(Path("grid.yml")).runs(plan_corpus)


def protocol(text):
    return f"{SPLIT}{DATA}parameters: {{protocol: {{{text}}}}}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SPLIT + DATA + "parameters: {protocl: {}}", "'protocl'; did you mean 'protocol'"),
        (protocol("shot: 1"), "unknown option 'shot'; did you mean 'shots'"),
        (protocol("seeds: true"), "seeds: Input should be a valid integer"),
        (protocol("recipe: {a: [No]}"), "line 3: write true or false, or put No in quotes"),
        ("notebook: note.py\neach: {name: [007]}", "name: Input should be a valid string"),
        ("notebook: [note.py", "expected ',' or ']'"),
        (protocol("learning_rate: fast"), "learning_rate: Input should be a valid number"),
        (protocol("methods: WaSS"), "methods: Input should be a valid list"),
        (protocol("methods: ['no_such:f']"), "cannot import 'no_such:f'"),
        (protocol("selector_options: {WaSS: {max_wieght: 1}}"), "did you mean 'max_weight'"),
        (protocol("selector_options: {WaSS: {max_weight: a}}"), "WaSS.max_weight"),
        (protocol("selector_options: {max_weight: 1}"), "selector_options.max_weight"),
        (protocol("methods: ['rules:rule'], selector_options: {'rules:rule': {n: 1}}"), "'n'"),
        (SPLIT + DATA + "parameters: {variants: {v: {methods: [Wass]}}}", "did you mean 'WaSS'"),
        (SPLIT + "datasets: {cifar-10: [0 1 2]}", "did you mean 'cifar10'"),
        (SPLIT + "datasets: {data.npz: [0 1 9]}", "numbers below 4"),
        (SPLIT + "datasets: {data.npz: [[no, Ankle bot]]}", "did you mean 'Ankle boot'"),
        (SPLIT + "datasets: {data.npz: {random: some}}", "data.npz.random"),
        (SPLIT + "datasets: {data.npz: }", "needs `splits` or `random`"),
        (SPLIT + "dataset: {}", "unknown key 'dataset'"),
        (SPLIT + DATA + DATA, 'duplicate key "datasets"'),
        (SPLIT + DATA + "profiles: {gpu: {}}", "profiles.gpu"),
        (TOY + "parameters: {training: {epoch: 3}}", "did you mean 'epochs'"),
        (TOY + "parameters: {training: {epochs: 3}}", "none to adapt"),
        (TOY + "parameters: {training: {strength: high}}", "training.strength"),
        (TOY + "each: {seeds: [1, two]}", "seeds: Input should be a valid integer"),
        (TOY + "each: {seeds: 1 2}", "each.seeds"),
        (TOY + DATA, "must define dataset, features, target_classes"),
        ("", "notebook: Field required"),
    ],
)
def test_mistakes_stop_the_batch_before_anything_runs(command, text, message):
    Path("grid.yml").write_text(text)
    status, _, error = command("run", "grid.yml", "--work", "work")
    assert status == 2 and message in error and error.count("\n") == 1
    assert not Path("work").exists()


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *{"1e-3": 0.001, "1_000": 1000, "007": 7, "010": 10, "-.5": -0.5, ".inf": np.inf}.items(),
        *{"false": False, "'no'": "no", "~": None, "'1e-3'": "1e-3", "1:30": "1:30"}.items(),
        *{"2026-01-02": "2026-01-02", "0 1 2": "0 1 2", "{no: [1E2]}": {"no": [100.0]}}.items(),
        ("{<<: {a: 1, b: 2}, b: 3}", {"a": 1, "b": 3}),
    ],
)
def test_values_are_what_people_mean(typed, value):
    (run,) = runs(f"notebook: note.py\nparameters:\n  value: {typed}")
    assert run.parameters["value"] == value and type(run.parameters["value"]) is type(value)


@pytest.mark.parametrize(
    ("typed", "splits"),
    [
        *((text, ["0 1 3"]) for text in ("0 1 3", "[0 1 3]", "[0, 1, 3]", "[[0, 1, 3]]")),
        ("[007, Ankle boot, no]", ["0 1 3"]),
        ("007, Ankle boot, no", ["0 1 3"]),
        ("[007 no, ['a, b', Ankle boot]]", ["0 3", "2 1"]),
        ("{random: 3, exclude: [[007, Ankle boot, no]]}", ["0 1 2", "0 2 3", "1 2 3"]),
    ],
)
def test_classes_go_by_number_or_by_name(typed, splits):
    found = [r.parameters["target_classes"] for r in runs(f"{SPLIT}datasets:\n  data.npz: {typed}")]
    if "random" in typed:
        found = sorted(" ".join(sorted(split.split())) for split in found)
    assert found == splits


def test_class_names_that_look_like_numbers_stay_as_typed():
    np.savez("data.npz", features=np.eye(8), labels=["001", "002", "1.50", "true"] * 2)
    found = runs(SPLIT + "datasets: {data.npz: {splits: [[001, 002], [1.50, true]]}}")
    assert [run.parameters["target_classes"] for run in found] == ["0 1", "2 3"]


def test_names_that_could_be_other_numbers_bring_a_warning():
    np.savez("data.npz", features=np.eye(8), labels=[1, 2, 3, 4] * 2)
    with pytest.warns(UserWarning, match="whose names are 2, 3"):
        assert runs(SPLIT + "datasets: {data.npz: [1 2]}")[0].parameters["target_classes"] == "1 2"


def test_a_run_is_stale_when_its_code_or_data_change_but_not_its_words(tmp_path, monkeypatch):
    package = shutil.copytree(ROOT / "wass", tmp_path / "package")
    monkeypatch.setattr(digests, "PACKAGE", package)
    Path("tools").mkdir()
    Path("tools/near.py").write_text("def later():\n    from . import far\n")
    Path("tools/far.py").touch()
    Path("tools/unused.py").touch()
    Path("note.py").write_text(NOTE + "dataset = features = None\nfrom tools.near import later\n")

    def key(file=None, line="", value="[1, 'rules:rule']"):
        if file:
            Path(file).write_text(f"{Path(file).read_text()}\n{line}\n")
        text = f"notebook: note.py\nparameters: {{value: {value}}}\ndatasets: {{data.npz: }}"
        return runs(text)[0].key

    used = "note.py", "rules.py", "tools/near.py", "tools/far.py"
    used += tuple(package / f"{part}/__init__.py" for part in ("selection", "app"))
    keys = {key(), key("note.py", "# %% [markdown]\n# Words.\n\n# %%")}
    keys |= {key(file, '# a comment\n"""A docstring."""') for file in used}
    keys |= {key("tools/unused.py", "x = 1"), key(package / "cli/fit.py", "_HELP = 'Words.'")}
    assert len(keys) == 1
    keys |= {key(file, "x = 1") for file in used} | {key(value="[2, 'rules:rule']")}
    np.savez("data.npz", features=2 * np.eye(8), labels=NAMES * 2)
    assert len(keys | {key()}) == 9


@pytest.mark.parametrize(
    ("library", "is_used"), [("torch", True), ("pillow", True), ("ruff", False)]
)
def test_a_new_version_of_a_library_in_use_makes_runs_and_rows_stale(monkeypatch, library, is_used):
    Path("note.py").write_text(NOTE + "from PIL import Image\n")
    (before,) = runs("notebook: note.py")
    monkeypatch.setattr(digests, "_version", lambda n: "99" if n.lower() == library else version(n))
    (after,) = runs("notebook: note.py")
    assert (before.key != after.key) == (before.rows_key != after.rows_key) == is_used


def test_surf_is_part_of_the_key(tmp_path, monkeypatch):
    def key(value):
        for domain in ("Caltech10", "amazon", "webcam", "dslr"):
            savemat(f"office-caltech-surf/{domain}_SURF_L10.mat", {"fts": [[value]], "labels": [1]})
        return runs(f"notebook: {RUNS}/pu_office.py\ndatasets: {{data.npz: }}")[0].key

    monkeypatch.setenv("WASS_DATA", str(tmp_path))
    Path("office-caltech-surf").mkdir()
    assert key(1) == key(1) != key(2)


def test_each_grid_has_its_own_modules():
    for count in (2, 3):
        (folder := Path(str(count))).mkdir()
        (folder / "own.py").write_text(
            f"def data(): return [[0], [1], [2]][:{count}], [*'abc'][:{count}]"
        )
        (folder / "grid.yml").write_text(SPLIT + "datasets: {'own:data': [a b]}")
        (run,) = Grid(folder / "grid.yml").runs(plan_corpus)
        assert len(run.corpora["features"].outline.classes) == count


def test_a_plugins_pictures_may_differ_in_size():
    pictures = "[np.full((side, 9, 3), side, 'u1') for side in (8, 12)]"
    Path("uneven.py").write_text(f"import numpy as np\ndef data(): return {pictures}, [*'ab']")
    backbone = "backbone: {model: resnet18.a1_in1k, size: 32}\n"
    (run,) = runs(SPLIT + backbone + "datasets: {'uneven:data': [a b]}")
    assert run.corpora["features"].compute().features.shape == (2, 512)


def test_a_grid_with_no_backbone_has_the_papers():
    Path("grid.yml").write_text(SPLIT + "datasets: {fashion-sample: [0 1]}")
    asked = []
    Grid(Path("grid.yml")).runs(lambda r: asked.append(r) or plan_corpus(DataRequest("data.npz")))
    assert (asked[0].model, asked[0].size, asked[0].framing) == ("resnet50.a1_in1k", None, "crop")


def test_a_notebook_that_loads_its_own_data_gets_the_backbone():
    Path("note.py").write_text(NOTE + "backbone = dataset = None\n")
    (run,) = runs("notebook: note.py\nbackbone: {model: m, size: 96}\nparameters: {dataset: d}")
    backbone = {"model": "m", "size": 96, "framing": "crop", "layers": False}
    assert run.parameters == {"dataset": "d", "backbone": backbone}


@pytest.mark.parametrize("profile", ["cpu", "paper"])
def test_every_shipped_grid_is_valid(profile):
    paths = list((ROOT / "notebooks").rglob("*.yml"))
    assert len(paths) > 10 and {Grid(path, profile).profile for path in paths} == {profile}


def test_a_notebook_embeds_for_itself_with_the_backbone_of_a_grid(tmp_path, write_folder):
    folder = write_folder(tmp_path / "images", {"coat": 4, "bag": 8}, count=2)
    backbone = {"model": "resnet18.a1_in1k", "size": 32, "layers": True}
    corpus = open_corpus(str(folder), None, backbone)
    assert corpus.features.shape == (4, 512)
    assert [layer.shape for layer in corpus.layers] == [(4, 9 * 128), (4, 9 * 256)]
    with pytest.raises(ValueError, match="'sise'"):
        open_corpus(str(folder), None, {"sise": 32})
