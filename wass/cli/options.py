"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Source = Annotated[Path, Argument(help="The labelled source: an image folder or a feature table.")]
Target = Annotated[Path, Argument(help="The target: an image folder or a feature table.")]
Report = Annotated[Path | None, Option(help="Write a self-contained HTML report here.")]
Resamples = Annotated[int, Option(min=2, help="Bootstrap resamples for the report's intervals.")]
Seed = Annotated[int, Option(min=0, help="The seed of every random draw.")]
Device = Annotated[str | None, Option(help="A torch device, such as cpu or cuda:1.")]

Model = Annotated[str | None, Option(help="A timm backbone. [default: resnet50.a1_in1k]")]
Size = Annotated[int | None, Option(help="Input side in pixels. [default: the model's own]")]
Weights = Annotated[Path | None, Option(help="A local file of weights for --model.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Leave out and list unreadable images.")]

LabelColumn = Annotated[str, Option(help="Tables: the column of class labels.")]
Columns = Annotated[str | None, Option(help="Tables: a pattern for the feature columns, as 'f*'.")]
Delimiter = Annotated[str | None, Option(help="Tables: the character between cells, or 'tab'.")]
Decimal = Annotated[str, Option(help="Tables: the decimal mark.")]
SkipRows = Annotated[int, Option(min=0, help="Tables: lines above the header.")]
Encoding = Annotated[str, Option(help="Tables: the text encoding.")]
