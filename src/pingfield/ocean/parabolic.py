"""The whole field of an ocean that changes with range, by an energy-conserving parabolic equation.

With K² = ρ ∂z (1/ρ) ∂z + ω²/c², the pressure is √(2π/r) exp(−iπ/4) K^(−1/2) u. The field u starts
as a point source, and a step Δ multiplies it by exp(−iKΔ). Between steps the mesh moves with the
seabed, and u/√ρ is carried over to it unchanged, which conserves the flux of energy.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

from pingfield.errors import InputError
from pingfield.ocean import marching
from pingfield.ocean.column import Column
from pingfield.ocean.environment import Environment
from pingfield.ocean.field import check_size, decibels, pressure
from pingfield.ocean.marching import ORDER, Receivers, Sections, rational
from pingfield.ocean.profile import Complexes, Floats
from pingfield.ocean.whole_field import solve_whole_field, with_half_space_to

MAX_NODES = 200_000
MAX_NODE_STEPS = 2e9

# Lengths are in wavelengths.
_ELEMENT = 2.0  # The longest.
_STEP = 2.0  # The longest.
_RISE = 0.015  # The most that the seabed rises in a step, unless that is the shortest.
_SHALLOW = 5  # In less water than this, the rise is smaller in proportion.
_SHORTEST = 1 / 16  # The interpolant of a shorter step is ill-conditioned.
_THINNEST = 1e-3  # Of the water, on land.
_MARGIN = 0.2  # Of half-space between the deepest phone and the absorber.
_ABSORBING = 0.7 * np.exp(-0.25j * np.pi), 4  # The first element, and the growth of the next.
_FEWEST = 4  # Elements in the water, for the kinks of its profile.
_CELLS = 16  # In an element, over each of which the sound speed is averaged.
_NEAR = 10  # In depths of the water and sediments. By then, sound steeper than 60° has died away.
_NEAR_STEPS = 30  # The same for the evanescent waves, which each step damps by a third or more.
_DEPTHS = 128  # In an average over the water.
_BLOCK = 2**15  # Nodes × steps that are assembled at once.
_SQUARED_SINES = {
    False: np.array([0.1, 0, -0.1, -0.23, -0.4, -0.6, -0.8, -1.3 - 0.3j]) - 0.02j,
    True: np.array([0.08, -0.1, -0.4, -0.7, -0.86, -0.93, -0.97, -1.3 - 0.3j]) - 0.005j,
}
"""The values of K²/k₀² − 1 at which a step is exact. Far from them, it damps.

They reach 65°, or 80° if the seabed reflects steep paths, which needs steps half as long.
"""
_SHIFTS = np.array([-6, -4, -2.2, -0.7, 0.7, 2.2, 4, 6]) - 1j
"""The values of x at which the mesh's move, exp(−ix), is exact."""


def solve_pressure(
    environment: Environment,
    frequency_hz: float,
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
) -> Complexes:
    """The whole field (ranges, source depths, phones) in any ocean, of sources at range 0.

    A source gives 1 at 1 m. `phone_depths_m` is (phones,) or (ranges, phones), and may reach into
    the seabed. A flat ocean is solved by `solve_whole_field`, and any other is marched. The march
    damps the steepest paths and the evanescent waves, so near the source they are taken from the
    flat ocean at range 0: the difference between its exact field and its marched one is added.
    """
    ranges, sources = (np.asarray(x, float).ravel() for x in (ranges_m, source_depths_m))
    phones = np.atleast_2d(np.asarray(phone_depths_m, float))
    if not (len(ranges) and len(sources) and phones.size):
        raise InputError("give at least one range, one source depth and one phone depth")
    if phones.ndim > 2 or len(phones) not in (1, len(ranges)):
        raise InputError("give one list of phone depths, or one for each range")
    if not 0 < ranges.min() <= ranges.max() < np.inf:
        raise InputError("ranges must be positive and finite")
    every = np.r_[phones.ravel(), sources]
    if not 0 <= every.min() <= every.max() < np.inf:
        raise InputError("depths must be finite, and none above the surface")
    check_size(len(ranges), len(sources), phones.shape[1])
    flat = environment.at(0)
    if not environment.range_dependent:
        return _exact(flat, frequency_hz, phones, ranges, sources)

    mesh = MovingMesh(environment, frequency_hz, ranges.max(), every.max())
    near_m = _NEAR * flat.interfaces_m[-1] + _NEAR_STEPS * mesh.step_m
    near, missing = np.flatnonzero(ranges < near_m), 0 * sources[:, None]
    if len(near):
        places = phones[near] if len(phones) > 1 else phones, ranges[near], sources
        missing = _exact(flat, frequency_hz, *places) - mesh.pressure(flat, *places)
    field = mesh.pressure(environment, phones, ranges, sources)
    field[near] += np.minimum(2 - 2 * ranges[near] / near_m, 1)[:, None, None] * missing
    return field


