"""Building a timm network without its classifier, and loading all of its weights or none."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch

from wass.base.devices import own_torch_state
from wass.base.paths import data_dir

_HEADS = ("head", "classifier", "fc")


@dataclass(frozen=True)
class Architecture:
    """A name that timm knows without the network, and any arguments of its constructor."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not timm.is_model(self.name):
            raise ValueError(f"timm has no model {self.name!r}; a local file is given as `weights`")
        try:
            timm.models.get_pretrained_cfg(self.name)
        except RuntimeError as error:
            known = timm.list_pretrained(self.name.split(".")[0] + ".*")
            raise ValueError(
                f"timm has no weights called {self.name!r}; it has {', '.join(known) or 'none'}"
            ) from error

    @classmethod
    def of(cls, model: str) -> "Architecture":
        """From a timm name, or from the config.json of `hf-hub:REPOSITORY` or `local-dir:PATH`."""
        if ":" not in model:
            return cls(model)
        try:
            source, place = timm.models.parse_model_name(model)
            reader = "from_hf" if source == "hf-hub" else "from_path"
            _, name, arguments = getattr(timm.models._hub, f"load_model_config_{reader}")(place)
        except Exception as error:  # timm passes on whatever its hub client raised
            raise OSError(f"cannot read the config.json of {model} ({reason(error)})") from error
        return cls(name, {key: value for key, value in arguments.items() if key != "num_classes"})

    def create(self, size: int | None, origin: str | None = None, **loading: Any) -> Any:
        """With random weights, unless `loading` asks timm for others."""
        options: dict[str, Any] = self.arguments | loading | {"num_classes": 0}
        config = timm.models.get_pretrained_cfg(self.name)
        if size is not None and config is not None and config.fixed_input_size:
            options["img_size"] = size
        return timm.create_model(origin or self.name, **options)

    def filled(self, size: int | None, state: Mapping[str, np.ndarray]) -> Any:
        """With the weights that a model file carries."""
        try:
            network = self.create(size)
            network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        except (AssertionError, RuntimeError, TypeError) as error:
            raise ValueError(
                f"the model file's backbone does not fit timm's {self.name} ({reason(error)})"
            ) from error
        return network

    def check_size(self, size: int) -> None:
        """Only running a network tells which sizes it takes."""
        try:
            self.create(size).eval()(torch.zeros(1, 3, size, size))
        except (AssertionError, RuntimeError, ValueError) as error:
            network = self.create(None)
            step = _stride(network)
            raise ValueError(
                f"{self.name} cannot take a size of {size} ({reason(error)}); use its own, "
                f"{network.pretrained_cfg['input_size'][-1]}, or try a multiple of {step}"
            ) from error

    def load(self, size: int | None, origin: str | None, weights: str | Path | None) -> Any:
        """From `weights`, else from `origin`, else from the data folder, else from the hub."""
        if weights is not None and not Path(weights).is_file():
            raise FileNotFoundError(
                f"there is no file of weights {weights}; give its path as --weights (weights=)"
            )
        if weights is None and origin is None:
            weights = next(filter(Path.exists, self._supplied_files()), None)
        try:
            return self._load_whole(size, origin, weights)
        except WrongWeightsError as error:
            raise ValueError(
                f"the weights in {weights or origin or 'the model hub'} do not fit {self.name}: "
                f"{error}"
            ) from error
        except Exception as error:  # timm passes on whatever its hub client or torch raised
            advice = "They must be this model's, and saved as tensors alone"
            raise OSError(
                f"cannot load the weights of {self.name} from "
                f"{weights or origin or 'the model hub'} ({reason(error)}). "
                f"{advice if weights or origin else self._how_to_supply()}"
            ) from error

    def _supplied_files(self) -> list[Path]:
        """Under the name as given, or timm's full one: resnet18 is resnet18.a1_in1k."""
        tag = getattr(timm.models.get_pretrained_cfg(self.name), "tag", None)
        names = self.name, f"{self.name.split('.')[0]}.{tag}" if tag else self.name
        return [data_dir() / "weights" / f"{name}.safetensors" for name in names]

    def _how_to_supply(self) -> str:
        config = timm.models.get_pretrained_cfg(self.name)
        if config is None or not config.hf_hub_id:
            return "timm names no repository for them, so give a file as --weights (weights=)"
        place = f"https://huggingface.co/{config.hf_hub_id}"
        if config.hf_hub_filename:
            return f"Download {config.hf_hub_filename} from {place}, and give it as --weights"
        return (
            f"Download model.safetensors from {place} and save it as "
            f"{self._supplied_files()[-1]}, or give its path as --weights (weights=)"
        )

    def _load_whole(self, size: int | None, origin: str | None, weights: str | Path | None) -> Any:
        """timm passes over the tensors that a checkpoint lacks, and leaves them random."""
        overlay = {}
        if weights is not None:
            checkpoint = timm.models.load_state_dict(str(weights), weights_only=True)
            state = _unwrap(checkpoint, self.create(size))
            overlay = {"state_dict": state, "source": None, "custom_load": False}
        with _mismatches() as (missing, unused):
            network = self.create(size, origin, pretrained=True, pretrained_cfg_overlay=overlay)
        # A deeper model of the same family has every tensor of a shallower one.
        parts = {key.split(".")[0] for key in network.state_dict()}.difference(_HEADS)
        surplus = {key for key in unused if key.split(".")[0] in parts and key.endswith(".weight")}
        for keys, fault in (missing, "are missing"), (surplus, "have no place in it"):
            if keys:
                raise WrongWeightsError(
                    f"{len(keys)} tensors {fault}, such as {', '.join(sorted(keys)[:3])}"
                )
        return network


