import io
import sys

import pytest

from wass.base.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize("disabled", ["", "1"])
@pytest.mark.parametrize("stream", [io.StringIO, Terminal, Notebook])
def test_a_bar_shows_only_where_it_is_watched_and_wanted(monkeypatch, stream, disabled):
    monkeypatch.setenv("TQDM_DISABLE", disabled)
    monkeypatch.setattr(sys, "stderr", stream())
    assert list(progress_bar(range(3), "Counting")) == [0, 1, 2]
    assert bool(sys.stderr.getvalue()) == (stream is not io.StringIO and not disabled)
