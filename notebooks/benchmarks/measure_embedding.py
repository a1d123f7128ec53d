# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing the embedding
#
# This notebook makes the rows on embedding for [the page on speed](speed.py). It turns the same
# photographs into features in several ways, and records the time that each takes and how good its
# features are. `make bench` runs it. Leave the machine idle meanwhile.

# %% tags=["parameters"]
backbone = {"model": None, "size": None}  # the default one
classes = 81  # of Grocery Store, which has 81
per_class = 5
timed_images = None  # by default 32, or all of them on a GPU
rounds = 3  # each time is the best of these
output = "wass-output"

# %%
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from sklearn.preprocessing import normalize

from notebooks.lab.benchmarks.measure import timed, timed_in_turn
from notebooks.lab.benchmarks.networks import BATCH_SIZES, embed_cold, modes, plain_loop
from wass.app.embedding.backbone import Backbone
from wass.base.paths import data_dir
from wass.experiments import write_table

# %% [markdown]
# The photographs are [Grocery Store's](../beyond/archive.py): JPEG files about 350 pixels wide,
# with a folder for each product. Many products look alike, so worse features show as more errors.

# %%
rng = np.random.default_rng(0)
photographs = sorted((data_dir() / "grocery" / "dataset" / "train").rglob("*.jpg"))
if not photographs:
    raise FileNotFoundError(f"Grocery Store is not in {data_dir()}; see book/batches.md")
folders = sorted({file.parent for file in photographs})[:classes]
drawn = [rng.choice(sorted(folder.glob("*.jpg")), per_class, replace=False) for folder in folders]
files = rng.permutation(np.concatenate(drawn)).tolist()
codes = np.array([folders.index(file.parent) for file in files])

# %% [markdown]
# ## The engines
#
# An *engine* is a function from files to features. Ours hash the files and fill an empty cache,
# which the others do without. The plain loop is timm's own network and transform, at the batch size
# that suits it best.

# %%
exact = Backbone.pretrained(backbone["model"], backbone["size"], framing="crop")
fast, on_cpu = modes(exact)["fast"], exact.device.type == "cpu"
few = files[: timed_images or (32 if on_cpu else None)]

loop = plain_loop(exact)
trials = {size: partial(loop, few, size) for size in BATCH_SIZES[exact.device.type]}
trials = timed_in_turn(trials, rounds)
engines = {
    "plain loop": partial(loop, size=min(trials, key=lambda size: trials[size][1])),
    "wass": partial(embed_cold, backbone=exact),
    "wass, fast": partial(embed_cold, backbone=fast),
}

# %% [markdown]
# ONNX Runtime reads an exported graph, and gets its pixels from our own decoding threads. In int8,
# the matrix products take 8-bit integers, scaled anew for each batch. They are nearly all of the
# arithmetic in a ConvNeXt or a transformer, but a ResNet has none. `reduce_range` keeps their sums
# from overflowing on older processors.


# %%
def export(path):
    example = torch.stack([exact.preprocess(file) for file in files[:2]])
    axes = {"input_names": ["pixels"], "dynamic_axes": {"pixels": {0: "batch"}}}
    torch.onnx.export(exact.network, (example,), path, dynamo=False, **axes)


def quantise(path, smaller):
    settings = {"op_types_to_quantize": ["MatMul"], "per_channel": True, "reduce_range": True}
    quantize_dynamic(path, smaller, **settings)


# %%
def onnx_runtime(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the decoding
    session, size = onnxruntime.InferenceSession(path, options), exact.batch_size

    def engine(files):
        batches = (files[start : start + size] for start in range(0, len(files), size))
        pixels = map(np.stack, exact.in_threads(exact.preprocess, batches))
        return np.concatenate([session.run(None, {"pixels": batch})[0] for batch in pixels])

    return engine


# %% [markdown]
# `setup_seconds` is the time to make an engine's graph from the loaded network.

# %%
setup = dict.fromkeys(engines, 0.0)
if on_cpu:
    with tempfile.TemporaryDirectory() as scratch:
        floats, integers = Path(scratch, "float32.onnx"), Path(scratch, "int8.onnx")
        _, exporting = timed(partial(export, floats))
        _, quantising = timed(partial(quantise, floats, integers))
        graphs = {"float32": (floats, exporting), "int8": (integers, exporting + quantising)}
        for precision, (path, seconds) in graphs.items():
            name = f"ONNX Runtime, {precision}"
            engines[name], setup[name] = onnx_runtime(path), seconds

# %% [markdown]
# ## Accuracy and time
#
# The classifier gives each image the class whose mean is nearest by cosine. An image is left out of
# its own class's mean.


# %%
def left_out_predictions(features):
    rows = normalize(features - features.mean(axis=0))
    sums = np.eye(len(folders))[codes].T @ rows
    cosines = rows @ normalize(sums).T
    cosines[np.arange(len(rows)), codes] = (rows * normalize(sums[codes] - rows)).sum(axis=1)
    return cosines.argmax(axis=1)


# %%
features = {name: engine(files) for name, engine in engines.items()}
predictions = {name: left_out_predictions(rows) for name, rows in features.items()}
times = timed_in_turn({name: partial(engine, few) for name, engine in engines.items()}, rounds)

# %% [markdown]
# The exact features are the plain loop's. `gained` and `lost` count the images that an engine gets
# right where the plain loop is wrong, and the reverse.

# %%
about = {
    "model": exact.spec.model,
    "size": exact.spec.preprocessing["input_size"][-1],
    "device": exact.device.type,
    "threads": torch.get_num_threads(),
    "fast_precision": str(fast.precision or torch.float32).removeprefix("torch."),
}
rows, right_if_exact = [], predictions["plain loop"] == codes
for name, (_, seconds) in times.items():
    right = predictions[name] == codes
    cosines = (normalize(features[name]) * normalize(features["plain loop"])).sum(axis=1)
    row = {"method": name, "items": len(few), "seconds": seconds, "setup_seconds": setup[name]}
    row |= {"images": len(files), "accuracy": 100 * right.mean(), "cosine": cosines.mean()}
    row |= {"gained": (right & ~right_if_exact).sum(), "lost": (~right & right_if_exact).sum()}
    rows.append(row | about)
write_table(rows, output)
