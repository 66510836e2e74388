"""A bank of matched filters for targets that move."""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.active.recording.matching import moved
from pingfield.errors import InputError, option

MAX_CHANNELS = 2001

_LIKENESS = 0.64  # Of neighbouring channels: an echo halfway between two loses about 1 dB.
_WIDEST = 8  # Bandwidths from its centre, beyond which a front end passes next to nothing.


@dataclass(frozen=True)
class Bank:
    """A front end for each closing speed. An echo comes `slip` cells later in each next one."""

    fronts: tuple[FrontEnd, ...]
    speeds_m_s: np.ndarray
    slip: float = 0.0


def doppler_bank(
    front: FrontEnd, removed_hz: float, max_speed_m_s: float, sound_speed_m_s: float
) -> Bank:
    """The fewest channels that cover ±`max_speed_m_s`; `removed_hz` was taken out of the samples.

    A pulse that cannot tell these speeds apart gets one channel, whose speed is NaN.
    """
    rate_hz = front.sample_rate_hz

    def at(speed_m_s: float) -> FrontEnd:
        """The echo of a closing target is the pulse, compressed in time."""
        scale = (sound_speed_m_s + speed_m_s) / (sound_speed_m_s - speed_m_s)
        shift_hz = removed_hz * (scale - 1)
        replica = moved(
            front.replica,
            rate_hz * scale,
            rate_hz,
            front.centre_hz * scale,
            shift_hz,
            _WIDEST * front.bandwidth_hz,
        )
        centre_hz = front.centre_hz * scale + shift_hz
        return replace(front, replica=replica / np.linalg.norm(replica), centre_hz=centre_hz)

    fastest = at(max_speed_m_s)
    if 2 * (shift_hz := fastest.centre_hz - front.centre_hz) >= rate_hz:
        raise InputError(
            f"{option('max_speed_m_s')} shifts the echo by {shift_hz:.4g} Hz, beyond half the "
            "sample rate"
        )
    if _ambiguity(front, fastest)[0] > _LIKENESS**0.25:
        return Bank((front,), np.array([np.nan]))
    low, high = max_speed_m_s / MAX_CHANNELS, max_speed_m_s * 1.1
    while high > 1.05 * low:
        middle = (low * high) ** 0.5
        low, high = (
            (middle, high) if _ambiguity(front, at(middle))[0] > _LIKENESS else (low, middle)
        )
    if (each_side := ceil(max_speed_m_s / low)) > MAX_CHANNELS // 2:
        raise InputError(
            f"{option('max_speed_m_s')} needs more than {MAX_CHANNELS} channels for this pulse"
        )
    speeds_m_s = max_speed_m_s * np.arange(-each_side, each_side + 1) / each_side
    fronts = [at(speed) for speed in speeds_m_s]
    longest = len(fronts[0].replica)
    slip = _ambiguity(front, fronts[each_side + 1])[1] / front.spacing
    padded = (replace(f, replica=np.pad(f.replica, (0, longest - len(f.replica)))) for f in fronts)
    return Bank(tuple(padded), speeds_m_s, slip)


def _ambiguity(pulse: FrontEnd, channel: FrontEnd) -> tuple[float, int]:
    """The highest amplitude that one's replica gives in the other's filter, and at which lag."""
    size = fft.next_fast_len(len(pulse.replica) + len(channel.replica))
    output = abs(fft.ifft(fft.fft(pulse.replica, size) * fft.fft(channel.replica, size).conj()))
    return float(output.max()), int((output.argmax() + size // 2) % size - size // 2)
