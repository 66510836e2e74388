"""Cheap replicas in an ocean that changes with range: adiabatic or coupled trapped modes."""

import math
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pingfield.errors import InputError
from pingfield.ocean.environment import MIN_THICKNESS_M, Bathymetry, Environment
from pingfield.ocean.modes import Modes, solve_modes
from pingfield.ocean.profile import Complexes, Floats

MAX_STATIONS = 5000
MAX_COUPLING_VALUES = 2**26
_SPACING = 0.15  # Wavelengths of water depth between stations: half a radian of a steep mode.
_SPEED_SPACING = 2.0  # The change in the water between stations, as (k·depth/π)² Δc/c.
_TAIL = 3  # Wavelengths of the half-space in an overlap integral.
_ROUGH = 0.01  # Modes couple once a mean mode has scattered this share of its power.


class _Path(NamedTuple):
    """Steps from range 0 outwards, none of which passes a station."""

    ranges_m: Floats
    """(steps + 1,)"""
    places: Floats
    """(steps + 1,) in stations, from the first of `stations`."""
    stations: range
    k_per_m: Complexes
    """(steps + 1, modes)"""
    lower: NDArray[np.intp]
    """(steps,) the station on each step's lower side, from the first."""
    trapped: NDArray[np.bool_]
    """(steps, modes)"""

    @property
    def turns(self) -> Complexes:
        """∫k dr (steps, modes) over each step."""
        return (self.k_per_m[1:] + self.k_per_m[:-1]) / 2 * np.diff(self.ranges_m)[:, None]


