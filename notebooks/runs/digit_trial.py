# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # MARS between USPS and MNIST
#
# This trains the published network on 32-pixel digits, in a loop that a processor can afford. The
# losses and the estimators are the package's. [The results page](../shift/usps_mnist.py) lists
# what differs from the published protocol, which [another notebook](label_shift.py) follows.
#
# ```{literalinclude} grids/digit_trial.yml
# :language: yaml
# ```
#
# Two more grids ask why the baselines fall short: [one](grids/digit_source.yml) trains on the
# source alone with the published batch and learning rate, and [one](grids/digit_longer.yml) trains
# longer.

# %% tags=["parameters"]
dataset = "digits"
task: str = "MNIST-USPS"
totals: dict[str, list[int]] = {"MNIST-USPS": [10000, 2609], "USPS-MNIST": [5700, 3000]}
setting: str = "high"
seeds: int = 1
adapters: list[str] = ["Source", "WD_beta0", "MARSc"]
warmup_steps: int = 200  # on the source alone
steps: int = 240  # after the warm-up
refresh: int = 60  # steps between estimates of the target's shares
batch_size: int = 50
critic_steps: int = 3
learning_rate: float = 0.001
decay: float = 10  # after the warm-up the rate is divided by (1 + decay × progress) ** 0.75
strength: float = 0.1
margin: int = 0  # USPS's digits shrink to leave so many blank pixels on each side
bfloat16: bool = True  # slow on a processor that lacks it
features = None
output = "wass-output"

# %% tags=["hide-input"]
import time
from collections import deque
from copy import deepcopy
from functools import cache

import numpy as np
import torch
from sklearn.metrics import recall_score
from torch import nn
from torch.nn.functional import cross_entropy, interpolate, pad

from notebooks.lab import adaptation
from notebooks.lab.data.shifted import SETTINGS, draw_shifted
from wass.base.checks import check_names
from wass.experiments import open_corpus, remembered, write_table
from wass.shift.methods import Batch, Dann, Reweighted, SourceOnly, Wasserstein
from wass.shift.training import EncoderAndHead

# %% [markdown]
# ## The methods
#
# Each is made from the hidden layers of its adversary and the source's labels. In place of
# an estimator's name, `reweighted` takes [your own function](../../book/unlabelled.md). The loop
# below is not that of `ShiftClassifier`, so it uses the package's networks and losses directly.


# %% tags=["methods"]
def ending(hidden, outputs):
    return nn.Sequential(hidden, nn.Linear(100, outputs))


def reweighted(estimator):
    return lambda hidden, labels: Reweighted(
        ending(hidden, 1), strength, estimator, labels, weighted_loss=True
    )


METHODS = {
    "Source": lambda hidden, labels: SourceOnly(),
    "DANN": lambda hidden, labels: Dann(ending(hidden, 2), strength),
    "WD_beta0": lambda hidden, labels: Wasserstein(ending(hidden, 1), strength),
    "IW-WD": reweighted("iw-wd"),
    "MARSg": reweighted("mars-g"),
    "MARSc": reweighted("mars-c"),
}

# %% tags=["checks"]
check_names([task], totals, "task")
check_names(task.split("-"), ["MNIST", "USPS"], "domain")
check_names([setting], ["balanced", "mid", "high"], "setting")
check_names(adapters, METHODS, "method")
if min(steps, refresh, critic_steps, batch_size) < 1:
    raise ValueError("steps, refresh, critic_steps and batch_size must be at least 1")

# %% [markdown]
# ## The samples and the warm-up
#
# Both domains are grey, so one channel is enough. USPS's digits fill their frame, while MNIST's
# leave a margin of about four pixels at this size.

# %%
corpus = open_corpus(dataset, features)


def draw_samples(rng):
    domains = task.lower().split("-")
    for domain, shares, total in zip(domains, SETTINGS[setting], totals[task], strict=True):
        rows, labels = draw_shifted(corpus.domain(domain), range(10), shares, total, rng)
        images = torch.tensor(adaptation.as_images(rows, "digits")[:, :1])
        if margin and domain == "usps":
            smaller = interpolate(images, 32 - 2 * margin, mode="bilinear", antialias=True)
            images = pad(smaller, [margin] * 4, value=-1)
        yield images, labels


def pick(images, count, rng):
    return rng.choice(len(images), min(count, len(images)), replace=False)


# %% [markdown]
# The convolutions take most of the time. They run in bfloat16, and everything else in float32.


# %%
class Quick(nn.Module):
    def __init__(self, encoder):
        super().__init__()
        self.encoder = encoder.to(memory_format=torch.channels_last)

    def forward(self, images):
        with torch.autocast("cpu", enabled=bfloat16):
            return self.encoder(images).flatten(1).float()


