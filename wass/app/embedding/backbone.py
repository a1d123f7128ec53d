"""A frozen timm network with its own preprocessing."""

import json
import operator
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
from torch import nn

from wass.app.embedding.layers import (
    POOLING,
    UNSTATED_POOLING,
    Pooling,
    as_stored,
    find_layers,
    forward_with_layers,
)
from wass.app.embedding.networks import Architecture
from wass.app.io.images import BadImageError, Picture, open_rgb
from wass.base.arrays import blocks
from wass.base.backbone_spec import (
    DEFAULT_FRAMING,
    DEFAULT_MODEL,
    DEFAULT_SIZE,
    FRAMINGS,
    BackboneSpec,
)
from wass.base.checks import check_choice
from wass.base.devices import Device, half_precision, own_torch_state, pick_device
from wass.base.files import hash_arrays

_GLANCE_SIDE, _GLANCE_PATCHES = 64, 5  # pixels; or patches, for a vision transformer


class Embedded(NamedTuple):
    """The keys of a batch's readable pictures, an array of rows for each layer, and the errors."""

    keys: list[bytes]
    outputs: list[np.ndarray]
    errors: list[BadImageError]


class Backbone:
    """Turns pictures into the pooled features that precede the network's classifier."""

    def __init__(self, network: nn.Module, spec: BackboneSpec, device: Device) -> None:
        self.network = network.eval()
        self.spec = spec
        self.device = pick_device(device)
        # On a CPU, small batches keep the activations in cache.
        self.batch_size = 8 if self.device.type == "cpu" else 128
        self.precision = half_precision(self.device) if spec.fast else None
        self.timm_preprocessing = dict(spec.preprocessing)
        self.pooling = Pooling(*self.timm_preprocessing.pop("pooling", UNSTATED_POOLING))
        self._squash_beyond = self.timm_preprocessing.pop("squash_beyond", inf)
        transform = partial(timm.data.create_transform, use_prefetcher=True)
        self._resize = transform(**self.timm_preprocessing)
        self._squash = transform(**self.timm_preprocessing | FRAMINGS["squash"])

    @classmethod
    @own_torch_state()
    def pretrained(
        cls,
        model: str | None = None,
        size: int | None = None,
        device: Device = None,
        weights: str | Path | None = None,
        fast: bool = False,
        framing: str | None = None,
    ) -> "Backbone":
        """The arguments are those of `wass.embed`."""
        framing = DEFAULT_FRAMING if framing is None else framing
        check_choice("framing", framing, FRAMINGS)
        device = pick_device(device)
        if size is not None and (size := operator.index(size)) < 32:
            raise ValueError(f"size must be at least 32 pixels, got {size}")
        if model is None:
            model, size = DEFAULT_MODEL, size or DEFAULT_SIZE
        if model.startswith("local-dir:"):
            model = f"local-dir:{Path(model.removeprefix('local-dir:')).absolute()}"
        architecture, origin = Architecture.of(model), model if ":" in model else None
        if size is not None and (model, size) != (DEFAULT_MODEL, DEFAULT_SIZE):
            architecture.check_size(size)
        network = architecture.load(size, origin, weights)
        preprocessing = timm.data.resolve_model_data_config(network) | FRAMINGS[framing]
        if size is not None:
            preprocessing["input_size"] = (3, size, size)
        if POOLING != UNSTATED_POOLING:  # so that caches, corpora and saved files know of it
            preprocessing["pooling"] = POOLING
        spec = BackboneSpec(
            model=architecture.name,
            preprocessing=json.loads(json.dumps(preprocessing)),
            weights_sha256=hash_arrays(_arrays(network)),
            weights_file=str(Path(weights).absolute()) if weights else None,
            origin=origin,
            arguments=architecture.arguments,
            fast=bool(fast),
        )
        return cls(network, spec, device)

    @classmethod
    @own_torch_state()
    def restore(
        cls,
        spec: BackboneSpec,
        state: Mapping[str, np.ndarray] | None,
        device: Device = None,
        weights: str | Path | None = None,
    ) -> "Backbone":
        """The very backbone that `spec` describes: from `weights`, `state`, or where it was."""
        _, height, width = spec.preprocessing["input_size"]
        size = width if height == width else None
        architecture = Architecture(spec.model, spec.arguments)
        if weights is not None:
            spec = replace(spec, weights_file=str(Path(weights).absolute()), origin=None)
        if state is None or weights is not None:
            network = architecture.load(size, spec.origin, spec.weights_file)
        else:
            network = architecture.filled(size, state)
        if hash_arrays(_arrays(network)) != spec.weights_sha256:
            raise ValueError(
                f"the weights found are not those of {spec}; give the right file as --weights "
                "(weights=), or embed the images again"
            )
        return cls(network, spec, device)

    def with_network(self, network: nn.Module) -> "Backbone":
        """With other weights, and so another fingerprint: their features never mix."""
        network = network.cpu().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        weights = hash_arrays(_arrays(network))
        spec = replace(self.spec, weights_sha256=weights, weights_file=None, origin=None)
        return Backbone(network, spec, self.device)

    def for_a_glance(self) -> "Backbone | None":
        """The same weights on far smaller images, in fast mode. None if it takes no such size."""
        network: Any = self.network
        side, has_patches = _GLANCE_SIDE, isinstance(self.network, timm.models.VisionTransformer)
        if has_patches:
            side = _GLANCE_PATCHES * network.feature_info[-1]["reduction"]
        if side >= min(self.spec.preprocessing["input_size"][1:]):
            return None
        try:
            with own_torch_state(), torch.no_grad():
                if has_patches:
                    network = deepcopy(network)
                    network.set_input_size(img_size=(side, side))
                network(torch.zeros(1, 3, side, side))
        except (AssertionError, AttributeError, RuntimeError, ValueError):
            return None
        preprocessing = self.spec.preprocessing | {"input_size": [3, side, side]}
        spec = replace(self.spec, preprocessing=preprocessing, fast=True)
        small = Backbone(network, spec, self.device)
        small.batch_size *= 8  # reading the weights would outlast the arithmetic
        return small

    def state(self) -> dict[str, np.ndarray]:
        return _arrays(self.network)

    def decode(self, picture: Picture) -> Any:
        """In fast mode, a JPEG keeps twice the side that it is resized to: less would blur it."""
        steps = self.spec.preprocessing
        side = 2 * int(max(steps["input_size"]) / steps["crop_pct"])
        image = open_rgb(picture, side if self.spec.fast else None)
        # timm would round the shorter side to no pixels.
        if self.spec.framing == "pad" and side * min(image.size) <= max(image.size):
            name = picture if isinstance(picture, Path) else f"of shape {picture.shape}"
            raise BadImageError(f"the image {name} is too thin to pad, but can be squashed")
        return image

    def preprocess(self, picture: Picture) -> torch.Tensor:
        # Scaled by NumPy, as torch would start a team of threads in each decoding thread.
        steps = self.spec.preprocessing
        mean, deviation = (np.array(steps[name], "f4")[:, None, None] for name in ("mean", "std"))
        image = self.decode(picture)
        is_long = max(image.size) / min(image.size) > self._squash_beyond
        pixels = np.ascontiguousarray((self._squash if is_long else self._resize)(image), "f4")
        return torch.from_numpy((pixels / 255 - mean) / deviation)

    def embed(
        self, pictures: Mapping[bytes, Picture], layers: bool
    ) -> Generator[Embedded, None, None]:
        """A batch at a time, with no cache."""

        def prepare(key: bytes) -> torch.Tensor | BadImageError:
            try:
                return self.preprocess(pictures[key])
            except BadImageError as error:
                return error

        keys = list(pictures)
        batches = [keys[part] for part in blocks(len(keys), self.batch_size)]
        with closing(self.in_threads(prepare, batches)) as prepared:
            for batch, items in zip(batches, prepared, strict=True):
                ready = dict(zip(batch, items, strict=True))
                good = {key: item for key, item in ready.items() if isinstance(item, torch.Tensor)}
                errors = [item for item in items if isinstance(item, BadImageError)]
                outputs = self._in_parts(torch.stack(list(good.values())), layers) if good else []
                yield Embedded(list(good), outputs, errors)

    def in_threads(
        self, decode: Callable[[Any], Any], batches: Iterable[Iterable[Any]]
    ) -> Generator[list[Any], None, None]:
        """Each batch's items, decoded. While a GPU computes one batch, the next is decoded."""
        on_cpu = self.device.type == "cpu"
        with ThreadPoolExecutor(torch.get_num_threads() if on_cpu else None) as pool:
            started = (pool.map(decode, batch) for batch in batches)
            for batch in started if on_cpu else _one_ahead(started):
                yield list(batch)

    def _in_parts(self, pixels: torch.Tensor, layers: bool) -> list[np.ndarray]:
        """Halve `batch_size` until the GPU has room for it."""
        while True:
            try:
                batches = pixels.split(self.batch_size)
                parts = [self.with_layers(one) if layers else [self(one)] for one in batches]
                return [np.concatenate(layer) for layer in zip(*parts, strict=True)]
            except torch.OutOfMemoryError as error:
                if self.batch_size == 1:
                    raise OSError(
                        f"{self.device} has no room for {self.spec} with even one image; free its "
                        "memory, or choose a smaller size or model, or the device 'cpu'"
                    ) from error
                self.batch_size //= 2

    def __call__(self, batch: torch.Tensor) -> np.ndarray:
        return self._compute(batch, [])[0]

    def with_layers(self, batch: torch.Tensor) -> list[np.ndarray]:
        """The last, middle and first layers, from one pass."""
        return self._compute(batch, list(self.layers))

    @cached_property
    def layers(self) -> dict[int, int]:
        """The position and width of each early layer that the network offers, deepest first."""
        with own_torch_state(), torch.inference_mode():
            probe = torch.ones(1, *self.spec.preprocessing["input_size"])
            return find_layers(self.network, probe, self.pooling)

    def _compute(self, batch: torch.Tensor, places: list[int]) -> list[np.ndarray]:
        # The cache does not record the caller's precision, so features must not depend on it.
        with own_torch_state(), torch.inference_mode():
            moved, half = self._moved(batch), self.precision
            forward = partial(forward_with_layers, self._on_device, moved, places, self.pooling)
            with torch.autocast(self.device.type, half) if half else nullcontext():
                layers = as_stored(forward())
            if half == torch.float16 and not all(layer.isfinite().all() for layer in layers):
                layers = as_stored(forward())  # float16 overflows at 65,504
            return [layer.cpu().numpy() for layer in layers]

    def _moved(self, batch: torch.Tensor) -> torch.Tensor:
        return batch.to(self.device, torch.float32, memory_format=torch.channels_last)

    @cached_property
    def _on_device(self) -> Any:
        """A channels-last copy on the device. The original keeps the weights that are saved."""
        network: Any = deepcopy(self.network)
        if isinstance(network, timm.models.ResNet):
            _fold_norms(network)
        return network.to(self.device, memory_format=torch.channels_last)


def _one_ahead(items: Iterable[Any]) -> Iterable[Any]:
    """Each item, once the one after it has been asked for."""
    return (item for item, _ in pairwise(chain(items, [None])))


def _fold_norms(resnet: nn.Module) -> None:
    """torch.fx would fold them too, but would drop the method that gives the early layers."""
    for parent in list(resnet.modules()):
        for (first, convolution), (second, norm) in pairwise(list(parent.named_children())):
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(convolution, norm))
                setattr(parent, second, nn.Identity())


def _arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}
