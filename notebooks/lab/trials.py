"""One method on one draw of one split, as a result row."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wass.data.splits import SETTINGS, Corpus, Split, make_split
from wass.experiments.plugins import is_plugin, load_plugin
from wass.inputs import check_choice
from wass.transfer.probe import unit_rows

PUBLISHED = ("ALL", "RND", "MN", "PADA", "OSS", "WaSS")
RIVALS = ("NN-vote", "UOT-select")
CONTROLS = ("target-only", "untrained")
METHODS = (*PUBLISHED, *RIVALS, *CONTROLS, "auto")
SHORT_SCHEDULES = (1, 5, 20)


@dataclass(frozen=True)
class Protocol:
    """Everything about a trial that a grid's `variants` may change."""

    methods: Sequence[str] = (*PUBLISHED, *RIVALS, *CONTROLS)
    seeds: int = 10
    first_seed: int = 0
    shots: int = 100
    setting: str = "disjoint"
    rotate_domain: bool = False
    drop_namesakes: bool = False
    source_budget: int = 1000
    width: int = 256
    folds: int = 1
    pretrain_epochs: int = 20
    finetune_epochs: int = 100
    other_last_layers: bool = False
    solver: str = "exact"
    selection_shots: int | None = None
    unit_length: str = "nowhere"

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "Protocol":
        known = [field.name for field in fields(cls)]
        choices = {
            "setting": SETTINGS,
            "solver": ("exact", "sinkhorn"),
            "unit_length": ("nowhere", "selection", "everywhere"),
        }
        for name, value in options.items():
            if name not in known:
                raise ValueError(f"unknown option {name!r}; the options are {', '.join(known)}")
            if name in choices:
                check_choice(name, value, choices[name])
        for method in options.get("methods", ()):
            if is_plugin(method):
                load_plugin(method)
            elif method not in METHODS:
                raise ValueError(f"unknown method {method!r}; the names are {', '.join(METHODS)}")
        return cls(**options)


def run_trials(corpus: Corpus, target_classes: str, protocol: Protocol) -> Iterator[dict[str, Any]]:
    """Every method on every seed. A seed fixes the shots and the start, so methods are paired."""
    for seed in range(protocol.first_seed, protocol.first_seed + protocol.seeds):
        layout = protocol.shots, protocol.setting, protocol.rotate_domain, protocol.drop_namesakes
        split = make_split(corpus, target_classes, seed, *layout)
        source, shots, test = (corpus.features[r] for r in (split.source, split.shots, split.test))
        if protocol.unit_length == "everywhere":
            # At the source's mean length, so that the paper's learning rate still suits.
            length = np.linalg.norm(source, axis=1).mean()
            source, shots, test = (length * unit_rows(part) for part in (source, shots, test))
        labels, truth = split.target_labels(split.shots), split.target_labels(split.test)
        source_labels = split.source_labels()
        for method in protocol.methods:
            model = make_model(method, protocol, seed)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "all the weight fell")  # see `source_used`
                model.fit(shots, labels, source, source_labels)
            row = {
                "domain": split.domain,
                "setting": protocol.setting,
                "method": method,
                "seed": seed,
                "shots": protocol.shots,
                "fewest_shots": np.unique(labels, return_counts=True)[1].min(),
                "accuracy": 100 * model.score(test, truth),
                "source_used": model.source_used_,
                **{name: np.mean(values) for name, values in model.training_.items()},
            }
            if protocol.other_last_layers and model.training_:
                row |= _other_last_layers(model, shots, labels, test, truth)
            yield row | weight_columns(split, model.source_classes_, model.weights_)


def make_model(method: str, protocol: Protocol, seed: int) -> Any:
    from wass.transfer.classifier import WassClassifier

    recipe, selector = (method, "wass") if method in (*CONTROLS, "auto") else ("paper", method)
    chosen: Any = load_plugin(method) if is_plugin(method) else selector
    if method == "WaSS":
        chosen = _wass_variant(protocol)
    names = ("source_budget", "width", "folds", "pretrain_epochs", "finetune_epochs")
    options = {name: getattr(protocol, name) for name in names}
    return WassClassifier(recipe, chosen, random_state=seed, **options)


def weight_columns(split: Split, classes: np.ndarray, weights: np.ndarray) -> dict[str, str]:
    """The weighted classes' numbers and their weights, each space-separated."""
    number = {name: index for index, name in enumerate(split.corpus.names)}
    pairs = sorted((number[c], w) for c, w in zip(classes, weights, strict=True) if w >= 5e-5)
    return {
        "source_classes": " ".join(str(index) for index, _ in pairs),
        "weights": " ".join(f"{weight:.4f}".rstrip("0") for _, weight in pairs),
    }


def _wass_variant(protocol: Protocol) -> Any:
    from wass.selection.solve import select

    def weigh(source: Any, labels: Any, target: Any, target_labels: Any, rng: Any) -> np.ndarray:
        each = [np.flatnonzero(target_labels == label) for label in dict.fromkeys(target_labels)]
        target = target[np.concatenate([rows[: protocol.selection_shots] for rows in each])]
        if protocol.unit_length == "selection":
            source, target = unit_rows(source), unit_rows(target)
        return select(source, labels, target, solver=protocol.solver).weights

    return weigh


def _other_last_layers(
    model: Any, shots: np.ndarray, labels: np.ndarray, test: np.ndarray, truth: np.ndarray
) -> dict[str, float]:
    """Accuracy on the same pre-trained features if the last layer stops sooner, or converges."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from wass.devices import pick_device
    from wass.transfer.network import hidden_features
    from wass.transfer.paper import finetune

    body = [layer[:1] for layer in model.predictor_.body]
    codes, hidden = np.searchsorted(model.classes_, labels), hidden_features(body, test)[0]
    guesses = {}
    for epochs in SHORT_SCHEDULES:
        weight, bias = finetune(
            body, shots, codes, epochs, model.random_state, pick_device()
        ).layers
        guesses[f"accuracy_{epochs}"] = (hidden @ weight[0] + bias[0]).argmax(axis=1)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=2000))
    logistic.fit(hidden_features(body, shots)[0], codes)
    guesses["accuracy_converged"] = logistic.predict(hidden)
    return {name: 100 * np.mean(model.classes_[guess] == truth) for name, guess in guesses.items()}
