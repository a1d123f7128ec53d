"""The HTML report: one file, with no scripts and nothing to fetch."""

import base64
import io
from contextlib import suppress
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wass.app.io.images import BadImageError, open_rgb
from wass.base.features import Features
from wass.base.outputs import writing
from wass.base.text import printable

Weights = list[tuple[str, float]]


def render(source: Path | str, target: Path | str, **parts: Any) -> str:
    """The `parts` are a `matching`, the `evidence` or both, with what each shows."""
    loader = PackageLoader("wass.app.report", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    context = {"source": source, "target": target, "matching": None, "evidence": None} | parts
    page = environment.get_template("page.html").render(context, by_collection=by_collection)
    return "\n".join(printable(line) for line in page.split("\n") if line.strip())


def write(path: str | Path, text: str) -> None:
    with writing(path, "report") as scratch:
        scratch.write_bytes(text.encode(errors="surrogateescape"))


def by_collection(weights: Weights) -> list[tuple[str, float, Weights]]:
    """Each collection's name, total and (class, weight) pairs, heaviest first.

    A class's collection is its source if there were several, or else its top folder, or "".
    """
    groups: dict[str, Weights] = {}
    for label, weight in weights:
        name = str(label).partition("/")[0] if "/" in str(label) else ""
        groups.setdefault(name, []).append((label, weight))
    totals = ((name, sum(w for _, w in members), members) for name, members in groups.items())
    return sorted(totals, key=lambda group: -group[1])


def figure(data: Features, row: int) -> dict[str, Any] | None:
    """A thumbnail and its caption; None for a table without files, or files that have moved."""
    if data.paths is None:
        return None
    shown = thumbnail(Path(str(data.paths[row])))
    label = shown["file"] if data.labels is None else data.labels[row]
    return shown | {"label": label} if shown["jpeg"] else None


def thumbnail(path: Path, side: int = 160) -> dict[str, Any]:
    """The file's name, and a JPEG in base 64, which is empty if the file cannot be read."""
    encoded = io.BytesIO()
    with suppress(BadImageError):
        image = open_rgb(path, side)
        image.thumbnail((side, side))
        image.save(encoded, "JPEG", quality=85)
    return {"jpeg": base64.b64encode(encoded.getvalue()).decode(), "file": path.name}
