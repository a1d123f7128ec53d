"""A frozen timm network with its own preprocessing."""

import hashlib
import json
import operator
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch.fx.experimental.optimization import fuse

from wass.data.images import Picture, open_rgb
from wass.devices import Device, own_torch_state, pick_device
from wass.embedding.networks import Architecture, WrongWeightsError, reason
from wass.embedding.spec import DEFAULT_MODEL, BackboneSpec
from wass.paths import data_dir


class Backbone:
    """Turns pictures into the pooled features that precede the network's classifier."""

    def __init__(self, network: torch.nn.Module, spec: BackboneSpec, device: Device) -> None:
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
        # The cache does not record the caller's precision, so features must not depend on it.
        with own_torch_state(), torch.inference_mode():
            batch = batch.to(self.device, torch.float32, memory_format=torch.channels_last)
            return self._tuned(batch).float().cpu().numpy()

    @cached_property
    def _tuned(self) -> Any:
        """Channels-last, with a ResNet's batch norms folded into its convolutions."""
        is_resnet = isinstance(self.network, timm.models.ResNet)
        network: Any = fuse(self.network) if is_resnet else self.network
        return network.to(self.device, memory_format=torch.channels_last)


def _arrays(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def _hash_weights(network: torch.nn.Module) -> str:
    hasher = hashlib.sha256()
    for name, array in sorted(_arrays(network).items()):
        hasher.update(name.encode() + array.tobytes())
    return hasher.hexdigest()
