"""A level that rises and falls, as under a swell: a band in the spectrum of its logarithm.

The band is narrow if the swell is regular, and wide if it is not. It stands on a floor, white from
the cells' scatter and red from steps and bends. Frequencies are in cycles a window, and spectra in
units of a bin's variance.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy import fft

_STEP = 0.02
_FREQUENCIES = _STEP * np.arange(4, 70)
_ODDS = 3.0  # The log odds against a swell, beforehand.


@dataclass(frozen=True)
class Swell:
    """The `pings` that have one, and the spectra (such ping, frequency) that fit them best.

    `shares` is each bin's weight, and `rest` its log level less the ping's trend.
    """

    pings: np.ndarray
    shares: np.ndarray
    rest: np.ndarray
    band: np.ndarray
    white: np.ndarray
    red: np.ndarray

    def rough(self) -> np.ndarray:
        """As `fit`, while the steps and bends are not yet known."""
        return self._filtered(self.rest, self.shares, self.white + self.red)

    def fit(self, rest: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """The swell's mean and variance (2, end, ping, bin), from the `kept` bins of `rest`."""
        return self._filtered(np.nan_to_num(rest), self.shares * kept, self.white)

    def _filtered(self, rest: np.ndarray, shares: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """Wiener's filter. What is missing is filled in from the last round's result."""
        fitted = np.zeros((2, 2, *rest.shape))
        if not len(self.pings):
            return fitted
        rest, shares = rest[self.pings], shares[self.pings]
        size, bins = 2 * (self.band.shape[1] - 1), rest.shape[1]
        gain, waves = self.band / (self.band + floor), np.zeros((len(rest), size))
        for _ in range(4):
            waves[:, :bins] += shares * (rest - waves[:, :bins])
            waves = fft.irfft(fft.rfft(waves) * gain)
        taps = fft.irfft(gain) ** 2
        covered = fft.irfft(fft.rfft(shares, size) * fft.rfft(taps)) / taps.sum(axis=1)[:, None]
        prior, least = (each.mean(axis=1)[:, None] for each in (self.band, gain * floor))
        middles = np.array([waves, 1 / (1 / prior + covered * (1 / least - 1 / prior))])
        edges = (middles + np.roll(middles, 1, axis=2)) / 2
        for end in 0, 1:
            fitted[:, end, self.pings] = edges[..., end : end + bins]
        return fitted


def find_swell(logs: np.ndarray, weights: np.ndarray, edges: np.ndarray, window: float) -> Swell:
    """The swell in `logs` (ping, bin) between `edges`, by Whittle's likelihood.

    Here `window` counts bins. In a ping of less than four, the lines can follow any swell.
    """
    bins, variance = logs.shape[1], 1 / max(weights.max(), 1e-9)
    shares, logs = weights * variance, np.where(weights > 0, logs, 0)
    times = (edges[:, 1:] + edges[:, :-1] + 1) / 2 - edges[:, :1]
    trend = np.stack([np.ones_like(times), times / times.max(), np.log(times)], axis=1)
    weighted = trend * shares[:, None]
    normal = weighted @ trend.swapaxes(1, 2) + 1e-6 * np.eye(3)
    rest = logs - (np.linalg.solve(normal, weighted @ logs[..., None]) * trend).sum(axis=1)

    size = 2 * fft.next_fast_len(int(max(0.75 * bins, window / _STEP / 2)) + 1, real=True)
    cycles, counts = fft.rfftfreq(size) * window, shares.sum(axis=1).clip(1)
    power = abs(fft.rfft(shares * rest, size)) ** 2 / (variance * counts[:, None])
    limits = np.append(_FREQUENCIES, _FREQUENCIES[-1] + _STEP) - _STEP / 2
    bounds = np.searchsorted(cycles, limits).clip(max=len(cycles) - 1)
    power = np.add.reduceat(power, bounds, axis=1)[:, :-1] / np.diff(bounds).clip(1)
    terms, inverses, log_sums = _library()
    misfits = power.astype(np.float32) @ inverses
    misfits += log_sums
    best = misfits.argmin(axis=1)
    gains = misfits[:, terms[2] == 0].min(axis=1) - misfits[np.arange(len(best)), best]
    pings = np.flatnonzero((gains * counts * _STEP / window > _ODDS) & (bins >= 4 * window))
    spectra = _spectra(cycles, *terms[:, best[pings], None])
    return Swell(pings, shares, rest, *(variance * each for each in spectra))


def _spectra(cycles: np.ndarray, *terms: np.ndarray) -> tuple[np.ndarray, ...]:
    """The band, the white floor and the red one."""
    centre, width, power, white, red = terms
    band = power / width * np.exp(-(((cycles - centre) / width) ** 2) / 2)
    return band, white, red / np.maximum(cycles, _STEP) ** 2


@cache
def _library() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `terms` of each candidate; 1/spectrum (frequency, candidate); and Σ ln(spectrum)."""
    whites, reds = (1, 2, 4, 8), (0, 0.1, 0.5, 2)
    bands = np.linspace(0.1, 1, 24), (0.02, 0.05, 0.12, 0.3), (1, 4)
    # No swell can be told among changes far greater than steps of 20 dB.
    none = product([1], [1], [0], whites, (*reds, 5, 10, 30, 100, 1000))
    terms = np.array([*none, *product(*bands, whites, reds)], np.float32).T
    band, white, red = _spectra(_FREQUENCIES.astype(np.float32)[:, None], *terms)
    spectra = band + white + red
    return terms, 1 / spectra, np.log(spectra).sum(axis=0)