class WrongWeightsError(ValueError):
    """A checkpoint that was read, but does not fill the network."""


def takes_size(network: torch.nn.Module, height: int, width: int) -> bool:
    """Only running a network tells."""
    try:
        with own_torch_state(), torch.no_grad():
            network(torch.zeros(1, 3, height, width))
    except (AssertionError, RuntimeError, ValueError):
        return False
    return True


def reason(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:160]}"


def _stride(network: Any) -> int:
    stages = getattr(network, "feature_info", None)
    return stages[-1]["reduction"] if stages else 32


def _unwrap(checkpoint: Mapping[str, Any], network: torch.nn.Module) -> Mapping[str, Any]:
    """The network's tensors, from under whatever names a training framework put before them."""
    tensors, wanted = dict(_flatten(checkpoint)), set(network.state_dict())
    found: dict[str, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        for start in (0, *(place + 1 for place, mark in enumerate(key) if mark == ".")):
            found.setdefault(key[:start], {})[key[start:]] = tensor
    hits = {prefix: len(wanted.intersection(state)) for prefix, state in found.items()}
    most = max(hits.values(), default=0)
    best = [prefix for prefix in hits if hits[prefix] == most]
    if not tensors:
        raise WrongWeightsError("it holds no tensors")
    if 2 * most <= len(wanted) or "" in best:
        return tensors  # timm may know these names: it translates those of a model's first release
    if len(best) > 1:
        raise WrongWeightsError(f"it holds several networks, under {' and '.join(best)}; save one")
    return found[best[0]]


def _flatten(nested: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{key}.")
        elif isinstance(value, torch.Tensor):
            yield f"{prefix}{key}".replace("_orig_mod.", ""), value  # torch.compile's mark


@contextmanager
def _mismatches() -> Iterator[tuple[set[str], set[str]]]:
    """The keys that `load_state_dict` misses, and those it leaves, in modules made meanwhile."""
    missing: set[str] = set()
    unused: set[str] = set()

    def record(_: torch.nn.Module, keys: Any) -> None:
        missing.update(keys.missing_keys)
        unused.update(keys.unexpected_keys)

    def watch(parent: torch.nn.Module, *_: Any) -> None:
        hooks.enter_context(parent.register_load_state_dict_post_hook(record))

    with ExitStack() as hooks:
        hooks.enter_context(torch.nn.modules.module.register_module_module_registration_hook(watch))
        yield missing, unused
