"""Range–depth grids in many oceans, which give the starts of a search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.errors import InputError
from pingfield.inference.model.likelihood import Likelihood
from pingfield.inference.propagation.forward import ForwardModel
from pingfield.inference.unknowns import DEEPEST_SOURCE, DEPTH, RANGE
from pingfield.runtime.jit import kernel
from pingfield.runtime.lanes import (
    abs2,
    aligned_zeros,
    exp,
    fma,
    load,
    load_split,
    phasor,
    splat,
    store,
)

LANES = 16  # Ranges that are summed at once.
MAX_CELLS = 2**21
# A scan covers the search this many times, or fewer where its replicas would pass this number.
LAYERS, SCAN_REPLICAS = 256, 12 * 2**20
# Between nodes, the modes' phases spread by this much (root mean square).
CELL_RAD = 1.1
BLOCK_VALUES = 2**17
# A scan leaves out the modes that are this much weaker than the strongest.
SCAN_NEPERS = -2.5


@dataclass(frozen=True)
class Cells:
    """The edges of cells over which a replica stays much the same. They lengthen with range, as
    the steep modes die away."""

    ranges_m: np.ndarray
    depths_m: np.ndarray

    @classmethod
    def of(cls, model: ForwardModel) -> Self:
        unknowns, (low, high) = model.unknowns, model.unknowns.bounds.copy()
        seabed_m = DEEPEST_SOURCE * unknowns.deepest_m(unknowns.cores)
        high[DEPTH] = np.clip(seabed_m, unknowns.cores[1, DEPTH], high[DEPTH])
        marks_m = np.geomspace(max(low[RANGE], 1), max(high[RANGE], 2), 64)
        water_m, near = unknowns.value("water_depth_m", model.centre), model.centre.copy()
        near[RANGE], across, down = water_m if unknowns.range_dependent else near[RANGE], [], []
        for k, sources, phones in model.modal_factors(near, np.linspace(0, water_m, 23)):
            weights = (abs(sources) ** 2).sum(0) * (abs(phones) ** 2).sum(0) + 1e-30
            weights = weights * np.exp(2 * np.outer(marks_m, k.imag - k.imag.max()))
            weights /= weights.sum(1, keepdims=True)
            spread = k - (weights @ k)[:, None]
            across.append(np.vecdot(weights, abs(spread) ** 2))
            fastest = k.real[weights.max(0) > 1e-3].max()
            down.append(weights[24] @ abs(fastest**2 - k.real**2) + (np.pi / water_m) ** 2)
        per_m = np.sqrt(np.mean(across, 0)) / CELL_RAD + 4 / np.maximum(marks_m, water_m)
        passed = np.r_[0, np.cumsum(np.diff(marks_m) * (per_m[1:] + per_m[:-1]) / 2)]
        counts = np.ceil([passed[-1] + 1e-9, (high - low)[DEPTH] * np.mean(down) ** 0.5 / CELL_RAD])
        if counts.prod() > MAX_CELLS:
            raise InputError(
                f"these tones resolve {counts[0]:.3g} ranges by {counts[1]:.3g} depths, past the "
                f"limit of {MAX_CELLS} cells; narrow the search or use lower tones"
            )
        ranges_m = np.interp(np.linspace(0, passed[-1], int(counts[0]) + 1), passed, marks_m)
        depths_m = np.linspace(low[DEPTH], high[DEPTH], int(counts[1]) + 1)
        return cls(ranges_m.clip(low[RANGE], high[RANGE]), depths_m)

    @property
    def count(self) -> int:
        return (len(self.ranges_m) - 1) * (len(self.depths_m) - 1)

    def place(self, points: np.ndarray) -> np.ndarray:
        """The range and depth of `points`, counted in cells: (point, 2)."""
        ranges = np.interp(points[:, RANGE], self.ranges_m, np.arange(len(self.ranges_m)))
        top_m, next_m = self.depths_m[:2]
        return np.c_[ranges, (points[:, DEPTH] - top_m) / (next_m - top_m)]


def layers(likelihood: Likelihood, cells: Cells, rng: np.random.Generator) -> np.ndarray:
    """The oceans and arrays (layer, axis) of one scan."""
    unknowns = likelihood.model.unknowns
    most = LAYERS if len(unknowns.names) > 2 else 8
    cost = cells.count * likelihood.data.tones * (1 if unknowns.may_be_flat else 8)
    draws = unknowns.explore(int(np.clip(SCAN_REPLICAS // cost, 8, most)), rng)
    if "bearing_deg" in unknowns.names:
        draws[:, unknowns.names.index("bearing_deg")] = _bearings_deg(likelihood, len(draws), rng)
    return draws


def scan(
    likelihood: Likelihood, cells: Cells, draws: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """About `count` promising points, from a grid for each of `draws`, shifted at random.

    Far away few modes are left, and they match anything fairly well. So ranges outside the core of
    the prior compete only with each other, for a quarter of the places, and are scanned in a
    third of the grids.
    """
    unknowns, found, shifts = likelihood.model.unknowns, [], rng.random((2, len(draws), 1))
    first, last = np.searchsorted(cells.ranges_m, unknowns.cores[:, RANGE])
    ranges_m = cells.ranges_m[:-1] + shifts[0] * np.diff(cells.ranges_m)
    depths_m = cells.depths_m[:-1] + shifts[1] * np.diff(cells.depths_m)
    if unknowns.may_be_flat:  # The depths of each grid end at its own seabed.
        (top_m, base_m), seabed_m = unknowns.bounds[:, DEPTH], unknowns.source_water_m(draws)
        stretch = ((DEEPEST_SOURCE * seabed_m).clip(top_m, base_m) - top_m) / np.ptp(cells.depths_m)
        depths_m = top_m + (depths_m - top_m) * stretch[:, None]
    numbers, core = np.arange(len(draws)), slice(max(first - 1, 0), last + 1)
    for group, span in (numbers[::3], slice(None)), (numbers[numbers % 3 > 0], core):
        step = max(1, BLOCK_VALUES // (ranges_m[0, span].size * depths_m.shape[1]))
        for rows in np.split(group, range(step, len(group), step)) if len(group) else ():
            grids, fit = (draws[rows], ranges_m[rows, span], depths_m[rows]), np.float32(0)
            for power in _grid_powers(likelihood, *grids):
                fit = fit + likelihood.scores(power)
            best = np.take_along_axis(grids[2], fit.argmax(1), 1)
            columns = np.broadcast_arrays(grids[1], best, fit.max(1), rows[:, None])
            found.append(np.reshape(columns, (4, -1)))
    places = np.concatenate(found, 1).T
    layer = places[:, 3].astype(int)
    points = unknowns.moved(draws[layer], places[:, RANGE])
    points[:, DEPTH] = places[:, DEPTH]
    points = points[np.argsort(-places[:, 2])]
    inside = points[:, RANGE] == points[:, RANGE].clip(*unknowns.cores[:, RANGE])
    return np.r_[points[inside][: count - count // 4], points[~inside][: count // 4]]


def grid_power(
    likelihood: Likelihood, point: np.ndarray, ranges_m: np.ndarray, depths_m: np.ndarray
) -> np.ndarray:
    """Whitened Bartlett power (tone, range, depth) in the ocean, and on the array, of `point`."""
    powers = np.empty((likelihood.data.tones, len(ranges_m), len(depths_m)), np.float32)
    basis, shares = likelihood.basis.astype(np.complex64), likelihood.shares.astype(np.float32)
    for tone, rows, fields in grid_replicas(likelihood.model, point, ranges_m, depths_m, basis):
        parts = fields.real**2 + fields.imag**2
        powers[tone, rows] = parts @ shares[tone] / (parts @ np.ones_like(shares[tone]) + 1e-30)
    return powers


def grid_replicas(
    model: ForwardModel,
    point: np.ndarray,
    ranges_m: np.ndarray,
    depths_m: np.ndarray,
    bases: Sequence[np.ndarray] | np.ndarray,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Blocks of a grid in the ocean and on the array of `point`.

    Each is a tone, a slice of the ranges, and replicas (range, depth, axis) of any length, in
    single precision, on that tone's `bases` (axis, phone). They are zero far under the seabed.
    """
    step = max(1, BLOCK_VALUES // (LANES * (len(depths_m) + len(model.unknowns.phones.depth_m))))
    for first in range(0, len(ranges_m), step):
        at_m = ranges_m[rows := slice(first, min(first + step, len(ranges_m))), None]
        points = np.c_[at_m, np.tile(point[1:], (len(at_m), 1))]
        possible = depths_m <= DEEPEST_SOURCE * model.unknowns.seabed_m(points, at_m)
        factors = model.many_factors(points, np.tile(depths_m, (len(points), 1)))
        for tone, (k, sources, phones) in enumerate(factors):
            nepers = (k.imag - k.imag.max(1, keepdims=True)) * at_m
            # The floor keeps denormal numbers, which are slow, out of the product.
            travel = np.exp(np.maximum(nepers, -15) - 1j * k.real * at_m).astype(np.complex64)
            fields = sources @ (bases[tone] @ phones * travel[:, None]).mT
            fields[~possible] = 0
            yield tone, rows, fields


def _grid_powers(
    likelihood: Likelihood, points: np.ndarray, ranges_m: np.ndarray, depths_m: np.ndarray
) -> list[np.ndarray]:
    """For each tone, roughly the `grid_power` (point, depth, range) of each point on its own rows
    of rising `ranges_m` and of `depths_m`. The points are `moved` from range to range."""
    if not likelihood.model.unknowns.may_be_flat:
        grids = zip(points, ranges_m, depths_m, strict=True)
        return list(np.stack([grid_power(likelihood, *grid).mT for grid in grids], 1))
    model, (count, depths), phones = likelihood.model, depths_m.shape, likelihood.data.phones
    powers = [np.empty((count, depths, ranges_m.shape[1]), np.float32) for _ in likelihood.shares]
    basis = np.zeros((len(powers), -(-phones // 4) * 4, phones), np.complex64)
    shares = np.zeros(basis.shape[:2], np.float32)
    basis[:, :phones], shares[:, :phones] = likelihood.basis, likelihood.shares
    for patch, middle_m in _patches(model, ranges_m[0]):
        width = patch.stop - patch.start
        padded_m = ranges_m.take(
            patch.start + np.arange(-(-width // LANES) * LANES), 1, mode="clip"
        )
        factors = model.many_factors(model.unknowns.moved(points, middle_m), depths_m)
        for tone, (k, sources, heard) in enumerate(factors):
            heard, k = basis[tone] @ heard, k - 1j * k.imag.max(1, keepdims=True)
            sources = np.ascontiguousarray(sources)
            nepers = np.log(_strength(sources) * _strength(heard) + 1e-300)[:, None] / 2
            nepers = nepers + k.imag[:, None] * padded_m[:, ::LANES, None]
            alive = nepers >= nepers.max(2, keepdims=True) + SCAN_NEPERS
            counts = k.shape[1] - alive[..., ::-1].argmax(2)
            power = np.empty((count, depths, padded_m.shape[1]), np.float32)
            work = aligned_zeros((2, k.shape[1], 2 * LANES), np.float32)
            _bartlett(k, sources, heard, shares[tone], padded_m, counts, work, power)
            powers[tone][..., patch] = power[..., :width]
    return powers


def _patches(model: ForwardModel, ranges_m: np.ndarray) -> Iterator[tuple[slice, float]]:
    """Runs of ranges over which the wavefront across a horizontal array has much the same
    curvature, and the range in each that is nearest to the middle of the search."""
    bend_m = np.pi * model.frequencies_hz.max() / 1500 * model.unknowns.phones.radius_m**2
    starts = np.flatnonzero(np.diff(np.floor(bend_m / (ranges_m + 1) / 0.3), prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(ranges_m)], strict=True):
        yield slice(start, stop), model.centre[RANGE].clip(ranges_m[start], ranges_m[stop - 1])


def _strength(shapes: np.ndarray) -> np.ndarray:
    """Σ|shapes|² (point, mode) over the places of `shapes` (point, place, mode)."""
    sums = np.ones(shapes.shape[1], np.float32) @ np.square(shapes.view(np.float32))
    return sums[:, ::2] + sums[:, 1::2].astype(float)


@kernel(fastmath=True, _nrt=False)
def _bartlett(
    k: np.ndarray,
    sources: np.ndarray,
    heard: np.ndarray,
    shares: np.ndarray,
    ranges_m: np.ndarray,
    counts: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Sixteen ranges at a time, with the first `counts` (point, block) of the modes.

    Four axes of `heard` (point, axis, mode) are summed together, which keeps the multipliers busy.
    """
    points, depths, ranges = out.shape
    line, second = 2 * LANES, work.size // 2
    for point in range(points):
        for block in range(ranges // LANES):
            range_m = load(ranges_m, point * ranges + block * LANES, LANES)
            modes = counts[point, block]
            for mode in range(modes):
                wave = k[point, mode]
                travel = phasor(range_m * (wave.real * (-0.5 / np.pi))) * exp(range_m * wave.imag)
                store(work, second + mode * line, travel)
            for depth in range(depths):
                for mode in range(modes):
                    travel = load_split(work, second + mode * line, LANES)
                    store(work, mode * line, travel * sources[point, depth, mode])
                matched, whole = splat(0.0, LANES), splat(1e-30, LANES)
                for axis in range(0, len(shares), 4):
                    a = b = c = d = splat(0j, LANES)
                    for mode in range(modes):
                        amplitude = load_split(work, mode * line, LANES)
                        a = fma(amplitude, heard[point, axis, mode], a)
                        b = fma(amplitude, heard[point, axis + 1, mode], b)
                        c = fma(amplitude, heard[point, axis + 2, mode], c)
                        d = fma(amplitude, heard[point, axis + 3, mode], d)
                    matched += shares[axis] * abs2(a) + shares[axis + 1] * abs2(b)
                    matched += shares[axis + 2] * abs2(c) + shares[axis + 3] * abs2(d)
                    whole += abs2(a) + abs2(b) + abs2(c) + abs2(d)
                store(out, (point * depths + depth) * ranges + block * LANES, matched / whole)


def _bearings_deg(likelihood: Likelihood, count: int, rng: np.random.Generator) -> np.ndarray:
    """Bearings drawn mostly from where the modes, each steered on its own, hear the most."""
    model, unknowns = likelihood.model, likelihood.model.unknowns
    axis = unknowns.names.index("bearing_deg")
    wavelengths = unknowns.phones.radius_m * model.frequencies_hz.max() / 1500
    tries = int(np.clip(20 * wavelengths, count, 4000))
    points = np.tile(model.centre, (tries, 1))
    points[:, axis] = unknowns.priors[axis].quantile((np.arange(tries) + rng.random()) / tries)
    points[:, RANGE] = unknowns.draw(tries, rng)[:, RANGE]
    heard = np.zeros(tries)
    for rows in np.array_split(np.arange(tries), -(-tries // LAYERS)):
        factors = model.many_factors(points[rows], np.empty((len(rows), 0)))
        for tone, (k, _, phones) in enumerate(factors):
            left = np.exp(2 * (k.imag - k.imag.max(1, keepdims=True)) * points[rows, RANGE, None])
            powers = np.matvec(abs(likelihood.basis[tone] @ phones) ** 2, left)
            heard[rows] += powers @ likelihood.shares[tone] / (powers.sum(1) + 1e-300)
    weights = (heard / heard.max()) ** 4
    return rng.choice(points[:, axis], count, p=weights / weights.sum())
