"""No table of the book was made by code that has since changed its results."""

import pytest

from notebooks.lab.currency import is_current
from notebooks.lab.sources import BOOK

FOLDER = BOOK / "results" / "cpu"
# Timings keep no canary.
TABLES = [path.stem for path in sorted(FOLDER.glob("*.json")) if not path.match("bench_*")]


@pytest.mark.parametrize("table", TABLES)
def test_a_tables_canary_is_as_it_was(table):
    assert is_current(FOLDER, table), "see 'Canary rows' in book/batches.md"
