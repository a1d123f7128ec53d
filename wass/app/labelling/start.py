"""`wass.label`: open a pile, its labels file and the page."""

import logging
import shlex
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from wass.app.io.flags import ReadingFlags
from wass.app.io.opening import Input
from wass.app.labelling.labels_file import LabelsFile
from wass.app.labelling.pictures import Pictures
from wass.app.labelling.results import Results
from wass.app.labelling.server import Server
from wass.app.labelling.session import Session
from wass.app.labelling.stages import Stages
from wass.app.reading import Inputs, read
from wass.base.checks import check_count, shared_space
from wass.base.features import BackboneSpec, Features
from wass.base.text import printable

_LOG = logging.getLogger(__name__)
_OPEN: dict[Path, "Labelling"] = {}


def label(
    pile: Features | str | Path,
    source: Features | str | Path | Sequence[str | Path] | None = None,
    *,
    labels: str | Path = "labels.csv",
    out: str | Path | None = None,
    link: bool = False,
    port: int = 0,
    browser: bool = True,
    seed: int = 0,
    **flags: Any,
) -> "Labelling":
    """Serve a page on which to label a pile, and return while it runs.

    A second call for the same file of labels closes the first page's server, so a notebook's cell
    can be run again.

    Args:
        pile: A folder or a list of images, or :class:`wass.Features` with paths.
        source: Labelled images of other classes: a path, several, or their features.
        labels: The file that holds the work. If it exists, the work goes on from there.
        out: The new folder for the results. By default ``results``, beside ``labels``.
        link: Sort symbolic links in place of copies.
        port: By default, any free one.
        browser: Open the page in a browser.
        seed: Fixes the method and the check's sample. Resume with the same one.
        flags: For reading images, as in :func:`wass.read`. The backbone is by default the one
            that the file of labels was made with.
    """
    check_count("seed", seed, least=0)
    if earlier := _OPEN.pop(Path(labels).resolve(), None):
        earlier.close()
    with ExitStack() as opened:
        file = LabelsFile(Path(labels))
        opened.callback(file.close)
        reading = _resumed(replace(ReadingFlags(**flags), skip_bad=True), file.backbone)
        paths, stages, backbone = _open_pile(pile, source, reading, seed)
        file.backbone = _described(backbone, reading) if backbone else file.backbone
        pictures = Pictures(paths, file.path.parent)
        folder = _results_folder(out, file.path.parent, pile, pictures)
        session = Session(file, pictures, stages, seed)
        opened.callback(session.close)
        results = Results(session, folder, link)
        opened.callback(results.wait)
        server = Server(session, results, port)
        opened.callback(server.close)
        labelling = _OPEN[file.path] = Labelling(server.url, session, results, opened.pop_all())
    if browser:  # one in the terminal would not return
        threading.Thread(target=webbrowser.open, args=[server.url_for_once], daemon=True).start()
    return labelling


class Labelling:
    """A running page, from :func:`wass.label`. A notebook shows a link to it.

    Attributes:
        url: The page's address, with its token.
    """

    def __init__(self, url: str, session: Session, results: Results, opened: ExitStack) -> None:
        self.url, self.session, self._results, self._opened = url, session, results, opened

    def finish(self) -> Path:
        """Do as the page's button does, once the pile has been read. Return the new folder."""
        self.session.learner.wait(whole=True)
        return self._results.write()

    def close(self) -> None:
        """Stop the server, once any results are written. Every label is in the file already."""
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Label at {self.url}"

    def _repr_html_(self) -> str:
        return (
            f'<p>Label at <a href="{escape(self.url)}" target="_blank">{escape(self.url)}</a></p>'
        )


def _open_pile(
    pile: Any, source: Any, flags: ReadingFlags, seed: int
) -> tuple[list[str], Stages, BackboneSpec | None]:
    """The pile's files, the way to their features, and the backbone if it has to embed them."""
    named = [source] if isinstance(source, str | PathLike) else source
    sources = [] if source is None or isinstance(source, Features) else list(map(Path, named))
    if isinstance(source, Features) and source.labels is None:
        raise ValueError("the source needs labels")
    ready = next((given for given in (pile, source) if isinstance(given, Features)), None)
    piles = [] if isinstance(pile, Features) else [Path(pile)]
    inputs = Inputs(flags, sources=sources, piles=piles, like=ready)
    opened = inputs.pile if piles else Input("the pile", None, replace(pile, labels=None))
    if opened.paths is None or not len(opened):
        raise ValueError(f"{opened.path} names no image files, so there are no pictures to show")
    if opened.read_as:
        _LOG.info(printable(f"Read {opened.path} as {opened.read_as}"))
    paths, table = opened.paths, opened.table
    spec = None if table else inputs.backbone.spec
    space = table or Features(np.empty(0), backbone=spec)
    shared_space(**{"the pile": space, "the source": inputs.source.table if sources else source})

    def embed(numbers: np.ndarray) -> tuple[np.ndarray, Features | None]:
        if table:
            return numbers, table[numbers]
        from wass.app.embedding.extract import embed_pictures

        files = [Path(paths[number]) for number in numbers]
        try:
            found = embed_pictures(files, inputs.backbone, True, progress=False, layers=True)
        except ValueError:  # none of them could be read
            return numbers[:0], None
        is_read = ~np.isin(list(map(str, files)), found.skipped)
        return numbers[is_read], replace(found, paths=paths[numbers[is_read]])

    def read_source(whole: Features) -> Features:
        return read(*sources, sample_for=whole, seed=seed, **asdict(flags)) if sources else source

    stages = Stages(len(paths), embed, None if source is None else read_source, spec is None)
    return paths.tolist(), stages, spec


def _described(backbone: BackboneSpec, flags: ReadingFlags) -> str:
    """As `_resumed` reads it."""
    words = [
        f"model={backbone.origin or backbone.model}",
        f"size={backbone.preprocessing['input_size'][-1]}",
        f"framing={backbone.framing}",
    ]
    words += [f"weights={Path(flags.weights).absolute()}"] if flags.weights else []
    return shlex.join(words + (["fast=yes"] if backbone.fast else []))


def _resumed(flags: ReadingFlags, described: str) -> ReadingFlags:
    """The file's backbone, but for what the flags say. Another model starts afresh."""
    stored = dict(word.partition("=")[::2] for word in shlex.split(described))
    if "model" not in stored or flags.model not in (None, stored["model"]):
        return flags
    return replace(
        flags,
        model=stored["model"],
        size=flags.size or (int(stored["size"]) if "size" in stored else None),
        framing=flags.framing or stored.get("framing"),
        weights=flags.weights or (Path(stored["weights"]) if "weights" in stored else None),
        fast=flags.fast or "fast" in stored,
    )


def _results_folder(out: str | Path | None, home: Path, pile: Any, pictures: Pictures) -> Path:
    """Never inside the pile, which would then hold each picture twice."""
    folder = home / "results" if out is None else Path(out).resolve()
    taken = {Path(name).resolve() for name in pictures.folders()}
    taken |= set() if isinstance(pile, Features) else {Path(pile).resolve()}
    if not (inside := taken.intersection([folder, *folder.parents])):
        return folder
    top = min(inside)
    if out is not None:
        raise ValueError(f"{out} is inside the pile's folder {top}; name a folder beside it")
    return top.with_name(f"{top.name}-results")
