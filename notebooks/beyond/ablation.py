# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # What does each step add?
#
# We take each step out of [the recipe](recipe.py) in turn, on the sixteen development tasks of
# [the mixed archive](archive.py). The recipe was tuned on these tasks, so the steps may look a
# little better here than they are. [Change the recipe](../extending/recipe.py) shows how to add a
# variation of your own. Here is the grid. Its method *WaSS* is the whole recipe, and *every class*
# leaves out the selection. *Neither* leaves out both the posteriors and the shared-label prior.
#
# ```{literalinclude} ../runs/grids/archive_development.yml
# :language: yaml
# :start-at: "  recipes:"
# :end-before: "datasets:"
# ```
#
# The variants *1 shot* and *uneven* use the whole archive, the second with one to ten shots of a
# class. Some steps are meant for other kinds of source, so we add two more variants. In *small and
# shared*, the source is twenty random classes and the task's own classes under the same labels, and
# there is one shot. In *unlike*, it is one collection of another kind than the task's, and there
# are five shots.

# %% tags=["parameters"]
folder = None  # or a folder of your own results

# %%
import pandas as pd

from notebooks.lab.gains import TASK
from notebooks.lab.pages import expect, gain_text, plus_minus, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, by_unit, paired_tests

results = Results(folder)
rows = results.rows("archive_development")
scores = {name: by_unit(part, TASK) for name, part in rows.groupby("variant", sort=False)}
tests = {name: against(table) for name, table in scores.items()}
losses = pd.concat({name: test.apply(gain_text, axis=1) for name, test in tests.items()}, axis=1)
losses.loc["the whole recipe (%)"] = [f"{table['WaSS'].mean():.1f}" for table in scores.values()]
show_table(losses, "Points of accuracy lost without a step, with 95% intervals over the tasks.")

# %% tags=["hide-input"]
counts = pd.concat({name: test["gain"] > test["half_width"] for name, test in tests.items()})
main = ["every class", "no early layers", "no whitening", "no span", "no rehearsal"]
expect(counts["1 shot"].reindex(main).eq(True).all(), "five steps each add at one shot")
expect(counts.get(("small and shared", "no shared-label prior")), "the prior adds")
expect(not counts.get(("1 shot", "no posteriors")), "posteriors add nothing to an archive")
expect(not counts.get(("unlike", "no guard")), "the guard adds nothing measurable here")
renamed = paired_tests(scores["small and shared"], [("no shared-label prior", "neither")]).iloc[0]
expect(renamed["gain"] > renamed["half_width"], "posteriors add where the prior cannot")
quote(renamed=plus_minus(renamed["gain"], renamed["half_width"]))

# %% [markdown]
# At one shot, the selection, the early layers, the whitening, the span and the rehearsal each add
# something measurable. The last two matter little once some classes have more shots.
#
# The other three steps are for small sources:
#
# - The **shared-label prior** helps when the source has the task's classes under the same labels.
# - The **posteriors**, an image's probabilities of belonging to each source class, add nothing with
#   a large archive. They add {glue:text}`renamed` points when the source has the task's classes but
#   the shared-label prior is off. That is the case when the source calls those classes by other
#   names.
# - The **guard** drops the source if the model does worse with it on left-out shots. It acts only
#   if every class has five shots, since with fewer it drops useful sources. Here it adds nothing
#   measurable, and it stays only as a safeguard.

# %% tags=["remove-input"]
results.footer()
