"""The whole chain from cells to echoes, a block at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from pingfield.active.bias import page_bias
from pingfield.active.calibration import calibrated_threshold
from pingfield.active.detectors import AhPage
from pingfield.active.normalizers import Normalizer, normalized
from pingfield.active.recording import decay, sidelobes
from pingfield.active.recording.cells import BLOCK_SAMPLES, Cells

BLOCK_CELLS = 2**17

_BLAST = 1e3  # The transmission has sidelobes too, though it may not count as an echo.

ExpectedSnr = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The SNR in dB that SST expects, from the cells' times in seconds and their background."""


def scan_threshold(cells: Cells, normalizer: Normalizer, pfa: float, bias: float) -> float:
    """The threshold h₀ at which a `Scan` of `cells` has a false alarm in a share `pfa` of pings."""
    count = decay.alarming_cells(cells.full_count, normalizer)
    # Lengths within 2% share a threshold, so that a loop over recordings calibrates once.
    count = max(round(1.04 ** round(log(count, 1.04))), normalizer.shortest_ping)
    return calibrated_threshold(pfa, count, bias, normalizer)


@dataclass(frozen=True)
class Block:
    """The cells at `times_s` of the pings from `first_ping` on, and the echoes that ended.

    `power` and `background` are (ping, cell), and NaN where the cell is missing or has too few
    neighbours. `echoes` are as in `Detector`, counted from the recording's first ping and cell.
    """

    first_ping: int
    times_s: np.ndarray
    power: np.ndarray
    background: np.ndarray
    echoes: np.ndarray
    fraction_done: float


@dataclass(frozen=True, eq=False)
class Scan:
    """Iterating normalizes and tests every cell: many short pings at once, a long one in parts."""

    cells: Cells
    normalizer: Normalizer
    detector: AhPage
    tuning: ExpectedSnr | None = None

    def __iter__(self) -> Iterator[Block]:
        cells, segment = self.cells, self.normalizer.reach
        # Blocks overlap by all that a cell depends on, in whole segments of the background's trend.
        halo = _round_up(decay.reach(self.normalizer) + len(self._sidelobes), segment)
        step = _round_up(max(BLOCK_CELLS, 8 * halo), segment)
        rows = max(min(BLOCK_CELLS // cells.count, BLOCK_SAMPLES // cells.samples.shape[1]), 1)
        for ping in range(0, cells.pings, rows):
            stream = self.detector.stream()
            for start in range(0, cells.count, step):
                low, high = max(start - halo, 0), min(start + step + halo, cells.count)
                overlapping = self._normalize(slice(ping, ping + rows), low, high)
                power, level, x = (part[:, start - low :][:, :step] for part in overlapping)
                times_s = (start + np.arange(x.shape[1])) / cells.front.cell_rate_hz
                echoes = stream.feed(x, self.tuning(times_s, level) if self.tuning else None)
                if start + step >= cells.count:
                    echoes = np.concatenate([echoes, stream.close()])
                echoes["ping"] += ping
                done = (ping + len(x) * (start + x.shape[1]) / cells.count) / cells.pings
                yield Block(ping, times_s, power, level, echoes, done)

    def _normalize(self, pings: slice, start: int, stop: int) -> tuple[np.ndarray, ...]:
        """The power, its background, and x (7) without the sidelobes of strong echoes."""
        values, coverage = self.cells.read(pings, start, stop)
        power = values.real**2 + values.imag**2
        power[np.isnan(coverage) | (power == 0)] = np.nan
        # A partly covered cell is scaled up as a neighbour but not when it is tested: its noise is
        # narrower in band, and at full level would raise alarms.
        restored = power / coverage
        trend = decay.trend(restored, self.normalizer)
        levelled = restored / trend
        level = self.normalizer.background(levelled)
        known_pulse = len(self.cells.front.replica) > 1
        blast = known_pulse and levelled * coverage > _BLAST * level
        if start == 0:
            decay.raise_start(level, levelled, self.normalizer)
        level *= trend
        level *= self.cells.transient_gain(coverage)
        x = normalized(power, level)
        # Only a cell that raises an alarm by itself has sidelobes removed, so no ping loses one.
        bias = page_bias(self.detector.design_snr_db, self.detector.bias)
        strong = self.detector.threshold + bias
        sources = np.where((x >= strong) | blast, restored / coverage, 0.0)
        sidelobes.suppress(x, power, sources, self._sidelobes, self.cells.front)
        return power, level, x

    @cached_property
    def _sidelobes(self) -> np.ndarray:
        return sidelobes.envelope(self.cells.front)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
