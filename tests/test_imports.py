"""Imports run one way, as book/package.md draws them, and notebooks need few modules."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from symtable import symtable

import pytest

ROOT = Path(__file__).parents[1]
MOST_MODULES = 20
UPWARDS = {("estimator", "export")}  # a model's `export` method, when it is called


def imported(source, package="wass"):
    """The modules of wass that some code imports, within functions too."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else None
            module = ".".join(filter(None, [above, node.module]))
            for name in (f"{module}.{alias.name}" for alias in node.names):
                names.add(name if is_module(name) else module)
    return {name for name in names if name.split(".")[0] == "wass"}


def is_module(name):
    *folders, last = name.split(".")
    return last in {path.stem for path in ROOT.joinpath(*folders).glob("*")}


def levels():
    """Each part of the package, and its place in the book's map."""
    page = (ROOT / "book/package.md").read_text(encoding="utf-8")
    names = re.findall(r"^\| `(\w+)(?:\.py|/)` \|", page, re.MULTILINE)
    return {name: place for place, name in enumerate(names)}


def test_every_form_of_import_is_seen():
    code = """
import numpy, wass.base.text
from wass import cli, Features
def late():
    from wass.app.report.page import anything
    from ..io import tables
"""
    expected = {"wass", "wass.base.text", "wass.cli", "wass.app.report.page", "wass.app.io.tables"}
    assert imported(code, "wass.transfer") == expected


def test_the_map_has_every_part_of_the_package():
    parts = {path.relative_to(ROOT / "wass").parts[0] for path in (ROOT / "wass").rglob("*.py")}
    assert {part.removesuffix(".py") for part in parts} - {"__init__", "__main__"} == set(levels())


def test_a_part_imports_only_from_those_before_it():
    level, upwards = levels(), set()
    for path in (ROOT / "wass").rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        if parts[1] in level:
            modules = imported(path.read_text(encoding="utf-8"), ".".join(parts[:-1]))
            others = {module.split(".")[1] for module in modules - {"wass"}}
            upwards |= {(parts[1], other) for other in others if level[other] > level[parts[1]]}
    assert upwards == UPWARDS


def test_notebooks_import_from_few_modules():
    paths = (ROOT / "notebooks").rglob("*.py")
    modules = set().union(*(imported(path.read_text(encoding="utf-8")) for path in paths))
    assert "wass.transfer" in modules and len(modules) <= MOST_MODULES, sorted(modules)


def test_the_steps_of_transfer_wait_for_torch_only_if_they_need_it():
    program = """
import sys
from wass.transfer.selectors import class_means
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


def defined(path):
    """The names that a module makes at its top level, as opposed to those that it imports."""
    symbols = symtable(path.read_text(encoding="utf-8"), str(path), "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


@pytest.mark.parametrize("package", ["wass", "wass.experiments", "wass.shift", "wass.transfer"])
def test_a_name_imported_on_first_use_is_listed_under_the_module_that_defines_it(package):
    for module, names in import_module(package)._HOMES.items():
        assert set(names) <= defined(Path(find_spec(f"{package}.{module}").origin)), module
