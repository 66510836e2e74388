"""What an ocean that changes with range adds to the modes of the flat ocean at the array.

Adiabatic modes have the mean wavenumber k̄ = ∫k dr / r, and the shapes of the source's own ocean.
Both are tabulated for one ocean at *stations*: water depths, for each water profile.
They include the first leaky modes: one that is cut off on part of the way still carries sound.
Only their differences from the array's are used, so that a flat ocean is left exactly as it is.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pingfield.errors import InputError
from pingfield.inference.propagation.mode_table import LANES
from pingfield.inference.propagation.solver import Solver
from pingfield.inference.unknowns import DEEPEST_SOURCE, RANGE
from pingfield.ocean import LocalModes, Modes, solve_modes
from pingfield.ocean.whole_field import solve_followed_modes
from pingfield.runtime.jit import kernel
from pingfield.runtime.lanes import load, splat, store

# The logarithm of water depth grows by this much from one station to the next. Derivatives by the
# ocean's unknowns are costly and change slowly, so they are solved at one station in so many.
STATION_STEP, DERIVATIVE_EVERY = 0.033, 4
# There are this many rows of shapes for each mode, and at most this many profiles and segments.
ROWS, MAX_WATERS, MAX_SEGMENTS = 12, 16, 256
_GAUSS = np.polynomial.legendre.leggauss(4)


class Changes(NamedTuple):
    """Of the wavenumbers `k` (point, mode), and of the `shapes` (point, source, mode) ψ/k^¼. The
    modes of all tones lie side by side."""

    k: np.ndarray
    shapes: np.ndarray


class Transect:
    """The stations of the ocean of the point `centre`, at the `solver`'s tones. Its modes have the
    numbers and signs of those of an `earlier` one, if any."""

    def __init__(self, solver: Solver, centre: np.ndarray, earlier: Self | None = None) -> None:
        self._unknowns = unknowns = solver.unknowns
        self.centre, usual = centre, unknowns.cores.mean(0)
        self._depth_m = float(unknowns.value("water_depth_m", usual))
        profiles_m = list(unknowns.stated.waters)
        thirds = np.linspace(0, len(profiles_m) - 1, min(3 * len(profiles_m) - 2, MAX_WATERS))
        self._waters_m = np.interp(thirds, np.arange(len(profiles_m)), profiles_m)
        knots_m = np.unique(np.r_[unknowns.knots_m, self._waters_m].clip(0, unknowns.farthest_m))
        self._knots_m = knots_m[np.r_[0 : len(knots_m) - 1 : len(knots_m) // MAX_SEGMENTS + 1, -1]]
        logs = np.log(unknowns.seabed_m(unknowns.bounds, self._knots_m) / self._depth_m)
        self._first = int(np.floor(min(logs.min(), 0) / STATION_STEP)) - 1
        steps = np.arange(self._first, max(logs.max(), 0) / STATION_STEP + 3)
        self._depths_m = self._depth_m * np.exp(STATION_STEP * steps)

        nudged, nudges = solver.nudged(centre)
        derived = (steps % DERIVATIVE_EVERY == 0) | np.isin(steps, steps[[0, -1]])
        oceans = [
            [solver.environment(point, range_m, depth_m) for point in (centre, *nudged[:count])]
            for range_m in self._waters_m
            for depth_m, count in zip(self._depths_m, derived * len(nudged), strict=True)
        ]
        between = np.array([np.interp(steps, steps[derived], row) for row in np.eye(derived.sum())])
        self._between = np.kron(np.eye(len(self._waters_m)), between.T)
        deepest_m = unknowns.seabed_m(usual, self._knots_m).max()
        fullest = self._depths_m.searchsorted(deepest_m * (1 + STATION_STEP))
        self._shapes: list[np.ndarray] = []
        tables, self._scattering = [], []
        for tone, tone_hz in enumerate(solver.frequencies_hz):
            solved = [
                [solve_followed_modes(ocean, tone_hz) for ocean in station] for station in oceans
            ]
            like = earlier._shapes[tone][-self._first] if earlier else None
            count = max(len(solved[fullest][0]), 1) if like is None else like.shape[1]
            k = np.array([_wavenumbers(station, nudges, count) for station in solved])
            for water in np.split(k, len(self._waters_m)):
                water[:, 1:] = np.tensordot(between, water[derived, 1:], (0, 0))
                _continue_past_cutoff(water[:, 0], self._depths_m)
            tables.append(k)
            shapes = _shapes([station[0] for station in solved], count)
            _continue_signs(shapes, len(steps), -self._first, like)
            slopes = [_slopes(x, each[1:], nudges) for x, each in zip(shapes, solved, strict=True)]
            self._shapes.append(np.concatenate([shapes, *slopes]))
        at_array = solver.environment(centre)
        trapping = [n for n, f in enumerate(solver.frequencies_hz) if len(solve_modes(at_array, f))]
        if not trapping:
            raise InputError(
                "no mode is trapped at these tones, and only trapped modes can follow a slope; "
                "give a flat ocean, with seabed_slope_deg fixed at 0"
            )
        ends = np.cumsum([table.shape[2] for table in tables])
        self._modes = [slice(*pair) for pair in zip([0, *ends], ends, strict=False)]
        self._k = np.concatenate(tables, 2)  # (station, term, mode)
        if unknowns.stated.range_dependent:
            ocean = unknowns.transect_at(centre)
            for tone in trapping:
                local = LocalModes(ocean, solver.frequencies_hz[tone])
                if local.is_rough(unknowns.cores[1, RANGE]):
                    self._scattering.append((tone, self._scattering_of(local, tone)))

    def matching(self, tone: int, depths: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, ...]:
        """For modes of any ocean at the array, with `shapes` (row, mode) at relative `depths`: the
        number of the most similar mode here, and how much of its shape each holds."""
        table, wet = self._shapes[tone][-self._first], (depths >= 0) & (depths <= 1)
        own = table[np.rint(depths[wet] / DEEPEST_SOURCE * (len(table) - 2)).astype(int)]
        lengths = np.linalg.norm(own, axis=0) + 1e-20
        overlaps = shapes[wet].T @ (own / lengths)
        numbers = abs(overlaps).argmax(1)
        shares = overlaps[np.arange(len(numbers)), numbers] / lengths[numbers]
        return self._modes[tone].start + numbers, shares

    def distances(self, points: np.ndarray) -> np.ndarray:
        """From its own ocean (point), in widths of the priors. It has every water depth."""
        unknowns = self._unknowns
        scales = (np.array(unknowns.names) != "water_depth_m") / unknowns.widths
        return np.linalg.norm(((points - self.centre) * scales)[:, unknowns.ocean], axis=1)

    def changes(self, points: np.ndarray, depths: np.ndarray) -> Changes:
        """For sources at `depths` (point, source), in units of the water's depth there."""
        ranges_m = points[:, [RANGE]]
        near, far = (self._weights(points, at_m) for at_m in (0 * ranges_m, ranges_m))
        k = self._wavenumbers(points, self._along(points, 0 * ranges_m) - near)
        shapes = self._sources(points, far - near, depths).astype(np.complex64)
        if self._scattering:
            sources, phases = self._sources(points, far, depths), self._far_phases(points)
            for tone, table in self._scattering:
                own = self._modes[tone]
                node, share = np.divmod(ranges_m / self._unknowns.farthest_m * (len(table) - 2), 1)
                node, share = node[:, 0].astype(int).clip(0, len(table) - 2), share.astype("f")
                turned = sources[..., own] * phases[:, None, own]
                before, after = turned @ table[node], turned @ table[node + 1]
                scattered = before + share[..., None] * (after - before)
                shapes[..., own] += scattered * phases[:, None, own].conj()
        return Changes(k, shapes)

    def _scattering_of(self, local: LocalModes, tone: int) -> np.ndarray:
        """W − I (range, from, to), where W turns adiabatic modes into coupled ones.

        It acts at one range on the way, so that the modes' phases on each side of it can follow the
        unknowns. It is fitted by least squares to what coupling adds to the trapped modes of the
        most likely ocean.
        """
        unknowns, own, k = self._unknowns, self._modes[tone], local.modes.k_per_m
        nodes = int(np.clip(unknowns.farthest_m * k[0].real / 40, 16, 512))
        points = np.tile(self.centre, (nodes + 2, 1))
        points[:, RANGE] = np.maximum(np.arange(nodes + 2) * unknowns.farthest_m / nodes, 1)
        ranges_m, count = points[:, [RANGE]], own.stop - own.start
        seabed_m = unknowns.seabed_m(points, ranges_m)
        depths_m = np.linspace(0, seabed_m.max(), 4 * count + 8)
        wet = (depths_m <= seabed_m)[..., None]
        weights = self._weights(points, ranges_m)
        sources = wet * self._sources(points, weights, depths_m / seabed_m)[..., own]
        gram = (sources.mT @ sources).astype(float)
        gram += 1e-4 * gram.max() * np.eye(count)
        coupled, adiabatic = (
            local.amplitudes(ranges_m, depths_m, coupled=x) for x in (True, False)
        )
        density = local.modes.environment.water.density_g_cm3
        added = (
            (coupled - adiabatic) * k**0.25 * density * np.sqrt(ranges_m / (-2j * np.pi))[..., None]
        )
        phase = self._wavenumbers(points, self._along(points, 0 * ranges_m))[:, own] * ranges_m
        # A mode that has all but died on the way is not brought back.
        phase.imag = np.maximum(phase.imag, phase.imag.max(1, keepdims=True) - 7)
        matrix = np.zeros((len(points), count, count), complex)
        matrix[..., : len(k)] = np.linalg.solve(gram, sources.mT @ added)[..., :count]
        phases = self._far_phases(points)[:, own]
        matrix *= (np.exp(1j * phase) * phases)[:, None] * phases.conj()[..., None]
        return matrix.astype(np.complex64)

    def _far_phases(self, points: np.ndarray) -> np.ndarray:
        """exp(−i∫k dr) (point, mode) to the source from where modes scatter, which is the mean
        range of the ocean's changes on the way."""
        ranges_m = points[:, [RANGE]]
        ends_m = np.minimum(self._knots_m, ranges_m)
        changes = abs(np.diff(np.log(self._unknowns.seabed_m(self.centre, ends_m)))) + 1e-12
        changes += np.diff(np.interp(ends_m, self._waters_m[[0, -1]], [0, 0.1]))
        from_m = np.average(ends_m[:, 1:] + ends_m[:, :-1], 1, changes, keepdims=True) / 2
        k = self._wavenumbers(points, self._along(points, from_m))
        return np.exp(-1j * k.real * (ranges_m - from_m)).astype(np.complex64)

    def _along(self, points: np.ndarray, from_m: np.ndarray) -> np.ndarray:
        """The `_weights` of the mean from there to the source, by Gauss's rule on each segment."""
        ends_m = np.clip(self._knots_m, from_m, points[:, [RANGE]])[..., None]
        lengths_m = np.diff(ends_m, axis=1) + 1e-9
        nodes_m, shares = ends_m[:, :-1] + lengths_m * (_GAUSS[0] + 1) / 2, lengths_m * _GAUSS[1]
        shares = shares.reshape(len(points), -1) / (2 * lengths_m.sum(1))
        return self._weights(points, nodes_m.reshape(shares.shape), shares)

    def _weights(
        self, points: np.ndarray, ranges_m: np.ndarray, shares: np.ndarray | None = None
    ) -> np.ndarray:
        """Those (point, station) that interpolate to `ranges_m` (point, node), with `shares`."""
        seabed_m = self._unknowns.seabed_m(points, ranges_m)
        places = np.log(seabed_m / self._depth_m) / STATION_STEP - self._first
        waters = np.interp(ranges_m, self._waters_m, np.arange(len(self._waters_m)))
        weights = np.zeros((len(points), len(self._waters_m), len(self._depths_m)))
        _add_weights(places, waters, np.ones(places.shape) if shares is None else shares, weights)
        return weights.reshape(len(points), -1)

    def _wavenumbers(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(point, mode), to first order in the ocean's unknowns."""
        used = np.flatnonzero(weights.any(0))
        terms = np.c_[np.ones(len(points)), (points - self.centre)[:, self._unknowns.ocean]]
        each = (weights[:, used, None] * terms[:, None]).reshape(len(points), -1)
        return (each @ self._k[used].reshape(-1, self._k.shape[2]).view(float)).view(complex)

    def _sources(self, points: np.ndarray, weights: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """The shapes (point, source, mode), to first order in the ocean's unknowns."""
        changes = (points - self.centre)[:, None, self._unknowns.ocean]
        of_slopes = (weights @ self._between)[..., None] * changes
        weights = np.hstack([weights, of_slopes.reshape(len(points), -1)])
        shapes = np.empty((*depths.shape, self._k.shape[2]), np.float32)
        places = np.flatnonzero(weights.any(0)), weights, depths / DEEPEST_SOURCE
        for table, own in zip(self._shapes, self._modes, strict=True):
            _interpolate(table, *places, own.start, shapes)
        return shapes


def nearest_changes(
    transects: Sequence[Transect], points: np.ndarray, depths: np.ndarray
) -> Changes:
    """The `Transect.changes` of each point, in the nearest of the `transects`."""
    if not transects:
        return Changes(np.empty((0, 0), complex), np.empty((0, 0, 0), np.complex64))
    nearest = np.argmin([transect.distances(points) for transect in transects], 0)
    parts = [
        transects[number].changes(points[nearest == number], depths[nearest == number])
        for number in np.unique(nearest)
    ]
    order = nearest.argsort(kind="stable").argsort()
    return Changes(*(np.concatenate(each)[order] for each in zip(*parts, strict=True)))


def _wavenumbers(solved: list[Modes], nudges: np.ndarray, count: int) -> np.ndarray:
    """k (term, mode) of one station, and its derivatives from any oceans that are nudged. They are
    zero for a mode that is cut off."""
    k = np.zeros((1 + len(nudges), count), complex)
    k[0, : len(solved[0])] = solved[0].k_per_m[:count]
    for row, modes, nudge in zip(k[1:], solved[1:], nudges, strict=False):
        both = min(count, len(modes), len(solved[0]))
        row[:both] = (modes.k_per_m[:both] - k[0, :both]) / nudge
    return k


def _continue_past_cutoff(k: np.ndarray, depths_m: np.ndarray) -> None:
    """Fill in `k` (station, mode) where a mode is cut off. It goes on in a straight line, so that
    it can be interpolated, and further on the mode leaks in a few water depths."""
    for mode in k.T:
        first = min(int(np.argmax(np.r_[mode != 0, True])), len(mode) - 2)
        beyond, cut = (first - np.arange(len(mode))), mode == 0
        line = mode[first] - (mode[first + 1] - mode[first]).real * beyond
        mode[cut] = (line - 0.25j / depths_m * np.clip(abs(beyond) / 2 - 1, 0, 1))[cut]


def _shapes(stations: list[Modes], count: int) -> np.ndarray:
    """Re ψ/k^¼ (station, row, mode)."""
    rows = ROWS * count + 16
    table = np.zeros((len(stations), rows + 2, count), np.float32)
    for shapes, modes in zip(table, stations, strict=True):
        depths_m = np.arange(rows + 2) / rows * DEEPEST_SOURCE * modes.environment.water_depth_m
        shapes[:, : len(modes)] = (modes.shapes(depths_m) * modes.k_per_m**-0.25).real[:, :count]
    return table


def _slopes(shapes: np.ndarray, nudged: list[Modes], nudges: np.ndarray) -> np.ndarray:
    """The derivatives (term, row, mode) of one station's `shapes`, from any `nudged` oceans."""
    others = _shapes(nudged, shapes.shape[1])
    signs = np.sign((others * shapes).sum(1, keepdims=True))
    return (signs * others - signs**2 * shapes) / nudges[: len(nudged), None, None].astype("f")


def _continue_signs(table: np.ndarray, depths: int, array: int, like: np.ndarray | None) -> None:
    """Turn the shapes at the station of the `array` to those it is `like`, and then each station's
    to those of its neighbour. Each water profile has this many `depths`."""
    for station in (*range(array, -1, -1), *range(array + 1, len(table))):
        before = table[station - (depths if station >= depths else np.sign(station - array))]
        before = like if station == array and like is not None else before
        table[station] *= np.where((table[station] * before).sum(0) < 0, -1, 1)


@kernel(fastmath=True)
def _add_weights(
    places: np.ndarray, waters: np.ndarray, shares: np.ndarray, out: np.ndarray
) -> None:
    """Into `out` (point, water, depth): linear between profiles, and cubic between depths."""
    for point in range(len(places)):
        for node in range(places.shape[1]):
            depth = min(max(int(places[point, node]), 1), out.shape[2] - 3)
            t, water = places[point, node] - depth, int(waters[point, node])
            for row in range(water, min(water + 2, out.shape[1])):
                share = shares[point, node] * (1 - abs(waters[point, node] - row))
                out[point, row, depth - 1] -= share * t * (t - 1) * (t - 2) / 6
                out[point, row, depth] += share * (t + 1) * (t - 1) * (t - 2) / 2
                out[point, row, depth + 1] -= share * (t + 1) * t * (t - 2) / 2
                out[point, row, depth + 2] += share * (t + 1) * t * (t - 1) / 6


@kernel(fastmath=True, _nrt=False)
def _interpolate(
    table: np.ndarray,
    stations: np.ndarray,
    weights: np.ndarray,
    depths: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """Fill `out` (point, source, mode) from the mode `first` on, in whole blocks of lanes. The
    `depths` run from 0 to 1, and only these `stations` have `weights` (point, station)."""
    _, rows, modes = table.shape
    for index in range(depths.size):
        point, source = divmod(index, depths.shape[1])
        place = min(max(depths[point, source], 0.0), 1.0) * (rows - 2)
        row = int(place)
        for mode in range(0, modes, LANES):
            above, below = splat(0.0, LANES), splat(0.0, LANES)
            for station in stations:
                weight = weights[point, station]
                if weight != 0:
                    above += weight * load(table, (station, row, mode), LANES)
                    below += weight * load(table, (station, row + 1, mode), LANES)
            store(out, (point, source, first + mode), above + (place - row) * (below - above))
