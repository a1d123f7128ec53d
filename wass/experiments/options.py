"""Refusing a misspelt name or a value of the wrong type. Run notebooks use these too."""

from typing import Any, ClassVar, get_origin

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError, model_validator

from wass.base.checks import check_names


def check_type(name: str, value: Any, kind: Any) -> None:
    """A type that pydantic does not know lets any value pass. YAML's lists count as tuples."""
    try:
        TypeAdapter(kind).validate_python(value, strict=get_origin(kind) is not tuple)
    except PydanticUserError:
        return
    except ValidationError as error:
        raise ValueError(explain(error, name)) from error


def explain(error: ValidationError, *place: str) -> str:
    """pydantic's first complaint, on one line."""
    first = error.errors()[0]
    where = ".".join(map(str, (*place, *first["loc"])))
    if first["type"] == "value_error":
        reason = str(first["ctx"]["error"])
    else:
        reason = first["msg"] + ("" if first["type"] == "missing" else f", got {first['input']!r}")
    return f"{where}: {reason}" if where else reason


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
