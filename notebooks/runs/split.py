# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Every method on one split
#
# This notebook makes most of the replication's rows. A *split* takes a few classes of a data set
# as the *target* task and leaves the rest as the *source*. Each method weights the source's
# classes, pre-trains on them, fine-tunes on a few labelled target images (the *shots*), and is
# scored on the other target images.
#
# The book shows it without running it. [`wass run`](../../book/batches.md) executes it once for
# each split of a grid, such as Table 1's, and replaces the values in the first cell by the grid's.
#
# ```{literalinclude} grids/table1.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
protocol: dict = {"seeds": 1}
variants: dict[str, dict] = {"standard": {}}
backbone: dict = {}  # as in a grid; by default the paper's ResNet-50
features = None  # a file of labelled features; with None the data set is embedded here
output = "wass-output"

# %% tags=["hide-input"]
import warnings
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, StrictInt, model_validator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wass
from notebooks.lab.archive import recipe_of
from notebooks.lab.arguments import check_arguments
from notebooks.lab.probe import Probe
from notebooks.lab.trials import CONVERGED, weight_columns
from wass.base.arrays import unit_rows
from wass.base.checks import check_names
from wass.data import make_split
from wass.experiments import open_corpus, remembered, write_table
from wass.experiments.options import Options
from wass.experiments.plugins import is_plugin, load_plugin
from wass.transfer import selectors
from wass.transfer.paper import finetune
from wass.transfer.training import Schedule, outputs

# %% [markdown]
# ## The methods
#
# The paper's methods differ only in their *selector*, the function that gives each source class a
# weight. WaSS's is written out here, because two ablations change what it sees: fewer shots, or
# features scaled to unit length. To compare a selector of your own, define it in this cell and
# add it to the dictionary, or name it in a grid as `module:function`. Either way the other
# methods' rows are kept.


# %% tags=["methods"]
def wasserstein(source, labels, target, target_labels, rng, shots=None, unit=False, **options):
    each_class = [np.flatnonzero(target_labels == name) for name in dict.fromkeys(target_labels)]
    target = target[np.concatenate([rows[:shots] for rows in each_class])]
    if unit:
        source, target = unit_rows(source), unit_rows(target)
    return wass.select(source, labels, target, **options).weights


SELECTORS = {
    "ALL": selectors.uniform,  # every class alike
    "RND": selectors.random_half,
    "MN": selectors.nearest_means,  # the class whose mean is nearest to each target class's
    "PADA": selectors.classifier_vote,  # a source classifier's opinion of the target images
    "OSS": partial(selectors.classifier_vote, open_set=True),  # it may also answer "unknown"
    "WaSS": wasserstein,
    "NN-vote": selectors.neighbour_vote,  # each target image votes for its nearest source image
    "UOT-select": selectors.unbalanced_transport,  # transport between class means
}

# %% [markdown]
# Three more methods change the training and not the selector. `target-only` fits a linear
# probe to the shots, by ridge regression, and `untrained` is the paper's network without
# pre-training; both ignore the source. `auto` is this package's own recipe, which the option
# `recipe` [can change](../extending/recipe.py).

# %%
RECIPES = ["target-only", "untrained", "auto"]

# %% [markdown]
# ## What a grid may change
#
# A grid's `protocol` sets any of these options. Each of its `variants` then changes some of them
# again, and puts its name in the rows. [The protocol](../../book/protocol.md) explains the
# defaults. `schedule: converged` replaces the default learning rates, limits on epochs and
# tolerance with [the ones chosen on validation data](../replication/training.py).

# %%
Count = Annotated[StrictInt, Field(gt=0)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]


