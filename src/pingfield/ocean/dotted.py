"""The numbers of an environment by dotted names, such as "sediments.0.sound_speed_m_s"."""

from collections.abc import Iterator, Mapping
from typing import Any

from pingfield.errors import InputError
from pingfield.settings import Settings, unknown

_OPTIONAL_NUMBERS = ("min_phase_speed_m_s", "max_phase_speed_m_s", "linear_above_hz")


def numbers(value: Any, name: str = "") -> Iterator[tuple[str, float]]:
    """Each number and its name. A profile's own name stands for its first point."""
    if isinstance(value, float):
        yield name, value
    elif isinstance(value, Settings):
        for key, part in vars(value).items():
            yield from numbers(part, f"{name}.{key}" if name else key)
    elif isinstance(value, tuple):
        if value and isinstance(value[0], float):
            yield name, value[0]
        for index, part in enumerate(value):
            yield from numbers(part, f"{name}.{index}")


def changed(settings: Settings, changes: Mapping[str, float]) -> dict[str, Any]:
    """Its fields with some `numbers` changed, yet to be validated."""
    fields = dict(vars(settings))
    for name in sorted(changes, key=len):  # Whole profiles before their points.
        try:
            _assign(fields, name.split("."), float(changes[name]))
        except LookupError:
            raise InputError(_unknown(name, dict(numbers(settings)))) from None
    return fields


def _unknown(name: str, known: Mapping[str, float]) -> str:
    profile, _, index = name.rpartition(".")
    if index.isdecimal() and f"{profile}.0" in known:
        points = sum(other.startswith(f"{profile}.") for other in known)
        return f"{name}: the points of this profile are numbered from 0 to {points - 1}"
    whole = [other for other in known if not other.rpartition(".")[2].isdecimal()]
    return unknown("environment value", name, whole)


def _assign(holder: Any, path: list[str], value: float) -> None:
    """Open only the parts on the way to the number, so that only they are validated again."""
    key: Any = path[0]
    if isinstance(holder, list) and key.isdecimal():
        key = int(key)
    elif not isinstance(holder, dict):
        raise LookupError
    part = holder[key]
    if isinstance(part, tuple):
        part = holder[key] = list(part)
    elif isinstance(part, Settings):
        part = holder[key] = dict(vars(part))
    if path[1:]:
        _assign(part, path[1:], value)
    elif isinstance(part, list) and isinstance(part[0], float):
        holder[key] = [value + (point - part[0]) for point in part]
    elif isinstance(part, float) or (part is None and key in _OPTIONAL_NUMBERS):
        holder[key] = value
    else:
        raise LookupError
