# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # The shifted toy
#
# Three Gaussian classes are translated, and the first takes `first_share` of the target.

# %% tags=["parameters"]
first_share = 0.66
seeds = 1
total = 600
difficulty = "easy"
adapters = ["Source", "DANN", "WD_beta0", "MARSc"]
network = "small toy"
training = {"strength": 0.4}
output = "wass-output"

# %%
from notebooks.lab.adaptation import adapt
from wass.data.shifted import shifted_toy
from wass.experiments.results import write_table

rows = []
for seed in range(seeds):
    source, target = shifted_toy(first_share, total, seed, difficulty)
    for name in adapters:
        _, row = adapt(name, source, target, network, training, seed)
        rows.append({"difficulty": difficulty, "first_share": first_share} | row)
write_table(rows, output).groupby("method", sort=False)["accuracy"].mean()
