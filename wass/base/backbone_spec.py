"""What identifies a backbone, in saved features and models. Reading it needs no torch."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

DEFAULT_MODEL, DEFAULT_SIZE = "convnext_tiny.fb_in22k", 128
DEFAULT_FRAMING = "crop-or-squash"
# What each framing changes in timm's preprocessing. A `crop_pct` below 1 would cut off the edges.
# `squash_beyond` is ours: a ratio of sides, just past the 3:2 of most cameras.
FRAMINGS: dict[str, dict[str, Any]] = {
    "crop-or-squash": {"squash_beyond": 1.55},
    "crop": {},
    "pad": {"crop_mode": "border", "crop_pct": 1.0},
    "squash": {"crop_mode": "squash", "crop_pct": 1.0},
}
# What timm's `create_model` takes to find weights. A file's header must never reach these.
_LOADING_ARGUMENTS = frozenset(
    ["pretrained", "pretrained_cfg", "pretrained_cfg_overlay", "checkpoint_path", "cache_dir"]
)


@dataclass(frozen=True)
class BackboneSpec:
    """A timm architecture, its preprocessing, and the hash of its weights.

    `origin` is the `hf-hub:` or `local-dir:` name that the model was given by, if any, and
    `arguments` is what the configuration there passes to the architecture. `fast` is the
    inexact mode of `wass.embed`.
    """

    model: str
    preprocessing: dict[str, Any]
    weights_sha256: str
    weights_file: str | None = field(default=None, compare=False)
    origin: str | None = field(default=None, compare=False)
    arguments: dict[str, Any] = field(default_factory=dict)
    fast: bool = False

    def __post_init__(self) -> None:
        if loading := sorted(_LOADING_ARGUMENTS.intersection(self.arguments)):
            raise ValueError(
                f"the backbone has the argument {loading[0]!r}, which would fetch or open a file"
            )

    @property
    def fingerprint(self) -> str:
        """Equal for two backbones exactly when their features may be used together."""
        parts = [self.model.split(".")[0], self.preprocessing, self.weights_sha256]
        if self.arguments:
            parts.append(self.arguments)
        if self.fast:
            parts.append("fast")
        text = json.dumps(parts, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    @property
    def framing(self) -> str:
        if "squash_beyond" in self.preprocessing:
            return "crop-or-squash"
        for name in ("pad", "squash"):
            if FRAMINGS[name].items() <= self.preprocessing.items():
                return name
        return "crop"

    def without_paths(self) -> "BackboneSpec":
        """For a model's file, which holds the weights themselves and may be shared."""
        is_local = (self.origin or "").startswith("local-dir:")
        return replace(self, weights_file=None, origin=None if is_local else self.origin)

    def __str__(self) -> str:
        size = self.preprocessing["input_size"][-1]
        mode = " in fast mode" if self.fast else ""
        if self.framing != "crop":
            mode += f" with the framing {self.framing!r}"
        if pooling := self.preprocessing.get("pooling"):
            mode += f", pooled as {pooling}"
        return f"{self.model} at {size} px{mode} (weights {self.weights_sha256[:8]})"
