# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Training on the chosen classes
#
# This notebook makes the rows of [the test of the recipe `tuned`](../beyond/tuned.py). A *round*
# takes one task of each collection of [the mixed archive](archive.py). All of their classes leave
# the source, so that one network, trained on random classes or on every class, can serve them all.
#
# ```{literalinclude} grids/tuned.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "notebooks.lab.archive:six_collections"  # a function that gives pictures and labels
backbone = {"model": "resnet18.a1_in1k", "size": 128, "framing": "crop", "layers": True}
stage = "development"  # or "held-out". Try changes on this one only
round_number = 1  # from 1 to 4
collections: list[str] | None = None  # run only their tasks
methods = ["auto", "WaSS", "nearest means", "random classes", "every class"]
budgets: list[int] | None = None  # steps of training; by default those of "tuned"
recipe: dict = {}  # other changes to wass.Recipe
source = "whole"  # or "unlike": one collection of quite another kind
shots = [1, 1, 1, 1, 5, 5]  # in each draw
features = None
output = "wass-output"

# %% tags=["hide-input"]
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np

import wass
from notebooks.lab.archive import (
    UNSEEN,
    Archive,
    as_files,
    random_classes,
    recipe_of,
    unlike,
)
from notebooks.lab.training import seen_by, trained_on
from wass.app.embedding.backbone import Backbone
from wass.app.models.recipe import TUNED_STEPS
from wass.app.models.tuning import rows_to_embed_again
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.plugins import load_plugin
from wass.transfer.selectors import uniform

# %% [markdown]
# ## The methods
#
# Two selectors look at the task, so each task gets a fit of its own. Two do not.

# %% tags=["methods"]
FOR_A_TASK = {"WaSS": "wass", "nearest means": "mn"}
FOR_A_ROUND = {"random classes": random_classes, "every class": uniform}

# %% tags=["checks"]
check_names(methods, ["auto", *FOR_A_TASK, *FOR_A_ROUND], "method")
check_names([stage], ["development", "held-out"], "stage")
check_names([source], ["whole", "unlike"], "source")
frozen_recipe = recipe_of(recipe)

# %% [markdown]
# ## The images
#
# Training opens the images again, so their features must name their files.

# %%
corpus = open_corpus(dataset, features, backbone)


@cache
def frozen():
    return Backbone.pretrained(**{k: v for k, v in backbone.items() if k != "layers"})


