# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Timing the embedding
#
# This notebook makes the rows on embedding for [the page on speed](speed.py), on the GPU if there
# is one. `make bench` runs it. Leave the machine idle meanwhile. Each time is the best of `rounds`,
# and each `difference` is the distance from timm's own features, as a share of their length.

# %% tags=["parameters"]
backbone = {"model": "resnet50.a1_in1k", "size": None}
domains = ["amazon", "dslr"]  # of Office-31
images = None  # of each domain; by default 24, or 384 on a GPU
rounds = 3
output = "wass-output"

# %%
import os
import tempfile
from copy import deepcopy
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization
from PIL import Image

from notebooks.lab.benchmarks.measure import timed, timed_in_turn
from notebooks.lab.benchmarks.networks import compare_embedding, modes, moved
from wass.app.embedding.backbone import Backbone
from wass.data import load_dataset
from wass.experiments import write_table

# %% [markdown]
# The photographs are JPEG files. Amazon's are 300 pixels wide, too few to be decoded at a reduced
# size, and the DSLR's are 1,000 pixels wide.

# %%
backbones = modes(Backbone.pretrained(backbone["model"], backbone["size"]))
exact, fast = backbones["exact"], backbones["fast"]
device, on_cpu = exact.device, exact.device.type == "cpu"
office, rng = load_dataset("office31"), np.random.default_rng(0)


def draw(domain, count):
    chosen = rng.choice(np.flatnonzero(office.domains == domain), count, replace=False)
    return [office.pictures[row] for row in chosen]


# %% [markdown]
# ## From files to features
#
# `compare_embedding` times a plain timm loop at several batch sizes, and each of our modes. Our
# times include hashing the files and filling an empty cache. `phases` then times the steps apart.
# Decoding and resizing take one thread there, and several in use.


# %%
def phases(backbone, files):
    parts = torch.stack([backbone.preprocess(file) for file in files]).split(backbone.batch_size)
    _, decoding = timed(lambda: [backbone.decode(file) for file in files], rounds)
    _, preparing = timed(lambda: [backbone.preprocess(file) for file in files], rounds)
    _, computing = timed(lambda: [backbone(part) for part in parts], rounds)
    return {"decode": decoding, "resize": preparing - decoding, "forward": computing}


# %%
rows = []
for domain in domains:
    files = draw(domain, images or (24 if on_cpu else 384))
    side = np.median([min(Image.open(file).size) for file in files])
    common = {"photographs": domain, "side": side}
    rows += [row | common for row in compare_embedding(exact, files, rounds)]
    few = files[: 2 * exact.batch_size]
    for mode in ("exact", "fast"):
        row = {"task": "phase", "method": mode, "items": len(few)} | common
        steps = phases(backbones[mode], few)
        rows += [row | {"phase": step, "seconds": seconds} for step, seconds in steps.items()]

# %% [markdown]
# ## Other engines
#
# Nearly all of a processor's time is the forward pass, so other ways to compute it are timed on one
# decoded batch. Each function below sets an engine up, and returns the call to time. PyTorch's two
# compute in the same precision as fast mode, and `torch.compile`, which needs a C++ compiler,
# starts from an empty cache.

# %%
count = exact.batch_size
batch = torch.stack([exact.preprocess(file) for file in draw(domains[0], count)])
scratch = tempfile.TemporaryDirectory()
os.environ["TORCHINDUCTOR_CACHE_DIR"] = scratch.name


def ours(spec):
    return partial(Backbone(exact.network, spec, device), batch)


def pytorch(wrap):
    network = wrap(deepcopy(exact.network).to(device, memory_format=torch.channels_last))

    @torch.no_grad()
    def forward():
        with torch.autocast(device.type, fast.precision, enabled=bool(fast.precision)):
            features = network(batch.to(device, memory_format=torch.channels_last))
        return features.float().cpu().numpy()

    return forward


# %% [markdown]
# ONNX Runtime and OpenVINO read an exported graph. With 8-bit integers, the range of each layer's
# values is first measured on other photographs.


# %%
def exported():
    path = Path(scratch.name, "network.onnx")
    torch.onnx.export(exact.network, (batch,), path, input_names=["pixels"], dynamo=False)
    return path


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        pixels = torch.stack([exact.preprocess(file) for file in draw("webcam", 2 * count)])
        self.batches = ({"pixels": part.numpy()} for part in pixels.split(count))

    def get_next(self):
        return next(self.batches, None)


# %%
def onnx_runtime(integers):
    path, options = exported(), onnxruntime.SessionOptions()
    if integers:
        settings = {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(path, path, Calibration(), **settings)
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, {"pixels": batch.numpy()})[0]


def open_vino(precision):
    import openvino

    options = {"INFERENCE_PRECISION_HINT": precision}
    options["INFERENCE_NUM_THREADS"] = torch.get_num_threads()
    compiled = openvino.Core().compile_model(exported(), "CPU", options)
    return lambda: compiled(batch.numpy())[0]


# %% [markdown]
# To try another engine, give it a line here. OpenVINO runs only if you have installed it.

# %%
engines = {mode: partial(ours, backbones[mode].spec) for mode in ("exact", "fast")}
engines["autocast"] = partial(pytorch, lambda network: network)
engines["torch.compile"] = partial(pytorch, partial(torch.compile, options={"freezing": True}))
if on_cpu:
    engines["ONNX Runtime, float32"] = partial(onnx_runtime, integers=False)
    engines["ONNX Runtime, int8"] = partial(onnx_runtime, integers=True)
if on_cpu and find_spec("openvino"):
    engines["OpenVINO, float32"] = partial(open_vino, "f32")
    if fast.precision:
        engines["OpenVINO, bfloat16"] = partial(open_vino, "bf16")

# %% [markdown]
# `first_seconds` runs from the loaded network to its first features, and so includes any exporting
# or compiling.

# %%
calls, first = {}, {}
for name, set_up in engines.items():
    calls[name], seconds = timed(set_up)
    first[name] = seconds + timed(calls[name])[1]
with torch.no_grad():
    reference = exact.network(batch).numpy()
for name, (features, seconds) in timed_in_turn(calls, rounds).items():
    row = {"task": "forward", "method": name, "items": count, "seconds": seconds}
    rows.append(row | {"difference": moved(features, reference), "first_seconds": first[name]})

# %%
scratch.cleanup()
precision = str(fast.precision or torch.float32).removeprefix("torch.")
about = {"device": device.type, "threads": torch.get_num_threads(), "fast_precision": precision}
write_table([row | about for row in rows], output)
