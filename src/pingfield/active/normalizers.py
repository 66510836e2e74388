"""CFAR normalizers: the background power, from the cells beside each test cell (equations 5 to 9).

The three kinds are cell-averaging (CA), order-statistic (OS) and trimmed-mean (TM) CFAR.

Time is the last axis. A cell that is NaN, infinite or zero (digital silence) is absent from every
window, as are the cells beyond the ends of a ping; ranks and scale follow the cells that remain.
"""

from functools import lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from pingfield.errors import InputError
from pingfield.options.limits import Kind
from pingfield.runtime.jit import kernel
from pingfield.settings import Settings

_TILE_REACHES = 4  # Test cells that share one sort, in units of a window's reach.
_BATCH_CELLS = 1 << 15  # Cells sorted by one call: they stay in the processor's cache.
_RESUM_BELOW = 1e-3  # A running sum that has fallen this far has lost digits to cancellation.


class Normalizer(Settings):
    """A split-window CFAR: leading and lagging auxiliary (reference) cells, behind guard bands."""

    kind: Kind = "trimmed_mean"
    """How the auxiliary cells are combined."""
    window: int = Field(100, ge=1, le=100_000)
    """Auxiliary cells on each side of the test cell."""
    guard: int = Field(10, ge=0, le=100_000)
    """Cells left out between the test cell and each window."""
    trim_low: float = Field(0.1, ge=0, lt=1)
    """Share of the cells that the trimmed mean drops from the bottom."""
    trim_high: float = Field(0.25, ge=0, lt=1)
    """Share of the cells that the trimmed mean drops from the top."""
    quantile: float = Field(0.75, gt=0, le=1)
    """Rank of the order statistic, as a share of the cells."""

    @model_validator(mode="after")
    def _keeps_cells(self) -> Self:
        if self.trim_low + self.trim_high >= 1:
            raise ValueError("trim_low and trim_high together must be below 1, or no cell is kept")
        return self

    @property
    def cells(self) -> int:
        """M, the auxiliary cells in both windows."""
        return 2 * self.window

    @property
    def reach(self) -> int:
        """The distance from the test cell to the farthest auxiliary cell."""
        return self.window + self.guard

    @property
    def fewest_cells(self) -> int:
        """With fewer auxiliary cells than this present, the estimate is NaN."""
        return (self.window + 1) // 2

    @property
    def shortest_ping(self) -> int:
        """The fewest samples for which every cell has an estimate."""
        return self.fewest_cells + 2 * self.guard + 1

    def ranks(self, cells: int | None = None) -> tuple[int, int]:
        """The lowest and highest rank kept, a and b of (5), counted from 1 among `cells`."""
        dropped, last, _ = _tables(self)
        present = self.cells if cells is None else cells
        return int(dropped[present]) + 1, int(last[present])

    def scale(self, cells: int | None = None) -> float:
        """The divisor (6) that makes the estimate unbiased in Rayleigh reverberation."""
        return float(_tables(self)[2][self.cells if cells is None else cells])

    def background(self, power: ArrayLike) -> NDArray:
        """λ̂ of (5) for each cell of `power` = |y|², shape (..., samples)."""
        power = _as_power(power)
        samples = power.shape[-1]
        pings = power.reshape(np.prod(power.shape[:-1], dtype=int), samples)
        window, guard = min(self.window, samples + 1), min(self.guard, samples)
        reach = window + guard
        # The pings lie end to end, with enough absent cells between them to keep them apart.
        pitch, tile = samples + reach, _TILE_REACHES * reach
        tiles = len(pings) * pitch // tile + 1
        line = np.full(tiles * tile + 2 * reach, np.inf)
        slots = line[reach:][: len(pings) * pitch].reshape(-1, pitch)
        np.copyto(slots[:, :samples], pings, where=pings > 0)

        spans = sliding_window_view(line, tile + 2 * reach)[::tile]
        estimate = np.empty((tiles, tile))
        step = _BATCH_CELLS // tile + 1
        for first in range(0, tiles, step):
            batch = spans[first : first + step].copy()
            order = self._order(batch)
            _sliding_estimate(batch, order, window, guard, *_tables(self), estimate[first:])
        return estimate.ravel()[: slots.size].reshape(-1, pitch)[:, :samples].reshape(power.shape)

    def normalize(self, power: ArrayLike) -> NDArray:
        """x of (7) for each cell of `power` = |y|², shape (..., samples)."""
        return normalized(power, self.background(power))

    def stream(self) -> "NormalizerStream":
        """A normalizer for data that arrive in blocks."""
        return NormalizerStream(self)

    def _order(self, spans: NDArray) -> NDArray:
        if self.kind == "cell_averaging":  # It keeps every rank, so any order serves.
            return np.tile(np.arange(spans.shape[1]), (len(spans), 1))
        return np.argsort(spans)


