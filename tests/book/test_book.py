"""The build script, on a one-page book; and that the real book leaves nothing out."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import typer

from wass.cli import app

ROOT = Path(__file__).parents[2]
PAGE = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Page

# %%
from notebooks.lab.scale import SCALE
from wass import TOP

print("ratio", SCALE * TOP // int(open("../book/results/bottom.csv").read()))
"""


def test_changed_inputs_are_never_stale_and_a_failing_cell_fails_the_build(tmp_path):
    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        line = [sys.executable, ROOT / "scripts" / "build_book.py"]
        settings = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        status = subprocess.run(line, cwd=tmp_path, env=settings, capture_output=True).returncode
        return status, (tmp_path / "_build/html/book/page.html").read_text(encoding="utf-8")

    for name in ("_ext", "_static", "_templates"):
        shutil.copytree(ROOT / "book" / name, tmp_path / "book" / name)
    # The page must import this book's own wass and notebooks.lab, not the installed ones.
    book = {"wass/__init__.py": "TOP = 84", "book/results/bottom.csv": "2"}
    book |= {"notebooks/lab/__init__.py": "", "notebooks/lab/scale.py": "SCALE = 1"}
    book |= {"_config.yml": (ROOT / "_config.yml").read_text(), "book/page.py": PAGE}
    book |= {"_toc.yml": "format: jb-book\nroot: book/page\n", "book/references.bib": ""}
    changes = {
        "ratio 42": book,
        "ratio 5": {"wass/__init__.py": "TOP = 10"},
        "ratio 15": {"notebooks/lab/scale.py": "SCALE = 3"},
    }
    for expected, files in changes.items():
        status, page = build(files)
        assert status == 0 and expected in page
    unmet = "\n# %%\nimport IPython\n\nIPython.display.HTML('<p class=\"wass-unmet\">pigs</p>')\n"
    status, page = build({"book/page.py": PAGE + unmet})
    assert status != 0 and "ratio 15" in page
    status, page = build({"book/results/bottom.csv": "0"})
    assert status != 0 and "ratio 15" not in page


def notebooks():
    downloads = ROOT / "notebooks/extending/files"  # shown inside the pages on extending
    paths = (path for path in (ROOT / "notebooks").rglob("*.py") if path.parent != downloads)
    texts = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in paths}
    return {path: text for path, text in texts.items() if text.startswith("# ---")}


def test_every_notebook_is_a_page_or_among_the_run_notebooks():
    pages = set((ROOT / "_toc.yml").read_text().split())
    index = (ROOT / "book/runs.md").read_text(encoding="utf-8")
    patterns = re.search(r"^% runs: (.+)$", index, re.MULTILINE)[1].split()
    runs = {path.relative_to(ROOT) for pattern in patterns for path in ROOT.glob(pattern)}
    others = {path.with_suffix("").as_posix() for path in notebooks().keys() - runs}
    assert others - pages == set()


def test_links_lead_to_files_where_sphinx_does_not_look():
    """The README and most run notebooks are not pages."""
    texts = notebooks() | {Path("README.md"): (ROOT / "README.md").read_text(encoding="utf-8")}
    links = [
        ROOT / path.parent / link
        for path, text in texts.items()
        for link in re.findall(r"\]\(([\w./-]+\.(?:py|md|yml|svg))[#)]", text)
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_every_command_has_its_flags_in_the_book():
    page = (ROOT / "book/commands.md").read_text(encoding="utf-8")
    listed = re.findall(r"^% flags: (\S+)$", page, re.MULTILINE)
    assert listed == [*typer.main.get_command(app).commands, "shared"]


def test_the_verdict_cites_every_claim_and_links_to_its_section():
    pages = notebooks()
    verdict = pages[Path("notebooks/replication/verdict.py")]
    judged = {
        (path.name, key, f"({key})=" in text)
        for path, text in pages.items()
        for key in re.findall(r'\bclaim\(\s*"([\w-]+)"', text)
    }
    cited = re.findall(r"(\w+\.py)::([\w-]+)`[\s#]+\{ref\}`[^`]*<([\w-]+)>`", verdict)
    assert judged and judged == {(page, key, key == label) for page, key, label in cited}
