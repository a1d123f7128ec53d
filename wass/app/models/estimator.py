"""What both classifiers do once they are fitted: read images, predict, mark, save and export."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from wass.app.embedding.embed import embed_images
from wass.app.io.image_inputs import is_image_input
from wass.app.models.known import GROUP, KnownImages
from wass.app.models.migrations import known_to, migrated
from wass.base.arrays import in_blocks
from wass.base.backbone_spec import BackboneSpec
from wass.base.checks import encode_labels
from wass.base.familiarity import Familiar
from wass.base.features import Features, warn_if_renumbered
from wass.base.files import Arrays, array_group, checked_array, hash_arrays, write_archive
from wass.base.labels import text_labels
from wass.base.outputs import check_replaceable, writing

if TYPE_CHECKING:
    from wass.app.embedding.backbone import Backbone
    from wass.app.models.export import Graph

CANNOT_MARK = "was saved by an earlier wass, and cannot mark unfamiliar images; fit it again"
_FAMILIAR = ("familiar", "familiar_layers")
_PREPROCESSING = {"input_size", "interpolation", "crop_pct", "mean", "std"}


class Classifier(ClassifierMixin, BaseEstimator):
    """A subclass's `fit` sets `classes_` and `_familiar`, then calls `_set_space`, `_remember`."""

    _FILE_KIND: ClassVar[str]
    device: Any
    classes_: np.ndarray
    backbone_state_: Arrays | None
    _familiar: list[Familiar]  # for the last layer, and for all three if the model uses them
    _known: KnownImages | None = None  # the earlier files lack it
    _loaded: "Backbone | None" = None

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of ``classes_``, for each row of features or each image.

        Images come in any form that :func:`wass.embed` takes, and keep its order. The model embeds
        them with its own backbone, which it knows if it was fitted on what that function returns.

        An image that ``fit`` was given keeps its label, with a probability of 1.
        """
        X = self._embedded(X)
        layers = self._layers(X)
        probabilities = self._probabilities(layers)
        if self._known is None:
            return probabilities
        return self._known.overrule(probabilities, self._known.find(X, layers[0]))

    def head_probabilities(self, X: Any) -> np.ndarray:
        """As `predict_proba`, had the model kept no label or answer for any image."""
        return self._probabilities(self._layers(self._embedded(X)))

    def given_labels(self, X: Any) -> np.ndarray:
        """For each row or image, the place in ``classes_`` of the label that it was given, or -1.

        An image is known by its content, under any name, and a bare row by its numbers. Of
        several labels for one image, this is the one that ``predict`` gives.
        """
        X = self._embedded(X)
        rows = self._layers(X)[0]
        if self._known is None:
            return np.full(len(rows), -1)
        entries = self._known.find(X, rows)
        labels = self._known.probabilities[entries].argmax(axis=1)
        return np.where(self._known.are_given(entries), labels, -1)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each row or image."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def familiarity(self, X: Any) -> np.ndarray:
        """How much each row or image resembles its nearest class. Below 0, it is unlike them all.

        It is the mean cosine with that class's rows, less a threshold that ``fit`` chose so that
        about 5% of the classes' own new images fall below 0.
        """
        if not self.marks:
            raise ValueError(f"the model {CANNOT_MARK}")
        layers = self._layers(self._embedded(X))
        familiar = self._familiar[-1 if len(layers) > 1 else 0]
        return in_blocks(familiar.margins, layers)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The share predicted correctly. By default ``y`` is the labels that ``X`` carries.

        Images that ``fit`` was given are left out, with a warning. If there are no others, it is
        scikit-learn's training score: how the model would do had it not kept their labels.
        """
        X = self._embedded(X)
        if y is None and isinstance(X, Features):
            y = X.labels
        if y is None:
            raise ValueError("score needs y, since X carries no labels")
        is_new = self.given_labels(X) < 0
        labels, codes = encode_labels(y, len(is_new), "y")
        truth, weights = _places_among(self.classes_, labels)[codes], sample_weight
        if foreign := np.sum(truth < 0):
            warnings.warn(
                f"{foreign} of {len(y)} are of a class that the model lacks, and count as wrong",
                stacklevel=2,
            )
        if not is_new.any():
            warnings.warn(
                "the model was fitted on all of these, so the score says nothing of new images",
                stacklevel=2,
            )
            guesses = self.head_probabilities(X).argmax(axis=1)
            return accuracy_score(truth, guesses, sample_weight=weights)
        if given := np.sum(~is_new):
            warnings.warn(
                f"the model was fitted on {given} of these {len(y)}, so the score leaves them out",
                stacklevel=2,
            )
        weights = is_new if weights is None else is_new * np.asarray(weights)
        return accuracy_score(truth, self.predict_proba(X).argmax(axis=1), sample_weight=weights)

    def save(self, path: str | Path) -> None:
        """Write one file for :func:`wass.load`, with the backbone's weights if it is known.

        The file holds no code, and names no device. It knows the images that ``fit`` was given by
        their hashes, and holds neither them nor their paths.
        """
        check_is_fitted(self)
        check_replaceable(path, "model")
        header, groups = self._contents()
        header["backbone"] = asdict(self.backbone_.without_paths()) if self.backbone_ else None
        header["columns"] = self._columns
        for name, familiar in zip(_FAMILIAR, self._familiar, strict=False):
            groups[name] = familiar._asdict()
        groups[GROUP] = self._known.stored() if self._known else None
        if self.backbone_:
            groups["backbone"] = self.backbone_state_ or self._restore_backbone("cpu").state()
        write_archive(path, self._FILE_KIND, header, groups)

    def export(self, path: str | Path) -> None:
        """Write one ONNX graph from pixels to probabilities, with its preprocessing and labels.

        A model without a backbone starts from features. The graph does not know the images that
        ``fit`` was given. This needs the ``onnx`` extra.
        """
        from wass.app.models.export import onnx_bytes

        check_is_fitted(self)
        check_replaceable(path, "onnx")  # before the slow tracing
        contents = onnx_bytes(self.graph())
        with writing(path, "onnx") as scratch:
            scratch.write_bytes(contents)

    def graph(self) -> "Graph":
        """What `export` writes, in plain parts."""
        from wass.app.models.export import Graph

        return Graph(
            predictor=self._for_export(),
            familiar=self._familiar[-1] if self.marks else None,
            labels=self.classes_,
            backbone=self._restore_backbone("cpu") if self.backbone_ else None,
            uses_early_layers=self.layers_used_,
            row_shape=self._row_shape,
            columns=self._columns,
        )

    @property
    def layers_used_(self) -> bool:
        return False

    @property
    def marks(self) -> bool:
        """Whether it has familiarity, which the earliest files of each kind lack."""
        check_is_fitted(self)
        return bool(self._familiar)

    def __getstate__(self) -> dict[str, Any]:
        """A loaded backbone belongs to a device, and is loaded again when it is needed."""
        return {name: v for name, v in super().__getstate__().items() if name != "_loaded"}

    # What each kind of classifier supplies.

    def _layers(self, X: Any) -> list[np.ndarray]:
        """The checked features: the last layer, then any early ones that the model uses."""
        raise NotImplementedError

    def _probabilities(self, layers: list[np.ndarray]) -> np.ndarray:
        raise NotImplementedError

    @property
    def _row_shape(self) -> tuple[int, ...]:
        raise NotImplementedError

    def _for_export(self) -> Any:
        """A named tuple of arrays, whose `probabilities` also runs on tensors."""
        raise NotImplementedError

    def _contents(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its own entries of the file's header, and its arrays and groups of arrays."""
        raise NotImplementedError

    @classmethod
    def _from_contents(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        """Raises a ValueError, KeyError or TypeError if they do not hold together."""
        raise NotImplementedError

    # What they share.

    @classmethod
    def _from_archive(cls, header: Mapping[str, Any], arrays: Arrays) -> Self:
        header, arrays = migrated(header, arrays, cls)
        model = cls._from_contents(header, arrays)
        model._known = KnownImages.read(arrays, len(model.classes_))
        spec = known_to(BackboneSpec, header["backbone"] or {})
        backbone = BackboneSpec(**spec) if spec else None
        model._set_space(backbone, header["columns"])
        for names in header["columns"], header.get("feature_names_in_"):
            if names and len(names) != model._row_shape[0]:
                raise ValueError("it names more or fewer columns than it has")
        if backbone:
            if lacking := _PREPROCESSING.difference(backbone.preprocessing):
                raise ValueError(f"it lacks its backbone's {min(lacking)}")
            # Without its weights, it would look for them wherever the header says.
            model.backbone_state_ = array_group(arrays, "backbone")
            if not model.backbone_state_:
                raise ValueError("it lacks its backbone's weights")
            if hash_arrays(model.backbone_state_) != backbone.weights_sha256:
                raise ValueError("its backbone's weights are not those that its header describes")
        return model

    def _stored_parameters(self, **replaced: Any) -> dict[str, Any]:
        """As JSON. A device belongs to a machine, and a generator could only be pickled."""
        parameters = self.get_params(deep=False) | {"device": None} | replaced
        parameters = json.loads(json.dumps(parameters, default=_as_json))
        if not isinstance(parameters["random_state"], int):
            parameters["random_state"] = None
        return parameters

    def _set_space(
        self,
        spec: BackboneSpec | None,
        columns: Sequence[Any] | None,
        backbone: "Backbone | None" = None,
    ) -> None:
        """Record where the features come from, with the weights if that `backbone` is loaded."""
        if backbone and (spec is None or backbone.spec.fingerprint != spec.fingerprint):
            raise ValueError(f"the features do not come from the backbone {backbone.spec}")
        self.backbone_, self._loaded = spec, None
        self.backbone_state_ = backbone.state() if backbone else None
        self._columns = None if columns is None else tuple(map(str, columns))

    def _remember(self, X: Any, rows: np.ndarray, codes: np.ndarray) -> None:
        """Keep the labels that `fit` was given. `rows` is the last layer of `X`."""
        self._known = KnownImages.from_labels(X, rows, codes, len(self.classes_))

    def _restore_backbone(self, device: Any) -> "Backbone":
        from wass.app.embedding.backbone import Backbone

        if self.backbone_ is None:
            raise ValueError(
                "the model was fitted on bare features, so it cannot read images; fit it on what "
                "wass.embed returns"
            )
        return Backbone.restore(self.backbone_, self.backbone_state_, device)

    def _loaded_backbone(self) -> "Backbone":
        """No property, since `dir` and a notebook's display would then load it, or fail to."""
        if self._loaded is None:
            self._loaded = self._restore_backbone(self.device)
        return self._loaded

    def _embedded(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_image_input(X):
            X = embed_images(X, self._loaded_backbone(), layers=self.layers_used_)
        warn_if_renumbered(X, self.classes_)
        return X


def read_classes(arrays: Arrays, name: str) -> np.ndarray:
    classes = arrays[name]
    if classes.shape != np.unique(classes).shape or (classes != classes).any():
        raise ValueError(f"{name} is no list of distinct labels")
    return classes


def read_familiar(arrays: Arrays, classes: int, widths: Sequence[int]) -> list[Familiar]:
    """One for each width of features, or none from a file that is too old to have any."""
    if not any(array_group(arrays, name) for name in _FAMILIAR):
        return []
    readers = (partial(checked_array, arrays, name) for name in _FAMILIAR)
    return [
        Familiar(read("means", classes, width), read("bar"))
        for read, width in zip(readers, widths, strict=False)
    ]


def _places_among(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each label's place, or -1. Labels from a file are text, so "3" is the class 3."""
    if (classes.dtype.kind == "U") != (labels.dtype.kind == "U"):
        classes, labels = text_labels(classes), text_labels(labels)
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()])


def _as_json(value: Any) -> Any:
    """NumPy's and torch's values as Python's, and any other object by its description."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)
