"""The page to label on. It is one HTML file, either served or holding its own pictures."""

import base64
import hashlib
import io
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from wass.app.io.images import BadImageError, open_rgb


def served_page() -> str:
    return _page(["naming.js", "review.js", "counts.js", "served.js"], sheet=None)


def sheet_page(sheet: dict[str, Any]) -> str:
    """The naming screen alone, with a download in place of the server. See `sheet.js`."""
    return _page(["naming.js", "sheet.js"], sheet)


def as_jpeg(path: str, side: int) -> bytes:
    """No larger than `side`, and empty if the file cannot be read. Browsers lack most formats."""
    try:
        image = open_rgb(Path(path), side)
    except BadImageError:
        return b""
    image.thumbnail((side, side))
    image.save(encoded := io.BytesIO(), "JPEG", quality=85)
    return encoded.getvalue()


def _page(scripts: list[str], sheet: dict[str, Any] | None) -> str:
    def text(name: str) -> str:
        return (files(__name__) / name).read_text(encoding="utf-8")

    script = "\n".join(map(text, scripts))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(text("page.html"))
    return page.render(style=text("page.css"), script=script, script_hash=script_hash, sheet=sheet)
