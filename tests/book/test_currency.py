"""No table of the book was made by code that has since changed its results."""

import pytest

from notebooks.lab.currency import is_current
from notebooks.lab.sources import BOOK
from wass.experiments.results import read_record

FOLDER = BOOK / "results" / "cpu"
TABLES = [path.stem for path in sorted(FOLDER.glob("*.json"))]


@pytest.mark.parametrize("table", [t for t in TABLES if "canary" in read_record(FOLDER, t)])
def test_a_tables_canary_is_as_it_was(table):
    assert is_current(FOLDER, table), "see 'Canary rows' in book/batches.md"
