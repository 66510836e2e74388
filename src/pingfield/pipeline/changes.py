"""Changes to an experiment's parameters, as configs and sweeps write them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pingfield.errors import InputError
from pingfield.io.environments import read_environment
from pingfield.runtime import methods, own
from pingfield.settings import Settings, as_tuple, unknown
from pingfield.studies import Experiment

Change = tuple[str, Any]
"""A dotted key, such as "environment.bottom.sound_speed_m_s", and its new value."""

METHOD_KEYS = {"processors": "processor", "detectors": "detector"}
"""The keys that list methods, and the dimension of the results that each gives."""

_ENVIRONMENTS = ("environment", "true_environment")
_COMPLETE_ENVIRONMENT = {"water_depth_m", "water", "bottom"}


def apply_changes(experiment: Experiment, values: Any, changes: Iterable[Change]) -> Settings:
    """The validated parameters that result from making `changes` to `values`.

    A nested key wins over its parent, and of two equal keys the later wins. A number for an
    environment's profile moves the whole of it, as in `Environment.with_values`. The keys of a
    `true_environment` that is not given change a copy of the `environment`.
    """
    rest = dict(changes)
    true = {key: rest.pop(key) for key in [*rest] if key.startswith("true_environment.")}
    values = _changed(experiment, values, rest)
    if true and "true_environment" in values:
        values |= {"true_environment": values["true_environment"] or values["environment"]}
    return experiment.model.parse(_changed(experiment, values, true), experiment.name)


def _changed(experiment: Experiment, values: Any, changes: dict[str, Any]) -> Any:
    moved: dict[str, Any] = {}
    try:
        for key, value in sorted(changes.items(), key=lambda change: change[0].count(".")):
            path = key.split(".")
            profile = path[0] in _ENVIRONMENTS and (
                path[1:3] == ["water", "sound_speed_m_s"] or isinstance(_at(values, path), list)
            )
            if (profile and isinstance(value, int | float)) or key.rpartition(".")[0] in moved:
                moved[key] = value
            else:
                values = _replaced(values, path, value)
        for key, value in moved.items():
            ocean, _, name = key.partition(".")
            values |= {ocean: read_environment(values[ocean]).with_values({name: value})}
    except InputError as error:
        raise InputError(f"{experiment.name}: {key}: {error}") from None
    return values


def flatten(section: Mapping[Any, Any], prefix: str = "") -> Iterator[Change]:
    """Nested mappings as dotted keys. A cast, a method or a complete environment stays whole."""
    for key, value in section.items():
        whole = isinstance(value, Mapping) and (
            "cast" in value or "method" in value or value.keys() >= _COMPLETE_ENVIRONMENT
        )
        if isinstance(value, Mapping) and value and not whole:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def portable(content: Any, folder: Path, key: str = "") -> Any:
    """`content` as plain values that mean the same anywhere. Files are sought from `folder`."""
    if key in _ENVIRONMENTS and isinstance(content, str | Path):
        beside = folder / content
        content = read_environment(beside if beside.is_file() else content)
    if key.rpartition(".")[2] == "water" and isinstance(content, str | Path):
        content = {"cast": content}
    if key.rpartition(".")[2] == "cast" and isinstance(content, str | Path):
        return str((folder / content).absolute())
    if isinstance(content, Settings):
        return content.model_dump(mode="json")
    if isinstance(content, Mapping):
        return {str(k): portable(v, folder, str(k)) for k, v in content.items()}
    if isinstance(content, list | tuple | range):
        return [portable(item, folder) for item in content]
    if isinstance(content, str | Path):
        if str(content).rsplit(":", 1)[0].endswith(".py"):
            return str((folder / Path(content).expanduser()).absolute())
        # Jobs run in the current folder, so only a file that lies elsewhere needs another name.
        elsewhere = folder.absolute() != Path.cwd() and Path(content).suffix
        beside = (folder / content).absolute()
        return str(beside if elsewhere and os.path.isfile(beside) else content)  # noqa: PTH113
    if callable(content):
        return own.reference(content)
    return content.tolist() if hasattr(content, "tolist") else content


def _at(values: Any, path: list[str]) -> Any:
    for part in path:
        holder = dict(enumerate(values)) if isinstance(values, list) else values
        key = int(part) if part.isdecimal() else part
        values = holder.get(key) if isinstance(holder, dict) else None
    return values


def _replaced(values: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    head, *rest = path
    if head in METHOD_KEYS and rest and isinstance(values, dict) and head in values:
        return values | {head: _with_option(values[head], rest, value)}
    if head == "mismatch" and rest and isinstance(names := values.get(head), str | list):
        values = values | {head: dict.fromkeys(as_tuple(names), "default")}
    if isinstance(values, list):
        if not head.isdecimal() or int(head) >= len(values):
            raise InputError(f"{head!r} is not a position in a list of {len(values)}, from 0")
        return [_replaced(v, rest, value) if i == int(head) else v for i, v in enumerate(values)]
    values = values if isinstance(values, dict) else {}
    return values | {head: _replaced(values.get(head), rest, value)}


def _with_option(given: Any, path: list[str], value: Any) -> list[Any]:
    """A list of methods in which the one that `path` starts with, by label or place, is changed."""
    chosen, (head, *option) = list(given) if isinstance(given, list) else [given], path
    labels = methods.labels(chosen)
    places = {str(n): n for n in range(len(chosen))} | {text: n for n, text in enumerate(labels)}
    if head not in places:
        raise InputError(unknown("method", head, labels))
    method = chosen[places[head]]
    whole = {"method": methods.name_of(method)} | methods.options_of(method)
    chosen[places[head]] = _replaced(whole, option, value)
    return chosen
