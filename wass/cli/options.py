"""The arguments and flags that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from wass.app.io.flags import ReadingFlags

# The groups of a command's help. The few flags that a user needs first are in none.
METHOD, RESOURCES, OUTPUT = "The method", "Time and memory", "More output"
READING = "Reading the inputs"

Source = Annotated[Path, Argument(help="The labelled source: an image folder or a feature table.")]
Sources = Annotated[
    list[Path],
    Argument(
        metavar="SOURCE...", help="Labelled image folders, lists of images or feature tables."
    ),
]
SourcesAndTarget = Annotated[
    list[Path],
    Argument(
        metavar="[SOURCE]... TARGET",
        help="Labelled image folders, lists of images or feature tables. The last is the target.",
    ),
]
Target = Annotated[Path, Argument(help="The target, in any of the same forms.")]
Report = Annotated[Path | None, Option(help="Write a self-contained HTML report here.")]


def flag(help: str, group: str | None = None, *names: str, **settings: Any) -> Any:
    """A typer option, which the help lists under `group`."""
    return Option(*names, help=help, rich_help_panel=group, **settings)


_LABELS = "More labelled images. Repeat the flag for each round; an image's last label counts."
_SAMPLE = "Of a large source, embed only the images that are needed."
Labels = Annotated[list[Path] | None, flag(_LABELS)]
Test = Annotated[Path | None, flag("Labelled images to judge on.")]
Metric = Annotated[str | None, flag("For the selector wass: euclidean or cosine.", METHOD)]
MaxWeight = Annotated[float | None, flag("For the selector wass: a cap on any weight.", METHOD)]
Seed = Annotated[int, flag("The seed of every random draw.", METHOD, min=0)]
Sample = Annotated[bool, flag(_SAMPLE, RESOURCES)]
MemoryLimit = Annotated[str, flag("The most working memory that selection may use.", RESOURCES)]
Json = Annotated[bool, flag("Print JSON.", OUTPUT, "--json")]
Resamples = Annotated[
    int, flag("How many resamples of the target give the report's intervals.", OUTPUT, min=2)
]
Command = Callable[..., None]


def those_given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def with_reading_flags(without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Show typer each field of `ReadingFlags` as a flag, and pass them as the first argument."""
    fields = signature(ReadingFlags).parameters.values()
    shared = [_as_flag(field) for field in fields if field.name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**given: Any) -> None:
            flags = ReadingFlags(**{one.name: given.pop(one.name) for one in shared})
            command(flags, **given)

        parameters = [*signature(command).parameters.values(), *shared][1:]
        gathering.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {p.name: p.annotation for p in parameters}
        return gathering

    return decorate


def _as_flag(field: Parameter) -> Parameter:
    kind, text = get_args(field.annotation)
    name = f"--{field.name.replace('_', '-')}"
    return field.replace(annotation=Annotated[kind, flag(text, READING, name)])
