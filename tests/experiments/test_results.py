"""A result table gives back the text that a notebook put into it."""

import csv

import pandas as pd
import pytest

from wass.experiments.results import gather, read_table, write_receipt, write_table


def stored(rows, folder):
    write_table(rows, folder / "run")
    write_receipt(folder / "run", [])
    gather("grid", [folder / "run"], folder, {})
    return read_table(folder, "grid")


@pytest.mark.parametrize("name", ["-prior", "+pile", "=1+1", "@home", "'-prior", "'tis", "NA"])
def test_text_comes_back_as_written_in_any_column_and_is_never_a_formula(tmp_path, name):
    rows = pd.DataFrame({"method": [name, "b"], "own": [name, None], name: [-1.5, 2]})
    table = stored(rows, tmp_path)
    assert list(table) == ["method", "own", name] and table[name].tolist() == [-1.5, 2]
    assert table["method"][0] == table["own"][0] == name and pd.isna(table["own"][1])
    header, row, _ = csv.reader((tmp_path / "grid.csv").read_text().splitlines())
    assert not any(cell.startswith(tuple("=+-@")) for cell in (*header, *row[:2]))


@pytest.mark.parametrize("name", ["007", "1e-3", "True", ""])
def test_a_methods_name_is_never_a_number(tmp_path, name):
    assert stored([{"method": name, "seed": 0}], tmp_path)["method"].tolist() == [name]


def test_plain_runs_are_joined_and_a_repeated_or_unfinished_one_is_refused(tmp_path, command):
    a, b, copy, out = (tmp_path / name for name in ("a", "b", "copy", "out"))
    for folder, accuracy in (a, 1), (b, 2), (copy, 1):
        write_table({"accuracy": [accuracy]}, folder)
    assert command("gather", "mine", a, b, "--out", out)[0] == 0
    for words, reason in [
        (["mine", a, copy], "the same rows"),
        (["mine", a, tmp_path], "no rows.csv"),
        ([a, b], "table's name"),
    ]:
        status, _, error = command("gather", *words, "--out", out)
        assert status == 2 and reason in error
    assert read_table(out, "mine")["accuracy"].tolist() == [1, 2]
