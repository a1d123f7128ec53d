"""Describes what a release promises. Run on the latest release, it wrote `interface.json`.

PYTHONPATH=<a checkout of the release> python interface.py > interface.json
"""

import ast
import csv
import inspect
import io
import json
import re
import tempfile
from contextlib import chdir, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import typer

import wass
from wass.cli import app, main

# In order: `predict` needs the model of `fit`. A line that names out.csv writes its table there.
COMMANDS = [
    "select source.csv target.csv --json",
    "select source.csv target.csv --manifest out.csv",
    "select source.csv target.csv --manifest out.csv --sample-weights",
    "fit source.csv target.csv -o model.npz --json",
    "fit source.csv target.csv -o model.npz --test test.csv --json",
    "compare source.csv target.csv -m auto -m target-only --shots 2 --draws 2 --json",
    "predict model.npz test.csv -o out.csv",
    "predict model.npz test.csv -o out.csv --mark",
    "proportions target.csv test.csv --json",
    "adapt target.csv test.csv -o adapted.npz --json",
    "predict adapted.npz test.csv -o out.csv",
    "find positives.csv test.csv --prior 0.3 -o out.csv",
]
# These are returned and never imported, so any module may hold them.
RESULTS = ("Assessment", "Comparison", "Counts", "Suggestions")


def find(name):
    """The object with this dotted name, importing modules on the way."""
    parts = _where_it_is_now(name).split(".")
    found = import_module(parts[0])
    for depth, part in enumerate(parts[1:], 2):
        has_it = hasattr(found, part)
        found = getattr(found, part) if has_it else import_module(".".join(parts[:depth]))
    return found


def _where_it_is_now(name):
    reference = (Path(wass.__file__).parents[1] / "book/api.md").read_text(encoding="utf-8")
    for result in RESULTS:
        home = re.search(rf"autoclass:: (wass[\w.]+\.{result})\b", reference)[1]
        name = re.sub(rf"^wass[\w.]+\.{result}\b", home, name)
    return name


def signature(name):
    """Each parameter's name, kind and default."""
    return [
        [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(find(name)).parameters.values()
    ]


def flags():
    """For each command, its arguments in order and the default of each flag."""
    described = {}
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [p.nargs for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p.param_type_name == "option"]
        defaults = {
            flag: "required" if p.required else str(p.default)
            for p in options
            for flag in (*p.opts, *p.secondary_opts)
        }
        described[name] = {"arguments": arguments, "flags": defaults}
    return described


def write_inputs():
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(12, 16))
    sizes = {"source": (12, 10), "target": (3, 6), "test": (3, 12), "positives": (1, 10)}
    for name, (classes, count) in sizes.items():
        codes = np.repeat(range(classes), count)
        rows = centres[codes] + 0.7 * rng.normal(size=(len(codes), 16))
        table = pd.DataFrame(rows).add_prefix("f").assign(label=[f"class{c}" for c in codes])
        table.assign(path=[f"{name}{row}.png" for row in table.index]).to_csv(
            f"{name}.csv", index=False
        )


def output_of(line):
    """A command's CSV columns or JSON keys; None if it fails."""
    Path("out.csv").unlink(missing_ok=True)
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main(line.split())
        except SystemExit as stop:
            if stop.code:
                return None
    if "out.csv" in line:
        return next(csv.reader(Path("out.csv").read_text(encoding="utf-8").splitlines()))
    return sorted(set(_keys(json.loads(printed.getvalue()))))


def _keys(value, above=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{above}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            if not re.fullmatch(r"class\d+", key):  # a label is data
                yield f"{above}.{key}"
                yield from _keys(item, f"{above}.{key}")


def _documented(root):
    page = (root / "book" / "api.md").read_text(encoding="utf-8")
    for name, members in re.findall(r":: (wass[\w.]+)(?:\(\))?\n(?: +:members: (.*))?", page):
        if f"{name}()" not in page:  # brackets hide a constructor that is not for users
            yield name
        methods = (f"{name}.{member}" for member in members.split(", ") if member)
        yield from (method for method in methods if callable(find(method)))


def _attributes(root):
    """The attributes that the docstrings of the reference's result classes list."""
    for name in re.findall(r"autoclass:: (wass[\w.]+)\(\)", (root / "book/api.md").read_text()):
        section = inspect.getdoc(find(name)).partition("Attributes:")[2]
        yield name, re.findall(r"^    (\w+):", section, re.MULTILINE)


def _imported(root):
    guides = "notebooks/guides", "notebooks/extending", "examples"
    code = [page.read_text("utf-8") for guide in guides for page in (root / guide).rglob("*.py")]
    for page in [*root.glob("book/*.md"), root / "README.md"]:
        code += re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for text in code:
        with suppress(SyntaxError):  # a page may show a fragment
            yield from _names_in(ast.parse(text))


def _names_in(tree):
    """What the code imports from wass, and the attributes that it reads of imported modules."""
    imported = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and re.match(r"wass\b", node.module or ""):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        elif isinstance(node, ast.Import):
            imported |= {a.asname or a.name: a.name for a in node.names if a.name == "wass"}
    yield from imported.values()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            owner = imported.get(node.value.id)
            if owner and inspect.ismodule(find(owner)):
                yield f"{owner}.{node.attr}"


if __name__ == "__main__":
    root = Path(wass.__file__).parents[1]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        outputs = {line: output for line in COMMANDS if (output := output_of(line))}
    promises = {
        "signatures": {name: signature(name) for name in _documented(root)},
        "attributes": dict(_attributes(root)),
        "commands": flags(),
        "outputs": outputs,
        "imports": sorted(set(_imported(root))),
    }
    sections = [
        f'"{name}": ' + json.dumps(section).replace('], "', '],\n "')
        for name, section in promises.items()
    ]
    print("{" + ",\n".join(sections) + "}")
