"""A run's config: the models' defaults, then a preset, then the user's changes, all validated."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.pipeline.changes import Change, apply_changes, flatten, portable
from pingfield.pipeline.layout import TARGETS
from pingfield.report.document import Front
from pingfield.runtime.resources import PAPERS
from pingfield.settings import Settings, Several, as_tuple, unknown
from pingfield.studies import Experiment, Study

Preset = Literal["paper", "quick"]
PROJECT_FILE = Path("pingfield.yaml")


class Choices(Settings):
    """The keys that a config and a sweep file both have."""

    preset: Preset = "paper"
    """The sizes to start from."""
    seed: int = Field(1, ge=0, lt=2**63)
    """The seed of every random stream."""


class Header(Choices, Front):
    """The keys of a config that are no section of changes."""

    experiment: Several[str] | None = None
    """Users' study files or modules."""
    sweeps: dict[str, str | dict[str, Any]] = Field({})
    """Sweep files in a list, or by name, each as a file or written out."""
    pages: Several[str] | None = None
    """Markdown files whose tables of results are recorded and checked. `*` stands for any name."""

    @field_validator("sweeps", mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            return given
        files = as_tuple(given or ())
        if not all(isinstance(file, str) for file in files):
            raise ValueError(
                "list their files, or write each as 'NAME: {experiment: ..., axes: ...}'"
            )
        named = {re.sub(r"\W", "_", Path(file).stem): file for file in files}
        if len(named) < len(files):
            raise ValueError("two have the same name")
        return named


@dataclass(frozen=True)
class Config:
    """The users' studies, and every experiment with its parameters, by name."""

    header: Header
    sections: dict[str, Any]
    studies: list[Study]
    experiments: dict[str, Experiment]
    parameters: dict[str, Settings]

    @property
    def all_studies(self) -> list[Study]:
        return [*studies.built_in(), *self.studies]

    @property
    def sweeps(self) -> dict[str, str | dict[str, Any]]:
        return self.header.sweeps

    @property
    def results(self) -> list[str]:
        """What an argument of a figure, table, judge or experiment may name."""
        return [*self.experiments, *self.sweeps]

    @property
    def changed(self) -> list[str]:
        """The experiments that have a section of their own."""
        return [name for name in self.sections if name in self.experiments]

    def changes_for(self, experiment: Experiment) -> Iterator[Change]:
        return _changes_for(experiment, self.sections)

    def check_targets(self, targets: Iterable[str]) -> None:
        """A target is one of `TARGETS`, a user's study, or a single experiment or sweep."""
        known = dict.fromkeys([*TARGETS, *(each.name for each in self.studies), *self.results])
        for target in set(targets) - known.keys():
            raise InputError(unknown("target", target, known))


def read_config(given: str | Path | Mapping[str, Any] | None) -> tuple[dict[str, Any], Path]:
    """What a config holds, and its folder, from which the files that it names are sought.

    By default it is the `PROJECT_FILE`, if the current folder has one. That file has a title, which
    makes it a project, even if it states none.
    """
    if given is None and PROJECT_FILE.is_file():
        given = PROJECT_FILE
    if not isinstance(given, str | Path):
        return portable(given or {}, Path()), Path()
    folder = Path(given).parent
    content = portable(read_yaml(given), folder)
    if Path(given).name == PROJECT_FILE.name:
        content["title"] = content.get("title") or folder.resolve().name
    return content, folder


def with_studies(content: Mapping[str, Any], files: Iterable[str]) -> dict[str, Any]:
    """A config's content with these studies too."""
    listed = [*as_tuple(content.get("experiment") or ()), *files]
    return {**content, "experiment": listed or None}


def load_config(content: Mapping[str, Any]) -> Config:
    """Validate what a config holds: the keys of `Header`, and sections of changes.

    The sections `page` and `mfp` change each experiment on that paper that has the key. A section
    named after an experiment changes it alone, and wins.
    """
    sections = dict(content)
    header = Header.parse({k: sections.pop(k) for k in Header.model_fields if k in sections})
    users = [
        Study(source) for source in dict.fromkeys(map(studies.source_of, header.experiment or ()))
    ]
    theirs = [experiment for study in users for experiment in study.experiments]
    results = {*studies.names(), *header.sweeps, *(each.name for each in theirs)}
    # A further function whose arguments name no results is the study's own business.
    theirs = [e for e in theirs if e.module is e.study.module or results.issuperset(e.needs)]
    _check_names(users, theirs, header.sweeps)
    everything = [*(each for study in studies.built_in() for each in study.experiments), *theirs]
    _check_sections(sections, everything)
    parameters = {
        experiment.name: apply_changes(
            experiment,
            preset_values(experiment, header.preset),
            _changes_for(experiment, sections),
        )
        for experiment in everything
    }
    return Config(header, sections, users, {each.name: each for each in everything}, parameters)


def config_keys(content: Mapping[str, Any]) -> set[str]:
    """The top-level keys that a config may have, given the studies that it names."""
    sources = map(studies.source_of, Header.parse(content).experiment or ())
    theirs = (each.name for source in sources for each in Study(source).experiments)
    return {*Header.model_fields, *PAPERS, *studies.names(), *theirs}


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


def _check_names(users: list[Study], theirs: list[Experiment], sweeps: Iterable[str]) -> None:
    taken = [*TARGETS, *studies.names()]
    keys = {"out", "targets", "tables", *Header.model_fields}
    for study in users:
        if study.source in studies.names():
            raise InputError(
                f"experiment: {study.source} is built in, so name it after `pingfield reproduce`"
            )
        names = [each.name for each in theirs if each.study == study]
        for name in names if study.name in names else [study.name, *names]:
            if name in taken or (name in keys and name in names):
                raise InputError(f"{study.source}: the name {name!r} is taken; choose another")
            taken.append(name)
    for name in sweeps:
        if name in taken or name in keys:
            raise InputError(f"sweeps: the name {name!r} is taken; choose another")
        if not re.fullmatch(r"\w+", name):
            raise InputError(f"sweeps: the name {name!r} may have only letters, digits and _")


def _check_sections(sections: Mapping[str, Any], everything: list[Experiment]) -> None:
    known = [*PAPERS, *(experiment.name for experiment in everything)]
    for name, section in sections.items():
        if name not in known:
            raise InputError(unknown("key", name, [*Header.model_fields, *known]))
        if not isinstance(section or {}, Mapping):
            raise InputError(f"{name}: expected indented lines of the form 'key: value'")
    for paper in PAPERS:
        sharing = [e for e in everything if e.paper == paper and e.target != "measured"]
        keys = sorted({key for e in sharing for key in e.model.model_fields})
        for key, _ in flatten(sections.get(paper) or {}):
            if (head := key.partition(".")[0]) not in keys:
                raise InputError(f"{paper}: {unknown('key', head, keys)}")
