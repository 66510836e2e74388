"""The front end for a pulse as a user has it: described, or a replica in any band and rate."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft

from pingfield.active.frontend import FrontEnd, tone
from pingfield.active.pulses import MAX_REPLICA_SAMPLES, Pulse
from pingfield.errors import InputError, option

MISMATCH = 1.25
"""Bandwidths within this factor of each other count as the same."""


def for_described(pulse: Pulse, sample_rate_hz: float, real: bool) -> FrontEnd:
    """The front end for `pulse`, with cells at its own band where that is not the sweep's."""
    front = FrontEnd.for_pulse(pulse, sample_rate_hz, real)
    if not pulse.taper and pulse.kind != "hfm":
        return front
    band_hz = band_of(front.replica, sample_rate_hz)[1]
    return replace(front, bandwidth_hz=min(band_hz, sample_rate_hz))


def for_replica(
    replica: np.ndarray,
    sample_rate_hz: float,
    real: bool,
    *,
    centre_hz: float | None = None,
    bandwidth_hz: float | None = None,
    replica_rate_hz: float | None = None,
) -> FrontEnd:
    """The front end for `real` samples around the carrier `centre_hz`, or complex ones at baseband.

    The replica is moved to the samples' band and rate. Cells come at `bandwidth_hz`, but no faster
    than the replica's own band allows.
    """
    if not np.isfinite(replica).all() or not replica.any():
        raise InputError("the replica must be finite, and not all zero")
    rate_hz = replica_rate_hz or sample_rate_hz
    replica = replica / np.abs(replica).max()
    if np.isrealobj(replica) and ((real and not centre_hz) or _is_passband(_analytic(replica))):
        if not real and centre_hz is None:
            raise InputError(
                "the replica is real and the samples are complex: give the "
                f"{option('centre_frequency_hz')} that was taken out of them, or 0 if none was"
            )
        replica, shift_hz = _analytic(replica), 0.0 if real else -(centre_hz or 0.0)
    elif real and not _is_passband(replica, (centre_hz or 0) / 2 / rate_hz):
        if not centre_hz:
            raise InputError(
                "the replica is at baseband and the samples are real: give "
                f"{option('centre_frequency_hz')}"
            )
        shift_hz = centre_hz
    else:
        shift_hz = 0.0
    own_centre_hz, own_band_hz = band_of(replica, rate_hz)
    replica = moved(replica, rate_hz, sample_rate_hz, own_centre_hz, shift_hz)
    if bandwidth_hz is None or bandwidth_hz > MISMATCH * own_band_hz:
        bandwidth_hz = min(own_band_hz, sample_rate_hz)
    return FrontEnd(
        replica / np.linalg.norm(replica),
        sample_rate_hz,
        bandwidth_hz,
        own_centre_hz + shift_hz,
        real,
        narrow=own_band_hz > MISMATCH**2 * bandwidth_hz,
    )


def band_of(replica: np.ndarray, sample_rate_hz: float) -> tuple[float, float]:
    """The centre and width in Hz of a replica's band.

    The width is the rate of cells at which an echo halfway between two keeps 0.6 of its amplitude.
    For an untapered sweep that is 0.95 of the sweep.
    """
    correlation = fft.ifft(np.abs(fft.fft(replica, fft.next_fast_len(2 * len(replica)))) ** 2)
    centre = np.angle(correlation[1]) / (2 * np.pi)
    lobe, fine = np.abs(correlation), 1
    if lobe[:16].min() < 0.6 * lobe[0]:  # The main lobe is a few samples wide: interpolate it.
        near = min(len(correlation) // 2, 64)
        spectrum, fine = fft.fft(np.append(correlation[:near], correlation[-near:])), 16
        lobe = np.abs(fft.ifft(np.roll(spectrum, near - round(2 * near * centre)), 2 * near * fine))
    after = np.argmax(lobe < 0.6 * lobe[0])
    lag = after - (0.6 * lobe[0] - lobe[after]) / (lobe[after - 1] - lobe[after])
    return float(centre * sample_rate_hz), float(sample_rate_hz * fine / (2 * lag))


def _analytic(replica: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(2 * len(replica))
    return fft.ifft(fft.rfft(replica, size), size)[: len(replica)]


def _is_passband(replica: np.ndarray, lowest_centre: float = 0.0) -> bool:
    """Whether the band keeps clear above 0 Hz, with its centre above so many cycles a sample."""
    density = np.abs(fft.fft(replica, fft.next_fast_len(4 * len(replica)))) ** 2
    frequencies = fft.fftfreq(len(density))
    centre = np.average(frequencies, weights=density)
    low_share = density[frequencies < centre / 10].sum() / density.sum()
    return bool(centre > lowest_centre and low_share < 0.02)


def moved(
    replica: np.ndarray,
    rate_hz: float,
    new_rate_hz: float,
    centre_hz: float,
    shift_hz: float,
    widest_hz: float = np.inf,
) -> np.ndarray:
    """A replica around `centre_hz`, at a new rate and `shift_hz` higher.

    Frequencies more than `widest_hz` from the centre may be dropped.
    """
    count = round(len(replica) * new_rate_hz / rate_hz)
    if not 2 <= count <= MAX_REPLICA_SAMPLES:
        raise InputError(f"the replica is {count} samples; it must be 2 to {MAX_REPLICA_SAMPLES}")
    if abs(new_rate_hz / rate_hz - 1) * count > 0.01:
        from scipy.signal import zoom_fft

        size = fft.next_fast_len(2 * len(replica))
        baseband = replica * tone(-centre_hz / rate_hz, 0, len(replica))
        frequencies_hz = fft.fftshift(fft.fftfreq(size, 1 / rate_hz))
        kept = abs(frequencies_hz) <= min(new_rate_hz / 2, widest_hz)
        spectrum, frequencies_hz = fft.fftshift(fft.fft(baseband, size))[kept], frequencies_hz[kept]
        replica = zoom_fft(spectrum, [0, -count * rate_hz / size], count, fs=new_rate_hz)
        shift_hz += centre_hz + frequencies_hz[0]
    return replica * tone(shift_hz / new_rate_hz, 0, len(replica))


def carrier_remains(samples: Any, front: FrontEnd, carrier_hz: float) -> bool:
    """Whether complex samples (row, sample) fill the band at their carrier, not the one at 0 Hz."""
    excerpt = np.nan_to_num(samples[0:16, 0 : 2**16], posinf=0, neginf=0).astype(complex)
    density = (abs(fft.fft(excerpt)) ** 2).sum(axis=0)
    cycles = fft.fftfreq(len(density)) - np.array([[0], [carrier_hz]]) / front.sample_rate_hz
    zero, carrier = abs((cycles + 0.5) % 1 - 0.5) < front.bandwidth_hz / front.sample_rate_hz / 2
    at_zero, at_carrier = density[zero & ~carrier], density[carrier & ~zero]
    if not (bins := min(len(at_zero), len(at_carrier))):
        return False
    # Medians pass over tones. The log of their ratio scatters by 2/√bins.
    return bool(np.median(at_carrier) > np.median(at_zero) * np.exp(0.5 + 8 / np.sqrt(bins)))
