"""The HTML report: one file, with no scripts and nothing to fetch."""

import base64
import io
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from wass.app.io.images import BadImageError, open_rgb
from wass.base.features import Features
from wass.base.labels import collections_of
from wass.base.outputs import writing
from wass.base.text import printable

if TYPE_CHECKING:
    from wass.app.models.classifier import WassClassifier
    from wass.app.report.evidence import Assessment
    from wass.app.report.judging import Judged
    from wass.app.report.matching import Matching

_PAIRS = _MISTAKES = 12
_MATRIX = 20  # classes
_RUNNERS_UP = 5
Weights = list[tuple[str, float]]


def render_report(
    matching: "Matching | None",
    evidence: "Assessment | None",
    resamples: int,
    seed: int,
    source: Path | str = "",
    target: Path | str = "",
) -> str:
    """`matching` is None for a fit without a source, and `evidence` for a selection alone."""
    context = {"source": source, "target": target, "matching": matching, "evidence": evidence}
    if matching:
        context |= _mixture(matching, resamples, seed)
    if evidence and evidence.judged:
        context |= _mistakes(evidence.model, evidence.judged)
    return render("page.html", **context, by_collection=by_collection)


def render(template: str, **context: Any) -> str:
    loader = PackageLoader("wass.app.report", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = environment.get_template(template).render(context)
    return "\n".join(printable(line) for line in page.split("\n") if line.strip())


def write(path: str | Path, text: str) -> None:
    with writing(path, "report") as scratch:
        scratch.write_bytes(text.encode(errors="surrogateescape"))


def by_collection(weights: Weights) -> list[tuple[str, float, Weights]]:
    """Each collection's name, total and (class, weight) pairs, heaviest first."""
    groups: dict[str, Weights] = {}
    for name, entry in zip(collections_of(label for label, _ in weights), weights, strict=True):
        groups.setdefault(name, []).append(entry)
    totals = ((name, sum(w for _, w in members), members) for name, members in groups.items())
    return sorted(totals, key=lambda group: -group[1])


def _mistakes(model: "WassClassifier", judged: "Judged") -> dict[str, Any]:
    counts = judged.confusion(model.classes_)
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:_MATRIX])
    wrong = judged.worst_mistakes(model)[:_MISTAKES]
    figures = ((_figure(judged.images, row), judged.guesses[0, row]) for row in wrong)
    return {
        "accuracies": judged.by_class(model.classes_),
        "matrix": [(model.classes_[i], counts[i, shown], max(1, counts[i].sum())) for i in shown],
        "mistakes": [figure | {"guess": guess} for figure, guess in figures if figure],
    }


def _mixture(matching: "Matching", resamples: int, seed: int) -> dict[str, Any]:
    summary = matching.summary()
    samples = matching.bootstrap(resamples, seed)[:, matching.ranking]
    lows, highs = np.quantile(samples, [0.025, 0.975], axis=0)
    target_classes, flows = matching.flows()
    chosen = np.count_nonzero(matching.selection.weights)
    classes = [
        entry | {"low": lows[rank], "high": highs[rank], "often": np.mean(samples[:, rank] > 0)}
        for rank, entry in enumerate(summary["classes"][: len(highs)])
        if rank < chosen + _RUNNERS_UP or highs[rank] > 0
    ]
    labels = matching.selection.classes
    feeds = {
        name: [(labels[i], shares[i]) for i in np.argsort(-shares) if shares[i] >= 0.005]
        for name, shares in zip(target_classes, flows.T, strict=True)
    }
    pairs = [
        (_figure(matching.target, column), _figure(matching.source, row))
        for row, column in matching.pairs(_PAIRS)
    ]
    return {
        "summary": summary,
        "resamples": resamples,
        "classes": classes,
        "chosen": [(entry["label"], entry["weight"]) for entry in classes[:chosen]],
        "feeds": feeds,
        "pairs": [pair for pair in pairs if all(pair)],
    }


def _figure(data: Features, row: int) -> dict[str, Any] | None:
    """A thumbnail and its caption; None for a table without files, or files that have moved."""
    if data.paths is None:
        return None
    figure = thumbnail(Path(str(data.paths[row])))
    label = figure["file"] if data.labels is None else data.labels[row]
    return figure | {"label": label} if figure["jpeg"] else None


def thumbnail(path: Path, side: int = 160) -> dict[str, Any]:
    """The file's name, and a JPEG in base 64, which is empty if the file cannot be read."""
    encoded = io.BytesIO()
    with suppress(BadImageError):
        image = open_rgb(path, side)
        image.thumbnail((side, side))
        image.save(encoded, "JPEG", quality=85)
    return {"jpeg": base64.b64encode(encoded.getvalue()).decode(), "file": path.name}
