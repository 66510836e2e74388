"""The band-limited impulse response of an ocean, by Fourier synthesis."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from pingfield.errors import InputError
from pingfield.ocean.environment import Environment
from pingfield.ocean.interpolated_modes import InterpolatedModes
from pingfield.ocean.parabolic import MAX_NODE_STEPS, MovingMesh, solve_pressure
from pingfield.ocean.profile import Complexes, Floats

MAX_HALF_WAVES = 3000
"""The most half wavelengths in the water and sediments, which bounds the number of modes."""
MAX_TONES = 2**17
MAX_VALUES = 2**25
OVERSAMPLING = 4
_QUIET = 1e-4  # The share of the energy that may lie at the two ends of the window.


@dataclass(frozen=True, eq=False)
class ImpulseResponse:
    """The field across a band, and the arrivals that it makes."""

    band_hz: tuple[float, float]
    ranges_m: Floats
    source_depths_m: Floats
    phone_depths_m: Floats
    frequencies_hz: Floats
    """(tones,), so close that the arrivals fit in one period of their spacing."""
    transfer: Complexes
    """(ranges, source depths, phones, tones), of a source that gives 1 at 1 m."""
    start_s: Floats
    """(ranges,) when that period starts, which is before the first arrival."""

    @property
    def period_s(self) -> float:
        return len(self.frequencies_hz) / (self.band_hz[1] - self.band_hz[0])

    @property
    def times_s(self) -> Floats:
        """(ranges, samples) since the transmission, at four times the bandwidth."""
        count = OVERSAMPLING * len(self.frequencies_hz)
        return self.start_s[:, None] + np.arange(count) * self.period_s / count

    @cached_property
    def pressure(self) -> Complexes:
        """The analytic signal (ranges, source depths, phones, samples) at `times_s`.

        The band is under a Hann window, scaled so that a path of length R peaks at 1/R.
        """
        tones = len(self.frequencies_hz)
        return self.received(np.sin(np.pi * np.arange(tones) / tones) ** 2 / (tones / 2))

    def received(self, amplitudes: ArrayLike) -> Complexes:
        """The same for a source that sends Σ amplitude · exp(2πift), over `frequencies_hz`."""
        offsets_hz = self.frequencies_hz - self.frequencies_hz[0]
        delayed = np.exp(2j * np.pi * offsets_hz * self.start_s[:, None]) * amplitudes
        spectra = self.transfer * delayed[:, None, None]
        signal = fft.ifft(spectra, OVERSAMPLING * len(offsets_hz), norm="forward")
        signal *= np.exp(2j * np.pi * self.frequencies_hz[0] * self.times_s)[:, None, None]
        return signal


def impulse_response(
    environment: Environment,
    band_hz: tuple[float, float],
    phone_depths_m: ArrayLike,
    ranges_m: ArrayLike,
    source_depths_m: ArrayLike,
    duration_s: float | None = None,
    padded: bool = False,
) -> ImpulseResponse:
    """The arrivals, between two frequencies, of an impulse sent from range 0.

    Modes are interpolated across the band wherever that gives the whole field to about 0.5%.
    Elsewhere, and if the ocean changes with range, each tone is solved. The tones are doubled until
    the arrivals die away within their period, and if `padded` once more, so that the product of two
    responses fits too.

    Between lossless reflectors they never do. There give `duration_s`: the response then holds for
    that long after the first arrival, and slower modes are faded out.
    """
    if np.shape(band_hz) != (2,) or not 0 < band_hz[0] < band_hz[1] < np.inf:
        raise InputError(f"give the band as two rising, positive frequencies (got {band_hz})")
    if duration_s is not None and not 0 < duration_s < np.inf:
        raise InputError("duration_s must be positive and finite")
    (low_hz, high_hz), flat = band_hz, environment.at(0)
    places = ranges_m, source_depths_m, phone_depths_m
    ranges, sources, phones = (np.asarray(x, float).ravel() for x in places)
    if not (len(ranges) and len(sources) and len(phones)):
        raise InputError("give at least one range, one source depth and one phone depth")
    if not (0 < ranges.min() <= ranges.max() < np.inf):
        raise InputError("ranges must be positive and finite")
    speed_m_s = max(max(water.sound_speed_m_s) for water in environment.waters.values())
    depth_m = flat.interfaces_m[-1] - flat.water_depth_m + max(environment.bathymetry.depth_m)
    if (half_waves := 2 * depth_m * high_hz / speed_m_s) > MAX_HALF_WAVES:
        raise InputError(
            f"{high_hz:g} Hz is too high for modes: in {depth_m:g} m of water and sediment, the "
            f"limit is {high_hz * MAX_HALF_WAVES / half_waves:.0f} Hz"
        )
    lossy = any(any(layer.attenuation_db_per_wavelength) for layer in flat.layers)
    if isinstance(flat.bottom, str) and not (lossy or duration_s or flat.absorption != "none"):
        raise InputError("between lossless reflectors the arrivals never end; give duration_s")

    # No gap between two arrivals is longer than a trip down and up, so none hides at the ends.
    first_s, width_hz = ranges / speed_m_s, high_hz - low_hz
    period_s = max(8 * depth_m / speed_m_s + first_s.max() / 50, 3 * (duration_s or 0))
    tones = fft.next_fast_len(64 + math.ceil(min(period_s * width_hz, MAX_TONES)))
    cost = half_waves**2  # A solve takes about as long as so many depths × steps of a march.
    if environment.range_dependent:
        cost = MovingMesh(environment, high_hz, ranges.max(), depth_m).node_steps
    shape = len(ranges), len(sources), len(phones)
    _check_size(tones, shape, cost * environment.range_dependent)
    modes, fade_s = InterpolatedModes(environment, band_hz, phones, ranges, sources), None
    if duration_s:
        fade_s = first_s + np.c_[[1.2, 2]] * (duration_s + 8 / width_hz)

    def transfer(frequencies_hz: Floats) -> Complexes:
        field = modes.transfer(frequencies_hz, fade_s)
        unknown = np.isnan(field[:, 0, 0])
        for tone in np.flatnonzero(unknown.any(0)):
            rows, tone_hz = unknown[:, tone], frequencies_hz[tone]
            field[rows, ..., tone] = solve_pressure(
                environment, tone_hz, phones, ranges[rows], sources
            )
        return field

    def doubled(response: ImpulseResponse, earlier_s: float) -> ImpulseResponse:
        tones = 2 * len(response.frequencies_hz)
        _check_size(tones, shape, cost * (not modes.far.all()))
        tones_hz = low_hz + width_hz * np.arange(tones) / tones
        field = np.stack([response.transfer, transfer(tones_hz[1::2])], -1).reshape(*shape, tones)
        start_s = response.start_s - earlier_s
        return replace(response, frequencies_hz=tones_hz, transfer=field, start_s=start_s)

    _check_size(tones, shape, cost * (not modes.far.all()))
    tones_hz, start_s = low_hz + width_hz * np.arange(tones) / tones, first_s - tones / width_hz / 8
    found = ImpulseResponse(band_hz, ranges, sources, phones, tones_hz, transfer(tones_hz), start_s)
    while not _dies_away(found):
        found = doubled(found, found.period_s / 8)
    return doubled(found, 0) if padded else found


def _dies_away(response: ImpulseResponse) -> bool:
    """Whether the period's first sixteenth and its last three are quiet, at every range."""
    energy = (abs(response.pressure) ** 2).sum((1, 2))
    ends = np.roll(energy, 3 * energy.shape[1] // 16, 1)[:, : energy.shape[1] // 4]
    return bool((ends.sum(1) <= _QUIET * energy.sum(1)).all())


def _check_size(tones: int, shape: tuple[int, ...], cost: float) -> None:
    most = min(MAX_TONES, MAX_VALUES // OVERSAMPLING // max(math.prod(shape), 1))
    if tones > (most := min(most, int(MAX_NODE_STEPS / max(cost, 1)))):
        raise InputError(
            f"these arrivals need {tones} frequencies or more, past the limit of {most} for this "
            "ocean, band and grid; narrow or lower the band, or ask for nearer or fewer places"
        )
