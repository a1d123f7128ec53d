"""Build the book, executing its notebooks afresh if the code or the results have changed.

Jupyter Book's own cache looks only at a notebook's cells, so it would keep stale numbers.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

root = Path.cwd()
code = ["wass", "notebooks/lab", "notebooks/runs", "notebooks/extending/files", "examples"]
folders = [root / name for name in (*code, "book/results", "book/published")]
if chosen := os.environ.get("WASS_RESULTS"):
    if not Path(chosen).is_dir():
        sys.exit(f"RESULTS must be a folder of results, but there is no {chosen}")
    folders.append(Path(chosen).resolve())
    os.environ["WASS_RESULTS"] = str(folders[-1])  # notebooks run in their own folders
# The pages import notebooks.lab, and this checkout's wass even if another copy is installed.
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(root), os.environ.get("PYTHONPATH")]))

hasher = hashlib.sha256()
for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
    if path.is_file() and "__pycache__" not in path.parts:
        hasher.update(bytes(path) + path.read_bytes())

stamp = root / "_build" / "inputs.sha256"
if not stamp.exists() or stamp.read_text() != hasher.hexdigest():
    shutil.rmtree(stamp.parent, ignore_errors=True)
    stamp.parent.mkdir()
    stamp.write_text(hasher.hexdigest())

# Without -W a failing cell is only a warning, and without --all it is reported only once.
builder = Path(sys.executable).with_name("jupyter-book")
sys.exit(subprocess.run([builder, "build", root, "--all", "-W", "-n", "--keep-going"]).returncode)
