"""Each guide's examples, in order, in a folder of tiny inputs and with a tiny backbone."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import typer
import yaml

from notebooks.lab.labeller import Labeller
from tests.app.labelling.small_pile import sheet_in
from wass import Matching
from wass.app.embedding.backbone import Backbone
from wass.app.labelling import start
from wass.cli import app
from wass.experiments import corpora
from wass.experiments.grids import Grid

ROOT = Path(__file__).parents[2]
# These need the real data sets, the real backbone or SLURM, so only their syntax is checked.
OUT_OF_REACH = re.compile("--profile paper|wass recheck book/results|SLURMCluster")
FOLDERS = {  # the classes of each, as Fashion-MNIST numbers them; images of a class; the first
    "archive": ({f"class{label}": label for label in range(3, 10)}, 6, 0),
    "mine": ({"cat": 0, "dog": 1, "eel": 2}, 4, 0),
    "new": ({"cat": 0, "dog": 1, "eel": 2}, 3, 4),
    "pile": ({"cat": 0, "dog": 1, "eel": 2}, 20, 7),
    "grocery": ({"Fruit/Apple": 3, "Fruit/Kiwi": 4}, 4, 0),
    "caltech": ({"accordion": 5, "anchor": 6}, 4, 0),
    "source": ({"cat": 0, "dog": 1}, 10, 0),
    "target": ({"cat": 0, "dog": 1}, 10, 10),
    "labelled_sample": ({"cat": 0, "dog": 1}, 3, 20),
    "positives": ({"cat": 0}, 10, 0),
    "pool": ({"cat": 0, "dog": 1}, 10, 10),
}
ONE_ROW = """# %%
from pathlib import Path

Path(output).mkdir(exist_ok=True, parents=True)
Path(output, "rows.csv").write_text(f"target_classes,accuracy\\n{target_classes},90\\n")
"""


def examples(page):
    """The language and text of each block of code. `text` is for what is not code."""
    blocks = re.findall(r"^```(.*?)\n(.*?)^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [(kind, code) for kind, code in blocks if kind != "text" and not kind.startswith("{")]


GUIDES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("book/*.md"))] if examples(page)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, write_folder):
    """What the guides take their reader to have."""
    root = tmp_path_factory.mktemp("inputs")
    for name, contents in FOLDERS.items():
        write_folder(root / name, *contents)
    shutil.copy(root / "new/cat/0.png", root / "photo.png")
    table = pd.DataFrame(np.random.default_rng(0).random((4, 3))).add_prefix("f")
    table.assign(species=list("aabb")).to_csv(
        root / "features.csv", sep=";", decimal=",", index=False
    )

    shutil.copytree(ROOT / "notebooks", root / "notebooks")
    shutil.copy(ROOT / "pyproject.toml", root)
    # `make book` runs the first batch in full. Here it has one run, and its notebook keeps only its
    # parameters, which spares two kernels the import of torch.
    split = root / "notebooks/runs/split.py"
    split.write_text(
        split.read_text("utf-8").split('# %% tags=["hide-input"]')[0] + ONE_ROW, "utf-8"
    )
    grid = root / "notebooks/runs/grids/sample.yml"
    keys = yaml.safe_load(grid.read_bytes()) | {"datasets": {"../../../archive": ["0 1 2"]}}
    grid.write_text(yaml.safe_dump(keys))
    return root


@pytest.fixture(autouse=True)
def tiny_backbone(tmp_path, monkeypatch):
    torch.manual_seed(0)
    torch.save(
        timm.create_model("test_resnet", zero_init_last=False).state_dict(), tmp_path / "w.pt"
    )
    pretrained = Backbone.pretrained

    def tiny(model=None, size=None, device=None, weights=None, *others, **options):
        return pretrained("test_resnet", 32, device, tmp_path / "w.pt", *others, **options)

    monkeypatch.setattr(Backbone, "pretrained", tiny)
    monkeypatch.setattr(corpora, "_backbone", corpora._backbone.__wrapped__)  # without its cache


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    bootstrap = Matching.bootstrap
    monkeypatch.setattr(Matching, "bootstrap", lambda self, _, seed: bootstrap(self, 3, seed))


@pytest.fixture(autouse=True)
def reader_at_the_served_page(monkeypatch):
    """Labels a few pictures; and for the command, presses Finish and then Ctrl+C."""
    label, pages = start.label, []

    def labelled(*given, **options):
        pages.append(label(*given, **options | {"browser": False}))
        labeller = Labeller(pages[-1], lambda path: path.parent.name)
        if not labeller.classes():
            labeller.name(9)
            labeller.check(10)
        return pages[-1]

    def finish_and_stop(_):
        pages[-1].finish()
        raise KeyboardInterrupt

    monkeypatch.setattr(start, "label", labelled)
    monkeypatch.setattr("wass.label", labelled)
    monkeypatch.setattr("wass.cli.label.sleep", finish_and_stop)


def label_the_pages():
    """Do as a reader would with each page to label on: fill it in, and save its sheet."""
    for page in Path().glob("*.html"):
        if found := sheet_in(page):
            header = found["header"]
            rows = [row[: len(header)] for row in found["rows"]]
            with page.with_suffix(".csv").open("w", newline="") as sheet:
                labelled = ([path, Path(path).parent.name, *rest] for path, _, *rest in rows)
                csv.writer(sheet).writerows([header, *labelled])


def words_of(line, folder):
    """As the shell expands them, without the variables that are set before the command."""
    printed = subprocess.check_output(
        ["bash", "-c", f"printf '%s\\n' {line}"], cwd=folder, text=True
    )
    return [word for word in printed.splitlines() if not re.fullmatch(r"HF_\w+=.*", word)]


def check_syntax(line):
    _, name, *arguments = words_of(line, ROOT)
    command = typer.main.get_command(app).commands[name]
    given = command.make_context(name, arguments).params
    assert all((ROOT / path).is_file() for path in given.get("grids") or given["tables"]), line


def run_line(line, command):
    if OUT_OF_REACH.search(line):
        check_syntax(line)
    elif line.startswith("wass export") and torch.__version__ < "2.11":
        pytest.skip("export needs torch 2.11")
    elif line.startswith("wass "):
        status, _, messages = command(*words_of(line, Path.cwd())[1:])
        assert status == 0, f"{line}\n{messages}"
    elif line.startswith("make "):  # these run the tests themselves, or take hours
        subprocess.run(["make", "--dry-run", *words_of(line, ROOT)[1:]], cwd=ROOT, check=True)
    else:
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True
        )
        # papermill only warns of a parameter that its notebook lacks.
        assert done.returncode == 0 and "unknown parameter" not in done.stderr, done.stderr


def check_grid(keys):
    """A guide shows some keys of a grid for the main run notebook."""
    grid = Path("notebooks/extending/files/example.yml")
    rest = {
        "notebook": str(ROOT / "notebooks/runs/split.py"),
        "datasets": {"fashion-sample": ["0 1 2"]},
    }
    grid.write_text(keys + yaml.safe_dump({k: v for k, v in rest.items() if f"{k}:" not in keys}))
    Grid(grid)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, inputs, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "reader"))
    variables = {"__name__": "__main__"}
    for kind, code in examples(page):
        assert kind in ("python", "sh", "yaml"), f"a block of {kind!r} cannot be run"
        if kind == "python":
            program = compile(code, f"an example in {page.name}", "exec")
            if not OUT_OF_REACH.search(code):
                exec(program, variables)
            label_the_pages()
        elif kind == "sh":
            for line in code.replace("\\\n", "").splitlines():
                run_line(line, command)
                label_the_pages()
        else:
            check_grid(code)
