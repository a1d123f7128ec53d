# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Finding backpacks in Office-Caltech
#
# The labelled positives come from Caltech. `dataset` gives the deep features, and SURF is read
# beside it. `spaces` says which of the two describes the positives, and which the unlabelled set.

# %% tags=["parameters"]
dataset = "office-caltech"
deep_name = "ResNet"
spaces = "surf deep"
seeds = 1
sizes = [100, 100]
prior = 0.1
features = None
output = "wass-output"

# %%
import numpy as np

from notebooks.lab.positives import draw, reduced, score_methods
from wass.experiments.corpora import open_corpus
from wass.experiments.results import write_table

corpora = {"surf": open_corpus("office-caltech-surf"), "deep": open_corpus(dataset, features)}
first, second = spaces.split()


def prepared(space, domain):
    rows, codes = corpora[space].domain(domain)
    name = f"{'Surf' if space == 'surf' else deep_name} {domain[0].upper()}"
    return name, (reduced(rows, 10 if space == "surf" else 40, space == "surf"), codes == 0)


# %%
source, known = prepared(first, "caltech10")
rows = []
for domain in ("caltech10", "amazon", "webcam", "dslr"):
    target, unknown = prepared(second, domain)
    for seed in range(seeds):
        sample = draw(known, unknown, sizes, prior, source == target, np.random.default_rng(seed))
        rows += [
            {"source": source, "target": target} | row for row in score_methods(sample, prior, seed)
        ]
write_table(rows, output).pivot_table(index="target", columns="method", values="accuracy")
