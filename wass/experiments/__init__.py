"""Grids of notebook runs, what a run does, and the results that it leaves."""

from wass.base.checks import check_names as check_names
from wass.base.lazy import on_first_use

# What a run notebook needs. Imported on first use, as some of it needs the `batch` extra.
_HOMES = {
    "corpora": ["open_corpus"],
    "memory": ["remembered"],
    "options": ["Options", "check_arguments"],
    "plugins": ["is_plugin", "load_plugin"],
    "results": ["read_record", "read_table", "write_table"],
}
__getattr__ = on_first_use(__name__, _HOMES)
