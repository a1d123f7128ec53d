"""`wass.Matching`: a selection between two sets of features, and the views of it."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wass.app.io.opening import Input
from wass.app.report import page
from wass.app.report.manifest import draw_manifest
from wass.app.report.scale import Scale, chosen_for_length, measure_scale, sample_rows
from wass.base.checks import (
    as_matrix,
    check_choice,
    check_count,
    check_widths,
    encode_labels,
    shared_space,
)
from wass.base.features import Features
from wass.base.progress import progress_bar
from wass.base.text import printable
from wass.selection.backends import pick_backend
from wass.selection.memory import Budget, parse_size
from wass.selection.result import Selection, as_html, as_lines, ranking
from wass.selection.solve import METRICS, SOLVERS, check_tolerance, select, weight_cap

UNRELATED = "nothing in the source is near the target; look for pictures of the same kind"
_UNIFORM_ROWS = 2**15
_PAIRS, _RUNNERS_UP = 12, 5  # in the report


def check_options(labels: Any, targets: int, options: Mapping[str, Any]) -> None:
    """Raise what `select` would, before the features exist."""
    check_choice("solver", options.get("solver", "exact"), SOLVERS)
    check_choice("metric", options.get("metric", "euclidean"), METRICS)
    check_tolerance(options.get("tol") or 0)
    weight_cap(options.get("max_weight"), len(set(np.asarray(labels).tolist())))
    pick_backend(options.get("device"))
    Budget(parse_size(options["memory_limit"]), len(labels), targets, 1, 1)


def ruled_out(whole: Input | None, sample: Features) -> list[str]:
    """The classes of a sampled source that have no image in the sample."""
    if whole is None:
        return []
    return np.setdiff1d(np.asarray(whole.labels), np.asarray(sample.labels)).tolist()


def as_warnings(doubts: list[str]) -> list[str]:
    return [f"Warning: {printable(doubt)}." for doubt in doubts]


def labelled(data: Features, name: str) -> Features:
    """The features with arrays in place of any lists, frames or tensors."""
    if not isinstance(data, Features) or data.labels is None:
        raise ValueError(f"{name} must have labels, as from wass.read or wass.Features(X, labels)")
    rows, labels = as_matrix(data.features, name), np.asarray(data.labels)
    if labels.shape != (len(rows),):
        raise ValueError(f"{name} has {len(rows)} rows, but labels of the shape {labels.shape}")
    return replace(data, features=rows, labels=labels)


class Matching:
    """What ``wass select`` finds: a selection, its warnings, its report and its manifests.

    Args:
        source: Labelled :class:`wass.Features`.
        target: :class:`wass.Features`, with or without labels.
        options: Keywords of :func:`wass.select`.
        whole: For the commands: all the images, if ``source`` is a sample of them.

    Attributes:
        selection: The :class:`wass.Selection`.
    """

    def __init__(
        self,
        source: Features,
        target: Features,
        options: Mapping[str, Any] | None = None,
        *,
        whole: Input | None = None,
    ) -> None:
        if not isinstance(target, Features):
            raise ValueError("target must be Features, as from wass.read or wass.Features(X)")
        self.source, self.options = labelled(source, "source"), dict(options or {})
        self.target = replace(target, features=as_matrix(target.features, "target"))
        shared_space(source=source, target=target)
        check_widths(source=self.source.features, target=self.target.features)
        self.whole = whole

    @property
    def sample(self) -> dict[str, int] | None:
        """How many of the source's images were used, unless none was passed over."""
        if self.whole is None or len(self.whole) == len(self.source) + len(self.source.skipped):
            return None
        return {"images": len(self.source), "of": len(self.whole)}

    @cached_property
    def selection(self) -> Selection:
        return select(self.source, self.target, **self.options)

    @cached_property
    def codes(self) -> np.ndarray:
        return encode_labels(self.source.labels, len(self.source), "labels")[1]

    @cached_property
    def ranking(self) -> np.ndarray:
        return ranking(self.selection.weights, self.selection.scores)

    @cached_property
    def uniform_rows(self) -> np.ndarray | slice:
        """Uniform weights use every row, which in a huge source costs more than the selection."""
        size = max(_UNIFORM_ROWS, 100 * len(self.target))
        return sample_rows(self.codes, size) if len(self.source) > 8 * size else slice(None)

    @property
    def uniform_is_exact(self) -> bool:
        return isinstance(self.uniform_rows, slice)

    @cached_property
    def uniform_distance(self) -> float:
        """A cap of one over the number of classes leaves only the uniform weights."""
        cap = 1 / len(self.selection.classes)
        return self._again(self.target, self.uniform_rows, max_weight=cap).distance

    @cached_property
    def scale(self) -> Scale:
        labels = None if self.target.labels is None else np.asarray(self.target.labels)
        return measure_scale(self.source.features, self.codes, self.target.features, labels)

    @cached_property
    def doubts(self) -> list[str]:
        """Reasons not to trust the chosen classes, however exact the solution."""
        doubts = [UNRELATED] if self.scale.is_far else []
        if self.options.get("metric", "euclidean") == "euclidean":
            weights = self.selection.weights
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "class sizes range")
                short = chosen_for_length(
                    self.source.features, self.codes, self.target.features, weights
                )
            if len(short):
                doubts.append(
                    f"{weights[short].sum():.0%} of the weight is on classes such as "
                    f"{self.selection.classes[short[0]]}, whose features are short rather than "
                    "like the target's; try --metric cosine"
                )
        return doubts

    def summary(self) -> dict[str, Any]:
        """What ``wass select --json`` prints."""
        selection, sizes = self.selection, np.bincount(self.codes).tolist()
        labels, weights = selection.classes.tolist(), selection.weights.tolist()
        scores = selection.scores.tolist()
        classes = [
            {"label": labels[c], "weight": weights[c], "score": scores[c], "rows": sizes[c]}
            for c in self.ranking
        ]
        for label in ruled_out(self.whole, self.source):
            classes.append({"label": label, "weight": 0.0, "score": None, "rows": 0})
        return {
            "classes": classes,
            "distance": selection.distance,
            "uniform_distance": self.uniform_distance,
            "uniform_is_exact": self.uniform_is_exact,
            "lower_bound": selection.lower_bound,
            "gap": selection.gap,
            "converged": selection.converged,
            "sample": self.sample,
            "scale": self.scale._asdict(),
            "warnings": self.doubts,
            "skipped": [*self.source.skipped, *self.target.skipped],
        }

    def manifest(
        self,
        budget: int = 1000,
        *,
        distinct: bool = False,
        sample_weights: bool = False,
        relative_to: str | Path | None = None,
        seed: int = 0,
    ) -> dict[str, np.ndarray]:
        """Source images drawn by weight, as the columns of ``wass select --manifest``."""
        check_count("budget", budget, least=1)
        labels, paths = np.asarray(self.source.labels), self.source.paths
        if self.whole is not None:  # any file of a sample's classes can be drawn, unless it is bad
            labels, paths = np.asarray(self.whole.labels), np.asarray(self.whole.paths)
            is_usable = np.isin(labels, self.selection.classes) & ~np.isin(
                paths, self.source.skipped
            )
            labels, paths = labels[is_usable], paths[is_usable]
        columns = draw_manifest(labels, paths, self.selection, budget, seed, distinct, relative_to)
        if not sample_weights:
            del columns["sample_weight"]
        return columns

    def save(self, path: str | Path, resamples: int = 100, seed: int = 0) -> None:
        """Write the HTML report. Its intervals come from `resamples` resamples of the target."""
        page.write(path, page.render("", "", **self.for_page(resamples, seed)))

    def lines(self) -> list[str]:
        figure = "{:.6g}" if self.uniform_is_exact else "about {:.3g}"
        uniform = f" (with uniform weights: {figure.format(self.uniform_distance)})"
        lines = as_lines(self.selection, uniform)
        if part := self.sample:
            lines.append(
                f"This is for a sample: {part['images']:,} of the source's {part['of']:,} images. "
                "The whole may give other weights."
            )
        return lines

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), *as_warnings(self.doubts)])

    def _repr_html_(self) -> str:
        return as_html(self.selection, *as_warnings(self.doubts))

    def for_page(self, resamples: int, seed: int) -> dict[str, Any]:
        """What the report shows of the selection."""
        summary = self.summary()
        samples = self.bootstrap(resamples, seed)[:, self.ranking]
        lows, highs = np.quantile(samples, [0.025, 0.975], axis=0)
        target_classes, flows = self.flows()
        chosen = np.count_nonzero(self.selection.weights)
        classes = [
            entry | {"low": lows[rank], "high": highs[rank], "often": np.mean(samples[:, rank] > 0)}
            for rank, entry in enumerate(summary["classes"][: len(highs)])
            if rank < chosen + _RUNNERS_UP or highs[rank] > 0
        ]
        labels = self.selection.classes
        feeds = {
            name: [(labels[i], shares[i]) for i in np.argsort(-shares) if shares[i] >= 0.005]
            for name, shares in zip(target_classes, flows.T, strict=True)
        }
        pairs = [
            (page.figure(self.target, column), page.figure(self.source, row))
            for row, column in self.pairs(_PAIRS)
        ]
        return {
            "matching": self,
            "summary": summary,
            "resamples": resamples,
            "classes": classes,
            "chosen": [(entry["label"], entry["weight"]) for entry in classes[:chosen]],
            "feeds": feeds,
            "pairs": [pair for pair in pairs if all(pair)],
        }

    def bootstrap(self, resamples: int, seed: int) -> np.ndarray:
        """The weights for each resample of the target's rows. The source is taken as given."""
        check_count("resamples", resamples, least=2)
        rng, rows = np.random.default_rng(seed), len(self.target)
        steps = progress_bar(range(resamples), "Bootstrap", unit="resample", leave=False, delay=1)
        targets = (self.target.features[rng.integers(rows, size=rows)] for _ in steps)
        return np.array([self._again(target).weights for target in targets])

    def flows(self) -> tuple[np.ndarray, np.ndarray]:
        """The target's classes, and the share of each that each source class supplies."""
        labels = self.target.labels
        if labels is None:
            labels = np.full(len(self.target), "all")
        names, columns = np.unique(labels, return_inverse=True)
        plan = self.selection.plan.tocoo()
        table = np.zeros((len(self.selection.classes), len(names)))
        np.add.at(table, (self.codes[plan.row], columns[plan.col]), plan.data)
        return names, table / table.sum(axis=0)

    def pairs(self, count: int) -> Iterator[tuple[int, int]]:
        """Evenly spaced target rows, each with the nearest source row that the plan gives it."""
        plan = self.selection.plan.tocsc()
        for column in np.unique(np.linspace(0, len(self.target) - 1, count).round().astype(int)):
            rows = plan.indices[plan.indptr[column] : plan.indptr[column + 1]]
            gaps = self.source.features[rows].astype(float) - self.target.features[column]
            yield int(rows[np.linalg.norm(gaps, axis=1).argmin()]), int(column)

    def _again(
        self, target: Any, rows: np.ndarray | slice = slice(None), **changes: Any
    ) -> Selection:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "class sizes range")  # said once already
            source, codes = self.source.features[rows], self.codes[rows]
            return select(source, codes, target, **self.options | changes)
