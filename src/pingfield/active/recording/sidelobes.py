"""Range sidelobes, which would lengthen a strong echo and raise false ones beside it."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy import fft

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.frontend import FrontEnd
from pingfield.runtime.jit import kernel

_MARGIN = 2.0  # In power, for echoes that are not quite the replica.
_RAISED = 2.0  # A cell that stands so far over the level bears sidelobes out.
_DELAYS = 4
_UNKNOWN_PULSE_REACH = 1000  # Cells.
_FLANK = 5  # Cells on each side that show what a cell lies among.
_RIPPLE = 3.0  # How far the sidelobes of an unknown pulse may stand above the lower flank.


@dataclass(frozen=True, eq=False)
class Sidelobes:
    """Those of a point echo behind `front`. All arrays are (ping, cell)."""

    front: FrontEnd

    @property
    def known(self) -> bool:
        """Whether there is a replica. Without one, the sidelobes are a guess."""
        return len(self.front.replica) > 1

    @property
    def reach(self) -> int:
        """How many cells they may spread to each side."""
        cells = ceil((len(self.front.replica) + self.front.margin) / self.front.spacing) + 2
        return cells if self.known else max(cells, _UNKNOWN_PULSE_REACH)

    @cached_property
    def shares(self) -> np.ndarray:
        return _envelope(self.front, self.reach)

    def leak(self, power: np.ndarray, peaks: np.ndarray, level: np.ndarray) -> np.ndarray:
        """The most power that the `peaks` may leave in each weaker cell.

        What lies below all of a ping's `level` is taken for zero.
        """
        pings, places = (each.copy() for each in np.nonzero(peaks))
        leak = np.zeros(power.shape)
        if len(pings):
            shares = np.maximum.accumulate(np.append([1, 1], self.shares[2:])[::-1])[::-1].copy()
            lowest = np.fmin.reduce(level, axis=1)[pings] / power[pings, places]
            _spread(power, pings, places, np.searchsorted(-shares, -lowest), shares, leak)
        return leak

    @staticmethod
    def covered(
        power: np.ndarray, peaks: np.ndarray, level: np.ndarray, leak: np.ndarray
    ) -> np.ndarray:
        """The cells in which sidelobes stand over the `level`.

        The `leak` is far above most sidelobes, so a neighbour must bear it out. A cell's own power
        has no say, which leaves the others a fair sample of the background.
        """
        near = np.flatnonzero(leak > _RAISED**2 * level)
        shown = power.take(near - 1) > _RAISED * level.take(near)
        shown |= peaks.take(near + 1, mode="clip")
        found = np.zeros(power.shape, bool)
        found.put(near[shown], True)
        return found

    def suppress(self, x: np.ndarray, power: np.ndarray, sources: np.ndarray) -> None:
        """Lower normalized power x by the amplitude that sidelobes can account for.

        No cell is lowered below noise, which would cut an echo short.

        `sources` is the power of the cells that leak, and zero elsewhere. A source counts only
        where the cell, and one of its flanks, is 6 dB weaker: so neither an echo's strongest cell
        nor a fade within a spread echo is touched. Guessed sidelobes, those beyond the whitener,
        are believed only as far as the flanks bear them out.
        """
        certain = self.reach if self.known else len(self.front.whitener)
        pings, places = np.nonzero(sources)
        bounds = np.searchsorted(pings, np.arange(len(x) + 1))
        _suppress(x, power, sources, places.copy(), bounds, self.shares, certain)


def _envelope(front: FrontEnd, reach: int) -> np.ndarray:
    """The most power that a point echo leaves d cells from its strongest, as a share of that.

    Without a replica, that of an untapered band is assumed. The main lobe, d < 2, is zero.
    """
    shares = np.zeros(reach)
    periods = ceil((len(front.replica) + front.margin) / front.ratio[1]) + 4
    size = fft.next_fast_len(2 * periods * front.ratio[1] + len(front.replica))
    spectrum = fft.fft(np.pad(front.replica, (periods * front.ratio[1], 0)), size)
    centre = front.centre_hz / front.sample_rate_hz
    cycles_per_sample = (fft.fftfreq(size) - centre + 0.5) % 1 - 0.5 + centre
    delays = np.arange(_DELAYS)[:, None] / _DELAYS * front.spacing
    echoes = fft.ifft(spectrum * np.exp(-2j * np.pi * cycles_per_sample * delays))
    for power in np.abs(front(echoes.real if front.real else echoes)) ** 2:
        distance = np.abs(np.arange(len(power)) - power.argmax())
        near = distance < len(shares)
        np.maximum.at(shares, distance[near], power[near] / power.max())
    if len(front.replica) == 1:
        shares = np.maximum(shares, 0.25 / (np.arange(len(shares)) - 0.5) ** 2)
    shares[2:-1] = np.maximum(shares[2:-1], shares[3:])
    shares[3:] = np.maximum(shares[3:], shares[2:-1])
    shares[:2] = 0
    return _MARGIN * shares


@kernel
def _spread(
    power: np.ndarray,
    pings: np.ndarray,
    places: np.ndarray,
    reaches: np.ndarray,
    shares: np.ndarray,
    leak: np.ndarray,
) -> None:
    for echo in range(len(pings)):
        ping, at, reach = pings[echo], places[echo], reaches[echo]
        for cell in range(max(at - reach + 1, 0), min(at + reach, power.shape[1])):
            if not power[ping, cell] >= power[ping, at]:
                leak[ping, cell] += power[ping, at] * shares[abs(cell - at)]


@kernel
def _suppress(
    x: np.ndarray,
    power: np.ndarray,
    sources: np.ndarray,
    places: np.ndarray,
    bounds: np.ndarray,
    shares: np.ndarray,
    certain: int,
) -> None:
    """The sources of ping p are at the `places` from `bounds[p]` to `bounds[p + 1]`."""
    for ping in range(x.shape[0]):
        first = end = bounds[ping]
        for cell in range(x.shape[1]):
            while end < bounds[ping + 1] and places[end] < cell + shares.size:
                end += 1
            while first < end and places[first] <= cell - shares.size:
                first += 1
            if (first < end) & (x[ping, cell] > NOISE_MEAN):
                own, before, after, known, guessed = power[ping, cell], 0.0, 0.0, 0.0, 0.0
                for step in range(1, _FLANK + 1):
                    if cell >= step:
                        before = np.fmax(before, power[ping, cell - step])
                    if cell + step < x.shape[1]:
                        after = np.fmax(after, power[ping, cell + step])
                flank = np.fmin(before or own, after or own)
                for at in range(first, end):
                    source, distance = places[at], abs(cell - places[at])
                    if power[ping, source] > 4 * np.fmax(own, flank):
                        leak = sources[ping, source] * shares[distance]
                        known += leak * (distance <= certain)
                        guessed += leak * (distance > certain)
                leaked = known + np.fmin(guessed, _RIPPLE * flank)
                left = np.fmax(1 - np.sqrt(leaked / own), 0.0)
                x[ping, cell] = np.fmax(x[ping, cell] * left * left, NOISE_MEAN)
