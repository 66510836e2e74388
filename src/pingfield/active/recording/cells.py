"""A recording as cells behind the front end, with its gaps and its end accounted for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.active.recording.impulses import Blanker
from pingfield.active.recording.medians import nan_median

BLOCK_SAMPLES = 2**19
"""About how many samples are in memory at once."""

FULL_COVERAGE = 0.85
"""Cells with less of the replica on valid samples are correlated, and too weak to raise alarms."""

_LEAST_COVERAGE = 0.05
_SHORTEST_DROPOUT = 16
_CLICK_CELLS = 20  # With a margin, the cells that a cut tone's click would fill at its own level.
_LARGEST_SAMPLE = 1e30  # Fill values, such as netCDF's 9.97e36, lie above.


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of `samples`, any array (row, sample) that can be read in slices.

    A row is one ping of one of `beams`. `bank` has a front end for each Doppler channel.

    A sample is missing if it is not finite, lies before `blank_s`, or belongs to a run of equal
    values that is 16 samples and two cells long: digital silence, a dropout, or a stuck converter.
    Complex samples that stay at the highest value present are a clipped echo, and are kept.
    """

    samples: Any
    bank: tuple[FrontEnd, ...]
    blank_s: float = 0.0
    beams: int = 1

    @property
    def front(self) -> FrontEnd:
        """That of a target at rest."""
        return self.bank[len(self.bank) // 2]

    @cached_property
    def rows(self) -> int:
        return self.samples.shape[0]

    @property
    def pings(self) -> int:
        return self.rows // self.beams

    @cached_property
    def count(self) -> int:
        """Cells in each ping."""
        return self.front.cell_count(self.samples.shape[1])

    @cached_property
    def full_count(self) -> int:
        """Cells in each ping that neither its end nor the blanking weakens."""
        covered = np.cumsum(self._energy)
        before, after = np.searchsorted(covered, [1 - FULL_COVERAGE, FULL_COVERAGE])
        blanked = max(round(self.blank_s * self.front.cell_rate_hz) - before, 0)
        return int(self.count - after - blanked)

    @cached_property
    def blanker(self) -> Blanker:
        return Blanker(self.front)

    def read(self, rows: slice, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, float]:
        """Complex cells (channel, row, cell), their coverage, and the share of samples blanked.

        The coverage (row, cell) is the share of the replica on valid samples, and NaN where that
        is too small to use.
        """
        first, last, _ = rows.indices(self.rows)
        samples = max(BLOCK_SAMPLES, 4 * (len(self.front.replica) + 2 * self._margin))
        step = ceil(samples / self.front.spacing)
        width = min((stop - start) * self.front.spacing + len(self.front.replica), samples)
        height = int(samples // width)
        cells = np.empty((len(self.bank), last - first, stop - start), complex)
        coverage, blanked = np.empty(cells.shape[1:]), 0.0
        for row, at in product(range(first, last, height), range(start, stop, step)):
            part = np.s_[row - first : row - first + height, at - start : at - start + step]
            channels, coverage[part], share = self._read(
                slice(row, min(row + height, last)), at, min(at + step, stop)
            )
            blanked += share * coverage[part].size / coverage.size
            for channel, values in zip(cells, channels, strict=True):
                channel[part] = values
        coverage[coverage < _LEAST_COVERAGE] = np.nan
        return cells, coverage, blanked

    def transient_gain(self, channel: int, coverage: np.ndarray) -> np.ndarray | float:
        """How far the background may rise at gaps and ends, where the whitener lets a tone through.

        A tone that is cut off makes a click, which the replica spreads over its cells.
        """
        whitener = self.bank[channel].whitener
        suppression = abs(whitener[0]) ** 2
        if suppression < 2:
            return 1.0
        ahead = 2  # The last cell or two before a cut ring with it.
        cut = np.pad(~(coverage > 0.999), ((0, 0), (len(whitener), ahead)), constant_values=True)
        cuts, reach = np.cumsum(cut, axis=1), len(whitener) + ahead
        spread = min(_CLICK_CELLS / len(self._energy), 1)
        return 1 + (cuts[:, reach:] > cuts[:, :-reach]) * suppression * spread

    def _read(
        self, rows: slice, start: int, stop: int
    ) -> tuple[Iterator[np.ndarray], np.ndarray, float]:
        front, (cells, per) = self.front, self.front.ratio
        run = max(_SHORTEST_DROPOUT, ceil(2 * front.spacing))
        period = max(start // cells - ceil((self._margin + run) / per), 0)
        start, stop = start - period * cells, stop - period * cells
        length = ceil(stop * front.spacing) + len(front.replica) + self._margin + run
        block = self.samples[rows, period * per : period * per + length]
        block = np.array(block, float if front.real else complex, order="C")
        block[:, : max(round(self.blank_s * front.sample_rate_hz) - period * per, 0)] = np.nan
        gaps = _mark_missing(block, run)
        if front.real:  # A converter's offset would be a step at each gap and end.
            block -= nan_median(block[:, :: block.shape[1] // 128 + 1])[:, None]
        edges = np.arange(start, stop + len(self._energy)) * front.spacing
        edges = np.ceil(edges - 1e-6).astype(int)
        if gaps:
            missing = np.isnan(block)
            block[missing] = 0
            counts = np.pad(np.cumsum(~missing, axis=1), ((0, 0), (1, 0)))
            valid = np.diff(counts[:, edges.clip(max=block.shape[1])])
        else:
            valid = np.diff(edges.clip(max=block.shape[1]))[None]
        channels, blanked = self.blanker.cells(self.bank, block, start, stop)
        return channels, self._cover(valid / np.diff(edges)), blanked

    def _cover(self, valid: np.ndarray) -> np.ndarray:
        """The replica's energy on valid samples, from the valid share of each cell's samples."""
        count = valid.shape[1] - len(self._energy) + 1
        if len(self._energy) == 1 or valid.min() == 1:
            return valid[:, :count]
        size = fft.next_fast_len(valid.shape[1], real=True)
        spectrum = fft.rfft(valid, size) * fft.rfft(self._energy, size).conj()
        return fft.irfft(spectrum, size)[:, :count]

    @cached_property
    def _margin(self) -> int:
        return max(front.margin for front in self.bank)

    @cached_property
    def _energy(self) -> np.ndarray:
        """The share of the replica's energy in each cell of its length."""
        power = np.abs(self.front.replica) ** 2
        cell = (np.arange(len(power)) / self.front.spacing + 1e-9).astype(int)
        return np.bincount(cell, power) / power.sum()


@dataclass(frozen=True)
class Amplitudes:
    """Samples of `power` alone, as complex samples whose phase is zero."""

    power: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.power.shape

    def __getitem__(self, key: tuple[slice, slice]) -> np.ndarray:
        return np.sqrt(self.power[key], dtype=float)


def _mark_missing(block: np.ndarray, run: int) -> bool:
    """Put NaN in the missing samples of `block` (row, sample); return whether there are any."""
    parts = block.view(float)
    found = not -_LARGEST_SAMPLE < parts.min(initial=0) <= parts.max(initial=0) < _LARGEST_SAMPLE
    if found:
        block[~(abs(block) < _LARGEST_SAMPLE)] = np.nan
    repeats = np.zeros(block.size + 1, bool)
    np.equal(block[:, 1:], block[:, :-1], out=repeats[:-1].reshape(block.shape)[:, 1:])
    spans = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2)
    spans = spans[spans[:, 1] - spans[:, 0] + 1 >= run]
    if len(spans) and np.iscomplexobj(block):
        held, rails = block.ravel()[spans[:, 0]], np.fmax.reduce(abs(parts), axis=1)
        highest = np.maximum(abs(held.real), abs(held.imag))
        spans = spans[highest <= 0.99 * rails[spans[:, 0] // block.shape[1]]]
    for first, last in spans.tolist():
        block.ravel()[first : last + 1] = np.nan
    return found or bool(len(spans))
