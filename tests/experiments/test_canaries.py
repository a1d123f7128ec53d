"""A table knows whether today's code would give it."""

import json
from pathlib import Path

import pytest

from notebooks.lab.currency import canaries_agree

THEN = ["method,accuracy,seconds", "a,80.5,1", "b,60.5,1"]
NOTEBOOK = """# %% tags=["parameters"]
output = None

# %%
from pathlib import Path

Path(output, "rows.csv").write_text("accuracy\\n" + Path("value").read_text())
"""


@pytest.mark.parametrize(
    ("now", "methods", "agree"),
    [
        (["method,accuracy,seconds", "a,80.6,9", "b,60.5,9"], "ab", True),
        (["method,accuracy,seconds", "a,80.5,1", "b,65.5,1"], "ab", False),
        (["method,accuracy,seconds", "a,80.5,1", "b,65.5,1"], "a", True),
        (["method,accuracy,new", "a,80.5,1", "c,1,1", "b,60.5,1"], "ab", True),
        (["method,accuracy,seconds", "a,80.5,1"], "ab", False),
        (["method,seconds", "a,1", "b,1"], "ab", False),
    ],
)
def test_only_the_tables_own_methods_and_results_count(now, methods, agree):
    assert canaries_agree(THEN, now, list(methods)) == agree


def test_a_record_keeps_the_canary_and_only_agreeing_rows_renew_it(
    tmp_path, monkeypatch, command, scheduler_here
):
    def kept():
        return json.loads(Path("out/grid.json").read_bytes())["canary"]

    monkeypatch.chdir(tmp_path)
    Path("canaries").mkdir()
    files = {"note.py": NOTEBOOK, "grid.yml": "notebook: note.py", "canaries/note.csv": "x\n1"}
    for name, text in (files | {"value": "5"}).items():
        Path(name).write_text(text)
    places = "--work", "work", "--scheduler", scheduler_here
    assert command("run", "grid.yml", "--out", "out", *places)[0] == 0
    assert kept() == ["x", "1"]
    Path("canaries/note.csv").write_text("x\n2")
    for value, status, canary in ("6", 1, "1"), ("5", 0, "2"):
        Path("value").write_text(value)
        assert command("recheck", "out/grid.csv", "--renew", *places)[0] == status
        assert kept() == ["x", canary]
