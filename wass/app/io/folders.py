"""Finding the images in a folder, and their classes."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from wass.app.io.class_names import nested_otherwise
from wass.app.io.images import has_more_pages
from wass.base.checks import check_choice, warn_of_spellings
from wass.base.labels import as_label

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff"}
    | {".bmp", ".gif", ".ppm", ".pgm", ".avif", ".jp2", ".heic", ".heif"}
)
# Text, tables and sidecars, which nobody expects to be read as pictures.
_NOTES = re.compile(
    r"(readme|licen[cs]e|copying).*|"
    r".*\.(txt|md|html|[ct]sv|xlsx|json|xml|ya?ml|ini|db|xmp|aae|np[yz]|mat|py|ipynb|log|lock)",
    re.I,
)
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "__pycache__", "lost+found", "$recycle.bin", "system volume information"}
    | {"@eadir", "#recycle", "#snapshot", "@sharesnap"}  # Synology
    | {"@recycle", "@recently-snapshot", "@__thumb", "~snapshot"}  # QNAP and NetApp
)
_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)([-_ ]?(set|data|images))?", re.I)

Folder = tuple[str, ...]
Patterns = Sequence[str] | None


def list_images(folder: Path, exclude: Patterns = None) -> list[Path]:
    """Every image below `folder`, in a fixed order, without hidden and system files."""
    files: list[Path] = []
    for parent, children, names in os.walk(folder, followlinks=True, onerror=_raise):
        here = Path(parent)
        above = {ancestor.resolve() for ancestor in (here, *here.parents)}
        children[:] = [
            child.name
            for child in _wanted(here, children, folder, exclude)
            if child.resolve() not in above
        ]
        files += _wanted(here, names, folder, exclude)
    files.sort(key=lambda path: path.parts)  # comparing the paths is far slower
    images = [path for path in files if is_image_path(path.name)]
    others = [path for path in files if not is_image_path(path.name)]
    warn_of_left_out(folder, images, [path for path in others if not _NOTES.fullmatch(path.name)])
    return images


def _wanted(parent: Path, names: Iterable[str], top: Path, exclude: Patterns) -> list[Path]:
    """A pattern may match a name, or its path from the `top` folder."""
    kept, inside = list(filter(is_visible, names)), parent.relative_to(top)
    for pattern in (as_label(os.path.normpath(pattern)) for pattern in exclude or ()):
        kept = [
            name
            for name in kept
            if not any(fnmatch(as_label(form), pattern) for form in (name, str(inside / name)))
        ]
    return [parent / name for name in kept]


def warn_of_left_out(
    place: Path | str, images: Sequence[Path], others: Sequence[Path] = ()
) -> None:
    """One line, which counts by suffix the other files, and the images that are read in part."""
    causes = {
        "files in formats that are not read": others,
        "all but the first picture of files that hold several": list(
            filter(has_more_pages, images)
        ),
    }
    parts = []
    for cause, files in causes.items():
        if counts := Counter(file.suffix.lower() or "without a suffix" for file in files):
            listed = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common())
            parts.append(f"{cause} ({listed}), such as {files[0].name}")
    if parts:
        warnings.warn(
            f"in {place}, left out {', and '.join(parts)}; convert them to JPEG or PNG to use them",
            stacklevel=3,
        )


def read_folder(
    folder: str | Path, classes: str = "top", exclude: Patterns = None
) -> tuple[list[Path], list[str] | None]:
    """The images of a folder, each labelled by its top subfolder or by the "leaf" that holds it.

    The labels are None when some images are in no subfolder.
    """
    check_choice("classes", classes, ("top", "leaf"))
    folder = Path(folder)
    if not folder.exists():
        raise FileNotFoundError(f"there is no file or folder {folder}")
    if folder.is_file():
        warn_of_left_out(folder.parent, [folder])
        return [folder], None
    paths = list_images(folder, exclude)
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
    _warn_of_empty(folder, {leaf[:1] for leaf in leaves} if classes == "top" else leaves, exclude)
    names = _top_classes(folder, leaves) if classes == "top" else _leaf_classes(folder, leaves)
    warn_of_spellings(names.values())
    return paths, [names[part[:-1]] for part in parts]


def _top_classes(folder: Path, leaves: set[Folder]) -> dict[Folder, str]:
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


def _warn_of_empty(folder: Path, classes: set[Folder], exclude: Patterns) -> None:
    used = {name[:depth] for name in classes for depth in range(len(name) + 1)}
    for parent in sorted(used - classes):
        here = folder.joinpath(*parent)
        names = sorted(child.name for child in here.iterdir())
        for child in _wanted(here, names, folder, exclude):
            if child.is_dir() and (*parent, child.name) not in used:
                warnings.warn(f"the class folder {child} has no images", stacklevel=3)


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name.casefold() not in _SYSTEM_FOLDERS


def is_image_path(cell: Any) -> bool:
    return str(cell).strip().lower().endswith(tuple(IMAGE_SUFFIXES))


def _raise(error: OSError) -> None:
    raise error
