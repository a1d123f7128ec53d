"""What identifies a backbone, without loading it."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

DEFAULT_MODEL = "resnet50.a1_in1k"


@dataclass(frozen=True)
class BackboneSpec:
    """A timm architecture, its preprocessing, and the hash of its weights."""

    model: str
    preprocessing: dict[str, Any]
    weights_sha256: str
    weights_file: str | None = None

    @property
    def fingerprint(self) -> str:
        """Equal for two backbones exactly when they turn an image into the same features."""
        architecture = self.model.split(".")[0]
        text = json.dumps([architecture, self.preprocessing, self.weights_sha256], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def __str__(self) -> str:
        size = self.preprocessing["input_size"][-1]
        return f"{self.model} at {size} px (weights {self.weights_sha256[:8]})"
