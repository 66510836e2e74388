"""A sweep file, and the validated points that it describes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import floor, prod
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pingfield import studies
from pingfield.errors import InputError
from pingfield.io.files import read_yaml
from pingfield.pipeline.changes import METHOD_KEYS, apply_changes, flatten, portable
from pingfield.pipeline.config import Choices, Config, preset_values
from pingfield.pipeline.digests import code_digest, digest
from pingfield.pipeline.recipes import Recipe
from pingfield.runtime import own
from pingfield.runtime.resources import ROOT
from pingfield.settings import Settings, Several, unknown

MAX_POINTS = 100_000
MAX_AXES = 8


class AxisRange(Settings):
    """Values from one end to the other: `count` of them, or `step` apart."""

    start: float = Field(alias="from")
    stop: float = Field(alias="to")
    step: float | None = Field(None, gt=0)
    count: int | None = Field(None, ge=2)
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.step is None) == (self.count is None):
            raise ValueError("give either step or count")
        if self.scale == "log" and (self.step or min(self.start, self.stop) <= 0):
            raise ValueError("a log range needs a count, and ends above zero")
        if self.size > MAX_POINTS:
            raise ValueError(f"more values than the limit of {MAX_POINTS:,} points")
        return self

    @property
    def size(self) -> int:
        steps = min(abs(self.stop - self.start) / (self.step or 1), MAX_POINTS)
        return self.count or floor(steps + 1e-9) + 1

    def values(self, whole: bool) -> list[float]:
        """The values, rounded so that 0.3 is the same point in every range that holds it."""
        if self.step:
            values = self.start + np.arange(self.size) * np.copysign(
                self.step, self.stop - self.start
            )
        else:
            space = np.geomspace if self.scale == "log" else np.linspace
            values = space(self.start, self.stop, self.size)
        if self.scale == "linear":
            values[abs(values) < 1e-12 * abs(values).max()] = 0
        rounded = (round(value) if whole else float(f"{value:.12g}") for value in values.tolist())
        return list(dict.fromkeys(rounded))


class Slice(Settings):
    """What a sweep's figure shows. What is left out is chosen from the result."""

    x: str | None = None
    """The dimension along the bottom."""
    curves: str | None = None
    """The dimension that gives the curves."""
    panels: str | None = None
    """The dimension that gives the panels."""
    at: dict[str, Any] = Field({})
    """The value at which each of these other dimensions is fixed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = [*filter(None, [self.x, self.curves, self.panels]), *self.at]
        if len(set(named)) < len(named):
            raise ValueError("a dimension is named twice")
        return self


class Definition(Choices):
    """What a sweep file holds."""

    experiment: str
    """The experiment's name, or a user's as `file.py` or `file.py:name`."""
    base: dict[str, Any] | None = None
    """Changes to the preset that hold at every point."""
    axes: dict[str, Any] = Field(min_length=1)
    """For each key to vary, a list of values or a range."""
    results: Several[str] | None = None
    """The variables to keep; the first is tabulated and drawn. By default all, headline first."""
    figure: Slice = Slice()
    """The part of the first variable to draw."""


@dataclass(frozen=True)
class Sweep:
    """Each axis's labels, and a recipe for each point of their grid, the last axis fastest.

    `load_sweep` makes it again from `content` and `folder`.
    """

    content: dict[str, Any]
    folder: Path
    definition: Definition
    experiment: studies.Experiment
    labels: dict[str, list[Any]]
    points: list[Recipe]

    @cached_property
    def fingerprint(self) -> str:
        """Two sweeps that share it give the same result, if their points read the same files."""
        kept = self.definition.model_dump(include={"results", "figure"})
        code = code_digest("pingfield.pipeline.sweeps.grid")
        return digest([code, kept, [*self.labels.items()], [p.fingerprint for p in self.points]])

    def given(self, inputs: dict[str, list[str]]) -> Self:
        """With the results that its experiment needs, as in `Recipe.inputs`."""
        points = [replace(point, inputs=inputs) for point in self.points] if inputs else self.points
        return replace(self, points=points)


def read_sweep(given: str | Path | Mapping[str, Any], config: Config | None) -> Sweep:
    """The sweep of a file, a shipped name or a mapping, on top of a config if there is one."""
    if isinstance(given, Mapping):
        return load_sweep(_on_top_of(config, given, Path()), Path())
    path = Path(given)
    if str(given) == path.stem and not path.is_file():
        shipped = {each.stem: each for each in sorted((ROOT / "config" / "sweeps").iterdir())}
        if path.stem not in shipped:
            raise InputError(f"{given}: not a file; {unknown('sweep', path.stem, shipped)}")
        path = shipped[path.stem]
    content = read_yaml(path)
    try:
        return load_sweep(_on_top_of(config, content, path.parent), path.parent)
    except InputError as error:
        raise InputError(f"{given}: {error}") from None


def _on_top_of(config: Config | None, content: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With the config's preset, seed and changes where the sweep has none of its own."""
    if config is None:
        return dict(content)
    given = _definition(content, folder)
    experiment = config.experiments.get(given.experiment) or studies.load(given.experiment)
    is_known = config.experiments.get(experiment.name, experiment).reference == experiment.reference
    changes = [*config.changes_for(experiment)] if is_known else []
    base = dict([*changes, *flatten(portable(given.base or {}, folder))])
    choices = config.header.model_dump(include={*Choices.model_fields})
    return {**choices, **content, "experiment": experiment.reference, "base": base}


