"""How to read an input: the commands' flags, which are also the keywords of `wass.read`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from wass.base.backbone_spec import DEFAULT_FRAMING, DEFAULT_MODEL, DEFAULT_SIZE


@dataclass(frozen=True)
class ReadingFlags:
    """Each field comes with its line of `--help`."""

    model: Annotated[str | None, f"The backbone's timm name. [default: {DEFAULT_MODEL}]"] = None
    size: Annotated[
        int | None,
        f"Resize images to this many pixels a side. [default: {DEFAULT_SIZE}, "
        "or with --model its own]",
    ] = None
    framing: Annotated[
        str | None,
        "How to fit an oblong image: crop, pad, squash or crop-or-squash. "
        f"[default: {DEFAULT_FRAMING}]",
    ] = None
    weights: Annotated[Path | None, "A local file of weights for --model."] = None
    fast: Annotated[bool, "Embed faster, and less exactly."] = False
    classes: Annotated[
        str, "Which folders are classes: top for each subfolder, leaf for each that holds images."
    ] = "top"
    exclude: Annotated[
        list[str] | None,
        "Leave out the files and folders that match a pattern, such as 'old*'. May be repeated.",
    ] = None
    skip_bad: Annotated[bool, "Skip and list unreadable images."] = False
    device: Annotated[str | None, "Where to compute: a torch device, such as cpu or cuda:1."] = None
    label_column: Annotated[str, "Tables and lists: the column of labels."] = "label"
    columns: Annotated[
        str | None,
        "Tables: a pattern for the feature columns, such as 'f*'. Lists: the column of paths.",
    ] = None
    delimiter: Annotated[str | None, "Tables: the character between cells, or 'tab'."] = None
    decimal: Annotated[str, "Tables: the decimal mark."] = "."
    skip_rows: Annotated[int, "Tables: how many lines to skip above the header."] = 0
    encoding: Annotated[str, "Tables: the text encoding."] = "utf-8-sig"

    def __post_init__(self) -> None:
        if isinstance(self.exclude, str):
            object.__setattr__(self, "exclude", [self.exclude])
        if self.skip_rows < 0:
            raise ValueError(f"--skip-rows must be 0 or more, got {self.skip_rows}")
