"""What is believed of each unknown beforehand, and the defaults of `locate`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pingfield.ocean import Environment

Span = tuple[float, float]

SEABED = SEABED_CHANGE, SEABED_GRADIENT = "seabed_speed_change_m_s", "seabed_gradient_factor"
SLOPE, SHIFT = "seabed_slope_deg", "thermocline_shift_m"
# Without gas, the softest mud is about this much slower than the water over it.
SLOWEST_MUD = 0.97
WATER_SHAPES = 4
WATER_ERROR_M_S = 1.1


@dataclass(frozen=True)
class Prior:
    """A density from `low` to `high` that is flat in its `core`.

    At a distance d beyond the core it is `level` · (1 + d²/2`scale`²)^−3/2 times as high: Student's
    tail with two degrees of freedom, which good data can climb a long way. A search tries the
    tails in a share `suspect` of its draws.
    """

    low: float
    high: float
    core: Span
    scale: float = np.inf
    level: float = 1.0
    suspect: float = 0.2

    @classmethod
    def uniform(cls, low: float, high: float) -> Self:
        return cls(low, high, (low, high))

    @classmethod
    def about(cls, centre: float, flat: float, scale: float, reach: float) -> Self:
        """Flat within `flat` of the centre, and zero beyond `reach`."""
        return cls(centre - reach, centre + reach, (centre - flat, centre + flat), scale)

    @classmethod
    def box(cls, core: Span, limits: Span, outside: float) -> Self:
        """Uniform in `core`, but for a chance `outside` of lying elsewhere within `limits`."""
        low, high = min(core[0], limits[0]), max(core[1], limits[1])
        inside, beyond = core[1] - core[0], (high - low) - (core[1] - core[0])
        if not (inside and beyond):
            return cls.uniform(*core)
        return cls(low, high, core, level=min(1, outside / (1 - outside) * inside / beyond))

    def shape(self, values: np.ndarray) -> np.ndarray:
        """The density over that in the core."""
        beyond = values - np.clip(values, *self.core)
        return np.where(beyond, self.level, 1) * (1 + (beyond / self.scale) ** 2 / 2) ** -1.5

    def quantile(self, shares: np.ndarray, power: float = 1.0) -> np.ndarray:
        """Of the density raised to a `power`. One below 1 visits the tails more often."""
        edges, heights = self._steps
        total = np.r_[0, np.cumsum(np.diff(edges) * heights**power)]
        return np.interp(shares, total / total[-1], edges)

    @cached_property
    def width(self) -> float:
        """The integral of `shape`."""
        edges, heights = self._steps
        return float(np.diff(edges) @ heights)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        outwards = np.linspace(0, 1, 200) ** 2
        below = self.core[0] + (self.low - self.core[0]) * outwards[::-1]
        edges = np.r_[below, self.core[1] + (self.high - self.core[1]) * outwards]
        return edges, self.shape((edges[1:] + edges[:-1]) / 2)


@dataclass(frozen=True)
class WaterShape:
    """An unknown multiple of `change_m_s` at `depth_m`, added to the water's sound speed."""

    prior: Prior
    depth_m: np.ndarray
    change_m_s: np.ndarray


@dataclass(frozen=True)
class Increment:
    """A value that exceeds the one named `base` by an amount with this `prior`."""

    base: str
    prior: Prior


Belief = Prior | WaterShape | Increment


def default_priors(stated: Environment, height_m: float, length_m: float) -> dict[str, Belief]:
    """What is seldom known exactly of an ocean, and of an array of this height and horizontal
    length: narrow cores with wide tails."""
    environment = stated.at(0)
    depth_m, degree = environment.water_depth_m, np.tan(np.radians(1))
    margin_m = min(0.02 * depth_m, 3.0)
    priors: dict[str, Belief] = {
        "water_depth_m": Prior.about(depth_m, 0.7 * margin_m, 0.15 * margin_m, 4 * margin_m),
        "array_offset_m": Prior.about(0, 0.7, 0.2, min(5, depth_m / 4)),
    }
    for name, span_m in ("array_tilt_m", height_m), ("array_pitch_m", length_m):
        if degree_m := degree * span_m:
            angle = Prior.about(0, degree_m / 2, 0.7 * degree_m, 12 * degree_m)
            reach_m = min(angle.high, max(depth_m / 2, degree_m))
            priors[name] = replace(angle, low=-reach_m, high=reach_m, suspect=0.5)
    # A slope is modelled in the trapped modes, and a slow bottom leaves too few of those.
    traps = environment.trapping_speed_m_s > max(environment.water.sound_speed_m_s)
    if stated.can_slope and traps:
        # A third of seabeds are as flat as stated, and the rest may slope by anything. One that is
        # stated along the path has been surveyed.
        unstated = Prior(-1.5, 1.5, (-0.01, 0.01), 0.25, 0.05, suspect=0.4)
        priors[SLOPE] = Prior.about(0, 0.01, 0.01, 0.05) if stated.range_dependent else unstated
    seabed = [speed for layer in environment.sediments for speed in layer.sound_speed_m_s]
    if not isinstance(environment.bottom, str):
        seabed.append(environment.bottom.sound_speed_m_s)
    if seabed:
        reach_m_s = 0.1 * min(seabed)
        slowest_m_s = SLOWEST_MUD * environment.sound_speed_m_s(depth_m).item()
        fall_m_s = np.clip(seabed[0] - slowest_m_s, reach_m_s / 10, reach_m_s)
        priors[SEABED_CHANGE] = Prior(-fall_m_s, reach_m_s, (0, 0), 0.006 * seabed[0], suspect=0.7)
    if seabed and max(seabed) > seabed[0]:
        priors[SEABED_GRADIENT] = Prior(0.1, 1.9, (1, 1), 0.12, suspect=0.7)
    if np.ptp(environment.water.sound_speed_m_s):
        priors[SHIFT] = replace(Prior.about(0, 0, 0.8, min(10, depth_m / 8)), suspect=0.4)
    for number, shape in enumerate(_water_shapes(environment), start=1):
        priors[f"water_shape_{number}_m_s"] = shape
    return priors


def _water_shapes(environment: Environment) -> list[WaterShape]:
    """The leading eigenvectors of a smooth error in the profile, each with a peak of 1 m/s.

    The error is up to three times as large where the profile is steep, as in a thermocline. Its
    mean is left out, since a change of all speeds by 1 m/s moves the source by under 0.1%.
    """
    fractions = np.linspace(0, 1, 33)
    depths_m = fractions * environment.water_depth_m
    alike = np.exp(-0.5 * (np.subtract.outer(fractions, fractions) / 0.12) ** 2)
    steepness = alike @ abs(np.gradient(environment.sound_speed_m_s(depths_m)))
    size_m_s = WATER_ERROR_M_S * (1 + 2 * steepness / (steepness.max() + 1)) / 2
    centred = (np.eye(len(fractions)) - 1 / len(fractions)) * size_m_s
    variances, vectors = np.linalg.eigh(centred @ alike @ centred.T)
    shapes = []
    for variance, vector in zip(variances[::-1], vectors.T[::-1][:WATER_SHAPES], strict=False):
        peak = vector[abs(vector).argmax()]
        scale_m_s = float(np.sqrt(variance) * abs(peak))
        prior = Prior.about(0, 0, scale_m_s, 12 * scale_m_s)
        shapes.append(WaterShape(prior, depths_m[::2], vector[::2] / peak))
    return shapes
