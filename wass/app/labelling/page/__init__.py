"""The page to label on. It is one HTML file, either served or holding its own pictures."""

import base64
import hashlib
import io
from importlib.resources import files
from itertools import zip_longest
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from wass.app.io.images import BadImageError, open_rgb
from wass.base.text import as_unicode, printable

_LARGE, _SMALL = 480, 160  # pixels, in the page that holds its own pictures
_BESIDE = 6  # pictures of those that one stands for


def served_page() -> str:
    return _page(["naming.js", "review.js", "counts.js", "served.js"], sheet=None)


def sheet_page(name: str, table: list[list[str]], groups: list[Any], classes: list[str]) -> str:
    """The naming screen alone, which downloads a sheet in place of saving to a server.

    Args:
        name: Of the download.
        table: The sheet's header and rows, which start with `path` and `label`.
        groups: For the first rows, the files that each stands for, nearest first.
        classes: Names to offer, besides those on the sheet.
    """
    header, *rows = ([as_unicode(cell) for cell in row] for row in table)
    pictures, cards = [_embedded(path, _LARGE) for path, *_ in table[1:]], []
    for row, group in zip_longest(rows, groups, fillvalue=()):
        cells, first = dict(zip(header, row, strict=True)), len(pictures)
        pictures += [_embedded(path, _SMALL) for path in spread(group)]
        card: dict[str, object] = {"name": printable(Path(cells["path"]).name), "guesses": []}
        if "prediction" in cells:
            card["guesses"] = [{"name": cells["prediction"], "chance": float(cells["confidence"])}]
        others = list(range(first, len(pictures)))
        cards.append(card | {"others": others, "share": float(cells.get("share") or 0)})
    sheet = {
        "name": name,
        "identity": hashlib.sha256(ascii([name, table]).encode()).hexdigest(),
        "check": "check" in header,
        "header": header if "check" in header else [*header, "mark"],
        "rows": [[*row, ""] for row in rows],
        "classes": sorted(set(classes)),
        "cards": cards,
        "pictures": pictures,
    }
    return _page(["naming.js", "sheet.js"], sheet)


def spread(members: Any) -> Any:
    """A few of a group, from the nearest to the farthest, to show how mixed it is."""
    return members[:: max(1, len(members) // _BESIDE)][:_BESIDE]


def as_jpeg(path: str, side: int) -> bytes:
    """No larger than `side`, and empty if the file cannot be read. Browsers lack most formats."""
    try:
        image = open_rgb(Path(path), side)
    except BadImageError:
        return b""
    image.thumbnail((side, side))
    image.save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def _embedded(path: str, side: int) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(path, side)).decode()}"


def _page(scripts: list[str], sheet: dict[str, Any] | None) -> str:
    def text(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    script = "\n".join(map(text, scripts))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(text("page.html"))
    return page.render(style=text("page.css"), script=script, script_hash=script_hash, sheet=sheet)
