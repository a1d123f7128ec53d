"""A Sphinx extension that writes each notebook beside its page, ready to run from any folder."""

from pathlib import Path

import jupytext
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx

HOW = """\
**To run this notebook,** type `make edit` in a clone of the repository, and upload it to the
JupyterLab that opens. Any other Jupyter will do, after `pip install -e ".[book]"` in the clone. The
next cell finds the clone."""
FIND = """\
import os
import sys
from pathlib import Path

import wass

repository = Path(wass.__file__).parents[1]  # or the path of your clone
sys.path[:0] = [str(repository), str(repository / "{folder}")]
os.chdir(repository / "{folder}")"""


def write(app: Sphinx, page: str, *_: object) -> None:
    if (source := Path(app.srcdir, f"{page}.py")).exists():
        notebook = jupytext.read(source, fmt="py:percent")
        find = FIND.format(folder=Path(page).parent.as_posix())
        notebook.cells[:0] = [new_markdown_cell(HOW), new_code_cell(find)]
        notebook.metadata.pop("jupytext", None)
        target = Path(app.outdir, f"{page}.ipynb")
        target.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, target)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", write)
    return {"parallel_read_safe": True}
