"""The names that app/labelling still imports. Use `sheets.py`; this file is about to go."""

from typing import Any

import pandas as pd

from wass.app.io import sheets


def list_entries(path: Any, flags: Any) -> list[Any]:
    if (sheet := sheets.read_sheet(path, flags)) is None:
        return []
    return list(
        sheet.reindex(columns=["path", "label"], fill_value="")
        .assign(line=sheet.index)
        .itertuples()
    )


def lists_chosen_images(path: Any, flags: Any) -> bool:
    return sheets.is_chosen(sheets.read_sheet(path, flags))


def labels_of(path: Any, entries: Any) -> list[str]:
    return sheets.labels_of(path, pd.DataFrame(entries).set_index("line"))
