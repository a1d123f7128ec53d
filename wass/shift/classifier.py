"""`ShiftClassifier`: every adaptation method behind one estimator."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from math import prod
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from wass.app.models.estimator import Classifier, Predicts, in_blocks, read_classes, read_familiar
from wass.base.arrays import some_rows
from wass.base.checks import as_finite_matrix, check_choice, plain, refuse_continuous, shared_space
from wass.base.devices import Device, own_torch_state, pick_device
from wass.base.familiarity import learn_familiar
from wass.base.files import Arrays, checked_array
from wass.selection.ranges import LONE, check_range
from wass.shift.auto import Linear, adapt
from wass.shift.methods import ESTIMATORS, Dann, Jan, Method, Reweighted, SourceOnly, Wasserstein
from wass.shift.otda import Moved, move_source
from wass.shift.proportions import ShareFunction, encode_classes, method_name
from wass.shift.training import DIVERGED, OPTIMISERS, LoopOptions, Network, train

METHODS = ("source", "dann", "jan", "wd", *ESTIMATORS, "otda")  # those that train a network
WIDTH = 100
_FAMILIAR_ROWS = 2000  # enough for the classes' means and one threshold
_BORROWED_ROWS = 5  # of a source class: few, so that the target still sets the threshold
# The numbers that formats 1 and 2 leave out, as those releases had them. Never change these.
_RELEASED_NUMBERS = {"linear.sharpness": np.array(10.0), "linear.nearness": np.array(2.0)}


@dataclass(eq=False)
class Target:
    """The unlabelled rows as one object, to pass as ``X_target``.

    scikit-learn's cross-validation slices every array that has as many rows as the source. This
    is no array, so each fold gets the whole target.
    """

    rows: Any = field(repr=False)


class ShiftClassifier(Classifier):
    """A classifier trained on a labelled source, and adapted to an unlabelled target.

    Args:
        method: ``"auto"`` corrects a linear probe on the target, and warns when it cannot be
            trusted. Prefer it for a backbone's features. It runs on the CPU, and of the options
            below uses only ``random_state``. The others train a network.
            ``"source"`` ignores the target. ``"dann"``, ``"jan"`` and ``"wd"`` align the two
            domains as they are. ``"iw-wd"``, ``"mars-g"``, ``"mars-c"`` and ``"wass"`` first
            reweight the source to the target's estimated proportions; for MARS every class must
            occur in the target. ``"otda"`` trains on the source, transports its embeddings to the
            target's, and takes the nearest neighbour. Or an instance of your own :class:`Method`.
            Or a function as :func:`estimate_proportions` takes, which makes it MARS with your
            estimator: it gets the embeddings at each ``refresh``, and its latest answer is used.
        encoder: Any torch module from a batch of inputs to embeddings; it is copied, not changed.
            By default two layers of 100 units on the flattened input.
        head: The classifier's hidden layers, likewise. By default one of 100 units.
        critic: The adversary's hidden layers, likewise.
        strength: λ, the weight of the alignment in the loss.
        beta: For ``"wd"``: how far the alignment is relaxed.
        weighted_loss: Whether estimated proportions also weight the classification loss.
        epochs: Passes over the source. Under a thousand rows, lower ``batch_size`` or raise this
            and ``warmup``, or there will be too few steps.
        warmup: Training uses the source alone up to this epoch, counting from 0.
        refresh: Proportions are estimated at epoch ``warmup``, then at every multiple of this.
        critic_steps: The critic's steps for each step of the network.
        batch_size: Rows of each domain in a step.
        optimiser: ``"adam"`` or ``"sgd"``.
        learning_rate: For the network and its adversary.
        device: By default CUDA if there is a GPU. It must have float64, which ``"mps"`` lacks.
        random_state: Seeds the new layers and the batches.

    Attributes:
        classes_: The sorted labels.
        n_features_in_: The number of values in one input, whatever its shape.
        proportions_: The target's estimated shares, or None if the method has none.
        intervals_: With ``"auto"``, a lower and an upper limit for each share; else None.
        doubt_: With ``"auto"``, the share of neighbouring rows of the target that get different
            classes; else None. Above 0.4, ``fit`` warns.
        backbone_: The backbone of the features, if they came from :func:`wass.embed`.
    """

    _FILE_KIND = "shift model"
    _linear: Linear | None = None
    network_: Any
    proportions_: np.ndarray | None
    intervals_: np.ndarray | None
    doubt_: float | None

    def __init__(
        self,
        method: str | Method | ShareFunction = "mars-c",
        *,
        encoder: nn.Module | None = None,
        head: nn.Module | None = None,
        critic: nn.Module | None = None,
        strength: float = 0.1,
        beta: float = 0.0,
        weighted_loss: bool = True,
        epochs: int = 50,
        warmup: int = 10,
        refresh: int = 10,
        critic_steps: int = 5,
        batch_size: int = 120,
        optimiser: str = "adam",
        learning_rate: float = 1e-3,
        device: Device = None,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.encoder, self.head, self.critic = encoder, head, critic
        self.strength, self.beta, self.weighted_loss = strength, beta, weighted_loss
        self.epochs, self.warmup, self.refresh = epochs, warmup, refresh
        self.critic_steps, self.batch_size = critic_steps, batch_size
        self.optimiser, self.learning_rate = optimiser, learning_rate
        self.device, self.random_state = device, random_state

    def fit(self, X: Any, y: Any, X_target: Any = None) -> "ShiftClassifier":
        """Train on the source ``X`` and ``y``. Inputs may have any shape that the encoder takes.

        Under cross-validation, pass the unlabelled rows as ``X_target=Target(rows)``.
        """
        self._check_options()
        device = pick_device("cpu" if self.method == "auto" else self.device, float64=True)
        with own_torch_state():
            return self._fit(X, y, X_target, device)

    def _fit(self, X: Any, y: Any, X_target: Any, device: torch.device) -> "ShiftClassifier":
        if isinstance(X_target, Target):
            X_target = X_target.rows
        if X_target is None and self.method != "source":
            raise ValueError(f"method={self.method!r} needs the unlabelled rows, as X_target")
        backbone, columns = shared_space(X=X, X_target=X_target)
        source = _as_inputs(X, "X")
        target = source if X_target is None else _as_inputs(X_target, "X_target", source.shape[1:])
        used = {"X": source} if self.method == "source" else {"X": source, "X_target": target}
        check_range(**{name: rows.flatten(1).numpy() for name, rows in used.items()}, lone=LONE)
        classes, codes = encode_classes(y, len(source), "y")
        refuse_continuous(classes, "y")
        rng = np.random.default_rng(plain(self.random_state))
        if self.method == "auto":
            found = adapt(source.flatten(1).numpy(), codes, target.flatten(1).numpy(), rng)
            self._linear, self.proportions_, self.intervals_, self.doubt_ = found
            self.network_ = None
        else:
            self._train(source, codes, target, classes, device, rng)
        self._set_space(backbone, columns)
        self.classes_, self.input_shape_ = classes, source.shape[1:]
        self._moved = None
        if self.method == "otda":
            self._moved = move_source(self.transform(source), codes, self.transform(target), rng)
        self._learn_familiar(source.numpy(), codes, target.numpy())
        return self

    def _learn_familiar(self, source: np.ndarray, codes: np.ndarray, target: np.ndarray) -> None:
        """From the target, by its predicted classes, or the shift alone would get it marked.

        The source gives the classes that the target seems to lack, and all if there is no target.
        """
        classes = np.arange(len(self.classes_))
        rows, groups, count = source[:0], codes[:0], max(2, _FAMILIAR_ROWS // len(classes))
        if self.method != "source":
            rows = target[np.random.default_rng(0).permutation(len(target))[:_FAMILIAR_ROWS]]
            groups, count = self._probabilities([rows]).argmax(axis=1), _BORROWED_ROWS
        if len(rare := classes[np.bincount(groups, minlength=len(classes)) < 2]):
            chosen = some_rows(codes, rare, count, seed=0)
            rows, groups = np.concatenate([rows, source[chosen]]), np.r_[groups, codes[chosen]]
        self._familiar = [learn_familiar([rows.reshape(len(rows), -1)], groups)]

    def _train(
        self,
        source: Tensor,
        codes: np.ndarray,
        target: Tensor,
        classes: np.ndarray,
        device: torch.device,
        rng: np.random.Generator,
    ) -> None:
        options = LoopOptions(*(plain(getattr(self, name)) for name in LoopOptions._fields))
        seed = int(rng.integers(2**31))
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":  # only then, since a GPU's generator is put back only then
            torch.cuda.manual_seed_all(seed)
        network, method = (part.to(device) for part in self._build(source[:2], codes))
        data = (part.to(device) for part in (source, torch.tensor(codes), target))
        train(network, method, *data, classes, options, rng)  # type: ignore[call-arg, arg-type]
        if not all(weights.isfinite().all() for weights in network.parameters()):
            raise ValueError(DIVERGED)
        if isinstance(method, Reweighted) and not method.answers:
            raise ValueError(f"X_target never split into {len(classes)} groups, one for each class")
        self.network_ = network
        self.proportions_ = method.shares.double().cpu().numpy() if method.estimates else None
        self._linear = self.intervals_ = self.doubt_ = None

    def transform(self, X: Any) -> np.ndarray:
        """The encoder's embeddings; with ``"auto"``, the features as its probe sees them."""
        (rows,) = self._layers(self._embedded(X))
        return self._linear.transform(rows) if self._linear else self._read(rows)[0]

    def _embedded(self, X: Any) -> Any:
        check_is_fitted(self)
        # With no backbone, a list of tensors is the input of the user's own encoder.
        return super()._embedded(X) if self.backbone_ else X

    @own_torch_state()
    def _layers(self, X: Any) -> list[np.ndarray]:
        shared_space(model=self, X=X)
        return [_as_inputs(X, "X", self.input_shape_).flatten(1).numpy()]

    def _probabilities(self, layers: list[np.ndarray]) -> np.ndarray:
        if self._linear:
            return in_blocks(self._linear.probabilities, layers)
        embeddings, probabilities = self._read(layers[0])
        return in_blocks(self._moved.probabilities, [embeddings]) if self._moved else probabilities

    @own_torch_state()
    def _read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.network_.read(torch.from_numpy(rows).reshape(-1, *self.input_shape_))

    @property
    def n_features_in_(self) -> int:
        return prod(self.input_shape_)

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return self.input_shape_

    def _for_export(self) -> Predicts:
        if self._linear:
            return self._linear
        network = deepcopy(self.network_).cpu().eval().requires_grad_(False)
        return _Traced(network, self._moved)

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        if self.encoder is not None or self.head is not None:
            raise ValueError(
                "an encoder or head of your own is code, which a wass file never holds. Keep this "
                "model with pickle, for the same version of wass; or fit the default network to "
                "your encoder's outputs, and save that"
            )
        # A critic or a method of the user's own could only be pickled, and is needed only to train.
        method = method_name(self.method)
        if not isinstance(self.method, str):
            kind = "class" if isinstance(self.method, Method) else "function"
            method = f"{kind} {method}"
        header = {
            "parameters": self._stored_parameters(method=method, critic=None),
            "input_shape": self.input_shape_,
            "doubt": self.doubt_,
        }
        arrays: dict[str, Any] = {
            "classes": self.classes_,
            "proportions": self.proportions_,
            "intervals": self.intervals_,
        }
        if self._linear:
            arrays["linear"] = self._linear.stored()
        else:
            arrays["network"] = {name: w.cpu() for name, w in self.network_.state_dict().items()}
        if self._moved:
            arrays["moved"] = {"rows": self._moved.rows, "codes": self._moved.codes}
        return header, arrays

    @classmethod
    @own_torch_state()
    def _from_contents(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        if header["version"] < 3:
            arrays = _RELEASED_NUMBERS | dict(arrays)
        model = cls(**header["parameters"])
        model.classes_, model.doubt_ = read_classes(arrays, "classes"), header.get("doubt")
        model.input_shape_ = torch.Size(header["input_shape"])
        width, classes = model.input_shape_.numel(), len(model.classes_)
        model.proportions_ = model.intervals_ = model.network_ = model._moved = None
        if "proportions" in arrays:
            model.proportions_ = checked_array(arrays, "", "proportions", classes)
        if "intervals" in arrays:
            model.intervals_ = checked_array(arrays, "", "intervals", classes, 2)
        if model.method == "auto":
            model._linear = Linear.read(arrays, width, classes)
        else:
            # Checked first, as the header alone would otherwise say how much to allocate.
            checked_array(arrays, "network", "encoder.0.1.0.weight", WIDTH, width)
            model.network_, _ = model._network(torch.zeros(1, *model.input_shape_), classes)
            for name, weights in model.network_.state_dict().items():
                weights.copy_(torch.tensor(checked_array(arrays, "network", name, *weights.shape)))
        if model.method == "otda":
            model._moved = Moved.read(arrays, WIDTH, classes)
        model._familiar = read_familiar(arrays, classes, [width])
        return model

    def _network(self, example: Tensor, classes: int) -> tuple[Network, Tensor]:
        """An untrained network, and its embeddings of the example."""
        encoder = deepcopy(self.encoder)
        if encoder is None:
            encoder = nn.Sequential(
                nn.Flatten(), _layer(example[0].numel()), nn.Linear(WIDTH, WIDTH)
            )
        encoder = nn.Sequential(encoder.cpu(), nn.Flatten())
        embedded = _try(encoder, example, "encoder")
        return Network(encoder, _ending(self.head, embedded, classes, "head")), embedded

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

    def _check_options(self) -> None:
        if self.method == "auto":
            if self.encoder is not None or self.head is not None:
                raise ValueError('method="auto" trains no encoder or head; give it their outputs')
            return
        is_own = callable(self.method) and not isinstance(self.method, type)
        if not is_own and self.method not in METHODS:
            choices = f"{', '.join(METHODS)}, auto, a function or an instance of wass.shift.Method"
            raise ValueError(f"method must be one of {choices}; got {self.method!r}")
        check_choice("optimiser", self.optimiser, OPTIMISERS)
        counts = {"epochs": 1, "warmup": 0, "refresh": 1, "critic_steps": 1, "batch_size": 2}
        for name, least in (counts | {"strength": 0, "beta": 0, "learning_rate": 0}).items():
            value, kind = plain(getattr(self, name)), Integral if name in counts else Real
            if not (isinstance(value, kind) and least <= float(value) < np.inf):
                what = "an integer" if name in counts else "a number"
                raise ValueError(f"{name} must be {what} of at least {least}, got {value!r}")
        if self.method not in ("source", "otda") and self.epochs <= self.warmup + 1:
            raise ValueError(
                f"epochs={self.epochs} leaves none to adapt after warmup={self.warmup}"
            )


class _Traced(NamedTuple):
    """The network's forward pass without `Network.read`'s checks, which a graph cannot make."""

    network: Network
    moved: Moved | None

    def probabilities(self, inputs: Tensor) -> Tensor:
        embeddings = self.network.encoder(inputs)
        if self.moved:
            return self.moved.probabilities(embeddings)
        return self.network.head(embeddings).softmax(dim=1)


def _as_inputs(values: Any, name: str, shape: tuple[int, ...] | None = None) -> Tensor:
    """Finite float32 inputs, a row of any shape for each sample."""
    if isinstance(values, str | Path):
        raise ValueError(f"{name} is a path; fit the model on what wass.embed returns")
    if isinstance(values, list | tuple) and values and isinstance(values[0], Tensor):
        values = torch.stack(list(values))
    own = tuple(getattr(values, "shape", None) or np.shape(values))
    flat = values
    if len(own) > 2:
        flat = values.flatten(1) if isinstance(values, Tensor) else np.reshape(values, (own[0], -1))
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(as_finite_matrix(flat, name), np.float32)
    if (overflows := np.isinf(rows).any(axis=1)).any():
        raise ValueError(f"{name} row {overflows.argmax()} is too large for float32")
    inputs = torch.tensor(rows)
    if shape is not None and own[1:] != tuple(shape):
        raise ValueError(
            f"a row of {name} has the shape {own[1:]}, but the source's {tuple(shape)}"
        )
    return inputs.reshape(own)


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
