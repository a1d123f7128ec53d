# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Learning rates, judged without the test set
#
# A method that is badly trained has not had a fair trial. This notebook trains every selector's
# network with each pair of learning rates, one for pre-training and one for fine-tuning. It records
# the loss on the fifth of the labelled target images that fine-tuning holds out. It never reads a
# test image.
#
# ```{literalinclude} grids/schedule.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "fashion-sample"
target_classes = "0 1 2"
methods: list[str] = ["ALL", "RND", "MN", "PADA", "OSS", "WaSS"]
pretrain_rates: list[float] = [1e-4, 1e-3, 1e-2]
finetune_rates: list[float] = [1e-4, 1e-3, 1e-2, 1e-1]
pretrain_epochs: int = 200
finetune_epochs: int = 5000
tolerance: float = 1e-4
seed: int = 100  # one that no other experiment uses
features = None
output = "wass-output"

# %% tags=["hide-input"]
import numpy as np

import wass
from wass.base.checks import check_names
from wass.data import make_split
from wass.experiments import open_corpus, remembered, write_table
from wass.transfer.paper import finetune
from wass.transfer.selectors import find_selector, named_selectors
from wass.transfer.training import Schedule

# %% tags=["checks"]
check_names([name.lower() for name in methods], named_selectors(), "method")

# %% [markdown]
# The split is made as in [the main experiment](split.py), and its test images are left out.

# %%
corpus = open_corpus(dataset, features)
split = make_split(corpus, target_classes, seed)
source, labels = corpus.features[split.source], split.source_labels()
shots, answers = corpus.features[split.shots], split.target_labels(split.shots)
codes = np.unique(answers, return_inverse=True)[1]

# %% [markdown]
# A network is pre-trained once at each rate. Its hidden features then get a last layer at each rate
# of fine-tuning.


# %%
@remembered(regardless_of=["methods", "pretrain_rates"])
def trial(weights, rate):
    training = {"learning_rate": rate, "pretrain_epochs": pretrain_epochs, "tolerance": tolerance}
    model = wass.WassClassifier("paper", lambda *_: weights, folds=1, finetune_epochs=1, **training)
    model.set_params(random_state=seed).fit(shots, answers, source, labels)
    ended = {name: folds[0] for name, folds in model.training_.items() if "pretrain" in name}
    hidden, rows = model.predictor_.hidden_features(shots)[0], []
    for second in finetune_rates:
        last = finetune(hidden, codes, Schedule(finetune_epochs, second, tolerance=tolerance), seed)
        row = {"pretrain_rate": rate, "finetune_rate": second, "validation_loss": last.loss} | ended
        row |= {"finetune_epochs": last.epochs, "finetune_stopped_early": last.stopped_early}
        rows.append(row)
    return rows


# %%
rows = []
for method in methods:
    selector = find_selector(method, {})
    weights = selector(source, labels, shots, answers, np.random.default_rng(seed))
    run = {"dataset": dataset, "target_classes": target_classes, "method": method, "seed": seed}
    rows += [run | row for rate in pretrain_rates for row in trial(weights, rate)]
write_table(rows, output).pivot_table("validation_loss", "pretrain_rate", "finetune_rate")
