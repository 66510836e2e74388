"""What `pingfield.detect` keeps of each block: the clutter, high stretches, and pictures."""

from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr

from pingfield.active.recording.cells import Cells
from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.level import bin_width
from pingfield.active.recording.scan import Block
from pingfield.active.recording.stretches import find_stretches
from pingfield.active.recording.tails import GRID

TRACE_POINTS = 4000
PICTURE_PINGS, PICTURE_CELLS = 400, 300
_LEVEL_POINTS = 2**16  # The most that are kept of one ping's level.


class ClutterSummary:
    """The family that most cells have, and the medians of what was fitted to those cells.

    `alone` is the normalized power at which a single Rayleigh cell raises an alarm.
    """

    def __init__(self, alone: float) -> None:
        self.alone = alone
        self.fits: dict[str, list[tuple[float, ...]]] = defaultdict(list)

    def add(self, clutter: Clutter, cells: int) -> None:
        loss_db = 10 * np.log10(2 * clutter.ratio_at(self.alone) / self.alone)
        fit = cells, clutter.tail.shape, clutter.inflation[-1], loss_db
        self.fits[clutter.tail.family].append(fit)

    def attrs(self) -> dict[str, Any]:
        family = max(self.fits, key=lambda name: sum(fit[0] for fit in self.fits[name]))
        cells, *fitted = np.transpose(self.fits[family])
        medians = np.quantile(fitted, 0.5, axis=1, weights=cells, method="inverted_cdf")
        names = "clutter_shape", "clutter_correlation_cells", "clutter_loss_db"
        return {"clutter": family} | dict(zip(names, medians.tolist(), strict=True))


