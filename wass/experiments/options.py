"""Refusing a misspelt name, with a guess at the right one. Run notebooks use these too."""

import difflib
from collections.abc import Iterable
from typing import Any, ClassVar

from pydantic import BaseModel, model_validator


def check_names(given: Iterable[str], known: Iterable[str], what: str) -> None:
    known = list(known)
    names = {name.casefold(): name for name in known}
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name).casefold(), names, n=1)
            listed = f"known: {', '.join(known) or 'none'}"
            hint = f"did you mean {names[close[0]]!r}?" if close else listed
            raise ValueError(f"unknown {what} {name!r}; {hint}")


class Options(BaseModel):
    """A pydantic model that takes no key but its fields."""

    _noun: ClassVar[str] = "option"

    @model_validator(mode="before")
    @classmethod
    def _only_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict | None):
            raise ValueError(f"expected `{cls._noun}: value` pairs, got {given!r}")
        check_names(given or {}, cls.model_fields, cls._noun)
        return given or {}
