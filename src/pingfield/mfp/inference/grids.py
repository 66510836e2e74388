"""Range–depth grids in many oceans, which are the first look for a source."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from pingfield.errors import InputError
from pingfield.mfp.inference.forward import ForwardModel, turned
from pingfield.mfp.inference.likelihood import Likelihood
from pingfield.mfp.inference.unknowns import DEPTH, RANGE

MAX_CELLS = 2**21
# A look covers the search this many times, or fewer where its replicas would pass this number.
LAYERS, LOOK_REPLICAS = 256, 12 * 2**20
# Between nodes, the modes' phases spread by this much (root mean square).
CELL_RAD = 1.1
BLOCK_VALUES = 2**17
DEAD_NEPERS = -5.0


@dataclass(frozen=True)
class Cells:
    """The edges of cells over which a replica stays much the same. They lengthen with range, as
    the steep modes die away."""

    ranges_m: np.ndarray
    depths_m: np.ndarray

    @classmethod
    def of(cls, model: ForwardModel) -> Self:
        low, high = model.unknowns.bounds
        marks_m = np.geomspace(max(low[RANGE], 1), max(high[RANGE], 2), 64)
        water_m = model.unknowns.value("water_depth_m", model.centre)
        across, down = [], []
        for k, sources, phones in model.modal_factors(model.centre, np.linspace(0, water_m, 23)):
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
        edges = enumerate((self.ranges_m, self.depths_m))
        return np.transpose([np.interp(points[:, i], e, np.arange(len(e))) for i, e in edges])


def layers(
    likelihood: Likelihood, cells: Cells, effort: float, rng: np.random.Generator
) -> np.ndarray:
    """The oceans and arrays (layer, axis) of one look."""
    unknowns = likelihood.model.unknowns
    most = LAYERS if len(unknowns.names) > 2 else 8
    count = np.clip(LOOK_REPLICAS // (cells.count * likelihood.data.tones), 8, most)
    draws = unknowns.explore(int(effort * count), rng)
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
    unknowns, found = likelihood.model.unknowns, []
    for index, (draw, shifts) in enumerate(zip(draws, rng.random((len(draws), 2)), strict=True)):
        ranges_m = cells.ranges_m[:-1] + shifts[0] * np.diff(cells.ranges_m)
        depths_m = cells.depths_m[:-1] + shifts[1] * np.diff(cells.depths_m)
        if index % 3:
            first, last = np.searchsorted(cells.ranges_m, unknowns.cores[:, RANGE])
            ranges_m = ranges_m[max(first - 1, 0) : last + 1]
        scores = likelihood.scores(grid_power(likelihood, draw, ranges_m, depths_m))
        fit = np.tensordot(likelihood.exponents.astype(np.float32), scores, 1)
        found.append(np.c_[ranges_m, depths_m[fit.argmax(1)], fit.max(1)])
    places = np.concatenate(found)
    layer = np.repeat(np.arange(len(draws)), [len(rows) for rows in found])
    oceans = np.c_[np.tile(unknowns.cores[0, :2], (len(draws), 1)), draws[:, 2:]]
    heights = places[:, 2] + 0.2 * unknowns.log_prior(oceans)[layer]
    inside = places[:, RANGE] == places[:, RANGE].clip(*unknowns.cores[:, RANGE])
    chosen = []
    for part, wanted in (inside, count - count // 4), (~inside, count // 4):
        best = np.flatnonzero(part)[np.argsort(-heights[part])[: 6 * wanted]]
        # No one neighbourhood may crowd out the others.
        _, tiles = np.unique(cells.place(places[best]) // [4, 2], axis=0, return_inverse=True)
        earlier = np.tril(tiles[:, None] == tiles, -1).sum(1)
        chosen.append(best[np.argsort(earlier >= 4, kind="stable")[:wanted]])
    nodes = np.concatenate(chosen)
    return np.c_[places[nodes, :2], draws[layer[nodes], 2:]]


def grid_power(
    likelihood: Likelihood, point: np.ndarray, ranges_m: np.ndarray, depths_m: np.ndarray
) -> np.ndarray:
    """Whitened Bartlett power (tone, range, depth) in the ocean, and on the array, of `point`."""
    shares = likelihood.shares.astype(np.float32)
    power = np.empty((len(shares), len(ranges_m), len(depths_m)), np.float32)
    for tone, rows, fields in grid_replicas(
        likelihood.model, point, ranges_m, depths_m, likelihood.basis
    ):
        parts = fields.view(np.float32).reshape(-1, 2 * fields.shape[-1])
        sums = np.square(parts, out=parts) @ np.stack(
            [shares[tone], 0 * shares[tone] + 1], 1
        ).repeat(2, 0)
        power[tone, rows] = (sums[:, 0] / (sums[:, 1] + 1e-30)).reshape(fields.shape[:2])
    return power


def grid_replicas(
    model: ForwardModel,
    point: np.ndarray,
    ranges_m: np.ndarray,
    depths_m: np.ndarray,
    basis: np.ndarray | None = None,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Blocks of a grid with rising ranges, in the ocean and on the array of `point`.

    Each is a tone, a slice of the ranges, and replicas (range, depth, phone) of any length, in
    single precision. A `basis` (tone, axis, phone) multiplies them at no extra cost.
    """
    phones = len(model.unknowns.phones.depth_m)
    step = max(32, BLOCK_VALUES // (len(depths_m) * phones))
    # Across a horizontal array, the wavefront's curvature must be about right for each patch.
    bend_m = np.pi * model.frequencies_hz.max() / 1500 * model.unknowns.phones.radius_m**2
    patch = np.floor(bend_m / (ranges_m + 1) / 0.3)
    starts = np.flatnonzero(np.diff(patch, prepend=-1))
    for start, stop in zip(starts, [*starts[1:], len(ranges_m)], strict=True):
        middle = np.r_[1 / np.mean(1 / (ranges_m[np.r_[start, stop - 1]] + 1)), point[1:]]
        for tone, (k, sources, heard) in enumerate(model.modal_factors(middle, depths_m)):
            heard = heard if basis is None else basis[tone].astype(np.complex64) @ heard
            order = np.argsort(-k.imag)
            k, weights = k[order], sources.T[order, :, None] * heard.T[order, None]
            weights = weights.reshape(len(k), -1)
            for first in range(start, stop, step):
                rows = slice(first, min(first + step, stop))
                decay = np.outer(ranges_m[rows], k.imag - k.imag[0]).astype(np.float32)
                alive = np.count_nonzero(decay[0] > DEAD_NEPERS)
                travel = turned(np.outer(ranges_m[rows], -k.real[:alive]))
                # The floor keeps denormal numbers, which are slow, out of the product.
                travel *= np.exp(np.maximum(decay[:, :alive], 3 * DEAD_NEPERS))
                yield tone, rows, (travel @ weights[:alive]).reshape(-1, len(depths_m), phones)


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
    for index, point in enumerate(points):
        for tone, (k, _, phones) in enumerate(model.modal_factors(point, np.empty(0))):
            modes = likelihood.basis[tone] @ phones * np.exp((k.imag - k.imag.max()) * point[RANGE])
            energy = (abs(modes) ** 2).sum(1)
            heard[index] += energy @ likelihood.shares[tone] / (energy.sum() + 1e-300)
    weights = (heard / heard.max()) ** 4
    return rng.choice(points[:, axis], count, p=weights / weights.sum())
