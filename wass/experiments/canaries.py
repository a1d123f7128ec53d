"""A notebook's canary: a few quick rows, in `canaries/` beside it, that change when its code does.

A table's record keeps the canary of its day, so a reader can tell whether the table is current.
"""

from pathlib import Path

FOLDER = "canaries"


def read_canary(notebook: Path) -> list[str]:
    """The lines of its CSV file; none if the notebook has no canary."""
    file = notebook.parent / FOLDER / f"{notebook.stem}.csv"
    return file.read_text(encoding="utf-8").splitlines() if file.exists() else []
