"""Where to search and what is uncertain, as a user states it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, model_validator

from pingfield.errors import InputError
from pingfield.inference.priors import Belief, Prior, Span, WaterShape, default_priors
from pingfield.inference.unknowns import DEPTH, GEOMETRY, RANGE, Phones, Unknowns
from pingfield.ocean import Environment
from pingfield.ocean.environment import MIN_SHEAR_M_S, MIN_THICKNESS_M
from pingfield.settings import Settings, unknown
from pingfield.streams import stream

MAX_SURFACE_NODES, MAX_SURFACE_DEPTHS = 2**24, 20_000
MAX_UNCERTAIN = 40
MAX_RANGE_M = 2e7
# The source may be outside the ranges given, by this factor, or the depths; each with this chance.
BEYOND, OUTSIDE = 3, 0.03
# A span of these that starts at 0 starts where the environment allows.
LEAST_ABOVE_ZERO = {"shear_speed_m_s": MIN_SHEAR_M_S, "thickness_m": MIN_THICKNESS_M}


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
    if not (isinstance(value, range) or hasattr(value, "dtype")) or np.ndim(value) != 1:
        return value
    grid = np.asarray(value, float)
    if len(grid) > 1 and np.allclose(steps := np.diff(grid), steps.mean(), rtol=1e-3, atol=0):
        return grid.min(), grid.max(), abs(steps.mean())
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


Limits = Annotated[Span, _parts("LOW:HIGH"), AfterValidator(_ordered)]
Steps = Annotated[
    tuple[float, float, float],
    _parts("FROM:TO:STEP"),
    BeforeValidator(_from_grid),
    AfterValidator(_steps),
]
"""(from, to, step), the same as text, or an evenly spaced array."""


def sampler_stream(seed: int, purpose: str) -> np.random.Generator:
    """The random numbers of a user's seed."""
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must be from 0 to 2^63 − 1 (got {seed})")
    return stream(seed, purpose)


def uniform_prior(name: str, span: Span) -> Prior:
    """A thickness or a shear speed may start at 0."""
    least = LEAST_ABOVE_ZERO.get(name.rpartition(".")[2], 0)
    return Prior.uniform(least if span[0] == 0 and span[1] > least else span[0], span[1])


def checked_unknowns(
    environment: Environment, phones: Phones, beliefs: Mapping[str, Belief], source: str
) -> Unknowns:
    """The unknowns, if their priors make sense in this ocean. Errors name the priors' `source`."""
    unknowns = Unknowns(environment, phones, beliefs)
    try:
        for point in unknowns.bounds:
            if unknowns.value("water_depth_m", point) <= 0:
                raise InputError("water_depth_m is the depth itself, not a change of it")
            unknowns.environment_at(point)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    water_m = unknowns.value("water_depth_m", unknowns.cores[1])
    if (deepest_m := unknowns.places_m(unknowns.cores[:1])[1].max()) > 1.02 * water_m:
        raise InputError(f"the phone at {deepest_m:g} m is below the seabed, at {water_m:g} m")
    if max(abs(unknowns.value(name, unknowns.cores)).max() for name in GEOMETRY[1:]) > water_m:
        raise InputError(f"{source}: the array's offset, tilt and bow must be less than the depth")
    if "bearing_deg" in unknowns.names and not phones.bearing_prior():
        raise InputError(f"{source}: a vertical array cannot tell bearing_deg; give x_m and y_m")
    if unknowns.cores[0, DEPTH] > water_m:
        raise InputError(f"the search starts below the seabed, at {water_m:g} m")
    if unknowns.cores[1, DEPTH] < 1e-3:
        raise InputError("the search must reach below the surface")
    if (farthest_m := unknowns.cores[1, RANGE]) < water_m:
        raise InputError(
            f"the search ends at {farthest_m:g} m, less than the water is deep; "
            "ranges are in metres"
        )
    return unknowns


class SearchPlan(Settings):
    """The extent of a search, and the spans of what is uncertain."""

    ranges_m: Steps
    """From, to, and the step of the surfaces."""
    depths_m: Steps
    """From, to, and the step of the surfaces."""
    uncertain: Annotated[dict[str, Limits], BeforeValidator(_by_name)] = {}  # noqa: RUF012
    """Low and high ends, by name, in place of the defaults or beside them."""
    exact_environment: bool = False
    """Take all that `uncertain` does not name as exact."""

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        nodes = [(high - low) / step + 1 for low, high, step in (self.ranges_m, self.depths_m)]
        if nodes[0] * nodes[1] > MAX_SURFACE_NODES or nodes[1] > MAX_SURFACE_DEPTHS:
            raise ValueError(
                f"{nodes[0]:.3g} ranges by {nodes[1]:.3g} depths pass the limit of "
                f"{MAX_SURFACE_NODES} nodes or {MAX_SURFACE_DEPTHS} depths; take larger steps, "
                "which cost no accuracy"
            )
        if len(self.uncertain) > MAX_UNCERTAIN:
            raise ValueError(f"uncertain: more than the limit of {MAX_UNCERTAIN} values")
        return self

    def unknowns(self, environment: Environment, phones: Phones) -> Unknowns:
        """The position, and all that is uncertain, defaults included."""
        defaults = default_priors(environment, phones.depth_m)
        known = [*GEOMETRY, *defaults, *environment.named_values()]
        beliefs = {**phones.bearing_prior(), **({} if self.exact_environment else defaults)}
        for name, span in self.uncertain.items():
            if name not in known:
                raise InputError(f"uncertain: {unknown('value', name, dict.fromkeys(known))}")
            beliefs[name] = prior = uniform_prior(name, span)
            if isinstance(default := defaults.get(name), WaterShape):
                beliefs[name] = replace(default, prior=prior)
        water = beliefs.get("water_depth_m")
        water_m = water.core[1] if isinstance(water, Prior) else environment.water_depth_m
        (near_m, far_m, _), (top_m, base_m, _) = self.ranges_m, self.depths_m
        depths_m = top_m, max(top_m, min(base_m, water_m))
        nearest_m = max(near_m / BEYOND, water_m)
        position: dict[str, Belief] = {
            "range_m": Prior.box((near_m, far_m), (nearest_m, BEYOND * far_m), OUTSIDE),
            "depth_m": Prior.box(depths_m, (0, water_m), OUTSIDE),
        }
        return checked_unknowns(environment, phones, position | beliefs, "uncertain")

    def fixed(self) -> Self:
        """The same search with the environment taken as exact."""
        return self.model_copy(update={"uncertain": {}, "exact_environment": True})

    def grid_m(self, unknowns: Unknowns) -> tuple[np.ndarray, np.ndarray]:
        """The ranges and depths of the surfaces, which end at the seabed."""
        steps = self.ranges_m[2], self.depths_m[2]
        ranges_m, depths_m = (
            low + step * np.arange(int((high - low) / step + 1e-9) + 1)
            for (low, high), step in zip(unknowns.cores.T[:2], steps, strict=True)
        )
        return ranges_m, depths_m
