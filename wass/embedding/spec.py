"""What identifies a backbone, without loading it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

DEFAULT_MODEL = "resnet50.a1_in1k"


@dataclass(frozen=True)
class BackboneSpec:
    """A timm architecture, its preprocessing, and the hash of its weights.

    `origin` is the `hf-hub:` or `local-dir:` name that the model was given by, if any, and
    `arguments` is what the configuration there passes to the architecture.
    """

    model: str
    preprocessing: dict[str, Any]
    weights_sha256: str
    weights_file: str | None = None
    origin: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """Equal for two backbones exactly when they turn an image into the same features."""
        parts = [self.model.split(".")[0], self.preprocessing, self.weights_sha256]
        text = json.dumps([*parts, self.arguments] if self.arguments else parts, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def __str__(self) -> str:
        size = self.preprocessing["input_size"][-1]
        return f"{self.model} at {size} px (weights {self.weights_sha256[:8]})"
