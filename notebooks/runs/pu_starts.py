# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Gromov-Wasserstein's starts, solvers and scalings
#
# Partial Gromov-Wasserstein (P-GW) does badly in [the Office-Caltech experiment](pu_office.py). The
# fault could lie with the scaling of the features, with the solver, with the choice among its
# starts, or with the objective itself. This notebook varies each, on the same draws. A *line* names
# the features and domain of the positives, and then those of the unlabelled set.
#
# ```{literalinclude} grids/pu_starts.yml
# :language: yaml
# ```

# %% tags=["parameters"]
dataset = "office-caltech-decaf"
surf_dataset: str = "office-caltech-surf"
lines: list[str] = ["Surf caltech10, Decaf dslr"]
seeds: int = 1
sizes: list[int] = [100, 100]  # labelled positives, if there are so many, and unlabelled images
prior: float = 0.1
features = None
surf_features = None
output = "wass-output"

# %% tags=["hide-input"]
from functools import cache

import numpy as np
import ot
from scipy.spatial.distance import cdist, pdist
from sklearn.preprocessing import minmax_scale

from notebooks.lab.positives import draw, judged, singular_vectors
from wass.experiments import open_corpus, remembered, write_table
from wass.partial.gromov import descend, distances, mismatch, starts
from wass.partial.predict import positive_count
from wass.partial.wasserstein import fullest, partial_plan

# %% [markdown]
# ## Four scalings
#
# P-GW equates a distance in one space with a distance in the other, so their units matter. The
# published protocol scales each of a domain's singular vectors to the *unit range*. We also leave
# them *unscaled*, and give both sets the *same diameter*. The last scaling cheats: it gives the
# known positives the *true spread*, the mean distance among the hidden ones.

# %%
corpora = {
    "Surf": open_corpus(surf_dataset, surf_features),
    "Decaf": open_corpus(dataset, features),
}


@cache
def prepared(name):
    space, domain = name.split()
    rows, codes = corpora[space].domain(domain)
    return singular_vectors(rows, 10 if space == "Surf" else 40, space == "Surf"), codes == 0


def scalings(source, target, seed):
    def sample(scale):
        known, unknown = ((scale(rows), wanted) for rows, wanted in map(prepared, (source, target)))
        counts = min(sizes[0], known[1].sum()), sizes[1]
        return draw(known, unknown, counts, prior, source == target, np.random.default_rng(seed))

    positives, unlabelled, truth = sample(minmax_scale)
    inner, outer, hidden = pdist(positives), pdist(unlabelled), pdist(unlabelled[truth])
    return {
        "unit range": (positives, unlabelled, truth),
        "unscaled": tuple(sample(np.asarray)),
        "same diameter": (positives * outer.max() / inner.max(), unlabelled, truth),
        "true spread": (positives * hidden.mean() / inner.mean(), unlabelled, truth),
    }


# %% [markdown]
# ## Three solvers
#
# All begin from the published starts: the even plan, P-W's plan if the widths agree, and a plan
# onto each of ten clusters of the unlabelled set. Ours descends with an exact *line search*. The
# authors take about 20 *full steps*, and give every unused column the gradient's 75th percentile
# over the used ones. Being slow, it runs under the published scaling only. With *no steps*, the
# answer is one of the ten clusters. If the true labels pick it, the known positives play no part.


# %%
def full_steps(inner, outer, count, plan):
    for _ in range(20):
        gradient, used = mismatch(inner, outer, plan), plan.sum(axis=0) > 1e-12
        gradient[:, ~used] = np.percentile(gradient[:, used], 75)
        previous, plan = plan, partial_plan(gradient, count)
        if np.allclose(plan, previous):
            break
    return plan


SOLVERS = {
    "line search": lambda *problem: descend(*problem).plan,
    "full steps": full_steps,
    "no steps": lambda inner, outer, count, plan: plan,
}

# %% [markdown]
# ## What the right answer costs
#
# Among plans that fill the hidden positives and nothing else, we take the best of ten descents. A
# better one may exist, but none can beat this lower bound, due to Mémoli. Pairing $i$ with $j$
# costs at least the mean squared gap between their sorted lists of distances, so ordinary transport
# with those costs is at most the objective.


# %%
def true_set(inner, hidden, rng):
    n, k = len(inner), len(hidden)
    plans = (ot.emd([], [], rng.random((n, k))) for _ in range(10))
    best = min(ot.gromov.gromov_wasserstein2(inner, hidden, G0=plan) for plan in plans)
    lists = np.sort(inner).repeat(k, axis=1), np.sort(hidden).repeat(n, axis=1)
    return {"objective": best, "bound": ot.emd2([], [], cdist(*lists, "sqeuclidean") / (n * k))}


# %% [markdown]
# ## The loop
#
# Each solver gives two rows: the start with the lowest objective, and the *oracle*, the start that
# finds most positives. Objectives are for plans of mass 1. `spread` is the mean distance within the
# marked set, as a multiple of that within the known positives.


# %%
@remembered(regardless_of=["seeds", "lines"])
def trial(positives, unlabelled, truth, solvers, seed):
    count, rng = positive_count(prior, len(truth)), np.random.default_rng(seed)
    (inner, outer), spread = distances(positives, unlabelled), pdist(positives).mean()
    begun = dict(starts(positives, unlabelled, count, rng))
    clusters = [plan for name, plan in begun.items() if name.startswith("group")]

    def described(mask):
        return judged(mask, truth) | {"spread": pdist(unlabelled[mask]).mean() / spread}

    rows = [
        {"method": "true set"} | described(truth) | true_set(inner, outer[truth][:, truth], rng)
    ]
    for name in solvers:
        ends = []
        for start in clusters if name == "no steps" else begun.values():
            plan = SOLVERS[name](inner, outer, count, start)
            objective = np.vdot(mismatch(inner, outer, plan), plan) / plan.sum() ** 2
            ends.append(described(fullest(plan, count)) | {"objective": objective})
        rows.append({"method": name} | min(ends, key=lambda end: end["objective"]))
        rows.append({"method": f"{name}, oracle"} | max(ends, key=lambda end: end["recall"]))
    return rows


# %%
rows = []
for source, target in (line.split(", ") for line in lines):
    titles = [f"{name.split()[0]} {name.split()[1][0].upper()}" for name in (source, target)]
    for seed in range(seeds):
        for scaling, sample in scalings(source, target, seed).items():
            run = {"source": titles[0], "target": titles[1], "seed": seed, "scaling": scaling}
            solvers = list(SOLVERS) if scaling == "unit range" else ["line search", "no steps"]
            rows += [run | row for row in trial(*sample, solvers, seed)]
write_table(rows, output).pivot_table(index="method", columns="scaling", values="recall")
