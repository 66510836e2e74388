"""Numbers in the units that a file states, converted by pint."""

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pingfield.errors import InputError

# Names, each with a power of one digit at most: "m/s", "m s-1", "kg.m^-3". Pint would also do sums.
_FACTOR = re.compile(r"([^\W\d]+|°\w?)(?:(?:\^|\*\*)?(-?\d))?")
_UNIT = re.compile(rf"(1 ?/ ?)?{_FACTOR.pattern}(( ?[/*.·] ?| ){_FACTOR.pattern}){{0,5}}")
_LABEL = re.compile(r"(.*?)[ _]*[(\[](.*?)[)\]].*", re.S)


def convert(values: ArrayLike, unit: str | None, to: str, what: str) -> np.ndarray:
    """`values`, which are in `unit`, as floats in the unit `to`. No unit means `to`.

    Units are written as pint or the CF conventions have them: "ft", "kHz", "m s-1", "degC".
    One that is unknown, or of another kind, is an `InputError` that starts with `what`, such as
    "cast.nc: depth". Pint is loaded only if the two units are spelled differently.
    """
    values, unit = np.asarray(values, float), (unit or to).strip()
    if unit in (to, ""):
        return values
    if not (known := _spelling(unit, to)):
        raise InputError(f"{what} is in {unit[:40]!r}, which cannot be converted to {to}")
    return np.asarray(_registry().Quantity(values, known).m_as(_for_pint(to)))


def convertible(unit: str, to: str) -> bool:
    """Whether `unit` is known, and measures the same kind of thing as `to`."""
    return unit == to or bool(_spelling(unit.strip(), to))


def split_label(label: str) -> tuple[str, str | None]:
    """The name and the unit in a heading such as "Depth (ft)" or "time [ms]"."""
    found = _LABEL.fullmatch(label)
    return (found[1].strip(), found[2].strip()) if found else (label.strip(), None)


def _spelling(unit: str, to: str) -> str | None:
    """As pint reads it. Capitals, as in "METERS", count only where they make sense."""
    if not _UNIT.fullmatch(unit):
        return None
    # Root units tell rad/s from Hz, which dimensions do not.
    root = _registry().get_root_units
    for spelling in _for_pint(unit), _for_pint(unit.lower()):
        try:
            if root(spelling)[1] == root(_for_pint(to))[1]:
                return spelling
        except (AttributeError, TypeError, ValueError):  # The bases of pint's errors.
            continue
    return None


def _for_pint(unit: str) -> str:
    return _FACTOR.sub(lambda m: f"{m[1]}**{m[2]}" if m[2] else m[1], unit.replace(".", "*"))


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry()
    for definition in "hz = Hz", "sample = 1":
        registry.define(definition)
    # Lower case must not turn MHZ into millihertz.
    registry.define("mhz = MHz")
    return registry
