"""The arguments and flags that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from wass.app.io.flags import ReadingFlags

Source = Annotated[Path, Argument(help="The labelled source: an image folder or a feature table.")]
Sources = Annotated[
    list[Path],
    Argument(
        metavar="SOURCE...", help="Labelled image folders, lists of images or feature tables."
    ),
]
Target = Annotated[Path, Argument(help="The target, in any of the same forms.")]
Report = Annotated[Path | None, Option(help="Write a self-contained HTML report here.")]
Resamples = Annotated[
    int,
    Option(
        min=2, help="How many times to resample the target, for the report's bootstrap intervals."
    ),
]
Seed = Annotated[int, Option(min=0, help="The seed of every random draw.")]
MemoryLimit = Annotated[str, Option(help="The most working memory that selection may use.")]
Command = Callable[..., None]


def with_reading_flags(without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Show typer each field of `ReadingFlags` as a flag, and pass them as the first argument."""
    fields = signature(ReadingFlags).parameters.values()
    shared = [_as_flag(field) for field in fields if field.name not in without]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathering(**given: Any) -> None:
            flags = ReadingFlags(**{flag.name: given.pop(flag.name) for flag in shared})
            command(flags, **given)

        parameters = [*signature(command).parameters.values(), *shared][1:]
        gathering.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {p.name: p.annotation for p in parameters}
        return gathering

    return decorate


def _as_flag(field: Parameter) -> Parameter:
    kind, text = get_args(field.annotation)
    flag = Option(f"--{field.name.replace('_', '-')}", help=text)
    return field.replace(annotation=Annotated[kind, flag])
