"""`AdaptedClassifier`: every adaptation method behind one estimator on arrays."""

import warnings
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from math import prod
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from wass.base.arrays import in_blocks
from wass.base.checks import (
    NOT_NEGATIVE,
    as_finite_matrix,
    check_parameters,
    one_of,
    plain,
    refuse_continuous,
    whole,
)
from wass.base.devices import Device, own_torch_state, pick_device
from wass.selection.ranges import LONE, check_range
from wass.shift.auto import Probe, adapt
from wass.shift.methods import (
    REWEIGHTINGS,
    Dann,
    Jan,
    Method,
    Reweighted,
    Reweighting,
    SourceOnly,
    Wasserstein,
)
from wass.shift.otda import NearestNeighbour, move_source
from wass.shift.proportions import ShareFunction, encode_classes, method_name
from wass.shift.training import DIVERGED, OPTIMISERS, EncoderAndHead, train

METHODS = ("source", "dann", "jan", "wd", *REWEIGHTINGS, "otda")  # these train a network
LINEAR_METHODS = ("auto", "probe")
WIDTH = 100

_CONSTRAINTS = {
    "optimiser": one_of(OPTIMISERS),
    "warmup": whole(0),
    "batch_size": whole(2),
    **dict.fromkeys(["epochs", "refresh", "critic_steps"], whole(1)),
    **dict.fromkeys(["strength", "beta", "learning_rate"], NOT_NEGATIVE),
}
_TRAINING = {"encoder", "head", "epochs", "batch_size", "optimiser", "learning_rate"}
_ALIGNING = _TRAINING | {"strength", "warmup"}
_REWEIGHTING = _ALIGNING | {"critic", "critic_steps", "refresh", "weighted_loss"}
_PARAMETERS = {  # those that act under each method; the other methods all reweight
    "auto": set(),
    "probe": set(),
    "source": _TRAINING,
    "otda": _TRAINING,
    "jan": _ALIGNING,
    "dann": _ALIGNING | {"critic"},
    "wd": _ALIGNING | {"critic", "critic_steps", "beta"},
}


