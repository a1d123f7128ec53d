"""`wass.compare`: several models on the same draws of shots, with paired intervals."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wass.app.models.classifier import WassClassifier
from wass.app.report.judging import NOTABLE, balanced_accuracy, hold_out, refitted
from wass.app.report.matching import labelled
from wass.base.arrays import some_rows
from wass.base.checks import check_count
from wass.base.display import for_notebook, for_terminal
from wass.base.features import Features
from wass.base.progress import progress_bar
from wass.base.text import printable

_USUAL_SHOTS = 5


@dataclass(frozen=True, repr=False)
class Comparison:
    """What :func:`wass.compare` found. Printed, or shown in a notebook, it is a table."""

    shots: int
    draws: int
    images: int
    methods: list[dict[str, Any]]
    details: list[str]
    unjudged_classes: list[Any]
    unknown_images: int

    def summary(self) -> dict[str, Any]:
        """What ``wass compare --json`` prints."""
        return asdict(self)

    def __repr__(self) -> str:
        return "\n".join([*map(printable, self.details), *for_terminal(self._table())])

    def _repr_html_(self) -> str:
        return for_notebook(self.details, self._table())

    def _table(self) -> pd.DataFrame:
        rows = pd.DataFrame(self.methods).set_index("method")
        table = rows[["accuracy"]].map("{:.1%}".format)
        table["gain"] = (100 * rows["gain"]).map("{:+.1f}".format)
        table["95% interval"] = [f"{100 * a:+.1f} to {100 * b:+.1f}" for a, b in rows["interval"]]
        table.iloc[0, 1:] = ""  # the others are measured against it
        return table


def compare(
    methods: Mapping[str, WassClassifier | str] | Iterable[str],
    target: Features,
    source: Features | None = None,
    test: Features | None = None,
    *,
    shots: int | None = None,
    draws: int = 10,
    seed: int = 0,
) -> Comparison:
    """Fit each method to the same draws of the target's images, as ``wass compare`` does.

    Args:
        methods: Names such as ``"layers-only"`` or ``"auto:mn"`` (a recipe and a selector), or
            a dictionary from any name to one of those or to a :class:`wass.WassClassifier`, which
            is left as it is. Gains are over the first.
        target: Labelled :class:`wass.Features` to draw from.
        source: The labelled source, for the methods that take one.
        test: Labelled features to judge on. By default, the target's images that were not drawn.
        shots: The images of each class in a draw; by default up to five. A class that has
            too few gives what it can.
        draws: How many times to draw them.
        seed: The seed of the first draw and its models. Each later draw takes the next.
    """
    models = named_models(methods)
    check_count("draws", draws, least=2)
    check_count("seed", seed, least=0)
    target = labelled(target, "target")
    source = None if source is None else labelled(source, "source")
    test = None if test is None else labelled(test, "test")
    pool, judged, notes, unknown, unjudged = hold_out(source, target, test)
    if len(judged) < 2:
        raise ValueError(f"a comparison needs two images to judge on. {' '.join(notes)}".strip())
    images, labels = (target if test is None else test)[judged], np.asarray(target.labels)[pool]
    shots, quotas = count_shots(labels, shots, test is not None)
    codes = np.unique(labels, return_inverse=True)[1]

    right = np.empty((len(models), draws, len(judged)))
    for draw in progress_bar(range(draws), "Comparing", unit="draw", leave=False):
        rows = [some_rows(codes, np.array([c]), n, seed + draw) for c, n in enumerate(quotas)]
        drawn = pool[np.concatenate(rows)]
        for row, model in zip(right, models.values(), strict=True):
            fitted = refitted(model, target[drawn], source, random_state=seed + draw)
            row[draw] = fitted.predict(images) == images.labels
        right[:, draw, fitted.given_labels(images) >= 0] = np.nan
    results: list[dict[str, Any]] = [
        {
            "method": name,
            "accuracy": float(np.nanmean(own)),
            "balanced_accuracy": balanced_accuracy(own, np.asarray(images.labels)),
            "gain": float(np.nanmean(own - right[0])),
            "interval": crossed_interval(own - right[0]),
            "accuracies": np.nanmean(own, axis=1).tolist(),
        }
        for name, own in zip(models, right, strict=True)
    ]
    results[0]["interval"] = (0.0, 0.0)  # its gain over itself
    basis = "the images not drawn" if test is None else f"{len(judged)} test images"
    details = [f"{draws} draws of {shots} from each class, judged on {basis}.", *notes]
    if small := np.sum(quotas < shots):
        details.insert(1, f"{small} of the {len(quotas)} classes are too small, and gave fewer.")
    if any(abs(row["balanced_accuracy"] - row["accuracy"]) >= NOTABLE for row in results):
        figures = ", ".join(f"{row['method']} {row['balanced_accuracy']:.1%}" for row in results)
        details.append(f"The classes are uneven: the means over classes are {figures}.")
    return Comparison(shots, draws, len(judged), results, details, unjudged, unknown)


def named_models(
    methods: Mapping[str, WassClassifier | str] | Iterable[str], **parameters: Any
) -> dict[str, WassClassifier]:
    """`parameters` are for the methods that are given by name."""
    if not isinstance(methods, Mapping):
        methods = {name: name for name in methods}
    models = {}
    for name, method in methods.items():
        if isinstance(method, str):
            recipe, _, selector = method.partition(":")
            method = WassClassifier(recipe, selector or "wass", **parameters)
        if not (isinstance(name, str) and isinstance(method, WassClassifier)):
            raise ValueError("methods must be names of recipes, or {name: WassClassifier(...)}")
        method.uses()  # which checks its parameters
        models[name] = method
    if len(models) < 2:
        raise ValueError("give a method at least twice, as in -m layers-only -m auto")
    return models


def count_shots(labels: np.ndarray, shots: int | None, has_test: bool) -> tuple[int, np.ndarray]:
    """The shots of a class in a draw, and what each class can give of them.

    Without a test set, a class keeps one image back to be judged on, unless it has no other.
    """
    names, sizes = np.unique(labels, return_counts=True)
    spare = sizes if has_test else sizes - 1
    if shots is None:
        usual = sizes if has_test else sizes // 2
        shots = min(_USUAL_SHOTS, int(min(usual[usual > 0], default=1)))
    check_count("shots", shots, least=1)
    if shots > spare.max():
        raise ValueError(
            f"the target's largest class {names.tolist()[sizes.argmax()]!r} has {sizes.max()} "
            f"distinct images, too few to draw {shots}"
            + ("; ask for fewer shots" if has_test else " and judge on the rest; give a test set")
        )
    return shots, spare.clip(1, shots)


def crossed_interval(gains: np.ndarray) -> tuple[float, float]:
    """95% limits on the mean of a table of draws by images, in which NaN means not judged.

    Every draw meets the same images, so the spread of the draws alone would miss their luck. The
    images' spread includes one made-up win and one loss, since methods that agree on a few images
    may still differ on others.
    """
    table = np.ma.masked_invalid(gains)
    by_image, by_draw = table.mean(axis=0).compressed(), table.mean(axis=1).compressed()
    error = np.hypot(stats.sem(np.append(by_image, [1, -1])), stats.sem(by_draw))
    half = stats.t.ppf(0.975, min(gains.shape) - 1) * error
    return max(-1.0, float(table.mean() - half)), min(1.0, float(table.mean() + half))
