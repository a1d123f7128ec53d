"""Imports run one way, as book/package.md draws them: the methods know nothing of the rest."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import wass

ROOT = Path(__file__).parents[1]
METHODS = {"base", "selection", "transfer", "recipe", "pile", "shift", "partial"}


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


def imports():
    """What each module imports. Two packages only hand on public names, on first use."""
    found = {}
    for path in (ROOT / "wass").rglob("*.py"):
        *folders, name = path.relative_to(ROOT).with_suffix("").parts
        module = ".".join(folders if name == "__init__" else [*folders, name])
        if module not in ("wass", "wass.shift", "wass.__main__"):
            found[module] = imported(path.read_text(encoding="utf-8"), ".".join(folders))
    return found


def test_every_form_of_import_is_seen():
    code = """
import numpy, wass.base.text
from wass import cli, Features
def late():
    from wass.app.report.page import anything
    from ..base import arrays
"""
    expected = {"wass", "wass.base.text", "wass.cli", "wass.app.report.page", "wass.base.arrays"}
    assert imported(code, "wass.transfer") == expected


def test_the_methods_import_nothing_from_the_rest():
    for module, others in imports().items():
        if module.split(".")[1] in METHODS:
            assert {f"{other}.".split(".")[1] for other in others} <= METHODS, module


def test_a_part_imports_only_from_those_above_it_on_the_map():
    page = (ROOT / "book/package.md").read_text(encoding="utf-8")
    parts = re.findall(r"^\| `([\w/]+?)(?:\.py|/)` \|", page, re.MULTILINE)

    def place(module):
        path = module.replace(".", "/") + "/"
        (found,) = [n for n, part in enumerate(parts) if path.startswith(f"wass/{part}/")]
        return found

    for module, others in imports().items():
        for other in others - {"wass"}:
            assert place(other) <= place(module), f"{module} imports {other}"


def test_there_is_no_circle_of_imports():
    assert "wass.pile.spreading" in TopologicalSorter(imports()).static_order()


def test_the_package_has_few_loose_files():
    assert len(list((ROOT / "wass").glob("*.py"))) <= 4


def test_our_methods_do_not_wait_for_torch():
    program = """
import sys
import wass.pile.teaching, wass.transfer.selectors
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


@pytest.mark.parametrize("package", ["wass", "wass.shift"])
def test_every_public_name_can_be_found(package):
    module = wass if package == "wass" else wass.shift
    assert [getattr(module, name).__name__ for name in module.__all__] == module.__all__
