"""Range sidelobes, which would lengthen a strong echo and raise false ones beside it."""

from math import ceil

import numpy as np
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.jit import kernel

_MARGIN = 2.0  # In power, for echoes that are not quite the replica.
_DELAYS = 4
_UNKNOWN_PULSE_REACH = 1000  # Cells.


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


@kernel
def suppress(x: np.ndarray, power: np.ndarray, sources: np.ndarray, shares: np.ndarray) -> None:
    """Lower normalized power x (ping, cell) by the amplitude that sidelobes can account for.

    `sources` is the power of the cells that leak, and zero elsewhere. A source counts only in
    cells that are 6 dB weaker, so the strongest cell of an echo is never touched.
    """
    cells = x.shape[1]
    leaked = np.zeros(cells)
    for ping in range(len(x)):
        for source in range(cells):
            level = sources[ping, source]
            if not level > 0:
                continue
            for cell in range(max(source - len(shares) + 1, 0), min(source + len(shares), cells)):
                if 4 * power[ping, cell] < power[ping, source]:
                    leaked[cell] += level * shares[abs(cell - source)]
        for cell in range(cells):
            if leaked[cell]:
                x[ping, cell] *= max(1 - np.sqrt(leaked[cell] / power[ping, cell]), 0) ** 2
                leaked[cell] = 0
