"""A level that rises and falls regularly, as under a swell: a line in the spectrum of its log."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

_FEWEST_CYCLES = 2  # In a ping. Anything slower is a trend.
_PADDING = 4  # Frequencies tried for each one that the ping resolves.
_NEIGHBOURS = 6  # Frequencies on each side, whose median is the spectrum's floor.
_PROMINENCE = 20.0  # Of a line over that floor.


def find_swell(
    logs: np.ndarray, weights: np.ndarray, edges: np.ndarray, width: int, window: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pings that may have a swell, and its log level and variance (such ping, edge).

    `logs` and `weights` are (ping, bin), between `edges` that are mostly `width` cells apart.
    A swell is a sinusoid whose period is at least `window` cells. Its size and phase may drift.
    """
    span = edges.max()
    times = (edges - edges[:, :1] + 1) / span
    weights, logs = np.where(np.isnan(logs), 0, weights), np.nan_to_num(logs)
    trend = np.stack([np.ones_like(times), times, np.log(times)], axis=1)
    middles = at_bins(trend)
    terms, _ = _least_squares(middles, logs, weights)
    rest = weights * (logs - (terms[:, None] @ middles)[:, 0])
    pings, cycles = _spectral_lines(rest, edges[:, :-1] // width, span // width + 1, span // window)
    if not len(pings):
        return pings, times[:0], times[:0]

    times = times[pings]
    angles = 2 * np.pi * cycles[:, None] * span / width * times
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    waves = np.concatenate([waves, waves * times[:, None]], axis=1)  # These let it drift.
    basis = np.concatenate([middles[pings], at_bins(waves)], axis=1)
    terms, covariance = _least_squares(basis, logs[pings], weights[pings])
    variance = np.sum(covariance[:, 3:, 3:] @ waves * waves, axis=1)
    return pings, (terms[:, None, 3:] @ waves)[:, 0], variance


def at_bins(values: np.ndarray) -> np.ndarray:
    """From the bins' edges to their middles."""
    return (values[..., 1:] + values[..., :-1]) / 2


def _least_squares(
    basis: np.ndarray, logs: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The terms (ping, term) of `basis` (ping, term, bin) that fit `logs`, and their covariance."""
    weighted = basis * weights[:, None]
    covariance = np.linalg.inv(weighted @ basis.swapaxes(1, 2) + 1e-6 * np.eye(basis.shape[1]))
    return (covariance @ (weighted @ logs[..., None]))[..., 0], covariance


def _spectral_lines(
    values: np.ndarray, slots: np.ndarray, count: int, most_cycles: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pings whose `values`, at `slots` of `count`, have a line; and its cycles a slot."""
    if most_cycles <= _FEWEST_CYCLES or count < 4 * (_NEIGHBOURS + 1):
        return np.zeros(0, int), np.zeros(0)
    size = fft.next_fast_len(_PADDING * count, real=True)
    places = slots + count * np.arange(len(values))[:, None]
    even = np.bincount(places.ravel(), values.ravel(), len(values) * count).reshape(-1, count)
    power = abs(fft.rfft(even, size)[:, : _PADDING * (most_cycles + 2 * _NEIGHBOURS)]) ** 2
    around = sliding_window_view(power[:, _PADDING::_PADDING], 2 * _NEIGHBOURS + 1, axis=1)
    floors = np.sort(around)[..., _NEIGHBOURS]
    tried = np.arange(_PADDING * _FEWEST_CYCLES, _PADDING * most_cycles)
    nearest = (tried // _PADDING - _NEIGHBOURS - 1).clip(0, floors.shape[1] - 1)
    peaks = np.where(power[:, tried] > _PROMINENCE * floors[:, nearest], power[:, tried], 0)
    pings = np.flatnonzero(peaks.any(axis=1))
    return pings, tried[peaks[pings].argmax(axis=1)] / size
