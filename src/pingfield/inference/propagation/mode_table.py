"""The modes of one solved ocean, tabulated so that a replica near it costs under a microsecond.

The table holds the wavenumbers and mode shapes of each tone, and their slopes with respect to the
ocean's unknowns. `terms` (1, Δθ₁, Δθ₂, ...) then give the modes of an ocean nearby. Depths count
in units of the water depth, in which the shapes hardly change with it.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pingfield.ocean import Environment, Modes, solve_modes
from pingfield.runtime.jit import inner, kernel
from pingfield.runtime.lanes import (
    Lanes,
    aligned_zeros,
    exp,
    horizontal_sum,
    load,
    load_packed,
    load_split,
    packed,
    phasor,
    rsqrt,
    splat,
    store,
    where,
)

LANES = 16  # Modes in a block.
# The steepest mode turns by this much between rows; cubic interpolation errs by 3e-3 of it.
ROW_RAD = 0.6
# Terms weaker than this share of the strongest amplitude are left out.
AUDIBLE = 5e-4
# Sixteen modes of one tone: where their shapes start, and the range at which all have died away.
BLOCK = np.dtype(
    [(name, np.int64) for name in ("tone", "first_mode", "start", "rows", "rows_in_water")]
    + [("reach_m", float), ("least_loss", float)]
)

Matching = Callable[[int, np.ndarray, np.ndarray], tuple[np.ndarray, ...]]


class Audible(NamedTuple):
    """The `numbers` of the modes that carry sound through the water, the range `reach_m` to which
    each does, furthest first, and the logarithm `nepers` of its amplitude at the source."""

    numbers: np.ndarray
    reach_m: np.ndarray
    nepers: np.ndarray

    @classmethod
    def of(cls, modes: Modes, nearest_m: float) -> "Audible":
        depths_m = modes.environment.water_depth_m * np.linspace(0, 1, 24)[1:] ** 0.9
        powers = abs(modes.shapes(depths_m)) ** 2 + 1e-300
        nepers = np.log(powers.mean(0))
        at_nearest = nepers + modes.k_per_m.imag * nearest_m
        kept = np.flatnonzero(at_nearest > at_nearest.max(initial=-np.inf) + np.log(AUDIBLE))
        # (range, source, mode). A source above a duct is heard by modes that are weak on average.
        marks_m, heard = nearest_m * 1.3 ** np.arange(24), (np.log(powers) + nepers)[:, kept] / 2
        heard = heard + marks_m[:, None, None] * modes.k_per_m.imag[kept]
        alive = (heard > heard.max(2, keepdims=True, initial=-np.inf) + np.log(AUDIBLE)).any(1)
        reach_m = np.where(alive, np.r_[marks_m[1:], np.inf][:, None], nearest_m).max(0)
        order = np.lexsort((-modes.k_per_m.imag[kept], -reach_m))
        return cls(kept[order], reach_m[order], nepers[kept[order]])


def table_depths(modes: Modes, kept: np.ndarray, deepest: float) -> np.ndarray:
    """The rows that a table of these modes needs, to reach `deepest` water depths."""
    environment, squared = modes.environment, (modes.k_per_m[kept] ** 2).real
    k = 2 * np.pi * modes.frequency_hz / min(environment.water.sound_speed_m_s)
    steepest_per_m = np.sqrt(abs(k**2 - squared.min(initial=k**2)))
    in_water = int(steepest_per_m * environment.water_depth_m / ROW_RAD) + 16
    return np.arange(-1, int(deepest * in_water) + 3) / in_water


class ModeTable:
    """The `audible` modes of each tone, down to `deepest` water depths.

    For each tone, `solved` has the modes of the ocean itself, and then those of oceans with one
    value changed at a time by its one of `nudges`. `matching` is that of a `Transect`, if any.
    """

    def __init__(
        self,
        solved: Sequence[Sequence[Modes]],
        nudges: np.ndarray,
        audible: Sequence[Audible],
        deepest: float,
        matching: Matching | None,
    ) -> None:
        self.counts = np.array([max(len(each.numbers), 1) for each in audible])
        """The modes of each tone. Where there is none, one is silent."""
        self._firsts = np.r_[0, np.cumsum(-(-self.counts // LANES))]
        self._blocks, terms = np.zeros(self._firsts[-1], BLOCK), 1 + len(nudges)
        # (block, term, part, mode): Re k and Im k, then the overlaps with each term's shape.
        self._waves = aligned_zeros((len(self._blocks), terms, 2 + terms, LANES), float)
        depths = [
            table_depths(s[0], a.numbers, deepest) for s, a in zip(solved, audible, strict=True)
        ]
        rows = np.diff(self._firsts) @ [len(each) for each in depths]
        # (block and row, part, mode): Re and Im of ψ/k^¼, whose products hold the far field's
        # 1/√k, and then its slopes. Those are `packed`, since reading them takes most of the time.
        self._shapes = aligned_zeros((rows, 1 + terms, LANES), np.float32)
        # For each lane: its mode in the transect, its share of that shape, and its Doppler `_lags`.
        lanes = len(self._blocks) * LANES
        self._numbers, self._overlaps = np.zeros(lanes, int), np.zeros(lanes, np.complex64)
        self._lags = np.zeros(lanes)
        self._bends: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.least_loss, start = np.zeros(len(solved)), 0
        """Im k of the least attenuated mode of each tone."""
        for tone, (kept, reach_m, nepers) in enumerate(audible):
            k, shapes = _with_slopes(solved[tone], nudges, kept, depths[tone])
            own, modes = self._firsts[tone] * LANES + np.arange(len(kept)), solved[tone][0]
            self._lags[own] = np.interp(k[0].real, *_lags(modes.environment, modes.frequency_hz))
            if matching:
                self._numbers[own], self._overlaps[own] = matching(tone, depths[tone], shapes[0])
            by_mode = shapes.transpose(2, 0, 1).copy().view(np.float32)
            overlaps = (by_mode @ by_mode.mT).T.astype(float)
            overlaps /= overlaps[0, 0] + 1e-300
            waves = np.hstack([k.real[:, None], k.imag[:, None], overlaps])
            self._bends.append((_bends(k, overlaps), nepers, k[0].imag))
            self.least_loss[tone] = least = k[0].imag.max() if len(kept) else 0
            parts = np.r_[shapes[:1].real, shapes[:1].imag, packed(shapes[1:])].swapaxes(0, 1)
            count, in_water = len(parts), round(1 / depths[tone][2])
            for block, first in enumerate(range(0, self.counts[tone], LANES), self._firsts[tone]):
                part, width = np.s_[..., first : first + LANES], min(LANES, len(kept) - first)
                furthest_m = reach_m[part].max(initial=0)
                self._blocks[block] = tone, first, start, count, in_water, furthest_m, least
                self._waves[block, ..., :width] = waves[part]
                self._shapes[start : start + count, :, :width] = parts[part]
                start += count
        self.bytes = self._shapes.nbytes

    def errors(self, changes: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
        """Roughly, 1 − |ĜᴴĜ′|² (tone, point) for oceans that differ by `changes` (point, unknown).

        Nearly all of it is the phase that the modes gain from the second derivative of k.
        """
        pairs = (changes[:, None] * changes[..., None]).reshape(len(changes), -1)
        pairs *= ranges_m[:, None]
        return np.array(
            [
                np.vecdot(_powers(nepers, loss, ranges_m), np.minimum((pairs @ bends) ** 2, 1))
                for bends, nepers, loss in self._bends
            ]
        )

    def metric(self, range_m: float) -> np.ndarray:
        """A matrix (unknown, unknown) whose quadratic form is about the root of the `errors`."""
        at_m, unknowns = np.array([range_m]), self._waves.shape[1] - 1
        forms = [
            bends @ _powers(nepers, loss, at_m)[0] ** 0.5 for bends, nepers, loss in self._bends
        ]
        return range_m * np.mean(forms, 0).reshape(unknowns, unknowns)

    def modes(
        self, tone: int, chosen: np.ndarray, places: "Places", k: np.ndarray, shapes: np.ndarray
    ) -> None:
        """Fill the `chosen` points of k (point, mode) and of ψ exp(−i Re k·further)/k^¼, which is
        `shapes` (point, place, mode). Both have room for whole blocks of modes."""
        self._evaluate(self._firsts[tone], self._firsts[tone + 1], chosen, places, k, shapes)

    def add_fields(self, chosen: np.ndarray, places: "Places", fields: np.ndarray) -> None:
        """Add Σ ψ(zₛ) ψ(z) exp(−ikr)/√(kr), over exp(r·`least_loss`), to the `chosen` points of
        `fields` (tone, point, phone). The source is at the first of the `places`."""
        self._evaluate(0, len(self._blocks), chosen, places, np.empty((0, 0), complex), fields)

    def _evaluate(
        self, start: int, stop: int, chosen: np.ndarray, places: "Places", *out: np.ndarray
    ) -> None:
        own, lanes = slice(start, stop), slice(start * LANES, stop * LANES)
        modes = self._blocks[own], self._waves[own], self._shapes
        by_lane = self._numbers[lanes], self._overlaps[lanes], self._lags[lanes]
        work = np.empty(2 * LANES), np.empty((1 + places.depths.shape[1]) * LANES, np.complex64)
        _evaluate(*modes, *by_lane, chosen, *places, *work, *out)


class Places(NamedTuple):
    """Points with `terms` (point, term), `ranges_m` and `rates_m_s` (point). Each has places
    (point, place) at `depths`, which are `further_m` than its range. The last two are a
    transect's `Changes` for the first places, or are empty."""

    terms: np.ndarray
    ranges_m: np.ndarray
    rates_m_s: np.ndarray
    depths: np.ndarray
    further_m: np.ndarray
    k_changes: np.ndarray
    shape_changes: np.ndarray