def adam(module):
    return torch.optim.Adam(module.parameters(), learning_rate, betas=(0.5, 0.999), fused=True)


def descend(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def source_loss(network, images, labels):
    return cross_entropy(network.head(network.encoder(images)), torch.tensor(labels))


# %% [markdown]
# A seed fixes the samples and the warm-up, and every method starts from a copy of that network.


# %%
@cache
def warmed_up(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    (source, labels), target = draw_samples(rng)
    layers = adaptation.networks("digits", channels=1)
    network = EncoderAndHead(Quick(layers["encoder"]), ending(layers["head"], 10))
    optimiser = adam(network)
    for _ in range(warmup_steps):
        rows = pick(source, batch_size, rng)
        descend(optimiser, source_loss(network, source[rows], labels[rows]))
    return network, layers["critic"], (source, labels), target


# %% [markdown]
# ## Adapting
#
# Outside training, batch normalisation uses stored means and variances. `renormalise` measures them
# afresh on some images, and changes no weight. We call it on both domains before MARS's first
# estimate, which would otherwise see the target through the source's statistics.


# %%
def renormalise(network, images, rng):
    batches = images[pick(images, 1000, rng)].split(100)
    torch.optim.swa_utils.update_bn(batches, nn.Sequential(network.encoder, network.head))


# %% [markdown]
# A step embeds one batch of each domain. The critic then takes one step on each of the latest
# batches, as they were embedded at the time, so it needs no passes of the encoder for itself.


# %%
def adapt(network, method, source, labels, target, rng):
    """Train, and yield the number of each step when it is done."""
    optimiser = adam(network)
    if method.has_critic:
        adversary = adam(method)
    elif method.adapts:
        optimiser.add_param_group({"params": method.parameters()})
    if method.estimates:
        renormalise(network, torch.cat([source[pick(source, len(target), rng)], target]), rng)
    latest = deque(maxlen=critic_steps)
    for step in range(steps):
        if method.estimates and step % refresh == 0:
            rows = pick(source, 2000, rng)
            method.refresh(network.snapshot(source[rows], labels[rows], target), rng)
        optimiser.param_groups[0]["lr"] = learning_rate / (1 + decay * step / steps) ** 0.75
        rows, others = pick(source, batch_size, rng), pick(target, batch_size, rng)
        network.train()
        if method.adapts:
            both = network.encoder(torch.cat([source[rows], target[others]]))
            (ours, theirs), codes = both.chunk(2), torch.tensor(labels[rows])
            latest.append(Batch(ours.detach(), codes, theirs.detach()))
            for batch in latest if method.has_critic else ():
                descend(adversary, method.critic_loss(batch))
            loss = method.loss(Batch(ours, codes, theirs), *network.head(both).chunk(2))
        else:
            loss = source_loss(network, source[rows], labels[rows])
        descend(optimiser, loss)
        yield step + 1


# %% [markdown]
# ## The rows
#
# The score is balanced accuracy on the target after the last step. To show how far training has
# settled, a row also has the score halfway, and the accuracy on the source. A network that never
# saw the target is scored once more, with the target's statistics in its batch normalisation.


# %%
def recalls(network, images, labels):
    return 100 * recall_score(labels, network.read(images)[1].argmax(axis=1), average=None)


# %%
@remembered(regardless_of=["adapters", "seeds"])
def trial(make_method, seed):
    network, hidden, source, target = deepcopy(warmed_up(seed))
    rng, row, started = np.random.default_rng([seed, 1]), {}, time.process_time()
    torch.manual_seed(seed)
    method = make_method(hidden, source[1])
    for step in adapt(network, method, *source, target[0], rng):
        if step == (steps + 1) // 2:
            row["halfway"] = recalls(network, *target).mean()
    row["seconds"] = time.process_time() - started
    by_digit, rows = recalls(network, *target), pick(source[0], 1000, rng)
    row |= {"accuracy": by_digit.mean(), "recalls": " ".join(f"{r:.1f}" for r in by_digit)}
    row["on_source"] = recalls(network, source[0][rows], source[1][rows]).mean()
    if method.estimates:
        row["proportion_error"] = adaptation.proportion_error(method.shares.numpy(), target[1])
        row["shares"] = " ".join(f"{share:.3f}" for share in method.shares)
    if not method.adapts:
        renormalise(network, target[0], rng)
        row["target_statistics"] = recalls(network, *target).mean()
    return row


# %%
rows = []
for seed in range(seeds):
    for name in adapters:
        run = {"dataset": dataset, "task": task, "setting": setting, "method": name, "seed": seed}
        rows.append(run | {"steps": steps, "margin": margin} | trial(METHODS[name], seed))
write_table(rows, output).groupby("method", sort=False)["accuracy"].mean()
