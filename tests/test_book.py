"""The build script, on a one-page book."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Page

# %%
print("ratio", int(open("wass/top.py").read()) // int(open("book/results/bottom.csv").read()))
"""


def test_changed_inputs_are_never_stale_and_a_failing_cell_fails_the_build(tmp_path):
    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        line = [sys.executable, ROOT / "scripts" / "build_book.py"]
        status = subprocess.run(line, cwd=tmp_path, capture_output=True).returncode
        return status, (tmp_path / "_build/html/page.html").read_text(encoding="utf-8")

    book = {"_config.yml": (ROOT / "_config.yml").read_text(), "page.py": PAGE}
    book |= {"_toc.yml": "format: jb-book\nroot: page\n", "book/references.bib": ""}
    book |= {"book/_static/wass.css": "", "wass/top.py": "84", "book/results/bottom.csv": "2"}
    for files, expected in ((book, "ratio 42"), ({"wass/top.py": "10"}, "ratio 5")):
        status, page = build(files)
        assert status == 0 and expected in page
    status, page = build({"book/results/bottom.csv": "0"})
    assert status != 0 and "ratio 5" not in page
