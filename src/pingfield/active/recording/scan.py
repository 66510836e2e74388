"""The chain from cells to echoes, a block at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from pingfield.active.bias import page_bias
from pingfield.active.normalizers import normalized
from pingfield.active.recording import narrowband
from pingfield.active.recording.background import Background
from pingfield.active.recording.cells import FULL_COVERAGE, Cells
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.sidelobes import Sidelobes
from pingfield.active.recording.thresholds import FunctionTest, PageTest, threshold_rule
from pingfield.active.recording.zones import Zone

BLOCK_CELLS = 2**17
"""About how many cells of one beam and channel share a fit of the clutter."""

_HELD_CELLS = 2**22  # Of all beams and channels together.
_HALO_WINDOWS = 10  # The parts of a long ping overlap by so many.

FOUND = np.dtype(
    [(name, np.int64) for name in ("ping", "beam", "channel", "start", "stop", "peak_at")]
    + [("power", np.float64), ("snr", np.float64)]
)
"""An echo in one beam and Doppler channel: its cells, and its peak's power and SNR."""

ExpectedSnr = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The SNR in dB that SST expects, from the cells' times in seconds and their background."""


@dataclass(frozen=True)
class Block:
    """Some pings and cells of one beam and channel, and the `echoes` that peak in them.

    `power`, the normalized power `x`, and the `Background`'s `level` and `absorbed` are (ping,
    cell), and `power` is NaN where the cell is missing. The `zones` count their pings and cells
    from the block's first. `blanked` is the share of the samples that were impulses.
    """

    first_ping: int
    first_cell: int
    beam: int
    channel: int
    power: np.ndarray
    level: np.ndarray
    absorbed: np.ndarray
    x: np.ndarray
    zones: list[Zone]
    echoes: np.ndarray
    blanked: float


@dataclass(frozen=True, eq=False)
class Scan:
    """Iterating tests every cell: many short pings at once, a long one in parts."""

    cells: Cells
    chain: Chain
    tuning: ExpectedSnr | None = None

    @cached_property
    def test(self) -> PageTest | FunctionTest:
        return threshold_rule(self.chain, self.cells.full_count, len(self.cells.bank))

    def __iter__(self) -> Iterator[Block]:
        cells, beams, channels = self.cells, self.cells.beams, len(self.cells.bank)
        size = min(BLOCK_CELLS, _HELD_CELLS // (beams * channels))
        halo = _HALO_WINDOWS * self.chain.window + self._sidelobes.reach
        groups = _shares(cells.pings, max(size // cells.count, 1))
        parts = _shares(cells.count, max(size, 8 * halo))
        for (ping, end), (start, stop) in product(groups, parts):
            low, high = max(start - halo, 0), min(stop + halo, cells.count)
            values, coverage, blanked = cells.read(slice(ping * beams, end * beams), low, high)
            for channel, beam in product(range(channels), range(beams)):
                lane = values[channel, beam::beams], coverage[beam::beams]
                arrays, zones, echoes = self._search(*lane, channel, low)
                echoes = echoes[(start <= echoes["peak_at"]) & (echoes["peak_at"] < stop)]
                echoes["ping"] += ping
                echoes["beam"], echoes["channel"] = beam, channel
                own, cut = np.s_[:, start - low : stop - low], start - low
                zones = [
                    replace(z, start=max(z.start - cut, 0), stop=max(z.stop - cut, 0))
                    for z in zones
                ]
                power, level, absorbed, x = (each[own] for each in arrays)
                place = ping, start, beam, channel
                yield Block(*place, power, level, absorbed, x, zones, echoes, blanked)

    def _search(
        self, values: np.ndarray, coverage: np.ndarray, channel: int, first: int
    ) -> tuple[list[np.ndarray], list[Zone], np.ndarray]:
        """The arrays, zones and echoes of the cells (ping, cell) from `first` on."""
        cells = self.cells
        power = values.real**2 + values.imag**2
        power[np.isnan(coverage) | (power == 0)] = np.nan
        # A partly covered cell is scaled up as background but not when it is tested: its noise is
        # narrower in band, and at full level would raise alarms.
        restored = power / coverage
        rarity = np.log(cells.full_count * len(cells.bank) / self.chain.pfa)
        whole = coverage >= FULL_COVERAGE
        fit = Background.fit(restored, whole, self.chain, rarity, self._sidelobes)
        level, zones = fit.level, fit.zones

        x = normalized(power, fit.guarded * cells.transient_gain(channel, coverage))
        if cells.blanker.applies:
            narrowband.lower(x, values, coverage)
        # Only a cell that raises an alarm by itself has sidelobes removed, so no ping loses one.
        strong = x >= 2 * max(zone.clutter.ratio_at(self.test.alone) for zone in zones)
        if strong.any():
            self._sidelobes.suppress(x, power, np.where(strong, restored / coverage, 0.0))

        times_s = (first + np.arange(x.shape[1])) / cells.front.cell_rate_hz
        expected_db = self.tuning(times_s, level) if self.tuning else None
        echoes = np.concatenate([self._echoes_in(zone, x, expected_db) for zone in zones])
        peaks = echoes["ping"], echoes["peak_at"]
        echoes["power"], echoes["snr"] = power[peaks], power[peaks] / level[peaks]
        for name in "start", "stop", "peak_at":
            echoes[name] += first
        return [power, level, fit.absorbed, x], zones, echoes

    def _echoes_in(self, zone: Zone, x: np.ndarray, expected_db: np.ndarray | None) -> np.ndarray:
        """Those that peak in the zone. They may reach a window beyond it."""
        first = max(zone.start - self.chain.window, 0)
        near = zone.pings, slice(first, zone.stop + self.chain.window)
        ratio, expected_db = x[near] / 2, None if expected_db is None else expected_db[near]
        if self.cells.front.spacing > 1:  # A scatterer may then lie between two cells.
            design_db = self.chain.design_snr_db
            tuned_db = design_db if expected_db is None else np.fmax(design_db, expected_db)
            x = zone.clutter.mapped_in_pairs(ratio, page_bias(tuned_db, self.chain.bias))
        else:
            x = zone.clutter.mapped(ratio)
        found = self.test.echoes(x, zone.clutter, expected_db)
        echoes = np.zeros(len(found), FOUND)
        echoes["ping"] = zone.pings[found["ping"]]
        for name in "start", "stop", "peak_at":
            echoes[name] = first + found[name]
        return echoes[(zone.start <= echoes["peak_at"]) & (echoes["peak_at"] < zone.stop)]

    @cached_property
    def _sidelobes(self) -> Sidelobes:
        return Sidelobes(self.cells.front)


def _shares(count: int, most: int) -> list[tuple[int, int]]:
    """Start and stop of equal shares, so that none is too small for a fit."""
    shares = -(-count // most)
    return list(pairwise(count * share // shares for share in range(shares + 1)))
