"""Field types for intervals and grids, which a user gives as numbers or as text with colons."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from pingfield.options.limits import MAX_RANGE_M
from pingfield.settings import as_tuple


def _parts(form: str) -> BeforeValidator:
    """Accept text such as "100:5000:20" for a list."""

    def split(value: Any) -> Any:
        parts = value.split(":") if isinstance(value, str) else value
        if not hasattr(parts, "__len__") or len(parts) != len(form.split(":")):
            raise ValueError(f"expected {form} (got {str(value)[:60]!r})")
        return tuple(parts)

    return BeforeValidator(split)


def _by_name(value: Any) -> Any:
    """Accept the command's form too: one "NAME=LOW:HIGH", or a list of them."""
    if not isinstance(value, str | list | tuple):
        return value
    spans = {}
    for given in [value] if isinstance(value, str) else value:
        name, equals, span = map(str.strip, str(given).partition("="))
        if not equals:
            raise ValueError(f"expected NAME=LOW:HIGH (got {given!r})")
        if name in spans:
            raise ValueError(f"{name} is given twice")
        spans[name] = span
    return spans


def _from_grid(value: Any) -> Any:
    if not (isinstance(value, range) or getattr(value, "ndim", None) == 1):
        return value
    grid = [float(each) for each in as_tuple(value)]
    if len(grid) > 1:
        step = (grid[-1] - grid[0]) / (len(grid) - 1)
        if all(abs(b - a - step) <= 1e-3 * abs(step) for a, b in pairwise(grid)):
            return min(grid), max(grid), abs(step)
    if len(grid) != 3:
        raise ValueError("a grid must have two or more evenly spaced values")
    return value


def _ordered(span: tuple[float, ...]) -> tuple[float, ...]:
    if span[0] > span[1]:
        raise ValueError(f"{span[0]:g} is above {span[1]:g}; give the lower end first")
    return span


def _steps(grid: tuple[float, ...]) -> tuple[float, ...]:
    if not (grid[0] >= 0 and grid[1] <= MAX_RANGE_M and grid[2] > 0):
        raise ValueError(f"FROM and TO must be from 0 to {MAX_RANGE_M:g} m, and STEP positive")
    return _ordered(grid)


Limits = Annotated[tuple[float, float], _parts("LOW:HIGH"), AfterValidator(_ordered)]
Spans = Annotated[dict[str, Limits], BeforeValidator(_by_name)]
"""(low, high) by name, or "NAME=LOW:HIGH" for each."""
Steps = Annotated[
    tuple[float, float, float],
    _parts("FROM:TO:STEP"),
    BeforeValidator(_from_grid),
    AfterValidator(_steps),
]
"""(from, to, step), the same as text, or an evenly spaced array."""
