"""Detection at the same true Pfa, from the highest statistic of each ping with and without an echo.

A detector that may have k false alarms detects each echo that fewer than k pings of noise outrank.
Ties are broken at random, so a discrete statistic has the same Pfa as any other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from pingfield.runtime.units import with_interval
from pingfield.studies._intervals import paired_difference, proportion

NOISE_PING, ECHO_PING = "noise_ping", "realization"


@dataclass(frozen=True)
class Ranks:
    """For each detector and ping, how many pings of noise have a higher peak."""

    noise: xr.DataArray
    echo: xr.DataArray

    @classmethod
    def of(cls, noise: xr.DataArray, echo: xr.DataArray, rng: np.random.Generator) -> Self:
        """From peaks along `NOISE_PING` and `ECHO_PING`. Detectors share the tie-breaks."""
        # Complex numbers sort by their real parts, and equal ones by their imaginary parts.
        tie_breaks = [
            1j * rng.random(noise.sizes[NOISE_PING]),
            1j * rng.random(echo.sizes[ECHO_PING]),
        ]
        echoes = [dim for dim in echo.dims if dim not in (*noise.dims, ECHO_PING)]
        dims = (NOISE_PING,), (*echoes, ECHO_PING)
        ranks = xr.apply_ufunc(
            lambda of_noise, of_echo: _ranks(of_noise + tie_breaks[0], of_echo + tie_breaks[1]),
            noise,
            echo,
            input_core_dims=dims,
            output_core_dims=dims,
            vectorize=True,
        )
        return cls(*ranks)

    def alarms(self, pfa: float) -> int:
        """The k for which a new ping of noise has an alarm with chance `pfa`, or just below."""
        return int(pfa * (self.noise.sizes[NOISE_PING] + 1))

    def pd(self, name: str, pfa: float) -> dict[str, xr.DataArray]:
        """Pd and its 95% interval, from the echoes' scatter and the threshold's."""
        hits = (self.echo < self.alarms(pfa)).sum(ECHO_PING)
        return _widened(
            proportion(name, hits, self.echo.sizes[ECHO_PING]), self._threshold_error(pfa), 0
        )

    def pd_difference(self, name: str, pfa: float) -> dict[str, xr.DataArray]:
        """Each detector's Pd less the first one's, on the same pings, and its 95% interval.

        Two thresholds err together as far as they rest on the same false alarms.
        """
        alarms, error = self.alarms(pfa), self._threshold_error(pfa)
        hit, false = self.echo < alarms, self.noise < alarms
        share = false.mean(NOISE_PING)
        correlation = ((false & _first(false)).mean(NOISE_PING) / share - share) / (1 - share)
        variance = error**2 + _first(error) ** 2 - 2 * correlation * error * _first(error)
        paired = paired_difference(name, hit, _first(hit), ECHO_PING)
        widened = _widened(paired, variance.clip(0) ** 0.5, -1)
        return {key: v.where(v.detector != _first(v.detector), 0.0) for key, v in widened.items()}

    def _threshold_error(self, pfa: float) -> xr.DataArray:
        """Half the change in Pd over the 95% interval of the threshold's rank."""
        alarms = self.alarms(pfa)
        margin = 1.96 * np.sqrt(alarms * (1 - pfa))
        between = (self.echo >= alarms - margin) & (self.echo < alarms + margin)
        return between.mean(ECHO_PING) / 2


def threshold(noise: xr.DataArray, alarms: int) -> dict[str, xr.DataArray]:
    """An alarm is a peak above `threshold` or, with the chance `tie_chance`, one equal to it."""
    level = noise.reduce(lambda peaks, axis: np.sort(peaks, axis).take(-alarms, axis), NOISE_PING)
    above, tied = (noise > level).sum(NOISE_PING), (noise == level).sum(NOISE_PING)
    return {"threshold": level, "tie_chance": (alarms - above) / tied}


def crossing(
    name: str, data: xr.Dataset, wanted_pd: float, along: str = "snr_db", rising: bool = True
) -> dict[str, xr.DataArray]:
    """Where `pd`, and each end of its interval, first reaches `wanted_pd`, coming from the low end
    of `along` if Pd is `rising`, or else from the high end. It is NaN outside the values tried."""
    data = data.sortby(along, ascending=rising)

    def first(pd: NDArray) -> float:
        above = int(np.argmax(pd >= wanted_pd))
        pair = slice(above - 1, above + 1)
        return np.interp(wanted_pd, pd[pair], data[along].values[pair]) if above else np.nan

    curves = ("pd", "pd_high", "pd_low") if rising else with_interval("pd")
    return {
        key: xr.apply_ufunc(first, data[curve], input_core_dims=[[along]], vectorize=True)
        for key, curve in zip(with_interval(name), curves, strict=True)
    }


def _ranks(noise: NDArray, echo: NDArray) -> tuple[NDArray, NDArray]:
    order, of_noise = np.argsort(noise), np.empty(len(noise), int)
    of_noise[order] = np.arange(len(noise))[::-1]
    return of_noise, len(noise) - noise.searchsorted(echo, "right", sorter=order)


def _first(values: xr.DataArray) -> xr.DataArray:
    return values.isel(detector=0, drop=True)


def _widened(
    estimate: dict[str, xr.DataArray], margin: xr.DataArray, least: float
) -> dict[str, xr.DataArray]:
    """Add an independent error to an estimate's interval, which stays between `least` and 1."""
    value, low, high = estimate.values()
    ends = value - np.hypot(value - low, margin), value + np.hypot(high - value, margin)
    return dict(zip(estimate, (value, *(end.clip(least, 1) for end in ends)), strict=True))
