# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Does the source pay? A mixed archive
#
# The person who wants class selection has an archive of hundreds of classes, most of them useless,
# and a few images of a new task. This page tests [our recipe](recipe.py) in that setting.
#
# ## The test
#
# The archive joins five collections: Caltech-101's objects {cite:p}`feifei2004`, CIFAR-100's tiny
# photographs {cite:p}`krizhevsky2009`, Grocery Store's products {cite:p}`klasson2019`, GTSRB's
# traffic signs {cite:p}`stallkamp2011` and Omniglot's handwritten characters {cite:p}`lake2015`.
# It keeps up to 40 images of a class. The backbone is ResNet-18 at 128 pixels.
#
# A *task* is ten classes of one collection, which leave the archive. A method gets a few labelled
# images of each (the *shots*) and is scored on up to 30 others. Near-duplicates stay on one side:
# signs are split by the track that filmed them, groceries by their authors' folders and characters
# by writer. An Omniglot task is an alphabet that the archive lacks.
#
# The recipe's constants were chosen on sixteen development tasks, and checked for harm on PACS and
# Fashion-MNIST. The twenty tasks here share no class with those, were fixed beforehand, and were
# run once. The traffic signs played no part in development, as tasks or as source.

# %% tags=["parameters"]
folder = None  # or a folder of your own results
methods = None  # or a list of the methods to show

# %% [markdown]
# A row is one method on one draw of the shots. We average over the draws: five at one shot, three
# at five and one at twenty. Intervals are 95% intervals over the tasks. Omniglot has only ten
# images to draw from, and a few grocery classes fewer than twenty.

# %%
import matplotlib.pyplot as plt
import pandas as pd

from notebooks.lab.archive import TASK, draw_gains, mean_gain, task_scores
from notebooks.lab.pages import gain_text, keep_figure, p_text, quote, show_table
from notebooks.lab.sources import Results
from notebooks.lab.statistics import against, half_width

results = Results(folder)
rows, tasks = results.rows("archive"), results.rows("archive", "tasks")
whole = rows[(rows["source"] == "whole") & rows["classes"].isna()]
shown = whole[whole["method"].isin(methods or whole["method"])]
scores = {shots: task_scores(part) for shots, part in shown.groupby("shots")}
quote(classes=tasks["source_size"].min(), images=f"{round(tasks['source_images'].mean(), -2):,.0f}")
keep_figure("archive-gains", draw_gains(scores[1]))
