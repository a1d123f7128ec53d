"""Grids of notebook runs, what a run does, and the results that it leaves."""

from wass.base.lazy import on_first_use

# What a run notebook needs. Imported on first use, as some of it needs the `batch` extra.
_HOMES = {
    "experiments.corpora": ["open_corpus"],
    "experiments.memory": ["remembered"],
    "experiments.results": ["write_table"],
}
__getattr__ = on_first_use(__name__, _HOMES)
