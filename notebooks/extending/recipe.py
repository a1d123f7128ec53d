# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Change the recipe
#
# [Our recipe](../beyond/recipe.py) is an object, `wass.Recipe`, that holds its numbers and its four
# steps; [the reference](../../book/api.md) lists them. On this page you change a number, drop a
# step and replace a step. You try each on one task, and then on several through a grid.
#
# ## A task
#
# The archive is 89 letters, and their pixels serve as the features, so that the page runs in
# seconds. We take ten letters out of it as the target. With your own images, get `target` and
# `source` from `wass.embed(folder, layers=True)`. You can do without `test`: `wass.compare` draws a
# few training images, the *shots*, from `target`, and can judge on the rest.

# %% tags=["parameters"]
task = "letters-5"  # to "letters-8"
shots = 2  # of each class, up to 20

# %%
import wass
from notebooks.lab.archive import Archive
from wass.experiments import open_corpus

archive = Archive(open_corpus("notebooks.lab.glyphs:letter_pixels"))
classes = archive.tasks("development")[task]
source = archive.rows[archive.source(classes, ["letters"])]
target, test = archive.shots(classes, 20, seed=0), archive.test(classes)

# %% [markdown]
# ## Change a number, or drop a step
#
# Pass only the numbers that you want to change. These two control *whitening*, which shrinks the
# directions in which images of one class differ most. A larger `last_shrinkage` whitens the last
# layer more gently, and `directions=0` turns whitening off.

# %%
recipes = {"default": wass.Recipe(), "gentler": wass.Recipe(last_shrinkage=0.1)}
recipes["no whitening"] = wass.Recipe(directions=0)

# %% [markdown]
# Most other parts of the recipe can be turned off by a zero in the same way.
# [The recipe's page](../beyond/recipe.py) explains each.
#
# | To drop | Set |
# |---|---|
# | Whitening | `directions=0` |
# | The *posteriors*: an image's chances of each source class, as features | `posterior_weight=0` |
# | The *shared-label prior*: help from a same-named source class | `shared_label_prior=0` |
# | The *span*: stress on how the chosen classes differ | `spans=[0], cautious_span=0` |
# | The rehearsal on proxy tasks | `proxy_classes=0` |
# | The check that may drop the source | `drop_margin=0` |
# | Selection | `selector="all"`, in `WassClassifier` |
#
# Two of these parts do not always act, so dropping them may change nothing. The shared-label prior
# needs a label that source and target share, and the check needs five images of every target class.
#
# ## Replace a step
#
# The steps are `select`, `whiten`, `choose_mix` and `fit_head`, and each is a function. So is
# `train`, which [trains the backbone](../beyond/tuned.py) if there are `training_steps`.
#
# Here we replace `fit_head`, which fits the final linear classifier, or *head*. It gets the shots'
# features as the earlier steps left them, and their classes numbered from 0. It returns a weight
# matrix and a bias, which give the logits. [Ours](../beyond/uneven.py) takes the cosine to whitened
# class means; this one takes the distance to plain ones. It is in
# {download}`my_steps.py <files/my_steps.py>`:
#
# ```{literalinclude} files/my_steps.py
# ```
#
# Such a head is not calibrated. Nor does it score each shot as if that shot had been left out, as
# ours does. The recipe needs those scores to check that the source helps. Without them it skips the
# check, and always keeps the source.

# %%
from notebooks.extending.files.my_steps import nearest_mean

recipes["nearest mean"] = wass.Recipe(fit_head=nearest_mean)

# %% [markdown]
# ## Compare them on one task
#
# `wass.compare` fits every model to the same draws of shots, and gives each one's gain over the
# first.

# %%
models = {name: wass.WassClassifier(recipe, device="cpu") for name, recipe in recipes.items()}
comparison = wass.compare(models, target, source, test, shots=shots, draws=3)
comparison

# %% [markdown]
# Any of these models can be fitted, saved and exported as usual. The file holds the fitted
# classifier, the recipe's numbers and the name of your function, but none of your code. A loaded
# model needs none to predict.
#
# ## Compare them on many tasks
#
# One task says little about a recipe. [The archive's run notebook](../runs/archive.py) takes the
# same changes as its parameter `recipes`, and runs each as a further method. It calls the unchanged
# recipe `WaSS`. A step is named as `module:function`, and the module lies beside the grid. This is
# {download}`my_recipes.yml <files/my_recipes.yml>`:
#
# ```{literalinclude} files/my_recipes.yml
# :language: yaml
# ```
#
# If you downloaded the grid, set `notebook` to the path of `notebooks/runs/archive.py` in your copy
# of the repository. Then, at the top of the repository, type this with your grid's path:
#
# ```sh
# wass run notebooks/extending/files/my_recipes.yml --out my-results
# ```
#
# The next cell does the same, into a temporary folder.

# %%
import subprocess
import sys
from tempfile import TemporaryDirectory

out = TemporaryDirectory()
command = [sys.executable, "-m", "wass", "run", "files/my_recipes.yml", "--out", out.name]
print(subprocess.check_output(command, text=True).rpartition("Wrote")[0])  # less the scratch paths

# %% [markdown]
# To read your own run, replace `Results(out.name)` with `Results("my-results")`. There is a row for
# each task, method and seed. `by_unit` averages over any seeds, and we test the differences over
# the tasks.

# %%
from notebooks.lab import tables
from notebooks.lab.pages import show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, by_unit

by_task = by_unit(Results(out.name).rows("my_recipes"), ["target_classes"])
assert list(by_task) == ["WaSS", "gentler", "no whitening", "nearest mean"] and len(by_task) == 4
show_table(by_task.T.assign(mean=by_task.mean()), "Test accuracy in percent, on each task.")

# %%
tests = tables.describe_tests(against(by_task, "WaSS")).rename(columns={"splits won": "tasks won"})
show_table(tests, "The default's mean gain over each change, with its 95% interval.")

# %% [markdown]
# These letters only show how to run a comparison. To learn whether a change really helps, add it to
# a copy of [`archive_development.yml`](../runs/grids/archive_development.yml), which names the real
# collections and the backbone. Try as many changes as you like on the `development` tasks, and run
# the `held-out` ones once, at the end. Try a new head on [many shapes of task](../runs/shapes.py)
# too, as the archive's tasks all have few shots. On the paper's splits, give the same changes to
# [`split.py`](../runs/split.py) as `protocol: {methods: [auto], recipe: {directions: 0}}`.