class Protocol(Options):
    methods: list[str] = Field([*SELECTORS, "target-only", "untrained"], min_length=1)
    selector_options: dict[str, dict[str, Any]] = {}  # by method, as {WaSS: {max_weight: 0.2}}
    recipe: dict[str, Any] = {}  # for auto: what to change in wass.Recipe, as {directions: 0}
    seeds: Count = 10
    first_seed: StrictInt = Field(0, ge=0)
    # The split
    shots: Count = 100  # of each target class
    setting: Literal["disjoint", "open", "open-renamed"] = "disjoint"  # open: shared classes
    rotate_domain: bool = False  # each seed takes the target from the next domain
    drop_namesakes: bool = False  # the target's classes leave the other domains too
    schedule: Literal["capped", "converged"] = "capped"
    # The training: these are arguments of WassClassifier
    source_budget: Count = 1000
    width: Count = 256
    folds: Count = Field(1, le=5)
    pretrain_epochs: Count = 20
    finetune_epochs: Count = 100
    learning_rate: Amount = Field(1e-4, gt=0)
    finetune_rate: Amount | None = Field(None, gt=0)  # by default, the same
    batch_size: Count = 64
    patience: Count = 5
    tolerance: Amount = 0.0
    # Ablations
    solver: Literal["exact", "sinkhorn"] = "exact"  # WaSS's
    selection_shots: Count | None = None  # WaSS sees only so many of each class's shots
    unit_length: Literal["nowhere", "selection", "everywhere"] = "nowhere"
    other_last_layers: bool = False  # also score other ways to fine-tune
    noise: Amount = 0.0  # a relative error put into every feature, to imitate other rounding

    @model_validator(mode="before")
    @classmethod
    def fill_in_schedule(cls, given):
        return CONVERGED | given if given.get("schedule") == "converged" else given


# %% [markdown]
# `make_model` builds an unfitted model from a method's name and a protocol. The seed fixes its
# random start, so two methods with the same seed differ by the method alone.

# %%
TRAINING = ["source_budget", "width", "folds", "pretrain_epochs", "finetune_epochs"]
TRAINING += ["learning_rate", "finetune_rate", "batch_size", "patience", "tolerance"]


def make_model(method, chosen, seed):
    if method == "target-only":
        return Probe()
    training = chosen.model_dump(include=set(TRAINING)) | {"random_state": seed}
    options = chosen.selector_options.get(method, {})
    if method != "auto":  # the paper weights no class
        training["class_prior"] = "labels"
    if method in RECIPES:
        recipe = recipe_of(chosen.recipe) if method == "auto" and chosen.recipe else method
        return wass.WassClassifier(recipe, selector_options=options, **training)
    if method == "WaSS":
        seen = {"shots": chosen.selection_shots, "unit": chosen.unit_length == "selection"}
        options = seen | {"solver": chosen.solver} | options
    selector = SELECTORS.get(method) or load_plugin(method)
    return wass.WassClassifier("paper", selector, selector_options=options, **training)


# %% [markdown]
# `wass run` executes the notebook as far as the next cell, which is tagged `checks`, before it
# starts any run. A misspelt option or method therefore stops the batch in its first seconds.

# %% tags=["checks"]
protocols = {name: Protocol(**protocol | own) for name, own in variants.items()}
for chosen in protocols.values():
    named = [name for name in (*chosen.methods, *chosen.selector_options) if not is_plugin(name)]
    check_names(named, [*SELECTORS, *RECIPES], "method")
    for method in set(chosen.methods) - {"target-only"}:
        model = make_model(method, chosen, seed=0)
        receiver = wass.select if method in ("WaSS", *RECIPES) else model.selector
        check_arguments(receiver, chosen.selector_options.get(method, {}), method)
        selectors.find_selector(model.selector, model.selector_options)

# %% [markdown]
# ## One trial
#
# A trial fits one model to the shots and the source, and scores it on the test images.
# `remembered` keeps its row, so that adding a method, a seed or a variant to the grid computes only
# the new rows.


# %%
@remembered(regardless_of=["protocol", "variants"])
def trial(model, split, unit_length, other_last_layers, noise=0.0):
    features = split.corpus.features
    if noise:
        features = features * np.random.default_rng(0).normal(1, noise, features.shape).astype("f4")
    source, shots, test = features[split.source], features[split.shots], features[split.test]
    if unit_length:  # then back to the source's mean length, so that the learning rate still suits
        length = np.linalg.norm(source, axis=1).mean()
        source, shots, test = (length * unit_rows(part) for part in (source, shots, test))
    labels, truth = split.target_labels(split.shots), split.target_labels(split.test)
    model.fit(shots, labels, source, split.source_labels())
    row = {
        "fewest_shots": np.unique(labels, return_counts=True)[1].min(),
        "labelled_images": len(shots),
        "test_images": len(test),
        "accuracy": 100 * model.score(test, truth),
        "source_used": model.source_used_,
        **{name: np.mean(folds) for name, folds in model.training_.items()},  # how training ended
    }
    if other_last_layers and model.training_:
        row |= score_last_layers(model, shots, labels, test, truth)
    return row | weight_columns(split, model.source_classes_, model.weights_)


