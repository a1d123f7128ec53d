"""`ShiftClassifier`: an `AdaptedClassifier` that reads images, and is saved and exported."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from wass.app.models.estimator import Classifier, read_classes, read_familiar
from wass.base.arrays import some_rows
from wass.base.checks import shared_space
from wass.base.devices import own_torch_state
from wass.base.familiarity import learn_familiar
from wass.base.files import POSITIVE, Arrays, checked_array
from wass.shift.auto import Probe
from wass.shift.classifier import LINEAR_METHODS, WIDTH, AdaptedClassifier, flat
from wass.shift.methods import Method
from wass.shift.otda import NearestNeighbour
from wass.shift.proportions import method_name
from wass.shift.training import EncoderAndHead

_FAMILIAR_ROWS = 2000  # enough for the classes' means and one threshold
_BORROWED_ROWS = 5  # of a source class: few, so that the target still sets the threshold


@dataclass(eq=False)
class Target:
    """The unlabelled rows as one object, to pass as ``X_target``.

    scikit-learn's cross-validation slices every array that has as many rows as the source. This
    is no array, so each fold gets the whole target.
    """

    rows: Any = field(repr=False)


class ShiftClassifier(Classifier, AdaptedClassifier):
    r"""A classifier trained on a labelled source, and adapted to an unlabelled target.

    The methods that align the two train an encoder g and a head h to lower

    .. math:: \text{cross-entropy}(h(g(X)), y) + \lambda\, \text{distance}(g(X), g(X_T))

    A parameter that is set, and that the method makes no use of, gives a warning.

    Args:
        method: ``"auto"`` corrects a linear probe on the target, and warns when it cannot be
            trusted. ``"probe"`` is that classifier before it is corrected for the shift. Both
            run on the CPU, and use only ``random_state``. The others train a network.
            ``"source"`` ignores the target. ``"dann"``, ``"jan"`` and ``"wd"`` align the two
            domains as they are. ``"iw-wd"``, ``"mars-g"`` and ``"mars-c"`` first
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

    def fit(self, X: Any, y: Any, X_target: Any = None, *, backbone: Any = None) -> Self:
        """Train on the source ``X`` and ``y``. Inputs may have any shape that the encoder takes.

        Under cross-validation, pass the unlabelled rows as ``X_target=Target(rows)``.
        ``backbone`` is as in :meth:`wass.WassClassifier.fit`.
        """
        X_target = X_target.rows if isinstance(X_target, Target) else X_target
        _refuse_paths(X=X, X_target=X_target)
        spec, columns = shared_space(X=X, X_target=X_target)
        source, codes, target, classes = self._checked(X, y, X_target)
        self._fit(source, codes, target, classes)
        self._learn_familiar(flat(source), codes, flat(target))
        self._set_space(spec, columns, backbone)
        self._remember(X, flat(source), codes)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The encoder's embeddings; with ``"auto"``, the features as its probe sees them."""
        return self._embeddings(*self._layers(self._embedded(X)))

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
        self._familiar = [learn_familiar([rows], groups)]

    def _embedded(self, X: Any) -> Any:
        check_is_fitted(self)
        # With no backbone, a list of tensors is the input of the user's own encoder.
        return super()._embedded(X) if self.backbone_ else X

    def _layers(self, X: Any) -> list[np.ndarray]:
        _refuse_paths(X=X)
        shared_space(model=self, X=X)
        return [self._rows(X)]

    def _probabilities(self, layers: list[np.ndarray]) -> np.ndarray:
        return self._predict_rows(*layers)

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return self.input_shape_

    def _for_export(self) -> Any:
        if self._probe:
            return self._probe
        network = deepcopy(self.network_).cpu().eval().requires_grad_(False)
        return _Traced(network, self._neighbours)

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
        if self._probe:
            arrays["linear"] = self._probe._asdict()
            arrays["linear"]["sharpness"] = arrays["linear"].pop("inverse_temperature")
        else:
            arrays["network"] = {name: w.cpu() for name, w in self.network_.state_dict().items()}
        if self._neighbours:
            arrays["moved"] = {"rows": self._neighbours.rows, "codes": self._neighbours.codes}
        return header, arrays

    @classmethod
    @own_torch_state()
    def _from_contents(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        model = cls(**header["parameters"])
        model.classes_, model.doubt_ = read_classes(arrays, "classes"), header["doubt"]
        model.input_shape_ = tuple(torch.Size(header["input_shape"]))
        width, classes = model.n_features_in_, len(model.classes_)
        model.proportions_ = model.intervals_ = model.network_ = None
        if "proportions" in arrays:
            model.proportions_ = checked_array(arrays, "", "proportions", classes)
        if "intervals" in arrays:
            model.intervals_ = checked_array(arrays, "", "intervals", classes, 2)
        if model.method in LINEAR_METHODS:
            model._probe = _read_probe(arrays, width, classes)
        else:
            # Checked first, as the header alone would otherwise say how much to allocate.
            checked_array(arrays, "network", "encoder.0.1.0.weight", WIDTH, width)
            model.network_, _ = model._network(torch.zeros(1, *model.input_shape_), classes)
            for name, weights in model.network_.state_dict().items():
                weights.copy_(torch.tensor(checked_array(arrays, "network", name, *weights.shape)))
        if model.method == "otda":
            model._neighbours = _read_neighbours(arrays, classes)
        model._familiar = read_familiar(arrays, classes, [width])
        return model


class _Traced(NamedTuple):
    """The network's forward pass without the checks of its `read`, which a graph cannot make."""

    network: EncoderAndHead
    neighbours: NearestNeighbour | None

    def probabilities(self, inputs: Tensor) -> Tensor:
        embeddings = self.network.encoder(inputs)
        if self.neighbours:
            return self.neighbours.probabilities(embeddings)
        return self.network.head(embeddings).softmax(dim=1)


def _refuse_paths(**inputs: Any) -> None:
    for name, values in inputs.items():
        if isinstance(values, str | Path):
            raise ValueError(f"{name} is a path; fit the model on what wass.embed returns")


def _read_probe(arrays: Arrays, width: int, classes: int) -> Probe:
    read = partial(checked_array, arrays, "linear")
    landmarks = scales = np.empty(0)
    if arrays["linear.landmarks"].size:
        landmarks = read("landmarks", None, width)
        scales = read("scales", width, least=POSITIVE)
        width = len(landmarks)
    head = read("weight", width, classes), read("bias", classes)
    return Probe(landmarks, scales, *head, read("sharpness", least=POSITIVE), read("nearness"))


def _read_neighbours(arrays: Arrays, classes: int) -> NearestNeighbour:
    rows = checked_array(arrays, "moved", "rows", None, WIDTH)
    codes = checked_array(arrays, "moved", "codes", len(rows))
    if np.unique(codes).tolist() != list(range(classes)):
        raise ValueError(f"moved.codes does not number {classes} classes")
    return NearestNeighbour(rows, codes, classes)
