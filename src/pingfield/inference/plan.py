"""From what a user states of a search to its unknowns and their priors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from pingfield.errors import InputError, option
from pingfield.inference.priors import Belief, Prior, Span, WaterShape, default_priors
from pingfield.inference.unknowns import (
    DEEPEST_SOURCE,
    DEPTH,
    GEOMETRY,
    RANGE,
    Phones,
    Unknowns,
    named_values,
)
from pingfield.ocean import Environment
from pingfield.ocean.environment import MIN_SHEAR_M_S, MIN_THICKNESS_M
from pingfield.options.array import SearchOptions
from pingfield.settings import unknown

MAX_SURFACE_NODES, MAX_SURFACE_DEPTHS = 2**24, 20_000
MAX_UNCERTAIN = 40
# The source may be outside the ranges given, by this factor, or the depths; each with this chance.
BEYOND, OUTSIDE = 3, 0.03
# A span of these that starts at 0 starts where the environment allows.
LEAST_ABOVE_ZERO = {"shear_speed_m_s": MIN_SHEAR_M_S, "thickness_m": MIN_THICKNESS_M}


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
            unknowns.transect_at(point)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    water_m = unknowns.value("water_depth_m", unknowns.cores[1])
    if (deepest_m := unknowns.places_m(unknowns.cores[:1])[1].max()) > 1.02 * water_m:
        raise InputError(f"the phone at {deepest_m:g} m is below the seabed, at {water_m:g} m")
    if max(abs(unknowns.value(name, unknowns.cores)).max() for name in GEOMETRY[1:]) > water_m:
        raise InputError(
            f"{source}: the array's offset, tilt, bow and pitch must be less than the depth"
        )
    if "bearing_deg" in unknowns.names and not phones.bearing_prior():
        raise InputError(f"{source}: a vertical array cannot tell bearing_deg; give x_m and y_m")
    if unknowns.cores[0, DEPTH] > (seabed_m := unknowns.deepest_m(unknowns.cores)):
        raise InputError(f"the search starts below the seabed, at {seabed_m:g} m")
    if unknowns.cores[1, DEPTH] < 1e-3:
        raise InputError("the search must reach below the surface")
    if (farthest_m := unknowns.cores[1, RANGE]) < water_m:
        raise InputError(
            f"the search ends at {farthest_m:g} m, less than the water is deep; "
            "ranges are in metres"
        )
    return unknowns


class SearchPlan(SearchOptions):
    """The options of a search, from which its unknowns and its grid follow."""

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
            raise ValueError(
                f"{option('uncertain')}: more than the limit of {MAX_UNCERTAIN} values"
            )
        return self

    def unknowns(self, environment: Environment, phones: Phones) -> Unknowns:
        """The position, and all that is uncertain, defaults included."""
        defaults = default_priors(environment, np.ptp(phones.depth_m), np.ptp(phones.along_m))
        known = [*defaults, *named_values(environment)]
        beliefs = {**phones.bearing_prior(), **({} if self.exact_environment else defaults)}
        for name, span in self.uncertain.items():
            if name not in known:
                raise InputError(unknown("value", name, dict.fromkeys(known)), field="uncertain")
            beliefs[name] = prior = uniform_prior(name, span)
            if isinstance(default := defaults.get(name), WaterShape):
                beliefs[name] = replace(default, prior=prior)
        (near_m, far_m, _), (top_m, base_m, _) = self.ranges_m, self.depths_m
        water = beliefs.get("water_depth_m")
        water_m = water.core[1] if isinstance(water, Prior) else environment.at(0).water_depth_m
        ranges = Prior.box(
            (near_m, far_m), (max(near_m / BEYOND, water_m), BEYOND * far_m), OUTSIDE
        )
        beliefs = {"range_m": ranges, "depth_m": Prior.uniform(0, 1)} | beliefs
        # The depths end at the seabed, but a slope or a buried source may take them further.
        ocean = Unknowns(environment, phones, beliefs)
        usual_m, most_m = ocean.deepest_m(ocean.cores), ocean.deepest_m(ocean.bounds)
        depths_m = top_m, max(top_m, min(base_m, usual_m))
        depths = Prior.box(depths_m, (0, DEEPEST_SOURCE * usual_m), OUTSIDE)
        if top_m < base_m:
            depths = replace(depths, high=max(DEEPEST_SOURCE * most_m, depths.high))
        beliefs["depth_m"] = depths
        return checked_unknowns(environment, phones, beliefs, option("uncertain"))

    @property
    def limits_m(self) -> np.ndarray:
        """The ends (2, 2) of the search as asked for: low or high, and range or depth."""
        return np.transpose([self.ranges_m[:2], self.depths_m[:2]])

    def fixed(self) -> Self:
        """The same search with the environment taken as exact."""
        return self.model_copy(update={"uncertain": {}, "exact_environment": True})

    def grid_m(self, unknowns: Unknowns, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ranges and depths of the maps, down to the seabed of `point`, or its source."""
        limits = np.c_[self.limits_m, [point[2:]] * 2]
        deepest_m = max(unknowns.deepest_m(limits), point[DEPTH] + self.depths_m[2])
        ranges_m, depths_m = (
            low + step * np.arange(int((high - low) / step + 1e-9) + 1)
            for low, high, step in (self.ranges_m, self.depths_m)
        )
        return ranges_m, depths_m[: max(depths_m.searchsorted(deepest_m, "right"), 1)]
