"""A frozen timm network with its own preprocessing."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from torch.fx.experimental.optimization import fuse

from wass.data.images import Picture, open_rgb
from wass.devices import Device, pick_device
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
    def pretrained(
        cls,
        model: str = DEFAULT_MODEL,
        size: int | None = None,
        device: Device = None,
        weights: str | Path | None = None,
    ) -> "Backbone":
        """Load from `weights`, else from the data folder, else from the model hub."""
        if size is not None and size < 32:
            raise ValueError(f"size must be at least 32 pixels, got {size}")
        if ":" not in model and not timm.is_model(model):
            raise ValueError(f"timm has no model {model!r}; a local file is given as `weights`")
        supplied = data_dir() / "weights" / f"{model}.safetensors"
        if weights is None and supplied.exists():
            weights = supplied
        try:
            network = _create(model, size, pretrained=True, weights=weights)
        except Exception as error:  # timm passes on whatever its hub client or torch raised
            raise OSError(
                f"cannot load the weights of {model} from {weights or 'the model hub'} "
                f"({type(error).__name__}: {' '.join(str(error).split())[:160]}). Download "
                f"model.safetensors from https://huggingface.co/timm/{model} and save it as "
                f"{supplied}, or give its path as `weights`"
            ) from error
        preprocessing = timm.data.resolve_model_data_config(network)
        if size is not None:
            preprocessing["input_size"] = (3, size, size)
        spec = BackboneSpec(
            model=model if ":" not in model else _architecture(network),
            preprocessing=json.loads(json.dumps(preprocessing)),
            weights_sha256=_hash_weights(network),
            weights_file=str(Path(weights).absolute()) if weights else None,
        )
        return cls(network, spec, device)

    @classmethod
    def restore(
        cls, spec: BackboneSpec, state: Mapping[str, np.ndarray] | None, device: Device = None
    ) -> "Backbone":
        """The very backbone that `spec` describes, from stored weights or from their origin."""
        size = spec.preprocessing["input_size"][-1]
        if state is None:
            network = cls.pretrained(spec.model, size, device, spec.weights_file).network
        else:
            if not timm.is_model(spec.model):
                raise ValueError(f"this version of timm has no model {spec.model!r}")
            network = _create(spec.model, size, pretrained=False, weights=None)
            network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        if _hash_weights(network) != spec.weights_sha256:
            raise ValueError(f"the weights found are no longer those of {spec}")
        return cls(network, spec, device)

    def state(self) -> dict[str, np.ndarray]:
        return _arrays(self.network)

    def preprocess(self, picture: Picture) -> torch.Tensor:
        return self._transform(open_rgb(picture))

    def __call__(self, batch: torch.Tensor) -> np.ndarray:
        # TF32 would make features depend on the device, and the cache does not record it.
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            batch = batch.to(self.device, memory_format=torch.channels_last)
            return self._tuned(batch).float().cpu().numpy()

    @cached_property
    def _tuned(self) -> Any:
        """Channels-last, with a ResNet's batch norms folded into its convolutions."""
        is_resnet = isinstance(self.network, timm.models.ResNet)
        network: Any = fuse(self.network) if is_resnet else self.network
        return network.to(self.device, memory_format=torch.channels_last)


def _create(
    model: str, size: int | None, pretrained: bool, weights: str | Path | None
) -> torch.nn.Module:
    options: dict[str, Any] = {}
    if weights is not None:
        options["pretrained_cfg_overlay"] = {"file": str(weights), "custom_load": False}
    config = timm.models.get_pretrained_cfg(model)
    if size is not None and config is not None and config.fixed_input_size:
        options["img_size"] = size
    return timm.create_model(model, pretrained=pretrained, num_classes=0, **options)


def _architecture(network: Any) -> str:
    return str(network.pretrained_cfg["architecture"])


def _arrays(network: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def _hash_weights(network: torch.nn.Module) -> str:
    hasher = hashlib.sha256()
    for name, array in sorted(_arrays(network).items()):
        hasher.update(name.encode() + array.tobytes())
    return hasher.hexdigest()
