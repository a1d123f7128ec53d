# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Adaptation under label shift
#
# Every method on one task and setting. A task names two domains of the data set, the sizes
# of their samples, and perhaps some of its classes. The score is balanced accuracy after the last
# epoch, on the target sample that training saw without labels.

# %% tags=["parameters"]
dataset = "digits"
tasks = {"MNIST-USPS": {"source": "mnist", "target": "usps", "totals": [2000, 2000]}}
task = "MNIST-USPS"
setting = "high"
seeds = 1
network = "small digits"
training = {"epochs": 16, "warmup": 5, "refresh": 4}
exceptions = {}  # changes to `training` for single methods; a task may have its own
features = None
output = "wass-output"

# %%
import numpy as np
from sklearn.manifold import TSNE

from notebooks.lab.adaptation import IMAGE_SIDES, METHODS, adapt, as_images, proportion_error
from wass.data.shifted import SETTINGS, draw_shifted
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

corpus, chosen = open_corpus(dataset, features), tasks[task]
classes = chosen.get("classes", range(len(corpus.classes)))
own_options = exceptions | chosen.get("exceptions", {})


def sample(side, rng):
    domain = corpus.domain(chosen[("source", "target")[side]])
    rows, codes = draw_shifted(
        domain, classes, SETTINGS[setting][side], chosen["totals"][side], rng
    )
    return as_images(rows, network) if network in IMAGE_SIDES else rows, codes


# %%
rows = []
for seed in range(seeds):
    rng, models = np.random.default_rng(seed), {}
    source, target = sample(0, rng), sample(1, rng)
    shift = proportion_error(np.bincount(source[1]) / len(source[1]), target[1])
    for name in (m for m in METHODS if m != "batch norm only" or network in IMAGE_SIDES):
        options = training | own_options.get(name, {})
        models[name], row = adapt(name, source, target, network, options, seed)
        rows.append({"dataset": dataset, "task": task, "setting": setting, "shift": shift} | row)
write_table(rows, output).groupby("method", sort=False)[["accuracy", "proportion_error"]].mean()

# %% [markdown]
# The last seed of the strongest shift also keeps a picture of three methods' embeddings.

# %%
if dataset == "digits" and setting == "high":
    picks = [rng.permutation(len(codes))[:300] for _, codes in (source, target)]
    inputs, digits = (
        np.concatenate([s[picks[0]], t[picks[1]]]) for s, t in zip(source, target, strict=True)
    )
    domains = np.repeat(["source", "target"], [len(pick) for pick in picks])
    points = []
    for name in ("Source", "WD_beta0", "MARSc"):
        plane = TSNE(random_state=0).fit_transform(models[name].transform(inputs)).round(2)
        points += [
            {"task": task, "method": name, "domain": domain, "digit": digit, "x": x, "y": y}
            for domain, digit, (x, y) in zip(domains, digits, plane, strict=True)
        ]
    write_table(points, output, "embeddings")
