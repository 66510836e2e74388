"""Simulated pings (2–4): decaying reverberation, ambient noise and time-spread echoes.

Each resolution cell holds one complex amplitude, the sum of its scatterers. The recording is the
pulse, repeated at each cell's delay with that amplitude. Levels are those at the matched filter's
output, in dB re 1 µPa; the pulse's sidelobes add about 0.1 dB at a time–bandwidth product of 200.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy import fft

from pingfield.active.frontend import FrontEnd
from pingfield.active.pulses import Pulse
from pingfield.errors import InputError
from pingfield.settings import Settings, assumed

MAX_SAMPLES = 20_000_000
_DECAY_STARTS_S = 0.1


class Echo(Settings):
    """An echo with one path of random phase in each cell. A clutter spike has a single cell."""

    start_s: float = Field(ge=0, le=1e4)
    """Delay of the first path, rounded to a cell."""
    duration_s: float = Field(0.0, ge=0, le=1e4)
    """Spread of the paths; at least one cell."""
    snr_db: float = Field(ge=-100, le=100)
    """Mean power of each path over the mean background in its cell."""
    fluctuating: bool = False
    """Whether the paths have independent Rayleigh amplitudes, not a steady one."""

    def cells(self, cell_rate_hz: float) -> slice:
        """The cells that it occupies."""
        first = round(self.start_s * cell_rate_hz)
        return slice(first, first + max(1, round(self.duration_s * cell_rate_hz)))


class PingSimulator(Settings):
    """A sonar and the background that it hears."""

    pulse: Pulse = assumed(Pulse(duration_s=1, bandwidth_hz=200, centre_hz=650))
    """The transmitted pulse. The paper gives only a frequency, 650 Hz."""
    sample_rate_hz: float = assumed(2000.0, gt=0, le=1e9)
    """Sample rate of the raw recording."""
    duration_s: float = assumed(30.0, gt=0, le=1e4)
    """The longest delay simulated."""
    reverberation_db: float = assumed(113.0, ge=-100, le=300)
    """Reverberation level at a delay of 1 s; the design SNR then starts near the paper's 22 dB."""
    decay_db_per_decade: float = assumed(16.0, ge=0, le=60)
    """Fall of the reverberation for each tenfold delay, from 0.1 s on."""
    ambient_db: float = assumed(80.0, ge=-100, le=300)
    """Level of the ambient noise, which is white and Gaussian."""
    k_shape: float | None = assumed(None, ge=0.01, le=1e6)
    """Shape of K-distributed reverberation, or null for Rayleigh."""

    @model_validator(mode="after")
    def _can_be_sampled(self) -> Self:
        if (self.duration_s + self.pulse.duration_s) * self.sample_rate_hz > MAX_SAMPLES:
            raise ValueError(f"duration_s and sample_rate_hz give over {MAX_SAMPLES:,} samples")
        _front_end(self.pulse, self.sample_rate_hz)
        return self

    @property
    def front_end(self) -> FrontEnd:
        """The receiver that matches the pulse."""
        return _front_end(self.pulse, self.sample_rate_hz)

    @property
    def times_s(self) -> NDArray:
        """The delay of each cell."""
        rate_hz = self.front_end.cell_rate_hz
        return np.arange(max(1, round(self.duration_s * rate_hz))) / rate_hz

    def background(self) -> NDArray:
        """The mean power of each cell without echoes, λ of (2)."""
        return _reverberation(self) + self._ambient

    def record(self, rng: np.random.Generator, echoes: Iterable[Echo] = ()) -> NDArray:
        """One ping as a real time series, which lasts until the last cell's pulse is over."""
        amplitudes, front = self._amplitudes(rng, echoes), self.front_end
        delays = np.rint(np.arange(len(amplitudes)) * front.spacing).astype(int)
        samples = delays[-1] + len(front.replica)
        paths = np.zeros(fft.next_fast_len(samples), complex)
        paths[delays] = amplitudes
        analytic = fft.ifft(fft.fft(paths) * _pulse_spectrum(self, len(paths)))[:samples]
        return 2 * analytic.real + rng.normal(0, np.sqrt(self._ambient), samples)

    def receive(self, recording: NDArray) -> NDArray:
        """The matched filter's output y of (4), shape (..., cell), for recordings (..., sample)."""
        return self.front_end(recording, 0, len(self.times_s))

    def ideal_output(self, rng: np.random.Generator, echoes: Iterable[Echo] = ()) -> NDArray:
        """y for a pulse without sidelobes. It needs no time series, which suits long studies."""
        amplitudes = self._amplitudes(rng, echoes)
        return amplitudes + np.sqrt(self._ambient) * _complex_gaussian(rng, len(amplitudes))

    @property
    def _ambient(self) -> float:
        return 10 ** (self.ambient_db / 10)

    def _amplitudes(self, rng: np.random.Generator, echoes: Iterable[Echo]) -> NDArray:
        power = _reverberation(self)
        amplitudes = np.sqrt(power) * _complex_gaussian(rng, len(power))
        if self.k_shape:
            amplitudes *= np.sqrt(rng.gamma(self.k_shape, 1 / self.k_shape, len(power)))
        for echo in echoes:
            cells = echo.cells(self.front_end.cell_rate_hz)
            if cells.start >= len(power):
                raise InputError(f"an echo starts at {echo.start_s:g} s, after the ping has ended")
            paths = _complex_gaussian(rng, len(power[cells]))
            paths = paths if echo.fluctuating else paths / abs(paths)
            level = 10 ** (echo.snr_db / 10) * (power[cells] + self._ambient)
            amplitudes[cells] += np.sqrt(level) * paths
        return amplitudes


@lru_cache(maxsize=4)
def _front_end(pulse: Pulse, sample_rate_hz: float) -> FrontEnd:
    return FrontEnd.for_pulse(pulse, sample_rate_hz, real=True)


@lru_cache(maxsize=1)
def _pulse_spectrum(simulator: PingSimulator, samples: int) -> NDArray:
    return fft.fft(simulator.front_end.replica, samples)


@lru_cache(maxsize=4)
def _reverberation(simulator: PingSimulator) -> NDArray:
    decades = np.log10(np.maximum(simulator.times_s, _DECAY_STARTS_S))
    return 10 ** ((simulator.reverberation_db - simulator.decay_db_per_decade * decades) / 10)


def _complex_gaussian(rng: np.random.Generator, count: int) -> NDArray:
    """Circular samples of unit power."""
    return rng.normal(0, np.sqrt(0.5), 2 * count).view(complex)