class Stretches:
    """Finds the stretches of each beam, in the highest level of its channels.

    A long ping comes in parts, so its level is thinned and kept until the last.
    """

    def __init__(self, cells: Cells, window: int) -> None:
        self.cells, self.run = cells, max(bin_width(window) // 2, -(-cells.count // _LEVEL_POINTS))
        self.window = -(-window // self.run)
        self.levels: dict[int, np.ndarray] = {}
        self.found: list[np.ndarray] = []

    def add(self, block: Block) -> None:
        shape = len(block.level), -(-self.cells.count // self.run)
        level = self.levels.setdefault(block.beam, np.full(shape, np.nan))
        columns, highest = _thinned(block.absorbed, block.first_cell, self.run)
        np.fmax(level[:, columns], highest, out=level[:, columns])
        ended = block.first_cell + block.level.shape[1] == self.cells.count
        if ended and block.channel == len(self.cells.bank) - 1:
            found = find_stretches(self.levels.pop(block.beam), self.window)
            found["ping"] += block.first_ping
            found["beam"] = block.beam
            self.found += [found] if len(found) else []

    def dataset(self, start_s: float, bearings_deg: np.ndarray | None) -> xr.Dataset | None:
        if not self.found:
            return None
        found, rate_hz = np.sort(np.concatenate(self.found)), self.cells.front.cell_rate_hz
        columns = {
            "ping": found["ping"],
            "start_s": start_s + self.run * found["start"] / rate_hz,
            "stop_s": start_s + np.minimum(self.run * found["stop"], self.cells.count) / rate_hz,
            "level_db": _db(found["level"]),
            "excess_db": _db(found["excess"]),
        }
        if bearings_deg is not None:
            columns["bearing_deg"] = bearings_deg[found["beam"]]
        elif self.cells.beams > 1:
            columns["channel"] = found["beam"]
        return xr.Dataset({f"stretch_{name}": ("stretch", v) for name, v in columns.items()})


class Pictures:
    """The power of all pings and of one ping's beams, thinned to the highest of each run.

    That ping's trace and tail are those of the beam and channel in which it stands out most.
    """

    def __init__(self, cells: Cells, ping: int) -> None:
        self.cells, self.ping = cells, ping
        self.ping_run = -(-cells.pings // PICTURE_PINGS)
        self.cell_run = -(-cells.count // PICTURE_CELLS)
        self.trace_run = -(-cells.count // TRACE_POINTS)
        width = -(-cells.count // self.cell_run)
        self.echogram = np.full((-(-cells.pings // self.ping_run), width), np.nan)
        self.beams = np.full((cells.beams, width), np.nan)
        self.traces: dict[tuple[int, int], np.ndarray] = {}
        self.best: tuple[float, Block] | None = None

    def add(self, block: Block) -> None:
        columns, highest = _thinned(block.power, block.first_cell, self.cell_run)
        rows, image = _thinned(highest.T, block.first_ping, self.ping_run)
        np.fmax(self.echogram[rows, columns], image.T, out=self.echogram[rows, columns])
        if not 0 <= (row := self.ping - block.first_ping) < len(block.power):
            return
        np.fmax(self.beams[block.beam, columns], highest[row], out=self.beams[block.beam, columns])
        both = np.array([block.power[row], block.level[row]])
        contrast = np.nan_to_num(both[0] / both[1]).max()
        if self.best is None or contrast > self.best[0]:
            self.best = contrast, block
        if self.cells.count > block.power.shape[1] or self.best[1] is block:  # It may yet be best.
            empty = np.full((2, -(-self.cells.count // self.trace_run)), np.nan, np.float32)
            trace = self.traces.setdefault((block.beam, block.channel), empty)
            columns, highest = _thinned(both, block.first_cell, self.trace_run)
            trace[:, columns] = np.fmax(trace[:, columns], _db(highest))

    def dataset(self, start_s: float, bearings_deg: np.ndarray | None) -> xr.Dataset:
        assert self.best
        block, rate_hz = self.best[1], self.cells.front.cell_rate_hz
        trace = self.traces[block.beam, block.channel]
        middles = self.cell_run * (np.arange(self.echogram.shape[1]) + 0.5) - 0.5
        data = xr.Dataset(
            {"level_db": ("time_s", trace[0]), "background_db": ("time_s", trace[1])},
            {"time_s": start_s + self.trace_run * np.arange(trace.shape[1]) / rate_hz},
            {"trace_ping": self.ping, "trace_beam": block.beam},
        )
        times = {"picture_time_s": start_s + middles / rate_hz}
        if self.cells.pings > 1:
            pings = {"picture_ping": self.ping_run * (np.arange(len(self.echogram)) + 0.5) - 0.5}
            data["echogram_db"] = xr.DataArray(_db(self.echogram), pings | times)
        if bearings_deg is not None and len(bearings_deg) > 1:
            beams = {"beam_bearing_deg": bearings_deg}
            data["beams_db"] = xr.DataArray(_db(self.beams), beams | times)
        return data.merge(_tail(block, self.ping - block.first_ping), combine_attrs="override")


def _tail(block: Block, row: int) -> xr.Dataset:
    """The tail of the zone in which a row stands out most, and that of its cells outside echoes."""
    ratios = block.power / block.level
    cell = np.nan_to_num(ratios[row]).argmax()
    zone = next(z for z in block.zones if row in z.pings and z.start <= cell < z.stop)
    for ping, start, stop in block.echoes[["ping", "start", "stop"]].tolist():
        span = slice(max(start - block.first_cell, 0), stop - block.first_cell + 1)
        ratios[ping - block.first_ping, span] = np.nan
    ratios, tail = ratios[zone.pings, zone.start : zone.stop], zone.clutter.tail
    ratios, edges = np.sort(ratios[ratios > 0]), np.exp(GRID + tail.origin)
    above = (len(ratios) - np.searchsorted(ratios, edges)) / max(len(ratios), 1)
    fitted = "over_level_db", np.exp(-tail.hazard), {"family": tail.family, "shape": tail.shape}
    return xr.Dataset(
        {"exceedance": ("over_level_db", above), "fitted_exceedance": fitted},
        {"over_level_db": _db(edges)},
    )


def _thinned(values: np.ndarray, first: int, run: int) -> tuple[slice, np.ndarray]:
    """Which runs the columns from number `first` on belong to, and the highest in each."""
    starts = np.arange(-(first % run), values.shape[1], run).clip(0)
    return slice(first // run, first // run + len(starts)), np.fmax.reduceat(values, starts, axis=1)


def _db(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power)