def depth_averaged_loss_along(
    environment: Environment, frequency_hz: float, ranges_m: Floats, source_depths_m: ArrayLike
) -> Floats:
    """Loss in dB re 1 m (ranges, source depths) of the mean intensity in the water at each range.

    Modes are orthogonal, so this has none of their interference, and is smooth in range.
    """
    water_m = environment.bathymetry.at(ranges_m)[:, None]
    depths_m = water_m * (np.arange(_DEPTHS) + 0.5) / _DEPTHS
    field = solve_pressure(environment, frequency_hz, depths_m, ranges_m, source_depths_m)
    return decibels((abs(field) ** 2).mean(-1).clip(1e-100))  # On land there is none.


def _exact(
    flat: Environment, frequency_hz: float, phones_m: Floats, ranges_m: Floats, sources_m: Floats
) -> Complexes:
    deepest_m = max(phones_m.max(), sources_m.max())
    whole = solve_whole_field(flat, frequency_hz, ranges_m.min(), deepest_m)
    if len(phones_m) == 1:
        return pressure(whole, phones_m, ranges_m, sources_m)
    field = np.empty((len(ranges_m), len(sources_m), phones_m.shape[1]), complex)
    for rows in np.array_split(ranges_m.argsort(), min(len(ranges_m), phones_m.size // 256 + 1)):
        depths_m, which = np.unique(phones_m[rows], return_inverse=True)
        every = pressure(whole, depths_m, ranges_m[rows], sources_m)
        field[rows] = np.take_along_axis(every, which[:, None], -1)
    return field


@cache
def _rules(step: float, steep: bool) -> Complexes:
    """Poles and residues (rules, 2, poles): a step of so many wavelengths, its halves, a shift."""
    points = _SQUARED_SINES[steep]
    lengths = step / 2 ** np.arange(math.log2(step / _SHORTEST) + 1)
    steps = [rational(points, _turned(points, length)) for length in lengths]
    return np.array([*steps, rational(_SHIFTS, np.exp(-1j * _SHIFTS))])


def _turned(x: Complexes, wavelengths: Any) -> Complexes:
    """exp(−i(K − k₀)r), for x = K²/k₀² − 1."""
    return np.exp(-2j * np.pi * wavelengths * (np.sqrt(1 + x) - 1))


class MovingMesh:
    """Elements that stretch with the water, move with the sediments, and end in an absorber.

    The absorber is the half-space along a complex depth, on which outgoing waves decay.
    """

    def __init__(
        self, environment: Environment, frequency_hz: float, farthest_m: float, deepest_m: float
    ) -> None:
        self.frequency_hz, self.deepest_m = frequency_hz, deepest_m
        bottom: Any = environment.bottom
        slowest = min(min(water.sound_speed_m_s) for water in environment.waters.values())
        Column.of(environment.at(0), frequency_hz)  # Refuses an impossible frequency.
        self.wavelength_m = wavelength_m = slowest / frequency_hz
        # Rock reflects paths steeper than 45°, and a gassy sediment reflects them all.
        speeds = np.hstack([part.sound_speed_m_s for part in (*environment.sediments, bottom)])
        fastest = float(speeds.max()) if 2**0.5 * speeds.min() > slowest else math.inf
        self.steep = fastest >= 2**0.5 * slowest
        self.step = _STEP / 2 if self.steep else _STEP
        self.step_m, self.thinnest_m = self.step * wavelength_m, _THINNEST * wavelength_m

        depths_m = environment.bathymetry.between(0, farthest_m + self.step_m)[1]
        self.water_m = max(depths_m.max(), self.thinnest_m)
        self.rise_m = _RISE * min(wavelength_m, self.water_m / _SHALLOW)
        self.seabed_m = sum(sediment.thickness_m for sediment in environment.sediments)
        layers = [(self.water_m, slowest)]
        layers += [(s.thickness_m, min(s.sound_speed_m_s)) for s in environment.sediments]
        # Phones in the half-space need a layer of it above the absorber.
        below_m = deepest_m - depths_m.min() - self.seabed_m
        layers += [(below_m, min(slowest, bottom.sound_speed_m_s))] * bool(below_m > 0)
        # An element holds at most one vertical wavelength of the steepest reflected path.
        slowness = [max(c**-2 - fastest**-2, (c * _ELEMENT) ** -2) ** 0.5 for _, c in layers]
        counts = [
            math.ceil(h * frequency_hz * q) for (h, _), q in zip(layers, slowness, strict=True)
        ]
        counts[0] = max(counts[0], _FEWEST)
        nodes = ORDER * sum(counts)
        steps = farthest_m / self.step_m + abs(np.diff(depths_m)).sum() / self.rise_m
        self.node_steps = nodes * steps
        """The cost of a march."""
        if nodes > MAX_NODES or self.node_steps > MAX_NODE_STEPS:
            raise InputError(
                f"at {frequency_hz:g} Hz, {nodes} depths by {steps:.0f} steps of range are past "
                f"the limit of {MAX_NODES} depths and {MAX_NODE_STEPS:g} for the product; lower "
                "the frequency or the range"
            )
        # Sound that grazes the half-space reaches a Fresnel zone into it.
        first, growth = _ABSORBING
        wave_m = bottom.sound_speed_m_s / frequency_hz
        zone_m = max(math.sqrt(farthest_m * wave_m), 4 * wave_m)
        # In rock, a trapped mode decays within less than a wavelength of the water.
        unit_m = min(wave_m, 2**0.5 * wavelength_m)
        absorbing = first * growth ** np.arange(math.log(2 * zone_m / unit_m, growth) + 0.5)
        self.in_water, self.in_seabed = counts[0], sum(counts[1 : len(environment.sediments) + 1])
        self.in_bottom = counts[-1] * (below_m > 0)
        sizes = [[h / count] * count for (h, _), count in zip(layers, counts, strict=True)]
        self.sizes_m = np.concatenate([*sizes, absorbing * unit_m])

        # The seabed's media do not change, so their integrals over an element of 1 m are kept.
        flat = with_half_space_to(environment.at(0), environment.at(0).interfaces_m[-1] + 1)
        under_m = self.sizes_m[self.in_water :].real[:, None]
        points_m = flat.water_depth_m + under_m.cumsum(0) - under_m * (1 - _quadrature()[0])
        profile = Column.of(flat, frequency_hz).profile
        fine_m = points_m[:, :-1, None] + np.diff(points_m)[..., None] * (np.arange(16) + 0.5) / 16
        speeds = profile.at(fine_m.ravel()).reshape(fine_m.shape).mean(-1)
        self.seabed_potential = self._potential(speeds)
        densities = flat.density_g_cm3(points_m.mean(1))
        self.per_density = 1 / np.r_[[flat.water.density_g_cm3] * self.in_water, densities]

    def pressure(
        self, environment: Environment, phones_m: Floats, ranges_m: Floats, sources_m: Floats
    ) -> Complexes:
        """The marched field (ranges, sources, phones)."""
        rising, rules = ranges_m.argsort(), _rules(self.step, self.steep)
        exact_at = _SQUARED_SINES[self.steep]
        sorted_m, k = ranges_m[rising], 2 * np.pi / self.wavelength_m
        phones_m = np.broadcast_to(phones_m, (len(ranges_m), phones_m.shape[1]))
        result = np.empty((len(ranges_m), len(sources_m), phones_m.shape[1]), complex)
        to_residues = np.linalg.inv(1 / (exact_at[:, None] - rules[:-1, :1]))
        waters = _Waters(environment, self.frequency_hz, self.water_m, self.wavelength_m)
        seabed = environment.bathymetry.between(0, sorted_m[-1] + self.step_m)
        latest = seabed[1, :1].astype(complex)
        fields = self._sources(environment, self._sections(latest, waters), sources_m)
        for edges_m, kinds in self._steps(seabed, sorted_m[-1]):
            # A section is known by its mean depth and its mean place among the profiles.
            points_m = edges_m[:-1, None] + np.diff(edges_m)[:, None] * (np.arange(8) + 0.5) / 8
            states = np.interp(points_m, *seabed) + 1j * waters.place(points_m)
            states = np.r_[latest, states.mean(1)]
            distinct, order = np.unique(states, return_inverse=True)
            sections, latest = self._sections(distinct, waters), states[-1:]
            rows = rising[slice(*sorted_m.searchsorted(edges_m[[0, -1]], "right"))]
            steps = edges_m.searchsorted(ranges_m[rows]) - 1
            into = (ranges_m[rows] - edges_m[steps])[:, None] / self.wavelength_m
            wanted = _turned(exact_at, into) * (1 + exact_at) ** -0.25
            wanted *= np.exp(-1j * k * ranges_m[rows, None])
            wanted *= np.sqrt(-2j * np.pi / k / ranges_m[rows, None])
            residues = np.einsum("rij,rj->ri", to_residues[kinds[steps]], wanted)
            firsts = steps.searchsorted(range(len(edges_m)))
            receivers = Receivers(firsts, residues, np.array(phones_m[rows], order="C"))
            found = np.empty((len(rows), *result.shape[1:]), complex)
            marching.march(fields, sections, order, rules, kinds, k, receivers, found)
            result[rows] = found
        result[np.broadcast_to((phones_m == 0)[:, None], result.shape)] *= waters.rigid
        return result

    def _steps(self, seabed: Floats, farthest_m: float) -> Iterator[tuple[Floats, Any]]:
        """Blocks of steps: their edges, and how often each was halved."""
        climbed_m = np.r_[0, abs(np.diff(seabed[1])).cumsum()]
        total, block = int(farthest_m / self.step_m) + 1, _BLOCK // ORDER // len(self.sizes_m) + 1
        for first in range(0, total, block):
            edges_m = np.arange(first, min(first + block, total) + 1) * self.step_m
            rises = np.diff(np.interp(edges_m, seabed[0], climbed_m)) / self.rise_m
            kinds = np.ceil(np.log2(rises.clip(1, self.step / _SHORTEST))).astype(np.intp)
            kinds = kinds.repeat(2**kinds)
            edges_m = (first + np.r_[0, (0.5**kinds).cumsum()]) * self.step_m
            for start in range(0, len(kinds), block):
                yield edges_m[start : start + block + 1], kinds[start : start + block]

    def _sections(self, states: Complexes, waters: "_Waters") -> Sections:
        depths_m, count = np.maximum(states.real, self.thinnest_m)[:, None], self.in_water
        sizes_m = np.tile(self.sizes_m, (len(states), 1))
        sizes_m[:, :count] = depths_m / count
        if first := self.in_bottom and count + self.in_seabed:
            below_m = np.maximum(self.deepest_m - self.seabed_m - depths_m, 0)
            below_m += _MARGIN * self.wavelength_m
            sizes_m[:, first : first + self.in_bottom] = below_m / self.in_bottom
        shares = (np.arange(count)[:, None] + _quadrature()[0]) / count
        water = self._potential(waters.speeds(shares, depths_m, states.imag))
        mass = _assembled((sizes_m * self.per_density)[..., None] * marching.WEIGHTS)
        edges_m = np.hstack([np.zeros_like(depths_m), sizes_m.cumsum(1)])
        return Sections(edges_m, self.per_density, mass, water, self.seabed_potential, waters.rigid)

    def _potential(self, speeds_m_s: Complexes) -> Complexes:
        """∫φᵢ (k²/k₀² − 1) over unit elements, from the mean speeds in `_quadrature`'s cells."""
        excess = (self.wavelength_m * self.frequency_hz) ** 2 / (speeds_m_s * speeds_m_s) - 1
        projection = _quadrature()[1]
        integrals = excess.reshape(-1, len(projection)) @ projection
        return integrals.reshape(*excess.shape[:-1], ORDER + 1)

    def _sources(self, environment: Environment, start: Sections, depths_m: Floats) -> Complexes:
        fields, values = np.zeros((len(depths_m), start.mass.size), complex), np.empty(ORDER + 1)
        for field, depth_m in zip(fields, depths_m, strict=True):
            first = marching.basis(start.edges_m[0], depth_m, values)
            field[first : first + ORDER + 1] = values
        fields[:, 0] *= environment.surface == "rigid"
        return fields / start.mass / environment.at(0).density_g_cm3(depths_m)[:, None]


class _Waters:
    """The water's profiles at one frequency, with the loss in their speeds."""

    def __init__(
        self, environment: Environment, frequency_hz: float, deepest_m: float, wavelength_m: float
    ) -> None:
        self.rigid, self.ranges_m = environment.surface == "rigid", list(environment.waters)
        self.depths_m = np.linspace(0, deepest_m, int(64 * deepest_m / wavelength_m) + 1000)
        self.environment, self.frequency_hz = environment, frequency_hz
        self.waters = list(environment.waters.values())
        self.table = lru_cache(4)(self._table)

    def _table(self, index: int) -> Complexes:
        """∫c dz down to each of `depths_m`."""
        fields = {"water_depth_m": self.depths_m[-1], "water": self.waters[index], "sediments": ()}
        column = Column.of(self.environment.model_copy(update=fields), self.frequency_hz)
        speeds = column.profile.at((self.depths_m[1:] + self.depths_m[:-1]) / 2)
        return np.r_[0, (speeds if speeds.imag.any() else speeds.real).cumsum()] * self.depths_m[1]

    def place(self, ranges_m: Floats) -> Floats:
        """Among the profiles: 1.5 is midway from the second to the third."""
        return np.interp(ranges_m, self.ranges_m, range(len(self.ranges_m)))

    def speeds(self, shares: Floats, water_m: Floats, places: Floats) -> Complexes:
        """The means (sections, elements, cells) between these shares of each section's depth."""
        speeds: Any = 0
        for index in range(int(places.min()), math.ceil(places.max()) + 1):
            # A profile without depths stretches to the seabed.
            reach_m = water_m[..., None] if self.waters[index].depth_m else self.depths_m[-1]
            weights = np.maximum(1 - abs(places - index), 0)[:, None, None]
            integrals = np.interp(shares * reach_m, self.depths_m, self.table(index))
            speeds = speeds + weights / reach_m * (np.diff(integrals) / np.diff(shares))
        return speeds


@cache
def _quadrature() -> tuple[Floats, Any]:
    """The edges of cells on a unit element, and the weights (cells, nodes) that give ∫φᵢ f from the
    means of f in them. Values at points would miss much of what a profile's kinks do."""
    edges = -np.cos(np.linspace(0, np.pi, _CELLS + 1))
    means = np.diff(legendre.legval(edges, legendre.legint(np.eye(_CELLS)))) / np.diff(edges)
    points, weights = legendre.leggauss(_CELLS)
    values = np.empty((len(points), ORDER + 1))
    for point, row in zip(points, values, strict=True):
        marching.basis(np.array([-1, 1 + 0j]), point, row)
    moments = legendre.legvander(points, _CELLS - 1).T @ (values * weights[:, None] / 2)
    return (edges + 1) / 2, np.linalg.solve(means, moments)


def _assembled(local: Complexes) -> Complexes:
    """(sections, nodes) from (sections, elements, nodes of each). Neighbours share a node."""
    nodal = np.zeros((len(local), local.shape[1] * ORDER + 1), complex)
    nodal[:, :-1] = local[..., :-1].reshape(len(local), -1)
    nodal[:, ORDER::ORDER] += local[..., -1]
    return nodal
