"""Named unknowns, and the source, array and ocean that any values of them stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pingfield.inference.priors import (
    SEABED_CHANGE,
    SEABED_GRADIENT,
    SHIFT,
    SLOPE,
    Belief,
    Increment,
    Prior,
    WaterShape,
)
from pingfield.ocean import Bathymetry, Environment
from pingfield.ocean.environment import MIN_SHEAR_M_S, WaterAtRange

RANGE, DEPTH = 0, 1
POSITION = ("range_m", "depth_m")
GEOMETRY = ("bearing_deg", "array_offset_m", "array_tilt_m", "array_bow_m", "array_pitch_m")
BATHYMETRY = "water_depth_m.depth_m."
SPEED, LOSS = "sound_speed_m_s", "attenuation_db_per_wavelength"
# A range or depth that is known keeps its axis, this wide.
KNOWN_M = 1e-6
# Two places are clearly apart if they differ by this share of the range, or of the water's depth.
APART = 0.1
# A source may be this many times as deep as the water, which is a little way into the seabed.
DEEPEST_SOURCE = 1.1
# A slope levels off when it has changed the depth at the array by these shares.
MOST_RISE = -0.7, 1.5
# A path whose depth changes by less than this share counts as flat.
LEAST_RISE = 0.03


@dataclass(frozen=True)
class Phones:
    """Where the phones are said to be: `depth_m` (phone), and `across_m` (2, phone), which is x
    (east) and y (north) of their centre."""

    depth_m: np.ndarray
    across_m: np.ndarray

    @classmethod
    def at(cls, depth_m: Any, x_m: Any = None, y_m: Any = None) -> Self:
        """By default the array is vertical."""
        depth_m = np.asarray(depth_m, float)
        across_m = np.array([0 * depth_m if place is None else place for place in (x_m, y_m)])
        return cls(depth_m, across_m - across_m.mean(1, keepdims=True))

    @property
    def radius_m(self) -> float:
        """The greatest horizontal distance of a phone from the centre."""
        return float(np.hypot(*self.across_m).max())

    @property
    def along_m(self) -> np.ndarray:
        """Their places on the array's longest horizontal axis, rising towards the last phone."""
        along_m = np.linalg.svd(self.across_m, full_matrices=False).U[:, 0] @ self.across_m
        return along_m if along_m[-1] > along_m[0] else -along_m

    def bearing_prior(self) -> dict[str, Prior]:
        """Nothing for a vertical array. Phones in one upright plane cannot tell its two sides
        apart, so they search the side that faces north, or east."""
        if self.radius_m < 0.01:
            return {}
        axes, sizes, _ = np.linalg.svd(self.across_m, full_matrices=False)
        if sizes[1] > 1e-3 * sizes[0]:
            return {"bearing_deg": Prior.uniform(0, 360)}
        broadside_deg = 90 - (90 - np.degrees(np.arctan2(*axes[:, 1])).round(6)) % 180
        return {"bearing_deg": Prior.uniform(broadside_deg - 90, broadside_deg + 90)}


