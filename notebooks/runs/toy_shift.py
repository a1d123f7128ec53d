# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Label shift on a toy problem
#
# The source is three Gaussian classes in the plane, in equal shares. The target is the same
# classes moved a little, and the first takes `first_share` of it. Each method trains on the
# labelled source and the unlabelled target; the target's labels serve only for the score.
#
# ```{literalinclude} grids/toy_shift.yml
# :language: yaml
# ```
#
# A [second grid](grids/toy_translation.yml) varies how far the classes move.

# %% tags=["parameters"]
first_share: float = 0.66
seeds: int = 1
total: int = 600  # points in each domain
difficulty: str = "easy"  # how much the classes overlap
translations: list[float] = [1]  # parts of the full move; each scales `strength` too
adapters: list[str] = ["Source", "DANN", "WD_beta0", "MARSc"]
network: str = "small toy"
training: dict = {"strength": 0.4}  # arguments of ShiftClassifier
output = "wass-output"

# %% tags=["hide-input"]
import warnings

import torch

from notebooks.lab import adaptation
from notebooks.lab.data.shifted import TOY_VARIANCES, shifted_toy
from wass.base.checks import check_names
from wass.experiments import remembered, write_table
from wass.experiments.plugins import is_plugin, load_plugin
from wass.shift import ShiftClassifier

warnings.filterwarnings("ignore", "the method .* makes no use of")  # all get the same `training`

# %% [markdown]
# ## The methods
#
# A method is a name for some arguments of `ShiftClassifier`. [The MARS page](../shift/mars.py)
# explains them. These are shared with [the experiment on real data](label_shift.py):
#
# ```{literalinclude} ../lab/adaptation.py
# :start-at: "METHODS: dict"
# :end-before: IMAGE_SIDES
# ```
#
# An ablation is one more entry, as below; list its name among a grid's `adapters` to run it. A
# grid may also name your own subclass of `wass.shift.Method`, as `module:Class`.

# %% tags=["methods"]
METHODS = adaptation.METHODS | {
    "MARSc, plain loss": {"method": "mars-c", "weighted_loss": False},
}

# %% [markdown]
# `wass run` executes the notebook as far as this cell before it starts any run.

# %% tags=["checks"]
check_names([name for name in adapters if not is_plugin(name)], METHODS, "method")
check_names([difficulty], TOY_VARIANCES, "difficulty")
check_names([network], ["toy", "small toy", "features"], "network")
chosen = {}
for name in adapters:
    chosen[name] = training | (METHODS.get(name) or {"method": load_plugin(name)()})
    adaptation.check_options(chosen[name])

# %% [markdown]
# ## The trials
#
# A seed fixes the points and the network's start, so the methods are compared on equal terms. The
# score is balanced accuracy: the mean over classes of the share that is classified correctly.


# %%
@remembered(regardless_of=["adapters", "seeds", "translations"])
def trial(options, translation, seed):
    (points, labels), target = shifted_toy(first_share, total, seed, difficulty, translation)
    torch.manual_seed(seed)
    model = ShiftClassifier(**adaptation.networks(network, 2) | options, random_state=seed)
    model.set_params(strength=translation * model.strength).fit(points, labels, target[0])
    return adaptation.scores(model, target)


# %%
run = {"difficulty": difficulty, "first_share": first_share}
rows = [
    run | {"translation": part, "method": name, "seed": seed} | trial(options, part, seed)
    for part in translations
    for seed in range(seeds)
    for name, options in chosen.items()
]
write_table(rows, output).groupby("method", sort=False)["accuracy"].mean()