# %% [markdown]
# Fine-tuning can be stopped long before it converges. To see how much that matters, the same
# pre-trained features can also be given a last layer trained for only 1, 5 or 20 epochs, and one
# fitted to convergence by logistic regression.


# %%
def score_last_layers(model, shots, labels, test, truth):
    seen, unseen = (model.predictor_.hidden_features(rows)[0] for rows in (shots, test))
    codes, guesses = np.searchsorted(model.classes_, labels), {}
    rate = model.finetune_rate or model.learning_rate
    for epochs in (1, 5, 20):
        schedule = Schedule(epochs, rate, model.batch_size, model.patience, model.tolerance)
        layer = finetune(seen, codes, schedule, model.random_state).network
        guesses[f"accuracy_{epochs}"] = outputs(layer, unseen).argmax(axis=1)
    logistic = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=2000))
    guesses["accuracy_converged"] = logistic.fit(seen, codes).predict(unseen)
    return {name: 100 * np.mean(model.classes_[guess] == truth) for name, guess in guesses.items()}


# %% [markdown]
# ## The loop
#
# Every row says what made it. Beside the variant's name, `changes` spells out each option of
# training or selection that is not at its default, such as `learning_rate=0.001`.


# %%
def changes(method, chosen):
    watched = {*TRAINING, "solver", "selection_shots", "unit_length", "noise"}
    changed = chosen.model_dump(include=watched, exclude_defaults=True)
    changed |= chosen.selector_options.get(method, {})
    if method == "auto":
        changed |= chosen.recipe
    return " ".join(f"{name}={value}" for name, value in changed.items())


# %% [markdown]
# A seed draws the shots, and all methods then get that same split.

# %%
warnings.filterwarnings("ignore", "all the weight fell")  # the row's `source_used` says so
corpus, rows = open_corpus(dataset, features, backbone), []
for variant, chosen in protocols.items():
    layout = chosen.shots, chosen.setting, chosen.rotate_domain, chosen.drop_namesakes
    for seed in range(chosen.first_seed, chosen.first_seed + chosen.seeds):
        split = make_split(corpus, target_classes, seed, *layout)
        for method in chosen.methods:
            model = make_model(method, chosen, seed)
            row = {"dataset": dataset, "target_classes": target_classes, "variant": variant}
            row |= {"domain": split.domain, "setting": chosen.setting, "method": method}
            row |= {"seed": seed, "shots": chosen.shots}
            unit_length = chosen.unit_length == "everywhere"
            row |= trial(model, split, unit_length, chosen.other_last_layers, chosen.noise)
            rows.append(row | {"changes": changes(method, chosen)})
table = write_table(rows, output)
table.pivot_table(index="method", columns="variant", values="accuracy", sort=False).round(1)

# %% [markdown]
# The rows give classes by number. A second table names them.

# %%
sizes = np.bincount(corpus.numbers, minlength=len(corpus.names))
classes = {"dataset": dataset, "number": range(len(sizes)), "name": corpus.names, "images": sizes}
write_table(classes, output, "classes").head()

# %% [markdown]
# ## Its other grids
#
# - [sample](grids/sample.yml): the first experiment, on the bundled images.
# - [table1_tv](grids/table1_tv.yml): Table 1 with the weights that the paper probably used.
# - [table1_full](grids/table1_full.yml): half of that with every image and all five folds.
# - [table2](grids/table2.yml): Office-31, with the target in another domain than the source.
# - [capped](grids/capped.yml): Table 1's splits at the paper's own learning rate.
# - [open_set](grids/open_set.yml): a source that also holds two of the target's classes.
# - [random_splits](grids/random_splits.yml): random target classes in place of the paper's.
# - [ablations](grids/ablations.yml) and [resnet18](grids/resnet18.yml): one change at a time.
# - [full_pacs](grids/full_pacs.yml): every image of PACS, and all five folds.
# - [stability](grids/stability.yml): whether a row survives a change in rounding.
# - [office_home](grids/optional/office_home.yml) and [visda](grids/optional/visda.yml): the rest of
#   Table 2, not yet run.
