"""Straight lines through a ping's log level, averaged over the places where they may break.

A line lasts at least `window` cells. Only at a ping's start, where spreading makes the decay steep,
may it be shorter: as long as all that came before it. This is a product partition model, so the
variance grows where a step, a bend or the start leaves the level in doubt.
"""

from math import exp, log, pi, sqrt

import numpy as np

from pingfield.runtime.jit import inner, kernel

_BREAK = 5e-3  # The prior chance of a break in a bin, per neper of the new level.
_SLOPE = 0.02  # The prior deviation of a slope in nepers a cell, besides that of spreading.
_SPREADING = 3.0  # Reverberation may fall as this power of the time.
_BINS_BEYOND = 13  # Empty ones, over which the last line goes on after the ping has ended.
_CANDIDATES = 7  # The likeliest places of the last break that are followed.


def fit_lines(
    logs: np.ndarray, weights: np.ndarray, edges: np.ndarray, window: int, beyond: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance (end, ping, bin) of the log level at both ends of each bin.

    `logs` and `weights` are (ping, bin), between `edges` in cells. A bin may have no weight. The
    last line may go on for `beyond` (ping,) cells after the ping has ended.
    """
    bins, further = logs.shape[1], np.linspace(0, beyond, _BINS_BEYOND + 1)[1:].T
    times = np.hstack([edges, edges[:, -1:] + further]) - edges[:, :1]
    logs, weights = (
        np.hstack([each, np.zeros((len(each), _BINS_BEYOND))]) for each in (logs, weights)
    )
    ends = np.array([times[:, :-1], times[:, 1:]])
    t, y = (ends[0] + ends[1]) / 2, np.where(weights > 0, logs, 0)
    wt, wy = weights * t, weights * y
    sums = np.zeros((6, *times.shape))
    np.cumsum([weights, wt, wt * t, wy, wt * y, wy * y], axis=2, out=sums[..., 1:])
    stiffness = 1 / (_SLOPE**2 + (_SPREADING / (times + 1)) ** 2)
    firsts, chances = (np.zeros((*times.shape, _CANDIDATES), kind) for kind in (int, float))
    scratch = np.zeros(times.shape), np.zeros(_CANDIDATES)
    _forwards(sums, times, stiffness, window, firsts, chances, *scratch)
    changes = np.zeros_like(sums)
    _backwards(sums, stiffness, firsts, chances, np.zeros(times.shape), changes)
    moments, ends = np.cumsum(changes[..., :bins], axis=2), ends[..., :bins]
    a, b, aa, ab, bb = moments[1:] / moments[0].clip(1e-9)
    mean = a + b * ends
    return mean, (aa + (2 * ab + bb * ends) * ends - mean**2).clip(0)


@kernel
def _forwards(
    sums: np.ndarray,
    times: np.ndarray,
    stiffness: np.ndarray,
    window: int,
    firsts: np.ndarray,
    chances: np.ndarray,
    evidence: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Where the last line began (`firsts`, with their `chances`), if it ends before bin j."""
    for ping in range(times.shape[0]):
        waiting, weakest = 1, 1
        for j in range(1, times.shape[1]):
            begins = times[ping, waiting]
            length = times[ping, j] - begins
            ready = (length > 0) & ((length >= window) | (length >= begins))
            best, total, lowest = -np.inf, 1e-300, np.inf
            for k in range(_CANDIDATES):
                i = waiting if ready & (k == weakest) else firsts[ping, j - 1, k]
                weight, _, _, precision, _, misfit = _line(sums, stiffness, ping, i, j)
                # A slot that is not yet used holds bin 0 again.
                valid = (weight > 1e-6) & ((i > 0) | (k == 0))
                firsts[ping, j, k] = i
                fits[k] = evidence[ping, i] - misfit / 2 if valid else -1e300
                chances[ping, j, k] = sqrt(2 * pi * stiffness[ping, i] / (weight * precision))
                best = fits[k] if fits[k] > best else best
            for k in range(_CANDIDATES):
                chance = chances[ping, j, k] * exp(fits[k] - best)
                chances[ping, j, k], total = chance, total + chance
                weakest, lowest = (k, chance) if chance < lowest else (weakest, lowest)
            for k in range(_CANDIDATES):
                chances[ping, j, k] *= 1 / total
            evidence[ping, j] = best + log(total * _BREAK)
            waiting += ready


@kernel
def _backwards(
    sums: np.ndarray,
    stiffness: np.ndarray,
    firsts: np.ndarray,
    chances: np.ndarray,
    breaks: np.ndarray,
    changes: np.ndarray,
) -> None:
    """Add each line a + bt where it begins, by its chance, and take it away where it ends.

    The terms of `changes` are 1, a, b, a², ab and b².
    """
    for ping in range(breaks.shape[0]):
        breaks[ping, -1] = 1
        for j in range(breaks.shape[1] - 1, 0, -1):
            for k in range(_CANDIDATES):
                i, chance = firsts[ping, j, k], breaks[ping, j] * chances[ping, j, k]
                if chance > 1e-7:
                    breaks[ping, i] += chance
                    weight, t, y, precision, b, _ = _line(sums, stiffness, ping, i, j)
                    a, doubt = y - b * t, 1 / precision
                    aa = a * a + 1 / weight + t * t * doubt
                    terms = 1.0, a, b, aa, a * b - t * doubt, b * b + doubt
                    for n in range(6):
                        changes[n, ping, i] += chance * terms[n]
                        changes[n, ping, j] -= chance * terms[n]


@inner(forceinline=True)
def _line(sums: np.ndarray, stiffness: np.ndarray, ping: int, i: int, j: int) -> tuple[float, ...]:
    """Of bins i to j − 1: weight, mean time and level, the slope's precision, slope and misfit."""
    weight = sums[0, ping, j] - sums[0, ping, i] + 1e-9
    t = (sums[1, ping, j] - sums[1, ping, i]) / weight
    y = (sums[3, ping, j] - sums[3, ping, i]) / weight
    precision = abs(sums[2, ping, j] - sums[2, ping, i] - weight * t * t) + stiffness[ping, i]
    slope = (sums[4, ping, j] - sums[4, ping, i] - weight * t * y) / precision
    misfit = sums[5, ping, j] - sums[5, ping, i] - weight * y * y - precision * slope * slope
    return weight, t, y, precision, slope, misfit
