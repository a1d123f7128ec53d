# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Label shift on real data
#
# Each method trains on a labelled sample of one domain and an unlabelled sample of another, whose
# classes come in other proportions. A *task* names the two domains and the sizes of their samples,
# and a *setting* names the proportions. The score is balanced accuracy after the last epoch, on the
# target sample that training saw without labels.
#
# Its grids are [digits](grids/digits.yml), [shift_pacs](grids/shift_pacs.yml), two for VisDA that
# have not been run ([three classes](grids/optional/shift_visda3.yml) and
# [twelve](grids/optional/shift_visda12.yml)), and this one:
#
# ```{literalinclude} grids/shift_office.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "digits"
tasks: dict = {"MNIST-USPS": {"source": "mnist", "target": "usps", "totals": [2000, 2000]}}
task: str = "MNIST-USPS"
setting: str = "high"
seeds: int = 1
adapters: list[str] = []  # the methods to run; by default, all
network: str = "small digits"
training: dict = {"epochs": 16, "warmup": 5, "refresh": 4}  # arguments of ShiftClassifier
exceptions: dict[str, dict] = {}  # changes to `training` for single methods
features = None
output = "wass-output"

# %% tags=["hide-input"]
import warnings

import numpy as np
import torch
from pydantic import PositiveInt
from sklearn.manifold import TSNE

from notebooks.lab import adaptation
from notebooks.lab.data.shifted import SETTINGS, draw_shifted
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.options import Options
from wass.experiments.plugins import is_plugin, load_plugin
from wass.shift import ShiftClassifier

warnings.filterwarnings("ignore", "the method .* makes no use of")  # all get the same `training`

# %% [markdown]
# ## The methods
#
# A method is a name for some arguments of `ShiftClassifier`; [the toy's page](toy_shift.py) lists
# them. Add an entry here to run another. The control called "batch norm only" makes sense only for
# the networks that take pixels, since the others have no batch normalisation.

# %% tags=["methods"]
METHODS = adaptation.METHODS | {}
takes_pixels = network in adaptation.IMAGE_SIDES
names = adapters or [name for name in METHODS if takes_pixels or name != "batch norm only"]

# %% [markdown]
# `wass run` executes the notebook as far as the next cell before it starts any run.


# %% tags=["checks"]
class Task(Options):
    source: str
    target: str
    totals: tuple[PositiveInt, PositiveInt]
    classes: list[int] | None = None  # by default, all
    exceptions: dict[str, dict] = {}


check_names([task], tasks, "task")
check_names([setting], SETTINGS, "setting")
check_names([network], ["features", *adaptation.IMAGE_SIDES], "network")
job, chosen = Task.model_validate(tasks[task]), {}
own_options = exceptions | job.exceptions
check_names([name for name in (*names, *own_options) if not is_plugin(name)], METHODS, "method")
for name in names:
    method = METHODS.get(name) or {"method": load_plugin(name)()}
    chosen[name] = training | own_options.get(name, {}) | method
    adaptation.check_options(chosen[name])

# %% [markdown]
# ## The trials
#
# Each domain is sampled in the proportions that the setting gives it.

# %%
corpus = open_corpus(dataset, features)
classes = job.classes or range(len(corpus.classes))


def draw_samples(rng):
    for domain, shares, total in zip(
        (job.source, job.target), SETTINGS[setting], job.totals, strict=True
    ):
        rows, codes = draw_shifted(corpus.domain(domain), classes, shares, total, rng)
        yield adaptation.as_images(rows, network) if takes_pixels else rows, codes


# %% [markdown]
# A seed fixes both samples and the network's start, so the methods are compared on equal terms.
# `shift` records how far apart the two samples' proportions are, from 0 to 1.


# %%
@remembered(regardless_of=["adapters", "seeds", "exceptions"])
def trial(options, source, target, seed):
    torch.manual_seed(seed)
    layers = adaptation.networks(network, source[0].shape[1])
    model = ShiftClassifier(**layers | options, random_state=seed).fit(*source, target[0])
    return adaptation.scores(model, target)


# %%
rows = []
for seed in range(seeds):
    rng = np.random.default_rng(seed)
    source, target = draw_samples(rng)
    shift = adaptation.proportion_error(np.bincount(source[1]) / len(source[1]), target[1])
    run = {"dataset": dataset, "task": task, "setting": setting, "shift": shift}
    for name, options in chosen.items():
        rows.append(run | {"method": name, "seed": seed} | trial(options, source, target, seed))
write_table(rows, output).groupby("method", sort=False)["accuracy"].mean()

# %% [markdown]
# ## A picture of the embeddings
#
# For the digits under the strongest shift, three methods are fitted again to the last seed's
# samples, and t-SNE lays out their embeddings of 300 images from each domain.


# %%
@remembered(regardless_of=["adapters", "seeds", "exceptions"])
def picture(name, options, source, target, picks, seed):
    model, _ = adaptation.adapt(name, source, target, network, options, seed)
    inputs = np.concatenate([source[0][picks[0]], target[0][picks[1]]])
    plane = TSNE(random_state=0).fit_transform(model.transform(inputs)).round(2)
    domains = np.repeat(["source", "target"], [len(pick) for pick in picks])
    digits = np.concatenate([source[1][picks[0]], target[1][picks[1]]])
    return [
        {"task": task, "method": name, "domain": domain, "digit": digit, "x": x, "y": y}
        for domain, digit, (x, y) in zip(domains, digits, plane, strict=True)
    ]


# %%
shown = [name for name in ("Source", "WD_beta0", "MARSc") if name in chosen]
if dataset == "digits" and setting == "high" and shown:
    picks = [rng.permutation(len(codes))[:300] for _, codes in (source, target)]
    points = [p for name in shown for p in picture(name, chosen[name], source, target, picks, seed)]
    write_table(points, output, "embeddings")
