"""Named unknowns, and the source, array and ocean that any values of them stand for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pingfield.inference.priors import (
    SEABED_CHANGE,
    SEABED_GRADIENT,
    Belief,
    Increment,
    Prior,
    WaterShape,
)
from pingfield.ocean import Environment
from pingfield.ocean.environment import MIN_SHEAR_M_S

RANGE, DEPTH = 0, 1
POSITION = ("range_m", "depth_m")
GEOMETRY = ("bearing_deg", "array_offset_m", "array_tilt_m", "array_bow_m")
SPEED, LOSS = "sound_speed_m_s", "attenuation_db_per_wavelength"
# A range or depth that is known keeps its axis, this wide.
KNOWN_M = 1e-6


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
    `GEOMETRY`, and then those of the ocean, which are the columns `ocean`.

    `beliefs` may name the position, the geometry, any of the environment's `named_values`, the
    seabed's changes of `default_priors`, and water shapes under any other name. A prior with
    equal ends fixes a value. The column of an `Increment` holds the increment itself.
    """

    def __init__(
        self, environment: Environment, phones: Phones, beliefs: Mapping[str, Belief]
    ) -> None:
        self.environment, self.phones, self.beliefs = environment, phones, dict(beliefs)
        self._all = {name: b if isinstance(b, Prior) else b.prior for name, b in beliefs.items()}
        free = [name for name, prior in self._all.items() if prior.low < prior.high]
        geometry = [*POSITION, *(name for name in GEOMETRY if name in free)]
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
        self._stated = environment.named_values()
        depths_m = phones.depth_m
        self._lean = (depths_m.min() + depths_m.max() - 2 * depths_m) / (2 * np.ptp(depths_m) or 1)

    def value(self, name: str, points: np.ndarray) -> np.ndarray:
        """The value (...) of anything that has a name, at `points` (..., axis)."""
        if name in self.names:
            own = points[..., self.names.index(name)]
        else:
            fixed = self._all[name].low if name in self._all else self._stated.get(name, 0.0)
            own = np.full(points.shape[:-1], fixed)
        belief = self.beliefs.get(name)
        return own + self.value(belief.base, points) if isinstance(belief, Increment) else own

    def log_prior(self, points: np.ndarray) -> np.ndarray:
        """The log density (...) of `points` (..., axis), which is −∞ outside the `bounds`."""
        beyond = points - np.minimum(np.maximum(points, self.cores[0]), self.cores[1])
        tails = np.log1p(beyond**2 * (0.5 / self._scales**2))
        each = (beyond != 0) * np.log(self._levels) - 1.5 * tails - np.log(self.widths)
        each[~((points >= self.bounds[0]) & (points <= self.bounds[1]))] = -np.inf
        return each @ np.ones(len(self.names))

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
        return further_m, offset_m + self.phones.depth_m

    def environment_at(self, point: np.ndarray) -> Environment:
        """The seabed's changes come first, then named values, and then the water's shapes."""
        named = [name for name in self.beliefs if name not in (*POSITION, *GEOMETRY)]
        values = {name: float(self.value(name, point)) for name in named}
        shapes = [
            (shape, values.pop(name))
            for name, shape in self.beliefs.items()
            if isinstance(shape, WaterShape)
        ]
        change_m_s, factor = values.pop(SEABED_CHANGE, 0.0), values.pop(SEABED_GRADIENT, 1.0)
        environment = self.environment
        if change_m_s or factor != 1:
            environment = _with_seabed(environment, change_m_s, factor)
        environment = environment.with_values(values)
        return _with_shapes(environment, shapes) if shapes else environment


def _with_seabed(environment: Environment, change_m_s: float, factor: float) -> Environment:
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


def _with_shapes(environment: Environment, shapes: list[tuple[WaterShape, float]]) -> Environment:
    """The water's profile on its own depths and those of the shapes, with the shapes added."""
    water, count = environment.water, len(environment.water.sound_speed_m_s)
    own_m = np.array(water.depth_m or np.linspace(0, environment.water_depth_m, count))
    depths_m = np.unique(np.concatenate([own_m, *(s.depth_m for s, _ in shapes)]).round(6))
    speeds = np.interp(depths_m, own_m, water.sound_speed_m_s)
    if environment.interpolation != "linear":
        wet = depths_m <= environment.water_depth_m
        speeds[wet] = environment.sound_speed_m_s(depths_m[wet])
    for shape, multiple in shapes:
        speeds += multiple * np.interp(depths_m, shape.depth_m, shape.change_m_s)
    update = {"depth_m": depths_m, SPEED: speeds}
    if len(loss := water.attenuation_db_per_wavelength) > 1:
        update[LOSS] = np.interp(depths_m, own_m, loss)
    water = water.model_copy(update={key: tuple(row.tolist()) for key, row in update.items()})
    return environment.model_copy(update={"water": water})
