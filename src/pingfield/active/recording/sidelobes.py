"""Range sidelobes, which would lengthen a strong echo and raise false ones beside it."""

from math import ceil

import numpy as np
from scipy import fft

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.frontend import FrontEnd
from pingfield.jit import kernel

_MARGIN = 2.0  # In power, for echoes that are not quite the replica.
_DELAYS = 4
_UNKNOWN_PULSE_REACH = 1000  # Cells.
_FLANK = 5  # Cells on each side that show what a cell lies among.
_RIPPLE = 3.0  # How far the sidelobes of an unknown pulse may stand above the lower flank.


def envelope(front: FrontEnd) -> np.ndarray:
    """The most power that a point echo leaves d cells from its strongest, as a share of that.

    Without a replica, that of an untapered band is assumed. The main lobe, d < 2, is zero.
    """
    reach = ceil((len(front.replica) + front.margin) / front.spacing) + 2
    periods = reach // front.ratio[0] + 2
    size = fft.next_fast_len(2 * periods * front.ratio[1] + len(front.replica))
    spectrum = fft.fft(np.pad(front.replica, (periods * front.ratio[1], 0)), size)
    centre = front.centre_hz / front.sample_rate_hz
    cycles_per_sample = (fft.fftfreq(size) - centre + 0.5) % 1 - 0.5 + centre
    shares = np.zeros(reach)
    for delay in np.arange(_DELAYS) / _DELAYS * front.spacing:
        echo = fft.ifft(spectrum * np.exp(-2j * np.pi * cycles_per_sample * delay))
        power = np.abs(front(echo.real if front.real else echo)) ** 2
        distance = np.abs(np.arange(len(power)) - power.argmax())
        np.maximum.at(shares, distance[distance < reach], power[distance < reach] / power.max())
    if len(front.replica) == 1:
        shares = np.pad(shares, (0, max(_UNKNOWN_PULSE_REACH - reach, 0)))
        shares = np.maximum(shares, 0.25 / (np.arange(len(shares)) - 0.5) ** 2)
    shares[2:-1] = np.maximum(shares[2:-1], shares[3:])
    shares[3:] = np.maximum(shares[3:], shares[2:-1])
    shares[:2] = 0
    return _MARGIN * shares


def suppress(
    x: np.ndarray, power: np.ndarray, sources: np.ndarray, shares: np.ndarray, front: FrontEnd
) -> None:
    """Lower normalized power x (ping, cell) by the amplitude that sidelobes can account for.

    No cell is lowered below noise, which would cut an echo short.

    `sources` is the power of the cells that leak, and zero elsewhere. A source counts only where
    the cell, and one of its flanks, is 6 dB weaker: so neither an echo's strongest cell nor a fade
    within a spread echo is touched. Without a replica the `shares` beyond the whitener are a guess,
    and are believed only as far as the flanks bear them out.
    """
    certain = len(shares) if len(front.replica) > 1 else len(front.whitener)
    _suppress(x, power, sources, shares, certain)


@kernel
def _suppress(
    x: np.ndarray, power: np.ndarray, sources: np.ndarray, shares: np.ndarray, certain: int
) -> None:
    for ping in range(len(x)):
        row, places = power[ping], np.flatnonzero(sources[ping])
        first = end = 0
        for cell in range(len(row)):
            while end < len(places) and places[end] < cell + len(shares):
                end += 1
            while first < end and places[first] <= cell - len(shares):
                first += 1
            if first == end or not x[ping, cell] > NOISE_MEAN:
                continue
            before, after = row[max(cell - _FLANK, 0) : cell], row[cell + 1 : cell + 1 + _FLANK]
            flank = min(_highest(before, row[cell]), _highest(after, row[cell]))
            known = guessed = 0.0
            for source in places[first:end]:
                if row[source] > 4 * max(row[cell], flank):
                    leak = sources[ping, source] * shares[abs(cell - source)]
                    if abs(cell - source) <= certain:
                        known += leak
                    else:
                        guessed += leak
            leaked = known + min(guessed, _RIPPLE * flank)
            left = max(1 - np.sqrt(leaked / row[cell]), 0) ** 2
            x[ping, cell] = max(x[ping, cell] * left, NOISE_MEAN)


@kernel(inline="always")
def _highest(power: np.ndarray, default: float) -> float:
    highest = 0.0
    for value in power:
        highest = value if value > highest else highest
    return highest if highest else default
