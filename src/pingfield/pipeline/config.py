"""A run's config: the models' defaults, then a preset, then the user's changes, all validated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from pingfield import experiments
from pingfield.errors import InputError
from pingfield.experiments import Experiment
from pingfield.io.environments import read_environment
from pingfield.io.files import read_yaml
from pingfield.resources import PAPERS, ROOT
from pingfield.settings import Settings, unknown

Preset = Literal["paper", "quick"]
Change = tuple[str, Any]
"""A dotted key, such as "environment.bottom.sound_speed_m_s", and its new value."""

_COMPLETE_ENVIRONMENT = {"water_depth_m", "water", "bottom"}


class Choices(Settings):
    """The keys that a config and a sweep file both have."""

    preset: Preset = "paper"
    """The sizes to start from."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The seed of every random stream."""


@dataclass(frozen=True)
class Config:
    """The seed and every experiment's parameters."""

    seed: int
    parameters: dict[str, Settings]


def load_config(content: Mapping[str, Any]) -> Config:
    """Validate what a config file holds: `preset`, `seed`, and sections of changes.

    The sections `page` and `mfp` change each experiment on that paper that has the key. A section
    named after an experiment changes it alone, and wins.
    """
    sections = dict(content)
    choices = Choices.parse({k: sections.pop(k) for k in Choices.model_fields if k in sections})
    everything = [experiments.load(name) for name in experiments.names()]
    _check_sections(sections, everything)
    parameters = {
        experiment.name: apply_changes(
            experiment,
            preset_values(experiment, choices.preset),
            _changes_for(experiment, sections),
        )
        for experiment in everything
    }
    return Config(choices.seed, parameters)


def preset_values(experiment: Experiment, preset: Preset) -> dict[str, Any]:
    """An experiment's parameters under a preset, as plain values."""
    sections = _preset(preset)
    defaults = experiment.model().model_dump(mode="json")
    changed = apply_changes(experiment, defaults, _changes_for(experiment, sections))
    return changed.model_dump(mode="json")


def apply_changes(experiment: Experiment, values: Any, changes: Iterable[Change]) -> Settings:
    """The validated parameters that result from making `changes`, in turn, to `values`."""
    for key, value in changes:
        try:
            values = _replaced(values, key.split("."), value)
        except InputError as error:
            raise InputError(f"{experiment.name}: {key}: {error}") from None
    return experiment.model.parse(values, experiment.name)


def flatten(section: Mapping[Any, Any], prefix: str = "") -> Iterator[Change]:
    """Nested mappings as dotted keys. A complete environment stays whole, to replace the old."""
    for key, value in section.items():
        if isinstance(value, Mapping) and value and not value.keys() >= _COMPLETE_ENVIRONMENT:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def portable(content: Any, folder: Path, key: str = "") -> Any:
    """`content` as plain values, with each environment read in, its file sought from `folder`."""
    if key == "environment" and isinstance(content, str | Path):
        beside = folder / content
        content = read_environment(beside if beside.is_file() else content)
    if key.rpartition(".")[2] == "water" and isinstance(content, str | Path):  # A cast.
        return str((folder / content).absolute())
    if isinstance(content, Settings):
        return content.model_dump(mode="json")
    if isinstance(content, Mapping):
        return {str(k): portable(v, folder, str(k)) for k, v in content.items()}
    if isinstance(content, list | tuple | range):
        return [portable(item, folder) for item in content]
    return content.tolist() if hasattr(content, "tolist") else content


@cache
def _preset(name: Preset) -> dict[str, Any]:
    return portable(read_yaml(ROOT / "config" / f"{name}.yaml"), ROOT / "config")


def _replaced(values: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    head, *rest = path
    if isinstance(values, list):
        if not head.isdecimal() or int(head) >= len(values):
            raise InputError(f"{head!r} is not a position in a list of {len(values)}, from 0")
        return [_replaced(v, rest, value) if i == int(head) else v for i, v in enumerate(values)]
    values = values if isinstance(values, dict) else {}
    return values | {head: _replaced(values.get(head), rest, value)}


def _changes_for(experiment: Experiment, sections: Mapping[str, Any]) -> Iterator[Change]:
    if experiment.target != "measured":  # A recording's set-up is fact, not a choice.
        for key, value in flatten(sections.get(experiment.paper) or {}):
            if key.partition(".")[0] in experiment.model.model_fields:
                yield key, value
    yield from flatten(sections.get(experiment.name) or {})


def _check_sections(sections: Mapping[str, Any], everything: list[Experiment]) -> None:
    known = [*PAPERS, *(experiment.name for experiment in everything)]
    for name, section in sections.items():
        if name not in known:
            raise InputError(unknown("key", name, [*Choices.model_fields, *known]))
        if not isinstance(section or {}, Mapping):
            raise InputError(f"{name}: expected indented lines of the form 'key: value'")
    for paper in PAPERS:
        sharing = [e for e in everything if e.paper == paper and e.target != "measured"]
        keys = sorted({key for e in sharing for key in e.model.model_fields})
        for key, _ in flatten(sections.get(paper) or {}):
            if (head := key.partition(".")[0]) not in keys:
                raise InputError(f"{paper}: {unknown('key', head, keys)}")
