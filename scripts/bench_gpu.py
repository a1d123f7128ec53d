"""Time selection and embedding on a host with no network, data sets or batch tools.

Features are generated and the backbone's weights are random. Run it from the checkout:
    PYTHONPATH=. python scripts/bench_gpu.py [DEVICE]
"""

import json
import sys

import numpy as np
import timm

from notebooks.lab.benchmarks.networks import compare_embedding
from notebooks.lab.benchmarks.solvers import compare
from wass.embedding.backbone import Backbone
from wass.embedding.spec import BackboneSpec

device = sys.argv[1] if len(sys.argv) > 1 else "cuda"
rng = np.random.default_rng(0)
mixing = rng.standard_normal((32, 2048), np.float32)
centres = rng.standard_normal((100, 32), np.float32)


def generate(labels: np.ndarray) -> np.ndarray:
    return (centres[labels] + rng.standard_normal((len(labels), 32), np.float32)) @ mixing


network = timm.create_model("resnet50", num_classes=0)
spec = BackboneSpec("resnet50", timm.data.resolve_model_data_config(network), "random")
pictures = list(rng.integers(256, size=(512, 32, 32, 3), dtype=np.uint8))
rows = list(compare_embedding(Backbone(network, spec, device), pictures))
for size in (2_850, 47_500, 475_000):
    labels = np.arange(size) % 95
    problem = generate(labels), labels, generate(95 + np.arange(300) % 5)
    for place in dict.fromkeys(["cpu", device]):
        rows += compare(*problem, device=place)
for row in rows:
    print(json.dumps(row, default=float))
