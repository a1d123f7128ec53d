# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---

# %% [markdown]
# # Add a collection
#
# [The test of our recipe](../beyond/archive.py) cuts its tasks from an archive of six
# *collections*. Each has one kind of picture, such as groceries or traffic signs. On this page you
# add a collection from a plain folder, and run the same notebook on its tasks.
#
# ## What the folder needs
#
# It has a subfolder of images for each class. A task has ten classes, and each needs at least 15
# distinct images. A third or more of a class's images are kept for testing, up to a limit of 30. Up
# to 40 of the others are used for training. Smaller classes serve only as part of the source.
#
# | Classes with 15 images or more | Tasks that they give |
# |---|---|
# | 10 to 49 | One to four `held-out` tasks, for the final test |
# | 50 or more | Four of those, and up to four `development` tasks, for trying changes |
#
# Images are divided between training and testing at random. Near copies, such as the frames of a
# video, may fall on both sides and make every method look too good. So keep only one image of each
# such group.
#
# Our collection is barely large enough: ten Georgian letters, with 18 images of each. The Latin
# alphabet stands in for the rest of the archive.

# %% tags=["parameters"]
images = 18  # of each letter, from 15 up

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

from notebooks.lab.glyphs import GEORGIAN, LATIN, write_folder

scratch = TemporaryDirectory()
work = Path(scratch.name)
write_folder(work / "georgian", GEORGIAN, count=images)
write_folder(work / "latin", LATIN, count=images)

# %% [markdown]
# ## Name it
#
# The run notebook cannot take the folder itself as its data set. It needs labels of the form
# `side/collection/class`, such as `test/georgian/U+10D0`, where the side is `test` for a test image
# and `archive` for one to learn from. `folder_collection` deals a folder's images to the two sides,
# and `archive_of` joins collections into a [data set](dataset.py) with such labels. Give each
# collection a plain word as its name. This is
# {download}`my_collection.py <files/my_collection.py>`:
#
# ```{literalinclude} files/my_collection.py
# ```
#
# ## Run the notebook on it
#
# [The run notebook](../runs/archive.py) needs only papermill, and a file of its parameters,
# {download}`my_parameters.yaml <files/my_parameters.yaml>`. `collection` names the collection whose
# tasks are run. A task's source is the whole archive, without the task's own classes.
#
# ```{literalinclude} files/my_parameters.yaml
# :language: yaml
# ```
#
# Put both files and the two folders of images at the top of the repository, and type there:
#
# ```sh
# jupytext --to ipynb -o - notebooks/runs/archive.py | papermill - done.ipynb -f my_parameters.yaml
# ```
#
# Papermill warns that `collection` is an unknown parameter, but sets it all the same. The next cell
# runs the command in the temporary folder, so it also puts the repository on Python's path.

# %%
import os
import shutil
import subprocess
import sys

import jupytext

from notebooks.lab.sources import ROOT

for name in ("my_collection.py", "my_parameters.yaml"):
    shutil.copy(Path("files", name), work)
notebook = jupytext.writes(jupytext.read(ROOT / "notebooks/runs/archive.py"), "ipynb")
command = [sys.executable, "-m", "papermill", "-", "done.ipynb", "-f", "my_parameters.yaml"]
settings = os.environ | {"PYTHONPATH": str(ROOT)}
done = subprocess.run(command, input=notebook.encode(), cwd=work, env=settings, check=True)

# %% [markdown]
# ## Read the rows
#
# `done.ipynb` is the executed notebook. The rows are in `my-results/rows.csv`, and `tasks.csv`
# beside it names each task's classes. In the table, `probe` and `layers only` ignore the source,
# and `WaSS` is our recipe. In the variant `uneven`, the classes have from one to ten shots.

# %%
import pandas as pd

from notebooks.lab.pages import show_table

rows, tasks = (pd.read_csv(work / "my-results" / name) for name in ("rows.csv", "tasks.csv"))
assert tasks["name"].tolist() == [f"georgian/U+{code:04X}" for code in GEORGIAN]
assert set(tasks["source_size"]) == {len(LATIN)}
table = rows.pivot_table(index="method", columns="variant", values="accuracy", sort=False)
show_table(table, "Accuracy in percent on the task's test images. Chance is 10%.")

# %% [markdown]
# ## Add it to the real six
#
# So small a task only shows that the notebook runs. For a real test, put
# [the six collections](../../book/batches.md) in your data folder. In `my_parameters.yaml`, set
# `dataset` to `"my_collection:seven_collections"`, and delete the line `backbone` to get the book's
# own backbone.
#
# To run every collection, copy [`archive.yml`](../runs/grids/archive.yml) within its folder and put
# `my_collection.py` beside it. Name the same data set there, add your collection to the list under
# `each`, and give the grid to `wass run`.
#
# The other collections keep their tasks and shots. Their source gains your classes, so their
# accuracies may move a little.