@lru_cache(512)
def _lags(environment: Environment, tone_hz: float) -> tuple[np.ndarray, np.ndarray]:
    """Rising k, and k/u less its value in water of one speed, which steep paths have.

    A mode of group speed u left a source of range rate v when its range was less by vr/u, which
    turns the mode by vr·k/u. That is much the same for all, but the rest would bias the ocean.
    """
    low, high = (solve_modes(environment, tone_hz * x).k_per_m.real for x in (1, 1 + 1e-5))
    if not 1 < len(low) <= len(high):
        return np.zeros(1), np.zeros(1)
    omega, speed_m_s = 2 * np.pi * tone_hz, np.mean(environment.water.sound_speed_m_s)
    excess = (high[: len(low)] ** 2 - low**2) / (2e-5 * omega) - omega / speed_m_s**2
    return np.r_[2 * low[-1] - low[-2], low[::-1]], np.r_[0, excess[::-1]]


def _with_slopes(
    solved: Sequence[Modes], nudges: np.ndarray, kept: np.ndarray, depths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """k (term, mode) and the shapes (term, row, mode)."""
    modes, here = solved[0], _tabulated(solved[0], depths)[:, kept]
    k = np.zeros((len(solved), len(kept)), complex)
    shapes = np.zeros((len(solved), *here.shape), np.complex64)
    k[0], shapes[0] = modes.k_per_m[kept], here
    for term, (other, nudge) in enumerate(zip(solved[1:], nudges, strict=True), start=1):
        if len(other):  # A mode that is cut off by the nudge keeps no slope.
            same, rate = np.minimum(kept, len(other) - 1), (kept < len(other)) / nudge
            there = _tabulated(other, depths)[:, same]
            shapes[term] = (there * np.sign(np.vecdot(here.T, there.T).real) - here) * rate
            k[term] = (other.k_per_m[same] - k[0]) * rate
    return k, shapes


def _bends(k: np.ndarray, overlaps: np.ndarray) -> np.ndarray:
    """The size of k's terms of second order, (pair of unknowns, mode).

    By perturbation theory, a shape that turns by an angle a towards a neighbour's moves its k by
    a² times the gap between them. The rest is the bend of k = √k², which is sharp near cut-off.
    """
    order = np.argsort(k[0].real)
    near = np.pad(k[0, order], 2)[np.add.outer(order.argsort(), [0, 1, 3, 4])]
    gaps = np.sort(abs(near - k[0, :, None]))[:, :2].mean(1)
    bends = overlaps[1:, 1:] * gaps + (k[1:, None] * k[1:].conj()).real / (2 * abs(k[0]))
    return bends.reshape(len(bends) ** 2, k.shape[1])


def _powers(nepers: np.ndarray, loss: np.ndarray, ranges_m: np.ndarray) -> np.ndarray:
    """Each mode's share (range, mode) of the power."""
    nepers = nepers + loss * ranges_m[:, None]
    powers = np.exp(2 * (nepers - nepers.max(1, keepdims=True, initial=-1e300)))
    return powers / powers.sum(1, keepdims=True)


def _tabulated(modes: Modes, depths: np.ndarray) -> np.ndarray:
    """Shapes are mirrored in the surface, and held constant below the last fluid."""
    environment = modes.environment
    depths_m = np.minimum(abs(depths) * environment.water_depth_m, modes.deepest_m)
    shapes = modes.shapes(depths_m) * modes.k_per_m**-0.25
    shapes[0] *= 1 if environment.surface == "rigid" else -1
    return shapes


@kernel(fastmath=True, _nrt=False)
def _evaluate(
    blocks: np.ndarray,
    waves: np.ndarray,
    shapes: np.ndarray,
    numbers: np.ndarray,
    overlaps: np.ndarray,
    lags: np.ndarray,
    chosen: np.ndarray,
    terms: np.ndarray,
    ranges_m: np.ndarray,
    rates_m_s: np.ndarray,
    depths: np.ndarray,
    further_m: np.ndarray,
    k_changes: np.ndarray,
    shape_changes: np.ndarray,
    k_work: np.ndarray,
    shape_work: np.ndarray,
    k_out: np.ndarray,
    out: np.ndarray,
) -> None:
    """Both `ModeTable.modes` and, with no `k_out`, `ModeTable.add_fields`.

    Where two modes cross, their shapes turn into each other, and a straight line through the slope
    would grow without limit. So it is scaled as a rotation would be, which is 1 to first order.
    The shapes of the last point are kept in `shape_work`, since the points of a track share their
    ocean and their phones.
    """
    summed, count, places = len(k_out) == 0, terms.shape[1], depths.shape[1]
    line = (2 + count) * LANES
    for number in range(len(blocks)):
        block, first, lanes, last = blocks[number], number * count * line, number * LANES, -1
        for point in chosen:
            range_m = ranges_m[point]
            if summed and range_m >= block.reach_m:
                continue
            k, loss = load(waves, first, LANES), load(waves, first + LANES, LANES)
            most_loss, length = 0.2 * loss, load(waves, first + 2 * LANES, LANES)
            same = last >= 0
            for term in range(1, count):
                same &= terms[point, term] == terms[last, term]
                at, change = first + term * line, terms[point, term]
                k += change * load(waves, at, LANES)
                loss += change * load(waves, at + LANES, LANES)
                turn = change * load(waves, at + (2 + term) * LANES, LANES)
                for other in range(1, term):
                    turn += 2 * terms[point, other] * load(waves, at + (2 + other) * LANES, LANES)
                length += change * turn
            # On the way the modes have the mean wavenumber, and across the array its own.
            mean_k = k - rates_m_s[point] * load(lags, lanes, LANES)
            if len(k_changes):
                for lane in range(LANES):
                    more = k_changes[point, numbers[lanes + lane]]
                    k_work[lane], k_work[LANES + lane] = more.real, more.imag
                mean_k += load(k_work, 0, LANES)
                loss += load(k_work, LANES, LANES)
            loss, source = where(loss > most_loss, most_loss, loss), splat(0j, LANES)
            scale, turns_per_m = rsqrt(where(length > 1, length, 1)), k * (-0.5 / np.pi)
            turns = mean_k * (-0.5 / np.pi * range_m)
            if not summed:
                store(k_out, point * k_out.shape[1] + block.first_mode, mean_k + 1j * loss)
            for place in range(places):
                if not (same and depths[point, place] == depths[last, place]):
                    row = max(depths[point, place] * block.rows_in_water, 0.0)
                    row = min(row, block.rows - 3.001)
                    shape = _shape(shapes, block.start, row, terms, point) * scale
                    store(shape_work, (1 + place) * LANES, shape)
                shape = load(shape_work, (1 + place) * LANES, LANES)
                if place < shape_changes.shape[1]:
                    for lane in range(LANES):
                        shape_work[lane] = shape_changes[point, place, numbers[lanes + lane]]
                    shape += load(shape_work, 0, LANES) * load(overlaps, lanes, LANES)
                if not summed:
                    at = (point * places + place) * out.shape[2] + block.first_mode
                    store(out, at, shape * phasor(turns_per_m * further_m[point, place]))
                elif place:
                    path_m = max(range_m + further_m[point, place], 1.0)
                    size = exp(loss * path_m - block.least_loss * range_m) * (1 / np.sqrt(path_m))
                    heard = source * shape * size * phasor(turns + turns_per_m * (path_m - range_m))
                    out[block.tone, point, place - 1] += horizontal_sum(heard)
                else:
                    source = shape
            last = point


@inner(fastmath=True, _nrt=False)
def _shape(shapes: np.ndarray, start: int, row: float, terms: np.ndarray, point: int) -> Lanes:
    """Of the block at `start`, between its rows: cubic in depth, and its slopes linear."""
    stride = (1 + terms.shape[1]) * LANES
    t, at = row - int(row), (start + int(row) + 1) * stride
    above, below = load_split(shapes, at, LANES), load_split(shapes, at + stride, LANES)
    bend = (2 - t) * (load_split(shapes, at - stride, LANES) - above)
    bend += (1 + t) * (load_split(shapes, at + 2 * stride, LANES) - below)
    bend += (1 - 2 * t) * (below - above)
    for term in range(1, terms.shape[1]):
        slope, change = at + (1 + term) * LANES, terms[point, term]
        above += change * load_packed(shapes, slope, LANES)
        below += change * load_packed(shapes, slope + stride, LANES)
    return above + t * (below - above) + t * (t - 1) / 6 * bend
