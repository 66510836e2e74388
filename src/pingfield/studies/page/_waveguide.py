"""An active sonar in a waveguide: its echoes, its reverberation and its noise.

Levels are in dB re 1 µPa at the matched filter's output, which is scaled so that an undistorted
echo peaks at the level that it has in the water.
"""

from dataclasses import replace
from math import ceil
from typing import Annotated, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field, model_validator
from scipy import fft
from scipy.ndimage import uniform_filter1d

from pingfield.active.pulses import Pulse
from pingfield.errors import InputError
from pingfield.io.environments import EnvironmentField
from pingfield.ocean import ImpulseResponse, impulse_response, reverberation
from pingfield.ocean.arrivals import OVERSAMPLING
from pingfield.ocean.scattering import NEAREST_DEPTHS, earliest_s
from pingfield.settings import Settings, Several

Depth = Annotated[float, Field(gt=0, le=12_000)]
_LEFT_OUT = 0.002  # Of an echo's energy, at each end.
_SUB_BANDS = 5  # Over which the reverberation is averaged.
_MOST_RECORDED = 20_000_000


class Geometry(Settings):
    """A monostatic sonar's pulse, and where it and its target are."""

    environment: EnvironmentField = "pekeris"  # type: ignore[assignment]
    """The waveguide, which must be flat."""
    pulse: Pulse = Pulse(duration_s=1, bandwidth_hz=500, centre_hz=1000)
    """The transmitted pulse."""
    range_m: Several[Annotated[float, Field(ge=1, le=1e6)]] = Field(
        tuple(range(1000, 20_001, 1000)), max_length=200
    )
    """Ranges of the target."""
    source_depth_m: Depth = 30.0
    """Depth of the transmitter."""
    receiver_depth_m: Depth = 50.0
    """Depth of the receiver, which is one phone."""
    target_depth_m: Depth = 40.0
    """Depth of the target."""
    target_length_m: float = Field(0.0, ge=0, le=1000)
    """0 for a steady point. Else Rayleigh scatterers span this range, and change at each ping."""

    @model_validator(mode="after")
    def _is_in_the_water(self) -> Self:
        self.environment.require_flat("reverberation")
        for key in "source_depth_m", "receiver_depth_m", "target_depth_m":
            if getattr(self, key) > self.environment.water_depth_m:
                raise ValueError(f"{key} lies below the seabed")
        if self.pulse.centre_hz <= self.pulse.band_hz / 2:
            raise ValueError("pulse.centre_hz must exceed half the pulse's bandwidth")
        if min(self.range_m) < (least_m := NEAREST_DEPTHS * self.environment.water_depth_m):
            raise ValueError(f"range_m must be at least {least_m:g}, where reverberation begins")
        if len(set(self.range_m)) < len(self.range_m):
            raise ValueError("range_m holds a range twice")
        return self

    @property
    def target_delay_s(self) -> float:
        """From the echo of the target's nearest point to that of its farthest."""
        return 2 * self.target_length_m / self.environment.water.sound_speed_m_s[0]

    def scatterers(self, rng: np.random.Generator, pings: int, rate_hz: float) -> NDArray:
        """The target's amplitudes (pings, delays) at this rate, whose powers add up to 1."""
        if not self.target_length_m:
            return np.ones((pings, 1))
        count = ceil(self.target_delay_s * rate_hz)
        return _gaussian(rng, pings, count) / count**0.5


