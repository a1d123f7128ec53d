"""Checking the arguments that a grid gives to a method, before any run starts."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from wass.base.checks import check_names
from wass.experiments.options import check_type


def check_arguments(function: Callable, given: Mapping[str, Any], owner: str) -> None:
    """Hold keyword arguments to the names and the annotations of `function`."""
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        check_names(given, parameters, f"argument of {owner}")
    for name in given.keys() & parameters.keys():
        check_type(f"{owner}.{name}", given[name], parameters[name].annotation)
