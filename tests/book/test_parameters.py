"""Changing a page's parameters never stops it."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from notebooks.lab import pages, sources

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
TEXTS = {
    path.relative_to(NOTEBOOKS).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted(NOTEBOOKS.glob("*/*.py"))
    if path.parent.name != "runs" and not path.name.startswith("measure")
}
SOME_METHODS = {
    "shift/toy.py": ["Source", "MARSc"],
    "shift/digits.py": ["Source", "MARSc"],
    "shift/partial.py": ["P-W"],
    "shift/pu_tables.py": ["P-W", "PU"],
    "beyond/archive.py": ["WaSS", "probe"],
    "benchmarks/solver_speed.py": ["wass exact", "JCPOT"],
}
CHANGES = [
    (page, {"methods": SOME_METHODS.get(page, ["WaSS", "ALL", "target-only"])})
    for page, text in TEXTS.items()
    if re.search(r"^methods = .*#", text, re.MULTILINE) and "first_experiment" not in page
]
CHANGES += [
    ("theory/primer.py", {"seed": 5, "blurs": [0.5]}),
    ("theory/bounds.py", {"seed": 1, "problem_count": 10, "gap": 2.0}),
    ("shift/bound.py", {"first_share": 0.5}),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("page", "changes"), CHANGES, ids=[page for page, _ in CHANGES])
def test_a_page_runs_to_its_end(page, changes, monkeypatch):
    shown = []
    for module in (pages, sources):
        monkeypatch.setattr(module, "display", lambda output, **_: shown.append(output))
    monkeypatch.setattr(pages, "keep_figure", lambda _, figure: plt.close(figure))
    head, cell, rest = re.split(r'(?s)(# %% tags=\["parameters"\].*?)(?=# %%)', TEXTS[page])
    names = {}
    exec(head + cell, names)
    assert set(changes) <= set(names)
    exec(rest, names | changes)
    assert shown
