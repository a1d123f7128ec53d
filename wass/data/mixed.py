"""Your own folder as one collection of a mixed archive, split so that no picture leaks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wass.app.io.images import Picture, digest
from wass.data.datasets import labelled_images

POOL = 40  # images of a class to learn from, at most
_FEWEST_TO_TEST = 15  # images: ten shots and five to test. A smaller class is in no task

# A class's name, the images that may be learned from, and those that may test.
Classes = Iterator[tuple[str, Sequence[Picture], Sequence[Picture]]]


def folder_collection(folder: str | Path) -> Classes:
    """Read a folder with a subfolder for each class. A third or more of each is kept to test."""
    for name, images in by_class(*labelled_images(Path(folder))).items():
        cut = min(POOL, 2 * len(images) // 3) if len(images) >= _FEWEST_TO_TEST else len(images)
        yield name, images[:cut], images[cut:]


def by_class(paths: Sequence[Path], labels: Sequence[str]) -> dict[str, list[Path]]:
    """In the order of their content's hash, which is as good as random; copies count once."""
    distinct = {digest(path): (path, label) for path, label in zip(paths, labels, strict=True)}
    classes: dict[str, list[Path]] = {}
    for _, (path, label) in sorted(distinct.items()):
        classes.setdefault(label, []).append(path)
    return classes
