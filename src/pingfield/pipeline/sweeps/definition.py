"""A sweep file, and the validated points that it describes."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import floor, prod
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from pingfield import studies
from pingfield.errors import InputError
from pingfield.pipeline.changes import METHOD_KEYS, apply_changes, flatten, portable
from pingfield.pipeline.config import Choices, preset_values
from pingfield.pipeline.recipes import Recipe
from pingfield.runtime import own
from pingfield.settings import Settings, Several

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


@dataclass(frozen=True)
class Sweep:
    """Each axis's labels, and a recipe for each point of their grid, the last axis fastest."""

    definition: Definition
    labels: dict[str, list[Any]]
    points: list[Recipe]


def load_sweep(content: Mapping[str, Any], folder: Path) -> Sweep:
    """Validate a sweep and every one of its points. Environment files are sought from `folder`."""
    named = {key: portable(content[key], folder) for key in {"experiment"} & content.keys()}
    definition = Definition.parse({**content, **named})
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
    return Sweep(definition, {key: _labels(key, values) for key, values in written.items()}, points)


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
