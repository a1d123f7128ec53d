# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Does a cap on the weights help?

# %% tags=["parameters"]
dataset = "my_data:digits"
target_classes = "3 5 8"
seeds = 4
learning_rate = 0.0001
features = None
output = "wass-output"

# %%
import wass
from wass.data import make_split
from wass.experiments import open_corpus, write_table

methods = {
    "capped WaSS": {"selector": "wass", "selector_options": {"max_weight": 0.2}},
    "WaSS": {"selector": "wass"},
    "ALL": {"selector": "all"},
}
schedule = {"learning_rate": learning_rate, "source_budget": 300, "folds": 1}

# %%
corpus = open_corpus(dataset, features)
X, rows = corpus.features, []
for seed in range(seeds):
    split = make_split(corpus, target_classes, seed, shots=20)
    source = wass.Source(X[split.source], split.source_labels())
    for method, choice in methods.items():
        model = wass.WassClassifier("paper", random_state=seed, **choice, **schedule)
        model.fit(X[split.shots], split.target_labels(split.shots), source)
        accuracy = 100 * model.score(X[split.test], split.target_labels(split.test))
        rows.append({"method": method, "seed": seed, "accuracy": accuracy})

# %%
run = {"dataset": dataset, "target_classes": target_classes, "variant": f"rate {learning_rate}"}
write_table([run | row for row in rows], output)
