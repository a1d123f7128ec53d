"""A frozen timm network with its own preprocessing."""

import hashlib
import json
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch import nn

from wass.data.images import Picture, open_rgb
from wass.devices import Device, own_torch_state, pick_device
from wass.embedding.layers import find_layers, forward_with_layers
from wass.embedding.networks import Architecture, WrongWeightsError, reason
from wass.embedding.spec import DEFAULT_MODEL, BackboneSpec
from wass.paths import data_dir


class Backbone:
    """Turns pictures into the pooled features that precede the network's classifier."""

    def __init__(self, network: nn.Module, spec: BackboneSpec, device: Device) -> None:
        self.network = network.eval()
        self.spec = spec
        self.device = pick_device(device)
        # On a CPU, small batches keep the activations in cache.
        self.batch_size = 8 if self.device.type == "cpu" else 128
        self._transform = timm.data.create_transform(**spec.preprocessing)

    @classmethod
    @own_torch_state()
    def pretrained(
        cls,
        model: str = DEFAULT_MODEL,
        size: int | None = None,
        device: Device = None,
        weights: str | Path | None = None,
    ) -> "Backbone":
        """Load from `weights`, else from the data folder, else from the model hub."""
        device = pick_device(device)
        if size is not None and (size := operator.index(size)) < 32:
            raise ValueError(f"size must be at least 32 pixels, got {size}")
        if weights is not None and not Path(weights).is_file():
            raise FileNotFoundError(f"there is no file of weights {weights}")
        if model.startswith("local-dir:"):
            model = f"local-dir:{Path(model.removeprefix('local-dir:')).absolute()}"
        architecture, origin = Architecture.of(model), model if ":" in model else None
        if size is not None:
            architecture.check_size(size)
        supplied = data_dir() / "weights" / f"{model}.safetensors"
        if weights is None and origin is None and supplied.exists():
            weights = supplied
        try:
            network = architecture.load(size, origin, weights)
        except WrongWeightsError as error:
            raise ValueError(
                f"the weights in {weights or model} do not fit {architecture.name}: {error}"
            ) from error
        except Exception as error:  # timm passes on whatever its hub client or torch raised
            advice = (
                f"Download model.safetensors from https://huggingface.co/timm/{model} and save it "
                f"as {supplied}, or give its path as `weights`"
            )
            if weights or origin:
                advice = "They must be this model's, and saved as tensors alone"
            raise OSError(
                f"cannot load the weights of {model} from {weights or origin or 'the model hub'} "
                f"({reason(error)}). {advice}"
            ) from error
        preprocessing = timm.data.resolve_model_data_config(network)
        if size is not None:
            preprocessing["input_size"] = (3, size, size)
        spec = BackboneSpec(
            model=architecture.name,
            preprocessing=json.loads(json.dumps(preprocessing)),
            weights_sha256=_hash_weights(network),
            weights_file=str(Path(weights).absolute()) if weights else None,
            origin=origin,
            arguments=architecture.arguments,
        )
        return cls(network, spec, device)

    @classmethod
    @own_torch_state()
    def restore(
        cls, spec: BackboneSpec, state: Mapping[str, np.ndarray] | None, device: Device = None
    ) -> "Backbone":
        """The very backbone that `spec` describes, from stored weights or from their origin."""
        _, height, width = spec.preprocessing["input_size"]
        size = width if height == width else None
        if state is None:
            model = spec.origin or spec.model
            network = cls.pretrained(model, size, device, spec.weights_file).network
        else:
            network = Architecture(spec.model, spec.arguments).create(size)
            network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        if _hash_weights(network) != spec.weights_sha256:
            raise ValueError(f"the weights found are no longer those of {spec}")
        return cls(network, spec, device)

    def state(self) -> dict[str, np.ndarray]:
        return _arrays(self.network)

    def preprocess(self, picture: Picture) -> torch.Tensor:
        return self._transform(open_rgb(picture))

    def __call__(self, batch: torch.Tensor) -> np.ndarray:
        with self._computing():
            return self._tuned(self._moved(batch)).cpu().numpy()

    def with_layers(self, batch: torch.Tensor) -> list[np.ndarray]:
        """The same features, and after them the early layers, from one pass."""
        with self._computing():
            outputs = forward_with_layers(self._tuned, self._moved(batch), list(self.layers))
            return [output.cpu().numpy() for output in outputs]

    @cached_property
    def layers(self) -> dict[int, int]:
        """The position and width of each early layer that the network offers."""
        with self._computing():
            probe = torch.ones(1, *self.spec.preprocessing["input_size"])
            return find_layers(self._tuned, self._moved(probe))

    @contextmanager
    def _computing(self) -> Iterator[None]:
        # The cache does not record the caller's precision, so features must not depend on it.
        with own_torch_state(), torch.inference_mode():
            yield

    def _moved(self, batch: torch.Tensor) -> torch.Tensor:
        return batch.to(self.device, torch.float32, memory_format=torch.channels_last)

    @cached_property
    def _tuned(self) -> Any:
        """Channels-last, with a ResNet's batch norms folded into its convolutions."""
        is_resnet = isinstance(self.network, timm.models.ResNet)
        network: Any = _folded(self.network) if is_resnet else self.network
        return network.to(self.device, memory_format=torch.channels_last)


def _folded(resnet: nn.Module) -> nn.Module:
    """torch.fx would fold it too, but would drop the method that gives the early layers."""
    resnet = deepcopy(resnet)
    for parent in list(resnet.modules()):
        for (first, convolution), (second, norm) in pairwise(list(parent.named_children())):
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d:
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(convolution, norm))
                setattr(parent, second, nn.Identity())
    return resnet


def _arrays(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def _hash_weights(network: nn.Module) -> str:
    hasher = hashlib.sha256()
    for name, array in sorted(_arrays(network).items()):
        hasher.update(name.encode() + array.tobytes())
    return hasher.hexdigest()
