"""Finding the images in a folder, and their classes."""

import os
import re
import warnings
from pathlib import Path

from wass.base.checks import check_choice, warn_of_spellings
from wass.base.labels import as_label, nested_otherwise

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"}
    | {".bmp", ".gif", ".ppm", ".pgm", ".avif", ".jp2"}
)
_UNSUPPORTED_SUFFIXES = frozenset([".heic", ".heif", ".cr2", ".nef", ".arw", ".dng", ".jxl"])
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN"})
_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)([-_ ]?(set|data|images))?", re.I)

Folder = tuple[str, ...]


def list_images(folder: Path) -> list[Path]:
    """Every image below `folder`, in a fixed order, without hidden and system files."""
    files: list[Path] = []
    for parent, children, names in os.walk(folder, followlinks=True, onerror=_raise):
        here = Path(parent)
        above = {ancestor.resolve() for ancestor in (here, *here.parents)}
        children[:] = [
            name for name in children if is_visible(name) and (here / name).resolve() not in above
        ]
        files += [here / name for name in names if is_visible(name)]
    if unsupported := [path for path in files if path.suffix.lower() in _UNSUPPORTED_SUFFIXES]:
        warnings.warn(
            f"left out {len(unsupported)} files that Pillow cannot decode, such as "
            f"{unsupported[0]}; convert them to JPEG or PNG",
            stacklevel=2,
        )
    images = (path for path in files if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(images, key=lambda path: path.parts)  # comparing the paths is far slower


def read_folder(folder: str | Path, classes: str = "top") -> tuple[list[Path], list[str] | None]:
    """The images of a folder, each labelled by its top subfolder or by the "leaf" that holds it.

    The labels are None when some images are in no subfolder.
    """
    check_choice("classes", classes, ("top", "leaf"))
    folder = Path(folder)
    if not folder.exists():
        raise FileNotFoundError(f"there is no file or folder {folder}")
    if folder.is_file():
        return [folder], None
    paths = list_images(folder)
    if not paths:
        raise ValueError(f"there are no images in {folder}")
    parts = [path.parts[len(folder.parts) :] for path in paths]
    loose = [part[0] for part in parts if len(part) == 1]
    if loose:
        if len(loose) < len(paths):
            warnings.warn(
                f"{folder} is read as unlabelled, because {loose[0]} is in no class folder",
                stacklevel=2,
            )
        return paths, None
    leaves = {part[:-1] for part in parts}
    names = _top_classes(folder, leaves) if classes == "top" else _leaf_classes(folder, leaves)
    warn_of_spellings(names.values())
    return paths, [names[part[:-1]] for part in parts]


def _top_classes(folder: Path, leaves: set[Folder]) -> dict[Folder, str]:
    _warn_of_empty(folder, {leaf[:1] for leaf in leaves})
    tops = sorted({leaf[0] for leaf in leaves})
    nested = sorted({leaf[0] for leaf in leaves if len(leaf) > 1})
    splits = [top for top in tops if _SPLIT.fullmatch(top)]
    advice = (
        "To make each folder of images a class, pass --classes leaf (classes='leaf'); in a grid, "
        "name the file that `wass embed --classes leaf` writes"
    )
    if len(tops) == 1 and all(len(leaf) > 1 for leaf in leaves):
        doubt = f"{folder} has a single class; did you mean {folder / tops[0]}? {advice}"
    elif len(splits) > 1 or set(splits) & set(nested):  # a lone flat `train` may hold trains
        doubt = (
            f"{folder} has classes named {' and '.join(splits)}, which look like splits; did you "
            f"mean {folder / next((s for s in splits if 'train' in s.lower()), splits[0])}?"
        )
        if nested:
            doubt += f" {advice}"
    elif nested:
        doubt = (
            f"{len(nested)} of the {len(tops)} classes in {folder} hold subfolders, as "
            f"{nested[0]} does, and each counts as one class. {advice}"
        )
    else:
        doubt = ""
    if doubt:
        warnings.warn(doubt, stacklevel=3)
    return {leaf: as_label(leaf[0]) for leaf in leaves}


def _leaf_classes(folder: Path, leaves: set[Folder]) -> dict[Folder, str]:
    """A class is named by its path without the splits, so that train/cat and test/cat are one."""
    _warn_of_empty(folder, leaves)
    splits, names = _splits(leaves), {}
    for leaf in leaves:
        kept = [name for depth, name in enumerate(leaf, 1) if leaf[:depth] not in splits]
        names[leaf] = as_label("/".join(kept))
    seen: dict[Folder, set[str]] = {}
    for split in sorted(splits, key=lambda split: ("train" not in split[-1].lower(), split)):
        own = {leaf: name for leaf, name in names.items() if leaf[: len(split)] == split}
        moved = nested_otherwise(own.values(), seen.setdefault(split[:-1], set()))
        names |= {leaf: moved.get(name, name) for leaf, name in own.items()}
        seen[split[:-1]].update(names[leaf] for leaf in own)
    _warn_of_splits(folder, leaves, splits)
    _warn_of_unsorted(folder, names, splits)
    return names


def _warn_of_splits(folder: Path, leaves: set[Folder], splits: set[Folder]) -> None:
    # Without a second one beside it, a folder of images named `train` may hold trains.
    flat = {leaf for leaf in leaves if _SPLIT.fullmatch(leaf[-1])}
    for parent in sorted({place[:-1] for place in splits | flat}):
        pooled = sorted(place[-1] for place in splits if place[:-1] == parent)
        taken = sorted(place[-1] for place in flat if place[:-1] == parent)
        if len(pooled) > 1:
            warnings.warn(
                f"in {folder.joinpath(*parent)}, {' and '.join(pooled)} are pooled class by "
                "class; to keep some images out, name one of these folders instead",
                stacklevel=4,
            )
        if taken and len(pooled + taken) > 1:
            warnings.warn(
                f"{folder.joinpath(*parent, taken[0])} looks like a split, but counts as a class",
                stacklevel=4,
            )


def _warn_of_unsorted(folder: Path, names: dict[Folder, str], splits: set[Folder]) -> None:
    """Tiny-ImageNet's val/images holds every class, in a split with no other folder."""
    inside = {split: [leaf for leaf in names if leaf[: len(split)] == split] for split in splits}
    sorted_classes = {names[leaf] for own in inside.values() if len(own) > 1 for leaf in own}
    for first, *others in sorted(inside.values()):
        if sorted_classes and not others and names[first] not in sorted_classes:
            warnings.warn(
                f"{folder.joinpath(*first)} looks like images that are not sorted into classes, "
                f"but counts as the class {names[first]!r}; to leave it out, name the split that "
                "has class folders instead",
                stacklevel=4,
            )


def _splits(leaves: set[Folder]) -> set[Folder]:
    """Folders such as train/ and test/, and any beside them that mostly repeats their classes."""
    below: dict[Folder, set[Folder]] = {}
    for leaf in leaves:
        for depth in range(1, len(leaf)):
            below.setdefault(leaf[:depth], set()).add(leaf[depth:])
    known: dict[Folder, set[Folder]] = {}
    for place, classes in below.items():
        if _SPLIT.fullmatch(place[-1]):
            known.setdefault(place[:-1], set()).update(classes)
    return {
        place
        for place, classes in below.items()
        if 2 * len(classes & known.get(place[:-1], set())) > len(classes)
    }


def _warn_of_empty(folder: Path, classes: set[Folder]) -> None:
    used = {name[:depth] for name in classes for depth in range(len(name) + 1)}
    for parent in sorted(used - classes):
        for child in sorted(folder.joinpath(*parent).iterdir()):
            if child.is_dir() and is_visible(child.name) and (*parent, child.name) not in used:
                warnings.warn(f"the class folder {child} has no images", stacklevel=4)


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS


def _raise(error: OSError) -> None:
    raise error
