"""The benchmark's tasks, ready for a method of your own."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import wass
from notebooks.lab.archive import Archive
from wass.experiments import open_corpus

SIX_COLLECTIONS = "notebooks.lab.archive:six_collections"
RESNET_18 = {"model": "resnet18.a1_in1k", "size": 128, "layers": True}


class Draw(NamedTuple):
    """One draw of one task. Labels are `collection/class`."""

    task: str
    collection: str
    seed: int
    source: wass.Features
    shots: wass.Features
    test: wass.Features


def benchmark_tasks(
    stage: str = "development",
    shots: int | str = 1,
    seeds: int = 1,
    source: str = "whole",
    dataset: str = SIX_COLLECTIONS,
    backbone: dict | None = None,
) -> Iterator[Draw]:
    """Yield the very draws that the book's rows were made on.

    Args:
        stage: "development" for trying ideas, and "held-out" for the one final run.
        shots: The labelled images of each class, or "uneven" for one to ten.
        seeds: The draws of each task's shots.
        source: "whole" is the archive less the task's classes, "others" lacks the task's whole
            collection, and "unlike" is one collection of quite another kind.
        dataset: The archive, as a grid names it. It is embedded once, and then cached.
        backbone: As in a grid. By default ResNet-18 at 128 pixels, with its early layers.
    """
    archive = Archive(open_corpus(dataset, backbone=backbone or RESNET_18))
    for (task, classes), seed in product(archive.tasks(stage).items(), range(seeds)):
        parts = archive.draw(classes, shots, seed, source, stage)
        yield Draw(task, task.rpartition("-")[0] or task, seed, *parts)