def _definition(content: Mapping[str, Any], folder: Path) -> Definition:
    named = {key: portable(content[key], folder) for key in {"experiment"} & content.keys()}
    return Definition.parse({**content, **named})


def load_sweep(content: dict[str, Any], folder: Path) -> Sweep:
    """Validate a sweep and every one of its points. Environment files are sought from `folder`."""
    definition = _definition(content, folder)
    experiment = studies.load(definition.experiment)
    preset = preset_values(experiment, definition.preset)
    base = list(flatten(portable(definition.base or {}, folder)))
    written = _axes(definition.axes, preset | {"seed": definition.seed})
    # The methods on an axis share each point, so that they are compared on the same trials.
    for key in METHOD_KEYS.keys() & written.keys():
        if not any(isinstance(value, list | tuple) for value in written[key]):
            base.append((key, portable(written.pop(key), folder)))
    size = prod(map(len, written.values()))
    if size > MAX_POINTS or len(written) > MAX_AXES:
        raise InputError(
            f"axes: {size:,} points on {len(written)} axes; "
            f"the limits are {MAX_POINTS:,} and {MAX_AXES}"
        )
    axes = [[portable({key: v}, folder) for v in values] for key, values in written.items()]
    points: list[Recipe] = []
    for choice in product(*axes):
        changes = {key: value for one in choice for key, value in flatten(one)}
        seed = Choices.parse({"seed": changes.pop("seed", definition.seed)}).seed
        try:
            parameters = apply_changes(experiment, preset, [*base, *changes.items()])
        except InputError as error:
            where = np.unravel_index(len(points), [len(axis) for axis in axes])
            point = ", ".join(
                f"{k}={v[i]}" for (k, v), i in zip(written.items(), where, strict=True)
            )
            raise InputError(f"at {point}: {error}") from None
        points.append(Recipe.of(experiment, parameters, seed))
    labels = {key: _labels(key, values) for key, values in written.items()}
    return Sweep(content, folder, definition, experiment, labels, points)


def _axes(
    section: Mapping[str, Any], preset: dict[str, Any], prefix: str = ""
) -> dict[str, list[Any]]:
    """The values of each dotted key, from lists, ranges and nested mappings of these."""
    axes: dict[str, list[Any]] = {}
    for name, given in section.items():
        key = f"{prefix}{name}"
        if isinstance(given, Mapping) and "method" in given:
            axes[key] = [given]
        elif not isinstance(given, Mapping):
            axes[key] = (
                list(given) if np.iterable(given) and not isinstance(given, str) else [given]
            )
        elif given.keys() & {"from", "to"}:
            axes[key] = AxisRange.parse(given, f"axes.{key}").values(_is_whole(key, given, preset))
        else:
            axes |= _axes(given, preset, f"{key}.")
        if axes.get(key) == [] or not axes:
            raise InputError(f"axes.{key}: no values")
    return axes


def _is_whole(key: str, span: Mapping[str, Any], preset: dict[str, Any]) -> bool:
    """Whether the parameter is a count. A method's option is, if its steps are written so."""
    if key.partition(".")[0] in METHOD_KEYS:
        return all(isinstance(span.get(part), int) for part in ("from", "to", "step"))
    value = dict(flatten(preset)).get(key)
    return isinstance(value[0] if isinstance(value, list) and value else value, int)


def _labels(key: str, values: list[Any]) -> list[Any]:
    """An axis's coordinate: numbers if all its values are, else text."""
    values = [own.label(v) if own.is_own(v) or callable(v) else v for v in values]
    try:
        labels: list[Any] = [value if type(value) is int else float(str(value)) for value in values]
    except ValueError:
        labels = [v if isinstance(v, str) else json.dumps(v, default=str) for v in values]
    if len(set(labels)) < len(labels):
        raise InputError(f"axes.{key}: a value is listed twice")
    return labels