class Unknowns:
    """A point is a row of numbers, one for each of `names`: range, depth, the free values of
    `GEOMETRY` and of the seabed's relief, and then those of the ocean at the array, which are the
    columns `ocean`. That flat ocean is the `environment`; the `stated` one may change with range.

    `beliefs` may name the position, any of `named_values`, and water shapes under any other name.
    A prior with equal ends fixes a value. The column of an `Increment` holds the increment itself.
    """

    def __init__(self, stated: Environment, phones: Phones, beliefs: Mapping[str, Belief]) -> None:
        self.stated, self.environment = stated, stated.at(0)
        self.phones, self.beliefs = phones, dict(beliefs)
        self._stated, self._bathymetry = named_values(stated), stated.bathymetry
        self._relief = [name for name in beliefs if name == SLOPE or name.startswith(BATHYMETRY)]
        # The depth at the array is that of the bathymetry's first point, unless it is named.
        self._first = "water_depth_m" not in beliefs and f"{BATHYMETRY}0" in beliefs
        self._all = {name: b if isinstance(b, Prior) else b.prior for name, b in beliefs.items()}
        free = [name for name, prior in self._all.items() if prior.low < prior.high]
        further = [name for name in self._relief if name != f"{BATHYMETRY}0"]
        geometry = [*POSITION, *(name for name in (*GEOMETRY, *further) if name in free)]
        self.names = [*geometry, *(name for name in free if name not in geometry)]
        self.ocean = slice(len(geometry), None)
        self.priors: list[Prior] = [
            self._all[name] if name in free else Prior.uniform(low, low + KNOWN_M)
            for name in self.names
            for low in [self._all[name].low]
        ]
        self.bounds = np.array([(prior.low, prior.high) for prior in self.priors]).T
        self.cores = np.array([prior.core for prior in self.priors]).T
        self.widths = np.array([prior.width for prior in self.priors])
        self._scales, self._levels = np.array([(p.scale, p.level) for p in self.priors]).T
        depths_m, along_m = phones.depth_m, phones.along_m
        self._lean = (depths_m.min() + depths_m.max() - 2 * depths_m) / (2 * np.ptp(depths_m) or 1)
        self._along = along_m / (np.ptp(along_m) or 1)
        self.farthest_m = self.bounds[1, RANGE] + 1
        self.knots_m = np.unique([0, *self._bathymetry.range_m, self.farthest_m])
        self.range_dependent = stated.range_dependent or bool(self.value(SLOPE, self.bounds).any())
        self.may_be_flat = not stated.range_dependent and self.value(SLOPE, self.bounds).prod() <= 0

    def value(self, name: str, points: np.ndarray) -> np.ndarray:
        """The value (...) of anything that has a name, at `points` (..., axis)."""
        name = f"{BATHYMETRY}0" if self._first and name == "water_depth_m" else name
        if name in self.names:
            own = points[..., self.names.index(name)]
        else:
            fixed = self._all[name].low if name in self._all else self._stated.get(name, 0.0)
            own = np.full(points.shape[:-1], fixed)
        belief = self.beliefs.get(name)
        return own + self.value(belief.base, points) if isinstance(belief, Increment) else own

    def seabed_m(self, points: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        """The water's depth (..., range) at `ranges_m` (..., range) from the array."""
        seabed, array_m = self._bathymetry, self.environment.water_depth_m
        rise_m = np.tan(np.radians(self.value(SLOPE, points)))[..., None] * ranges_m
        rise_m = rise_m.clip(MOST_RISE[0] * array_m, MOST_RISE[1] * array_m)
        if self.stated.range_dependent:
            rise_m += seabed.at(ranges_m) - array_m
        for name in set(self._relief) - {SLOPE}:
            hat = seabed.range_m, np.arange(len(seabed.range_m)) == int(name[len(BATHYMETRY) :])
            share = np.interp(ranges_m, *hat) - np.interp(0, *hat)
            rise_m += (self.value(name, points) - self._stated[name])[..., None] * share
        # Land is taken for a shoal, which lets next to nothing through.
        return np.maximum(self.value("water_depth_m", points)[..., None] + rise_m, array_m / 30)

    def deepest_m(self, limits: np.ndarray) -> float:
        """The greatest water depth of a source within the `limits` (2, axis)."""
        return float(self.seabed_m(limits[1], self.knots_m.clip(*limits[:, RANGE])).max())

    def source_water_m(self, points: np.ndarray) -> np.ndarray:
        """The water's depth (...) at the source."""
        return self.seabed_m(points, points[..., [RANGE]])[..., 0]

    def possible(self, points: np.ndarray) -> np.ndarray:
        """Whether (...) the source is in the water, or not far under it."""
        return points[..., DEPTH] <= DEEPEST_SOURCE * self.source_water_m(points)

    def clipped(self, points: np.ndarray) -> np.ndarray:
        """The nearest points that are `possible` and within the `bounds`, as far as can be."""
        points = points.clip(*self.bounds)
        deepest_m = np.maximum(DEEPEST_SOURCE * self.source_water_m(points), self.bounds[0, DEPTH])
        points[..., DEPTH] = np.minimum(points[..., DEPTH], deepest_m)
        return points

    def flat_at(self, point: np.ndarray) -> bool:
        """Whether the ocean `may_be_flat`, and is nearly so on the way to `point`."""
        rise = self.source_water_m(point) / self.value("water_depth_m", point) - 1
        return self.may_be_flat and bool(abs(rise) < LEAST_RISE)

    def moved(self, points: np.ndarray, ranges_m: np.ndarray | float) -> np.ndarray:
        """The `points` at other ranges. If the ocean `may_be_flat`, a slope is changed so that the
        source keeps its water depth, and the modes their mean wavenumbers."""
        points = points.copy()
        if self.may_be_flat and SLOPE in self.names:
            rise_m = self.source_water_m(points) - self.value("water_depth_m", points)
            points[..., self.names.index(SLOPE)] = np.degrees(np.arctan2(rise_m, ranges_m))
        points[..., RANGE] = ranges_m
        return points

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """The log density (...) of `points` (..., axis), which is −∞ outside the `bounds`."""
        return self.log_priors(points).sum(-1)

    def log_priors(self, points: np.ndarray) -> np.ndarray:
        """That (..., axis) of each value."""
        beyond = points - np.minimum(np.maximum(points, self.cores[0]), self.cores[1])
        tails = np.log1p(beyond**2 * (0.5 / self._scales**2))
        each = (beyond != 0) * np.log(self._levels) - 1.5 * tails - np.log(self.widths)
        each[~((points >= self.bounds[0]) & (points <= self.bounds[1]))] = -np.inf
        return each

    def pull(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope of `log_prior`, and a curvature that stands for it in Newton's method."""
        beyond = points - np.clip(points, *self.cores)
        stiffness = 3 / (2 * self._scales**2 + beyond**2)
        overall = 2 * np.pi / (self.widths**2 + 2 * np.pi * beyond**2)
        return -stiffness * beyond, np.maximum(overall, np.where(beyond, stiffness / 2, 0))

    def draw(self, count: int, rng: np.random.Generator, power: float = 1.0) -> np.ndarray:
        """A Latin hypercube (count, axis) from the priors, each raised to a `power`."""
        strata = rng.permuted(np.tile(np.arange(count), (len(self.names), 1)), axis=1)
        shares = (strata + rng.random(strata.shape)) / count
        return np.transpose(
            [prior.quantile(row, power) for prior, row in zip(self.priors, shares, strict=True)]
        )

    def explore(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points (count, axis) for a search, with most values near the cores and a few far out."""
        usual, far = self.draw(count, rng, 4), self.draw(count, rng, 0.2)
        return np.where(rng.random(usual.shape) < [p.suspect for p in self.priors], far, usual)

    def places_m(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much further than `range_m` each phone is from the source, and its depth; both are
        (point, phone)."""
        offset_m, tilt_m = (self.value(name, points)[:, None] for name in GEOMETRY[1:3])
        further_m = tilt_m * self._lean
        if "array_bow_m" in self.beliefs:
            further_m += self.value("array_bow_m", points)[:, None] * (1 - 4 * self._lean**2)
        if "bearing_deg" in self.beliefs:
            bearing = self.value("bearing_deg", points)[:, None]
            (x_m, y_m), range_m = self.phones.across_m, points[:, [RANGE]]
            east_m, north_m = (range_m * part(np.radians(bearing)) for part in (np.sin, np.cos))
            further_m += np.hypot(east_m - x_m, north_m - y_m) - range_m
        if "array_pitch_m" in self.beliefs:
            offset_m = offset_m + self.value("array_pitch_m", points)[:, None] * self._along
        return further_m, offset_m + self.phones.depth_m

    def environment_at(
        self, point: np.ndarray, range_m: float = 0, depth_m: float | None = None
    ) -> Environment:
        """The flat ocean with the water of `range_m`, by default as deep as at the array.

        The seabed's changes come first, then named values, and then the water's shapes.
        """
        named = [name for name in self.beliefs if name not in (*POSITION, *GEOMETRY, *self._relief)]
        values = {name: float(self.value(name, point)) for name in named}
        values["water_depth_m"] = depth_m or float(self.value("water_depth_m", point))
        shapes = [
            (shape, values.pop(name))
            for name, shape in self.beliefs.items()
            if isinstance(shape, WaterShape)
        ]
        change_m_s, factor = values.pop(SEABED_CHANGE, 0.0), values.pop(SEABED_GRADIENT, 1.0)
        shift_m, level = values.pop(SHIFT, 0.0), {"water_depth_m": values["water_depth_m"]}
        environment = self.stated.model_copy(update=level).at(range_m)
        if change_m_s or factor != 1:
            environment = with_seabed(environment, change_m_s, factor)
        environment = environment.with_values(values)
        return _with_shapes(environment, shapes, shift_m) if shapes or shift_m else environment

    def transect_at(self, point: np.ndarray) -> Environment:
        """The whole ocean, which may change with range."""
        fields, knots_m = dict(vars(self.environment_at(point))), self.knots_m
        if len(self.stated.waters) > 1:
            fields["water"] = [
                WaterAtRange(range_m=range_m, **vars(self.environment_at(point, range_m).water))
                for range_m in self.stated.waters
            ]
        if rise := np.tan(np.radians(self.value(SLOPE, point))):
            level_m = MOST_RISE[int(rise > 0)] * self.environment.water_depth_m / rise
            knots_m = np.union1d(knots_m, min(level_m, self.farthest_m))
        if np.ptp(depths_m := self.seabed_m(point, knots_m)):
            fields["water_depth_m"] = Bathymetry(range_m=knots_m, depth_m=depths_m)
        return Environment.parse(fields)


def named_values(stated: Environment) -> dict[str, float]:
    """All that may be unknown besides the position and the water's shapes, as it is stated."""
    flat, several = stated.at(0).named_values(), len(stated.waters) > 1
    values = dict.fromkeys([*GEOMETRY, SHIFT, *[SLOPE] * stated.can_slope], 0.0)
    if stated.sediments or not isinstance(stated.bottom, str):
        values |= {SEABED_CHANGE: 0.0, SEABED_GRADIENT: 1.0}
    values |= {name: x for name, x in flat.items() if not (several and name.startswith("water."))}
    return values | {name: x for name, x in stated.named_values().items() if BATHYMETRY in name}


def with_seabed(environment: Environment, change_m_s: float, factor: float) -> Environment:
    """Every speed of the seabed changed alike, and its excess over the top's multiplied by
    `factor`. Shear speed keeps its ratio to that of sound."""
    parts: list[Any] = [*environment.sediments, environment.bottom]
    top_m_s = np.ravel(parts[0].sound_speed_m_s)[0].item()

    def moved(speed_m_s: float) -> float:
        return speed_m_s + change_m_s + (factor - 1) * max(speed_m_s - top_m_s, 0)

    sediments = tuple(
        layer.model_copy(update={SPEED: tuple(map(moved, layer.sound_speed_m_s))})
        for layer in environment.sediments
    )
    if not isinstance(bottom := environment.bottom, str):
        speed_m_s = moved(bottom.sound_speed_m_s)
        shear_m_s = bottom.shear_speed_m_s * speed_m_s / bottom.sound_speed_m_s
        update = {SPEED: speed_m_s, "shear_speed_m_s": shear_m_s and max(shear_m_s, MIN_SHEAR_M_S)}
        bottom = bottom.model_copy(update=update)
    return environment.model_copy(update={"sediments": sediments, "bottom": bottom})


def _with_shapes(
    environment: Environment, shapes: list[tuple[WaterShape, float]], shift_m: float
) -> Environment:
    """The water's profile, moved down by `shift_m`, with the shapes added on their own depths."""
    water, count = environment.water, len(environment.water.sound_speed_m_s)
    own_m = np.array(water.depth_m or np.linspace(0, environment.water_depth_m, count))
    depths_m = np.concatenate([[0], own_m + shift_m, *(shape.depth_m for shape, _ in shapes)])
    depths_m = np.unique(depths_m.clip(0).round(6))
    from_m = (depths_m - shift_m).clip(0)
    speeds = np.interp(from_m, own_m, water.sound_speed_m_s)
    if environment.interpolation != "linear":
        wet = from_m <= environment.water_depth_m
        speeds[wet] = environment.sound_speed_m_s(from_m[wet])
    for shape, multiple in shapes:
        speeds += multiple * np.interp(depths_m, shape.depth_m, shape.change_m_s)
    update = {"depth_m": depths_m, SPEED: speeds}
    if len(loss := water.attenuation_db_per_wavelength) > 1:
        update[LOSS] = np.interp(depths_m, own_m, loss)
    water = water.model_copy(update={key: tuple(row.tolist()) for key, row in update.items()})
    return environment.model_copy(update={"water": water})