class NormalizerStream:
    """Gives blocks the background of the whole series, `reach` samples after they arrive."""

    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._held: NDArray | None = None
        self._returned = 0  # Leading cells of `_held` that serve only as a lagging window.

    def feed(self, power: ArrayLike) -> tuple[NDArray, NDArray]:
        """Take a block (..., samples); return power and background of the cells now complete."""
        power = _as_power(power)
        held = power if self._held is None else np.concatenate([self._held, power], axis=-1)
        return self._release(held, max(self._returned, held.shape[-1] - self._normalizer.reach))

    def close(self) -> tuple[NDArray, NDArray]:
        """Power and background of the last cells."""
        held = np.empty(0) if self._held is None else self._held
        return self._release(held, held.shape[-1])

    def _release(self, held: NDArray, end: int) -> tuple[NDArray, NDArray]:
        ready = np.s_[..., self._returned : end]
        self._returned = min(end, self._normalizer.reach)
        self._held = held[..., end - self._returned :].copy()
        return held[ready], self._normalizer.background(held)[ready]


def normalized(power: ArrayLike, background: ArrayLike) -> NDArray:
    """x = 2|y|²/λ̂ (7), which is χ² with two degrees of freedom where λ̂ is exact."""
    x = np.divide(power, background, dtype=float)
    x *= 2
    return x


def _as_power(power: ArrayLike) -> NDArray:
    power = np.atleast_1d(power)
    if np.iscomplexobj(power) or (power < 0).any():
        raise InputError("a normalizer takes power, abs(y)**2, not amplitudes or decibels")
    return power


@lru_cache(maxsize=32)
def _tables(normalizer: Normalizer) -> tuple[NDArray, NDArray, NDArray]:
    """a − 1, b and the scale (6), for each number of cells present."""
    cells = np.arange(normalizer.cells + 1)
    rounding = 1e-9  # 0.29 * 100 is just under 29.
    if normalizer.kind == "order_statistic":
        last = np.ceil(normalizer.quantile * cells - rounding).astype(int).clip(1).clip(0, cells)
        dropped = (last - 1).clip(0)
    elif normalizer.kind == "trimmed_mean":
        last = cells - (normalizer.trim_high * cells + rounding).astype(int)
        dropped = (normalizer.trim_low * cells + rounding).astype(int).clip(0, (last - 1).clip(0))
    else:
        dropped, last = np.zeros_like(cells), cells
    # Rank i of m unit exponentials has the mean H(m) − H(m − i), and Σ H(k < n) = n H(n) − n.
    harmonic = np.append(0, np.cumsum(1 / cells[1:]))
    partial = cells * harmonic - cells
    scale = (last - dropped) * harmonic - partial[cells - dropped] + partial[cells - last]
    scale[: normalizer.fewest_cells] = np.nan
    return dropped, last, scale


@kernel
def _sliding_estimate(
    spans: NDArray,
    order: NDArray,
    window: int,
    guard: int,
    dropped: NDArray,
    last: NDArray,
    scale: NDArray,
    estimate: NDArray,
) -> None:
    """Slide both windows along each span, in a time per cell that does not grow with the window.

    A span is sorted once. The kept cells are those in a window whose place in that order lies
    between two cuts, and a step moves each cut by a few places at most.
    """
    size, reach = spans.shape[1], window + guard
    place, value, inside = np.empty(size, np.int64), np.empty(size), np.empty(size, np.int64)
    for span in range(len(spans)):
        for i in range(size):
            place[order[span, i]], value[i], inside[i] = i, spans[span, order[span, i]], 0
        cells = low = high = below_low = below_high = 0
        total = largest = 0.0
        for lead in range(size):
            lag = lead - reach - guard - 1
            for cell, sign in ((lead, 1), (lag, 1), (lead - window, -1), (lag - window, -1)):
                if cell >= 0 and spans[span, cell] < np.inf:
                    i = place[cell]
                    inside[i] += sign
                    cells += sign
                    below_low += sign * (i < low)
                    below_high += sign * (i < high)
                    total += sign * ((low <= i) & (i < high)) * value[i]
            if lead < 2 * reach:
                continue
            while below_high < last[cells]:
                below_high += inside[high]
                total += value[high] if inside[high] else 0.0
                high += 1
            while below_low > dropped[cells]:
                low -= 1
                below_low -= inside[low]
                total += value[low] if inside[low] else 0.0
            largest = max(largest, total)
            while below_high > last[cells]:
                high -= 1
                below_high -= inside[high]
                total -= value[high] if inside[high] else 0.0
            while below_low < dropped[cells]:
                below_low += inside[low]
                total -= value[low] if inside[low] else 0.0
                low += 1
            if cells and not total > _RESUM_BELOW * largest:
                total = 0.0
                for i in range(low, high):
                    total += value[i] if inside[i] else 0.0
                largest = total
            estimate[span, lead - 2 * reach] = total / scale[cells]