class LocalModes:
    """The trapped modes along an ocean at one frequency, and the field of far sources at range 0.

    p(z) = √(2π/r) exp(−iπ/4) / ρ(zₛ) · Σₘₙ ψₘ(0, z) Uₙₘ(r) ψₙ(r, zₛ) / √kₙ(r)

    For adiabatic modes U is diagonal, exp(−i∫k dr). For coupled ones dU/dr = (−ik + C) U, where
    Cₘₙ = ∫ ψₙ ∂ψₘ/∂r / ρ dz, made antisymmetric so that it conserves energy.

    Modes are solved at stations, when first needed, and interpolated between them. Under one water
    profile the stations are water depths, so any other `bathymetry` from the same depth at range 0
    reuses them: keep one `LocalModes` for a search over slopes. A flat ocean takes one solve.
    """

    def __init__(self, environment: Environment, frequency_hz: float) -> None:
        self.environment, self.frequency_hz = environment, frequency_hz
        self.modes = solve_modes(environment.at(0), frequency_hz)
        """The modes at range 0."""
        if not len(self.modes):
            raise InputError(f"no mode is trapped at {frequency_hz:g} Hz in this environment")
        self._ocean = self.modes.environment
        self._spacing_m = _SPACING * min(self._ocean.water.sound_speed_m_s) / frequency_hz
        self._solved, self._signs = {0: self.modes}, {0: np.ones(len(self.modes))}
        self._couplings: dict[int, Floats] = {}
        self._shapes: tuple[Floats, dict[int, Complexes]] = np.empty(0), {}

    def pressure(
        self,
        phone_depths_m: ArrayLike,
        ranges_m: ArrayLike,
        source_depths_m: ArrayLike,
        bathymetry: Bathymetry | None = None,
        coupled: bool | None = None,
    ) -> Complexes:
        """Pressure (ranges, source depths, phones) on phones at range 0. See `amplitudes`."""
        amplitudes = self.amplitudes(ranges_m, source_depths_m, bathymetry, coupled)
        return amplitudes @ self.modes.shapes(phone_depths_m).T

    def amplitudes(
        self,
        ranges_m: ArrayLike,
        source_depths_m: ArrayLike,
        bathymetry: Bathymetry | None = None,
        coupled: bool | None = None,
    ) -> Complexes:
        """How much of each of `modes` (ranges, source depths, modes) a source brings to range 0.

        `bathymetry` replaces the environment's. By default the modes are `coupled` if the ocean
        `is_rough` out to the farthest range. A source may lie under the seabed.
        """
        ranges, depths = _checked(ranges_m), np.asarray(source_depths_m, float).ravel()
        path, count = self._path(ranges, bathymetry), len(self.modes)
        ends = path.ranges_m.searchsorted(ranges)
        far = self._far_shapes(path, ends, depths)
        far *= np.sqrt(-2j * np.pi / (path.k_per_m[ends] * ranges[:, None]))[:, None]
        if self.environment.range_dependent or bathymetry:
            seabed_m = (bathymetry or self.environment.bathymetry).at(ranges)[:, None]
            depths = np.where(depths > seabed_m, depths - seabed_m + self._ocean.water_depth_m, 0)
        far /= self._ocean.density_g_cm3(depths)[..., None]
        if not (self._is_rough(path) if coupled is None else coupled):
            carried = np.cumprod(np.exp(-1j * path.turns) * path.trapped, 0)
            return far[..., :count] * carried[ends - 1, None, :count]
        result = np.empty((len(ranges), far.shape[1], count), complex)
        identity = np.eye(far.shape[2])
        carried = identity[:, :count]
        each = zip(path.turns, np.diff(path.places), path.lower, path.trapped, strict=True)
        for step, (turn, move, lower, trapped) in enumerate(each, 1):
            half = (np.exp(-0.5j * turn) * trapped)[:, None]
            carried = half * carried
            if move:
                # The first term of Magnus's series, which averages the modes' beats over the step.
                beats = np.sinc((turn.real[:, None] - turn.real) / (2 * np.pi))
                mixing = self._coupling(path.stations[lower], len(turn)) * beats * (move / 2)
                carried = np.linalg.solve(identity - mixing, identity + mixing) @ carried
            carried = half * carried
            result[ends == step] = far[ends == step] @ carried
        return result

    def phases(self, ranges_m: ArrayLike, bathymetry: Bathymetry | None = None) -> Complexes:
        """∫k dr (ranges, modes) of each of `modes`, unwrapped. Its slope in ω is a travel time."""
        path = self._path(ranges := _checked(ranges_m), bathymetry)
        return path.turns.cumsum(0)[path.ranges_m.searchsorted(ranges) - 1, : len(self.modes)]

    def is_rough(self, farthest_m: float, bathymetry: Bathymetry | None = None) -> bool:
        """Whether adiabatic modes fail: at some range, they have scattered 1% of their power."""
        return self._is_rough(self._path(_checked(farthest_m), bathymetry))

    def _is_rough(self, path: _Path) -> bool:
        """By first-order scattering between neighbours, ∫ C exp(i∫Δk dr) dr."""
        if len(path.stations) == 1:
            return False
        size = path.k_per_m.shape[1]
        coupling = np.array([self._coupling(n, size).diagonal(1) for n in path.stations[:-1]])
        beats = np.diff(path.turns.real)
        scattered = coupling[path.lower.clip(max=len(coupling) - 1)] * np.diff(path.places)[:, None]
        scattered = scattered * np.sinc(beats / (2 * np.pi))
        scattered = (scattered * np.exp(1j * (beats.cumsum(0) - beats / 2))).cumsum(0)
        shares = 2 * (abs(scattered) ** 2).sum(1) / path.trapped.sum(1).clip(1)
        return bool(shares.max() > _ROUGH)

    def _path(self, ranges_m: Floats, bathymetry: Bathymetry | None) -> _Path:
        farthest_m, depth_m = ranges_m.max(), self._ocean.water_depth_m
        if bathymetry:
            if len(self.environment.waters) > 1 or not math.isclose(bathymetry.at(0), depth_m):
                raise InputError("another bathymetry needs one water profile and the same start")
            Environment.parse(vars(self._ocean) | {"water_depth_m": bathymetry})
        if len(self.environment.waters) > 1:
            knots, places = self._stations_along
            ends = np.r_[knots[knots < farthest_m], farthest_m]
            knots, places = ends, np.asarray(np.interp(ends, knots, places))
        else:
            knots, depths = (bathymetry or self.environment.bathymetry).between(0, farthest_m)
            places = (depths - depths[0]) / self._spacing_m
        stations = range(math.floor(places.min()), math.ceil(places.max()) + 1)
        if len(stations) > max(1, min(MAX_STATIONS, MAX_COUPLING_VALUES / len(self.modes) ** 2)):
            raise InputError(
                f"at {self.frequency_hz:g} Hz this ocean needs {len(self.modes)} modes at each of "
                f"{len(stations)} ranges; the limits are {MAX_STATIONS} ranges, and "
                f"{MAX_COUPLING_VALUES:.2g} for ranges × modes²"
            )
        crossings = [
            near + (far - near) * (np.arange(math.ceil(min(a, b)), max(a, b)) - a) / (b - a)
            for (near, far), (a, b) in zip(pairwise(knots), pairwise(places), strict=True)
            if a != b
        ]
        steps_m = np.unique(np.concatenate([knots, ranges_m, *crossings]).clip(0, farthest_m))
        places = np.interp(steps_m, knots, places) - stations[0]
        counts = np.array([len(self._station(n)) for n in stations])
        # A mode that is not trapped has the wavenumber at which it was cut off.
        cut_off = 2 * np.pi * self.frequency_hz / self._ocean.trapping_speed_m_s
        table = np.full((len(stations), counts.max()), cut_off, complex)
        for row, n in zip(table, stations, strict=True):
            row[: len(self._station(n))] = self._station(n).k_per_m
        lower, middle = places.astype(int), (places[1:] + places[:-1]) / 2
        k = table[lower] + (places % 1)[:, None] * np.diff(table, axis=0, append=0)[lower]
        most = np.maximum(counts[middle.astype(int)], counts[np.ceil(middle).astype(int)])
        trapped = np.arange(counts.max()) < most[:, None]
        return _Path(steps_m, places, stations, k, middle.astype(int), trapped)

    @cached_property
    def _stations_along(self) -> tuple[Floats, Floats]:
        """Where the water changes, stations lie along the range: knots, and their places."""
        environment = self.environment
        knots = np.unique([0, *environment.bathymetry.range_m, *environment.waters])
        depths_m = environment.bathymetry.at(knots)
        probes_m = np.linspace(0, depths_m.max(), 200)
        deep = environment.model_copy(update={"water_depth_m": depths_m.max()})
        speeds = np.array([deep.at(r).sound_speed_m_s(probes_m) for r in environment.waters])
        # A change Δc/c mixes neighbouring modes by about (k·depth/π)² Δc/c.
        half_waves = 2 * _SPACING * depths_m.max() / self._spacing_m
        changes = half_waves**2 * np.ptp(np.diff(np.log(speeds), axis=0), axis=1) / _SPEED_SPACING
        places = np.interp(knots, list(environment.waters), np.r_[0, np.ceil(changes + 1).cumsum()])
        moves = np.diff(places) + abs(np.diff(depths_m)) / self._spacing_m
        # Stations fall on the knots, unless those lie closer than stations need to.
        places = np.r_[0, np.where(moves > 0.5, np.ceil(moves), moves).cumsum()]
        return knots, np.where(places == places[-1], np.ceil(places), places)

    def _station(self, number: int) -> Modes:
        if number not in self._solved:
            if len(self.environment.waters) > 1:
                ocean = self.environment.at(np.interp(number, *self._stations_along[::-1]))
            else:
                depth_m = max(self._ocean.water_depth_m + number * self._spacing_m, MIN_THICKNESS_M)
                ocean = self._ocean.model_copy(update={"water_depth_m": depth_m})
            self._solved[number] = solve_modes(ocean, self.frequency_hz)
        return self._solved[number]

    def _link(self, number: int) -> None:
        """Find the signs and couplings from station 0 to this one, by overlap integrals."""
        if number in self._signs:
            return
        way = 1 if number > 0 else -1
        near, step_m = max(self._signs, key=lambda n: n * way), self._spacing_m
        known = self._sampled(near) * self._signs[near]
        for far in range(near + way, number + way, way):
            new = self._sampled(far)
            rows, size = min(len(known), len(new)), max(known.shape[1], new.shape[1])
            overlap = np.zeros((size, size))
            overlap[: new.shape[1], : known.shape[1]] = (new[:rows].T @ known[:rows]).real * step_m
            signs = np.where(overlap.diagonal() < 0, -1.0, 1.0)
            overlap *= signs[:, None]
            self._couplings[min(far, far - way)] = way * (overlap - overlap.T) / 2
            self._signs[far] = signs[: new.shape[1]]
            known = new * self._signs[far]

    def _sampled(self, number: int) -> Complexes:
        """ψ/√ρ (depths, modes) in cells on whose edges the seabed lies, if stations are depths."""
        modes, step_m = self._station(number), self._spacing_m
        first_m = (self._ocean.water_depth_m - step_m / 2) % step_m
        last_m = modes.environment.interfaces_m[-1] + _TAIL / _SPACING * step_m
        depths_m = np.arange(first_m, last_m, step_m)
        return modes.shapes(depths_m) / np.sqrt(modes.environment.density_g_cm3(depths_m))[:, None]

    def _coupling(self, lower: int, size: int) -> Floats:
        """∫C dr (size, size) from a station to the next."""
        self._link(lower + (lower >= 0))
        found, padded = self._couplings[lower], np.zeros((size, size))
        padded[: len(found), : len(found)] = found
        return padded

    def _far_shapes(self, path: _Path, ends: NDArray[np.intp], depths_m: Floats) -> Complexes:
        """ψ (ranges, depths, modes) at the ends of some steps. The latest depths' are kept."""
        if not np.array_equal(depths_m, self._shapes[0]):
            self._shapes = depths_m.copy(), {}
        kept, places = self._shapes[1], path.places[ends]
        result = np.zeros((len(ends), len(depths_m), path.k_per_m.shape[1]), complex)
        for index in np.unique([np.floor(places), np.ceil(places)]).astype(int).tolist():
            if (number := path.stations[index]) not in kept:
                self._link(number)
                kept[number] = self._station(number).shapes(depths_m) * self._signs[number]
            weights = 1 - abs(places - index)
            near = weights > 0
            result[near, :, : kept[number].shape[1]] += weights[near, None, None] * kept[number]
        return result


def _checked(ranges_m: ArrayLike) -> Floats:
    ranges = np.asarray(ranges_m, float).ravel()
    if not (len(ranges) and 0 < ranges.min() <= ranges.max() < np.inf):
        raise InputError("ranges must be positive and finite")
    return ranges
