"""The whole chain from cells to echoes, a block at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pingfield.active import background, sidelobes
from pingfield.active.bias import page_bias
from pingfield.active.cells import BLOCK_SAMPLES, Cells
from pingfield.active.detectors import AhPage
from pingfield.active.normalizers import Normalizer, normalized

BLOCK_CELLS = 2**17

_BLAST = 1e3  # The transmission has sidelobes too, though it may not count as an echo.
_HIGHEST_OVER_SIDELOBES = 7e4

Tuning = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The SNR in dB that SST expects, from the cells' times in seconds and their background."""


@dataclass(frozen=True)
class Block:
    """Cells from `first_cell` on, of the pings from `first_ping` on, and the echoes that ended.

    `power` and `background` are (ping, cell), and NaN where the cell is missing or has too few
    neighbours. `echoes` are as in `Detector`, counted from the recording's first ping and cell.
    """

    first_ping: int
    first_cell: int
    power: np.ndarray
    background: np.ndarray
    echoes: np.ndarray


def scan(
    cells: Cells, normalizer: Normalizer, detector: AhPage, tuning: Tuning | None = None
) -> Iterator[Block]:
    """Normalize and test every cell: many short pings at once, or a long one in parts."""
    shares = sidelobes.envelope(cells.front)
    strong = detector.threshold + page_bias(detector.design_snr_db, detector.bias)
    # Blocks overlap by all that a cell depends on, in whole segments of the background's trend.
    halo = _round_up(background.reach(normalizer) + len(shares), normalizer.reach)
    step = _round_up(max(BLOCK_CELLS, 8 * halo), normalizer.reach)
    rows = max(min(BLOCK_CELLS // cells.count, BLOCK_SAMPLES // cells.samples.shape[1]), 1)
    for ping in range(0, cells.pings, rows):
        stream = detector.stream()
        for start in range(0, cells.count, step):
            low, high = max(start - halo, 0), min(start + step + halo, cells.count)
            values, coverage = cells.read(slice(ping, ping + rows), low, high)
            power = values.real**2 + values.imag**2
            power[np.isnan(coverage) | (power == 0)] = np.nan
            x, level = _normalize(power, coverage, low == 0, cells, normalizer, strong, shares)
            kept = np.s_[:, start - low : start - low + step]
            x, power, level = x[kept], power[kept], level[kept]
            times_s = (start + np.arange(x.shape[1])) / cells.front.cell_rate_hz
            echoes = stream.feed(x, tuning(times_s, level) if tuning else None)
            if start + step >= cells.count:
                echoes = np.concatenate([echoes, stream.close()])
            echoes["ping"] += ping
            yield Block(ping, start, power, level, echoes)


def _normalize(
    power: np.ndarray,
    coverage: np.ndarray,
    at_start: bool,
    cells: Cells,
    normalizer: Normalizer,
    strong: float,
    shares: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """x without the sidelobes of the cells where it is `strong`, and the background."""
    # A partly covered cell is scaled up as a neighbour but not when it is tested: its noise is
    # narrower in band, and at full level would raise alarms.
    restored = power / coverage
    level = background.track(restored, normalizer)
    known_pulse = len(cells.front.replica) > 1
    blast = known_pulse and power > _BLAST * level
    if at_start:
        background.raise_start(level, restored, normalizer)
    level *= cells.transient_gain(coverage)
    x = normalized(power, level)
    sources = np.where((x >= strong) | blast, restored / coverage, 0.0)
    if not known_pulse:  # Assume no higher sidelobes than the background beside an echo shows.
        sources = np.minimum(sources, _HIGHEST_OVER_SIDELOBES * level)
    sidelobes.suppress(x, power, sources, shares)
    return x, level


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