@cache
def archive():
    found, (paths, _) = Archive(corpus), as_files(*load_plugin(dataset)())
    found.rows = replace(found.rows, paths=paths, backbone=frozen().spec)
    some = found.rows[:: 1 + len(paths) // 50]
    if not np.allclose(seen_by(frozen(), some).features, some.features, atol=0.01):
        raise ValueError("the features are not those of all the data set's pictures")
    return found


@cache
def tasks():
    place = round_number + 4 * (stage == "development")
    return {k: v for k, v in archive().tasks(stage).items() if k.endswith(f"-{place}")}


@cache
def source_for(own=None):
    kept = [c for c in np.unique(archive().collections) if c not in UNSEEN or stage == "held-out"]
    if source == "unlike":
        kept = [unlike(own, stage)]
    return archive().rows[archive().source(np.concatenate(list(tasks().values())), kept)]


def source_of(task):
    return source_for(task.rpartition("-")[0] if source == "unlike" else None)


def draws(task):
    return [archive().shots(tasks()[task], count, seed) for seed, count in enumerate(shots)]


# %% [markdown]
# ## Scoring a backbone
#
# A network is trained once for a task, on classes chosen for the first draw of the shots. It is
# then scored on every draw: the frozen recipe fits a head on its features, with the same classes
# as its source. If some of them were `held_out` of the training, the rehearsal uses those.


# %%
def accuracies(network, task, weights, held_out=()):
    whole = source_of(task)
    classes, codes = np.unique(whole.labels, return_inverse=True)
    chosen = np.flatnonzero(weights)
    images = whole[rows_to_embed_again(codes, chosen, seed=0)]
    parts = [images, archive().test(tasks()[task]), *draws(task)]
    images, test, *targets = [seen_by(network, part) for part in parts] if network else parts
    proxies = np.searchsorted(classes[chosen], held_out) if len(held_out) else None

    def choose_mix(problem, *rest):
        return frozen_recipe.choose_mix(problem._replace(held_out=proxies), *rest)

    head = replace(frozen_recipe, select=lambda *_: weights[chosen], choose_mix=choose_mix)
    return [score(head, target, images, test) for target in targets]


def score(recipe, target, images, test, selector="wass"):
    model = wass.WassClassifier(recipe, selector, random_state=0)
    return 100 * model.fit(target, target.labels, wass.Source(images)).score(test)


# %% [markdown]
# ## One trial
#
# `frozen` and `trained` are the accuracies with the same classes before and after the training.
# `accuracy` is `trained` if the guard kept the network, and otherwise that of `auto`. `first_fit`
# is the score of the fitted model itself, on the first draw. The controls have no guard, which
# would mostly refuse to train on their classes.

# %%
ONLY_CHOOSE = ["methods", "budgets", "collections"]


@remembered(regardless_of=ONLY_CHOOSE)
def auto(task, selector):
    images, test = source_of(task), archive().test(tasks()[task])
    return {"accuracy": [score(frozen_recipe, t, images, test, selector) for t in draws(task)]}


@remembered(regardless_of=ONLY_CHOOSE)
def tuned(task, selector, steps):
    networks = []  # so that one which the guard rejects can be scored too

    def train(*given):
        networks.append(frozen_recipe.train(*given))
        return networks[0]

    first, budgeted = draws(task)[0], replace(frozen_recipe, train=train, training_steps=steps)
    model = wass.WassClassifier(budgeted, selector, random_state=0)
    model.fit(first, first.labels, wass.Source(source_of(task)))
    row = model.tuning_._asdict() | {"was_trained": bool(networks)}
    held_out = row.pop("held_out")
    row["frozen"] = row["trained"] = accuracies(None, task, model.weights_)
    if networks:
        network = frozen().with_network(networks[0])
        row["trained"] = accuracies(network, task, model.weights_, held_out)
    row["first_fit"] = 100 * model.score(archive().test(tasks()[task]))
    return row | ({"accuracy": row["trained"]} if model.tuning_.kept else auto(task, selector))


@cache
def shared(images, selector, steps):
    weights = selector(None, images.labels, None, None, np.random.default_rng(round_number))
    budgeted = replace(frozen_recipe, training_steps=steps)
    return trained_on(frozen(), images, 1.0 * weights, budgeted), 1.0 * weights


@remembered(regardless_of=ONLY_CHOOSE)
def control(task, selector, steps):
    network, weights = shared(source_of(task), selector, steps)
    row = {"frozen": accuracies(None, task, weights), "trained": accuracies(network, task, weights)}
    return row | {"accuracy": row["trained"], "was_trained": True}


# %% [markdown]
# ## The loop

# %%
wanted = [task for task in tasks() if not collections or task.rpartition("-")[0] in collections]
if not wanted:
    raise ValueError(f"round {round_number} of the stage {stage} has no task in {collections}")
rows = []
for method, task in product(methods, wanted):
    for steps in [0] if method == "auto" else budgets or [TUNED_STEPS]:
        if method == "auto":
            measured = auto(task, "wass")
        elif method in FOR_A_TASK:
            measured = tuned(task, FOR_A_TASK[method], steps)
        else:
            measured = control(task, FOR_A_ROUND[method], steps)
        row = {"collection": task.rpartition("-")[0], "target_classes": task, "source": source}
        for seed, count in enumerate(shots):
            own = {k: v[seed] if isinstance(v, list) else v for k, v in measured.items()}
            rows.append(
                row | {"method": method, "steps": steps, "shots": count, "seed": seed} | own
            )
table = write_table(rows, output)
table.pivot_table(index=["method", "steps"], columns="shots", values="accuracy").round(1)
