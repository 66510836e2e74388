"""Parameters described for readers: each key's value, meaning, and whether it is assumed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pingfield.ocean import Environment
from pingfield.settings import Settings


@dataclass(frozen=True)
class Described:
    key: str
    value: str
    meaning: str
    assumed: bool


def describe(parameters: Settings, prefix: str = "", assumed: bool = False) -> Iterator[Described]:
    """Each parameter, nested ones by dotted key. An environment counts as one."""
    for name, field in type(parameters).model_fields.items():
        value = getattr(parameters, name)
        is_assumed = assumed or field.json_schema_extra == {"assumed": True}
        if isinstance(value, Settings) and not isinstance(value, Environment):
            yield from describe(value, f"{prefix}{name}.", is_assumed)
        else:
            meaning = " ".join((field.description or "").split())
            yield Described(prefix + name, _shown(value), meaning, is_assumed)


def users_of(parameters: Mapping[str, Settings]) -> dict[Described, list[str]]:
    """Each distinct parameter and value, with the experiments that have it."""
    users: dict[Described, list[str]] = {}
    for name, settings in parameters.items():
        for described in describe(settings):
            users.setdefault(described, []).append(name)
    return users


def _shown(value: object) -> str:
    if isinstance(value, Environment):
        return f"{value.water_depth_m:g} m of water"
    if isinstance(value, Settings):
        return "{" + ", ".join(f"{each.key}: {each.value}" for each in describe(value)) + "}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_shown(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str) and Path(value).is_absolute():
        return Path(value).name  # A report is shared, and the folders are its author's business.
    if isinstance(value, tuple | list):
        items = [_shown(item) for item in value]
        return f"[{', '.join(items if len(items) <= 8 else [*items[:2], '…', items[-1]])}]"
    return f"{value:g}" if isinstance(value, float) else "null" if value is None else str(value)