@dataclass(eq=False, repr=False)
class AdaptedClassifier(ClassifierMixin, BaseEstimator):
    """min over encoder g and head h of cross-entropy(h(g(X)), y) + λ distance(g(X), g(X_target)).

    `X` is (n, ...), `y` (n,) and `X_target` (m, ...). `methods.py` has the distances and their
    references; `auto.py` and `otda.py` have the methods that use none. The parameters and
    attributes are those of :class:`wass.shift.ShiftClassifier`, which adds images and files.

    >>> X, y, target = [[0], [1], [10], [11]], list("aabb"), [[1], [2], [3], [9], [12], [13]]
    >>> AdaptedClassifier(random_state=0).fit(X, y, target).predict([[2], [12]]).tolist()
    ['a', 'b']
    """

    method: str | Method | Reweighting | ShareFunction = "auto"
    _: KW_ONLY
    encoder: nn.Module | None = None
    head: nn.Module | None = None
    critic: nn.Module | None = None
    strength: float = 0.1
    beta: float = 0.0
    weighted_loss: bool = True
    epochs: int = 50
    warmup: int = 10
    refresh: int = 10
    critic_steps: int = 5
    batch_size: int = 120
    optimiser: str = "adam"
    learning_rate: float = 1e-3
    device: Device = None
    random_state: int | None = None

    _probe: Probe | None = field(default=None, init=False)
    _neighbours: NearestNeighbour | None = field(default=None, init=False)
    network_: Any = field(init=False)
    proportions_: np.ndarray | None = field(init=False)
    intervals_: np.ndarray | None = field(init=False)
    doubt_: float | None = field(init=False)

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        return self._fit(*self._checked(X, y, X_target))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._predict_rows(self._rows(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def transform(self, X: Any) -> np.ndarray:
        return self._embeddings(self._rows(X))

    @property
    def n_features_in_(self) -> int:
        return prod(self.input_shape_)

    def _checked(self, X: Any, y: Any, X_target: Any) -> tuple[np.ndarray, ...]:
        """The source, its class numbers, the target and the classes."""
        self._check_options()
        self._warn_of_idle_options()
        if X_target is None and self.method != "source":
            raise ValueError(f"method={self.method!r} needs the unlabelled rows, as X_target")
        source = _as_inputs(X, "X")
        target = source if X_target is None else _as_inputs(X_target, "X_target", source.shape[1:])
        used = {"X": source} if self.method == "source" else {"X": source, "X_target": target}
        check_range(**{name: flat(rows) for name, rows in used.items()}, lone=LONE)
        classes, codes = encode_classes(y, len(source), "y")
        refuse_continuous(classes, "y")
        return source, codes, target, classes

    def _fit(
        self, source: np.ndarray, codes: np.ndarray, target: np.ndarray, classes: np.ndarray
    ) -> Self:
        rng = np.random.default_rng(plain(self.random_state))
        if self.method in LINEAR_METHODS:
            found = adapt(flat(source), codes, flat(target), rng, corrects=self.method == "auto")
            self._probe, self.proportions_, self.intervals_, self.doubt_ = found
            self.network_ = None
        else:
            self._train(source, codes, target, pick_device(self.device, float64=True), rng)
        self.classes_, self.input_shape_, self._neighbours = classes, source.shape[1:], None
        if self.method == "otda":
            ours, theirs = self._embeddings(source), self._embeddings(target)
            self._neighbours = move_source(ours, codes, theirs, rng)
        return self

    @own_torch_state()
    def _train(
        self,
        source: np.ndarray,
        codes: np.ndarray,
        target: np.ndarray,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        options = Bunch(**{name: plain(value) for name, value in self.get_params().items()})
        seed = int(rng.integers(2**31))
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":  # only then, since a GPU's generator is put back only then
            torch.cuda.manual_seed_all(seed)
        network, method = (part.to(device) for part in self._build(torch.tensor(source[:2]), codes))
        data = (torch.tensor(part).to(device) for part in (source, codes, target))
        train(network, method, *data, options, rng)  # type: ignore[call-arg, arg-type]
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise ValueError(DIVERGED)
        if method.estimates and not method.answers:
            groups = codes.max() + 1
            raise ValueError(f"X_target never split into {groups} groups, one for each class")
        self.network_ = network
        self.proportions_ = method.shares.double().cpu().numpy() if method.estimates else None
        self._probe = self.intervals_ = self.doubt_ = None

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return flat(_as_inputs(X, "X", self.input_shape_))

    def _embeddings(self, rows: np.ndarray) -> np.ndarray:
        return self._probe.transform(rows) if self._probe else self._read(rows)[0]

    def _predict_rows(self, rows: np.ndarray) -> np.ndarray:
        if self._probe:
            return in_blocks(self._probe.probabilities, [rows])
        embeddings, probabilities = self._read(rows)
        if self._neighbours:
            return in_blocks(self._neighbours.probabilities, [embeddings])
        return probabilities

    @own_torch_state()
    def _read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.network_.read(torch.tensor(rows).reshape(-1, *self.input_shape_))

    def _network(self, example: Tensor, classes: int) -> tuple[EncoderAndHead, Tensor]:
        """An untrained network, and its embeddings of the example."""
        encoder = deepcopy(self.encoder)
        if encoder is None:
            encoder = nn.Sequential(
                nn.Flatten(), _layer(example[0].numel()), nn.Linear(WIDTH, WIDTH)
            )
        encoder = nn.Sequential(encoder.cpu(), nn.Flatten())
        embedded = _try(encoder, example, "encoder")
        return EncoderAndHead(encoder, _ending(self.head, embedded, classes, "head")), embedded

    def _build(self, example: Tensor, codes: np.ndarray) -> tuple[Any, Any]:
        network, embedded = self._network(example, codes.max() + 1)
        strength = plain(self.strength)
        if isinstance(self.method, Method):
            method = deepcopy(self.method)
            method.strength = strength
            return network, method
        if self.method == "dann":
            return network, Dann(_ending(self.critic, embedded, 2, "critic"), strength)
        if self.method in ("source", "otda", "jan"):
            return network, Jan(strength) if self.method == "jan" else SourceOnly()
        critic = _ending(self.critic, embedded, 1, "critic")
        if self.method == "wd":
            return network, Wasserstein(critic, strength, plain(self.beta))
        return network, Reweighted(critic, strength, self.method, codes, self.weighted_loss)

    def _warn_of_idle_options(self) -> None:
        name = method_name(self.method)
        acting = _ALIGNING if isinstance(self.method, Method) else _REWEIGHTING
        acting = _PARAMETERS.get(name, acting) if isinstance(self.method, str) else acting
        defaults = AdaptedClassifier().get_params()
        options = sorted((_REWEIGHTING | {"beta"}) - acting)
        if idle := [key for key in options if plain(getattr(self, key)) != defaults[key]]:
            warnings.warn(f"the method {name} makes no use of {', '.join(idle)}", stacklevel=4)

    def _check_options(self) -> None:
        if self.method in LINEAR_METHODS:
            if self.encoder is not None or self.head is not None:
                raise ValueError(
                    f"method={self.method!r} trains no encoder or head; give it their outputs, "
                    "or name a method that trains a network, such as 'mars-c'"
                )
            return
        is_function = callable(self.method) and not isinstance(self.method, type)
        is_own = is_function or isinstance(self.method, Reweighting)
        if not is_own and self.method not in METHODS:
            choices = ", ".join([*METHODS, *LINEAR_METHODS, "a function"])
            raise ValueError(
                f"method must be one of {choices} or an instance of wass.shift.Method; "
                f"got {self.method!r}"
            )
        check_parameters(self, _CONSTRAINTS)
        if self.method not in ("source", "otda") and self.epochs <= self.warmup + 1:
            raise ValueError(
                f"epochs={self.epochs} leaves none to adapt after warmup={self.warmup}"
            )


def flat(inputs: np.ndarray) -> np.ndarray:
    return inputs.reshape(len(inputs), -1)


def _as_inputs(values: Any, name: str, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Finite float32 inputs, a row of any shape for each sample."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], Tensor):
        values = torch.stack(list(values))
    own = tuple(getattr(values, "shape", None) or np.shape(values))
    if len(own) > 2:
        values = (values if isinstance(values, Tensor) else np.asarray(values)).reshape(own[0], -1)
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(as_finite_matrix(values, name), np.float32)
    if (overflows := np.isinf(rows).any(axis=1)).any():
        raise ValueError(f"{name} row {overflows.argmax()} is too large for float32")
    if shape is not None and own[1:] != tuple(shape):
        raise ValueError(
            f"a row of {name} has the shape {own[1:]}, but the source's {tuple(shape)}"
        )
    return rows.reshape(own)


def _layer(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU())


def _ending(hidden: nn.Module | None, example: Tensor, outputs: int, name: str) -> nn.Module:
    hidden = _layer(example.shape[1]) if hidden is None else deepcopy(hidden).cpu()
    return nn.Sequential(hidden, nn.Linear(_try(hidden, example, name).shape[1], outputs))


@torch.no_grad()
def _try(module: nn.Module, example: Tensor, name: str) -> Tensor:
    """The module's output, which tells its width."""
    try:
        output = module.eval()(example)
    except RuntimeError as error:
        shape = tuple(example.shape[1:])
        raise ValueError(f"the {name} cannot take rows of the shape {shape}: {error}") from error
    module.train()
    return output
