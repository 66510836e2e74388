"""The base of every validated model, the field types they share, and readable validation errors."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from pingfield.errors import InputError, listed

T = TypeVar("T")
_MOST_CHOICES = 12


def as_tuple(value: Any) -> Any:
    """The values of a list or of any kind of array, or else the one value."""
    if hasattr(value, "to_numpy"):
        value = value.to_numpy()
    if hasattr(value, "tolist"):
        value = value.tolist()
    return value if isinstance(value, list | tuple | range) else (value,)


Several = Annotated[tuple[T, ...], BeforeValidator(as_tuple), Field(min_length=1)]
"""A list of values; a single value stands for a list of one."""


def _as_numbers(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    numbers = []
    try:
        for word in re.findall(r"[^\s,;]+", value):
            first, last, step = map(float, word.split(":") if ":" in word else (word, word, "1"))
            if not abs(last - first) < 10_000 * abs(step):
                raise ValueError
            step = abs(step) if last >= first else -abs(step)
            numbers += [first + n * step for n in range(int((last - first) / step + 1e-9) + 1)]
    except ValueError:
        form = "numbers with commas between them, or FIRST:LAST:STEP"
        raise ValueError(f"expected {form} (got {value[:60]!r})") from None
    return numbers


Numbers = Annotated[Several[T], BeforeValidator(_as_numbers)]
"""The same, or text such as "10,20,30", for which "10:30:10" also stands."""

Probability = Annotated[float, Field(gt=0, lt=1)]


class Settings(BaseModel):
    """An immutable model that refuses unknown keys, NaN and infinity.

    The docstring under each field is its description in the docs and the report.
    """

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        use_attribute_docstrings=True,
        defer_build=True,
        extra="forbid",
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in _keys(cls):
                    raise ValueError(unknown("key", key, _keys(cls)))
        return values

    @classmethod
    def parse(cls, values: Any, source: str = "") -> Self:
        """Validate users' `values`; raise an `InputError` that names `source` and the key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            parts = source, ".".join(map(str, first["loc"])), problem_of(first)
            raise InputError(": ".join(filter(None, parts))) from None


def assumed(default: Any, **constraints: Any) -> Any:
    """A field for a value that the paper does not give. The report lists these."""
    return Field(default, json_schema_extra={"assumed": True}, **constraints)


def unknown(kind: str, name: object, known: Any) -> str:
    """Say that `name` is not among `known`, with a close match, or all of a few, or the nearest."""
    word, lower = str(name).lower(), {each.lower(): each for each in known}
    if close := get_close_matches(word, lower, n=1):
        hint = f"did you mean {lower[close[0]]!r}?"
    elif len(lower) <= _MOST_CHOICES:
        hint = f"choose from {', '.join(known)}"
    else:
        nearest = [each for each in lower if word in each] or get_close_matches(word, lower, 3, 0)
        hint = f"of {len(lower)} names, the nearest: {listed(map(lower.__getitem__, nearest), 5)}"
    return f"unknown {kind} {name!r}; {hint}"


@cache
def _keys(model: type[Settings]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def problem_of(error: ErrorDetails) -> str:
    """pydantic's message, with the value that it refused."""
    problem = error["msg"].removeprefix("Value error, ")
    if isinstance(error["input"], str | int | float) and error["type"] != "value_error":
        problem += f" (got {error['input']!r})"
    return problem
