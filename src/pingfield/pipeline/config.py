"""A run's config: the models' defaults, then a preset, then the user's changes, all validated."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.pipeline.changes import Change, apply_changes, flatten, portable
from pingfield.pipeline.layout import TARGETS
from pingfield.runtime.resources import PAPERS
from pingfield.settings import Settings, Several, unknown
from pingfield.studies import Experiment, Study

Preset = Literal["paper", "quick"]


class Choices(Settings):
    """The keys that a config and a sweep file both have."""

    preset: Preset = "paper"
    """The sizes to start from."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The seed of every random stream."""


class _Header(Choices):
    experiment: Several[str] | None = None
    """Users' study files or modules, to run beside the papers."""
    pages: Several[str] | None = None
    """Markdown files whose tables of results are recorded and checked. `*` stands for any name."""


@dataclass(frozen=True)
class Config:
    """The seed, the users' studies, and every experiment with its parameters, by name."""

    preset: Preset
    seed: int
    pages: tuple[str, ...]
    studies: list[Study]
    experiments: dict[str, Experiment]
    parameters: dict[str, Settings]

    @property
    def all_studies(self) -> list[Study]:
        return [*studies.built_in(), *self.studies]

    def check_targets(self, targets: Iterable[str]) -> None:
        """A target is one of `TARGETS`, a user's study, or a single experiment."""
        known = dict.fromkeys([*TARGETS, *(each.name for each in self.studies), *self.experiments])
        for target in set(targets) - known.keys():
            raise InputError(unknown("target", target, known))


def read_config(path: str | Path) -> dict[str, Any]:
    """What a config file holds, with the files that it names sought beside it."""
    return portable(read_yaml(path), Path(path).parent)


def load_config(content: Mapping[str, Any]) -> Config:
    """Validate what a config holds: `preset`, `seed`, `experiment`, and sections of changes.

    The sections `page` and `mfp` change each experiment on that paper that has the key. A section
    named after an experiment changes it alone, and wins.
    """
    sections = dict(content)
    header = _Header.parse({k: sections.pop(k) for k in _Header.model_fields if k in sections})
    sources = dict.fromkeys(map(studies.source_of, header.experiment or ()))
    users = [Study(source) for source in sources]
    everything = [each for study in studies.built_in() for each in study.experiments]
    _check_names(
        users, [*TARGETS, "out", "targets", "tables", *_Header.model_fields, *studies.names()]
    )
    everything += [experiment for study in users for experiment in study.experiments]
    _check_sections(sections, everything)
    parameters = {
        experiment.name: apply_changes(
            experiment,
            preset_values(experiment, header.preset),
            _changes_for(experiment, sections),
        )
        for experiment in everything
    }
    experiments = {each.name: each for each in everything}
    return Config(header.preset, header.seed, header.pages or (), users, experiments, parameters)


def config_keys(content: Mapping[str, Any]) -> set[str]:
    """The top-level keys that a config may have, given the studies that it names."""
    sources = map(studies.source_of, _Header.parse(content).experiment or ())
    theirs = (each.name for source in sources for each in Study(source).experiments)
    return {*_Header.model_fields, *PAPERS, *studies.names(), *theirs}


def preset_values(experiment: Experiment, preset: Preset) -> dict[str, Any]:
    """An experiment's parameters under a preset, as plain values."""
    if any(field.is_required() for field in experiment.model.model_fields.values()):
        raise InputError(f"{experiment.reference}: give each of its parameters a default")
    defaults = experiment.model.parse({}, experiment.reference).model_dump(mode="json")
    quick = experiment.study.by_experiment("QUICK_PRESET").get(experiment.name)
    if quick and preset == "quick":
        return apply_changes(experiment, defaults, flatten(quick)).model_dump(mode="json")
    return defaults


def _changes_for(experiment: Experiment, sections: Mapping[str, Any]) -> Iterator[Change]:
    # A recording's set-up is fact, not a choice.
    if experiment.paper in PAPERS and experiment.target != "measured":
        for key, value in flatten(sections.get(experiment.paper) or {}):
            if key.partition(".")[0] in experiment.model.model_fields:
                yield key, value
    yield from flatten(sections.get(experiment.name) or {})


def _check_names(users: list[Study], taken: list[str]) -> None:
    for study in users:
        if study.source in studies.names():
            raise InputError(
                f"experiment: {study.source} is built in, so name it after `pingfield reproduce`"
            )
        names = [each.name for each in study.experiments]
        for name in names if study.name in names else [study.name, *names]:
            if name in taken:
                raise InputError(f"{study.source}: the name {name!r} is taken; choose another")
            taken.append(name)


def _check_sections(sections: Mapping[str, Any], everything: list[Experiment]) -> None:
    known = [*PAPERS, *(experiment.name for experiment in everything)]
    for name, section in sections.items():
        if name not in known:
            raise InputError(unknown("key", name, [*_Header.model_fields, *known]))
        if not isinstance(section or {}, Mapping):
            raise InputError(f"{name}: expected indented lines of the form 'key: value'")
    for paper in PAPERS:
        sharing = [e for e in everything if e.paper == paper and e.target != "measured"]
        keys = sorted({key for e in sharing for key in e.model.model_fields})
        for key, _ in flatten(sections.get(paper) or {}):
            if (head := key.partition(".")[0]) not in keys:
                raise InputError(f"{paper}: {unknown('key', head, keys)}")