class Channel:
    """The way to a point target of 0 dB and back, for a source of 0 dB."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, pulse = geometry, geometry.pulse
        # The band holds the pulse's skirts, and gives a whole number of samples to a cell.
        skirts_hz = max(4 * (pulse.sweep_hz * pulse.duration_s) ** 0.5, 16) / pulse.duration_s
        self.per_cell = ceil(OVERSAMPLING * (pulse.sweep_hz + skirts_hz) / pulse.band_hz)
        self.rate_hz = self.per_cell * pulse.band_hz / OVERSAMPLING
        low_hz = max(pulse.centre_hz - self.rate_hz / 2, pulse.centre_hz / 50)
        self.band_hz, self.centre_hz = (low_hz, low_hz + self.rate_hz), low_hz + self.rate_hz / 2

        # Near ranges need more modes than far ones, but fewer tones, so they are solved apart.
        ranges_m, found = np.array(geometry.range_m), {}
        groups = np.log(ranges_m.max() / ranges_m) // np.log(4)
        for group in np.unique(groups):
            both = self._there_and_back(ranges_m[groups == group])
            for row, range_m in enumerate(both.ranges_m):
                one = {
                    key: getattr(both, key)[[row]] for key in ("ranges_m", "transfer", "start_s")
                }
                found[range_m] = replace(both, **one)
        self.responses = [found[range_m] for range_m in ranges_m]
        times_s = (np.arange(round(pulse.duration_s * self.rate_hz)) + 0.5) / self.rate_hz
        self.replica = pulse.at(times_s) * np.exp(-2j * np.pi * self.centre_hz * times_s)
        """The pulse at `rate_hz`, shifted down by the band's centre."""
        self.noise_gain_db = -10 * np.log10((abs(self.replica) ** 2).sum() / self.rate_hz)
        """From a spectrum level to the filter's output, by the pulse's effective length."""
        self._passband = self._spectrum(4 * len(self.replica)) ** 2
        self.resolution_s = self._passband.sum() * len(self._passband) / self.rate_hz
        """∫|χ|² dt of the pulse's autocorrelation χ, which for a sweep is 1 / bandwidth."""

    def _there_and_back(self, ranges_m: NDArray) -> ImpulseResponse:
        """By reciprocity the target is the source of both legs."""
        geometry = self.geometry
        sonar_m = geometry.source_depth_m, geometry.receiver_depth_m
        call = geometry.environment, self.band_hz, sonar_m, ranges_m, geometry.target_depth_m
        legs = impulse_response(*call, padded=True)
        start_s = np.round(2 * legs.start_s * self.rate_hz) / self.rate_hz
        return replace(legs, transfer=legs.transfer.prod(2, keepdims=True), start_s=start_s)

    def _spectrum(self, tones: int) -> NDArray:
        """The pulse's share of energy at each of so many tones across the band."""
        repeats = ceil(len(self.replica) / tones)
        from_the_edge = self.replica * (-1) ** np.arange(len(self.replica))
        spectrum = abs(fft.fft(from_the_edge, tones * repeats)[::repeats]) ** 2
        return spectrum / spectrum.sum()

    def echoes(self) -> tuple[xr.Dataset, list[NDArray]]:
        """Each echo's measures, and its cells (offsets, cells) for each offset within one cell."""
        rows, cells = [], []
        for response in self.responses:
            echo = response.received(self._spectrum(len(response.frequencies_hz))).ravel()
            power, times_s = abs(echo) ** 2, response.times_s[0]
            shares = power / (energy := power.sum())
            energy /= OVERSAMPLING * self.rate_hz * self.resolution_s
            # The response is periodic, so sidelobes before the first arrival lie at its end.
            # Time is counted from its emptiest part.
            cut = uniform_filter1d(power, len(power) // 10, mode="wrap").argmin()
            turns = np.arange(len(power)) >= cut
            period_s = len(power) * (times_s[1] - times_s[0])
            times_s = times_s - period_s * (turns - float(turns[power.argmax()]))
            delay_s = shares @ times_s
            variance = shares @ (times_s - delay_s) ** 2 + self.geometry.target_delay_s**2 / 12
            rows.append([*10 * np.log10([energy, power.max()]), delay_s, variance**0.5])
            first, last = shares.cumsum().searchsorted([_LEFT_OUT, 1 - _LEFT_OUT]) // self.per_cell
            kept = np.arange(first * self.per_cell, (last + 1) * self.per_cell)
            cells.append(echo.take(kept, mode="wrap").reshape(-1, self.per_cell).T)
        names = "echo_level_db", "echo_peak_db", "echo_delay_s", "echo_spread_s"
        variables = {
            name: ("range_m", x) for name, x in zip(names, np.transpose(rows), strict=True)
        }
        return xr.Dataset(variables, {"range_m": list(self.geometry.range_m)}), cells

    def reverberation(self, times_s: NDArray, lambert_db: float) -> NDArray:
        """The intensity for each second of the pulse, averaged over the filter's passband.

        Until the seabed's echoes have merged, the level is held.
        """
        geometry, below = self.geometry, self._passband.cumsum() / self._passband.sum()
        places = below.searchsorted((np.arange(_SUB_BANDS) + 0.5) / _SUB_BANDS) / len(below)
        times_s = times_s.clip(earliest_s(geometry.environment))
        call = times_s, geometry.source_depth_m, geometry.receiver_depth_m, lambert_db, True
        tones_hz = self.band_hz[0] + places * self.rate_hz
        levels_db = np.array([reverberation(geometry.environment, f, *call) for f in tones_hz])
        return np.mean(10 ** (levels_db / 10), 0)

    def recording(
        self,
        rng: np.random.Generator,
        levels_db: list[float],
        k_shape: float | None,
    ) -> xr.Dataset:
        """Baseband pings in µPa, one for each range, and their replica.

        The levels are those of the source, the target, the noise's spectrum and Lambert's law.
        """
        source, target, noise = 10 ** (np.array(levels_db[:3]) / 10)
        rate_hz, pings = self.rate_hz, len(self.responses)
        last_s = max(each.times_s.max() for each in self.responses) + self.geometry.target_delay_s
        count = ceil(last_s * rate_hz) + len(self.replica) + 2
        if pings * count > _MOST_RECORDED:
            raise InputError(f"a recording may hold {_MOST_RECORDED:,} samples; give fewer ranges")
        times_s = np.arange(count) / rate_hz
        power = self.reverberation(times_s, levels_db[3]) / rate_hz
        scattered = _gaussian(rng, pings, count) * np.sqrt(power)
        if k_shape:
            cells = (times_s * self.geometry.pulse.band_hz).astype(int)
            scattered *= np.sqrt(rng.gamma(k_shape, 1 / k_shape, (pings, cells[-1] + 1)))[:, cells]
        for ping, response in zip(scattered, self.responses, strict=True):
            paths = response.received(target**0.5 / len(response.frequencies_hz))[0, 0]
            paths *= np.exp(-2j * np.pi * self.centre_hz * response.times_s)
            echo = convolved(paths[:, ::OVERSAMPLING], self.geometry.scatterers(rng, 1, rate_hz))[0]
            first = round(response.start_s[0] * rate_hz)
            ping[max(first, 0) : first + len(echo)] += echo[max(-first, 0) :]
        sound = convolved(scattered, self.replica)[:, :count] * source**0.5
        sound += _gaussian(rng, pings, count) * (noise * rate_hz) ** 0.5
        variables = {
            "recording": (("ping", "time_s"), sound, {"units": "uPa"}),
            "replica": ("replica_sample", self.replica),
        }
        return xr.Dataset(variables, {"time_s": times_s})


def convolved(a: NDArray, b: NDArray) -> NDArray:
    """In full, along the last axis."""
    if (length := a.shape[-1] + b.shape[-1] - 1) == a.shape[-1]:
        return a * b
    size = fft.next_fast_len(length)
    return fft.ifft(fft.fft(a, size) * fft.fft(b, size))[..., :length]


def _gaussian(rng: np.random.Generator, rows: int, columns: int) -> NDArray:
    """Circular, of unit power."""
    return rng.normal(0, 0.5**0.5, (rows, 2 * columns)).view(complex)
