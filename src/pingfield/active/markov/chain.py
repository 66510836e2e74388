"""The Page (CUSUM) statistic as a quantized Markov chain (Appendices I and II).

The states are a reset, the levels 0, Δ, ..., γΔ = h, and the alarm. A sum between two levels goes
to either, with the chances that keep the mean of exp(θW) (see `cramer_root`). Rounding to the
nearest level would leave an error that grows with h and varies with where the bias falls between
levels. This leaves one in Δ² that does neither, and so extrapolates away.

A state is a row vector, and `matrix[i, j]` is the chance of going from i to j. The chance of an
alarm is always summed from positive terms, never taken from 1, so small ones keep their digits.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from pingfield.active.updates import Update
from pingfield.errors import InputError

RESET, ALARM = 0, -1
LEVELS = (8, 16, 32, 64, 128, 256, 512, 1024, 2048)
NEGLIGIBLE = 1e-40
"""Smaller probabilities come out as zero."""

_FAR_FROM_NEGLIGIBLE = np.log(NEGLIGIBLE) / 2
_GAUSS_NODES = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1])
_GAUSS_WEIGHTS = np.array([5, 8, 5]) / 18
_GRADED = np.linspace(-1, 1, 257) ** 3
_MOST_EXPONENT = 200.0  # Of θh. The chance of an alarm, near exp(−θh), is negligible long before.


class Chain:
    """The chain of one update and one threshold, at any number of levels."""

    def __init__(self, update: Update, threshold: float) -> None:
        self.update, self.threshold = update, threshold
        self.theta = cramer_root(update, threshold)

    def matrix(self, levels: int) -> np.ndarray:
        """The transition matrix (30) for γ = `levels`, with shape (γ + 3, γ + 3)."""
        step = self.threshold / levels
        jumps = step * np.arange(-levels, levels + 1)
        beyond = self.update.sf(jumps)
        rounded_beyond = self._rounded_sf(jumps[:-1], step)

        at_least = np.zeros((levels + 3, levels + 4))  # The chance of each state or a later one.
        at_least[:, RESET] = at_least[ALARM, :-1] = 1
        at_least[1:-1, 1] = beyond[levels::-1]
        at_least[1:-1, 2:-2] = sliding_window_view(rounded_beyond, levels)[::-1]
        at_least[1:-1, -2] = beyond[: levels - 1 : -1]
        at_least[RESET] = at_least[1]
        return np.maximum(at_least[:, :-1] - at_least[:, 1:], 0)

    def _rounded_sf(self, starts: np.ndarray, step: float) -> np.ndarray:
        """The chance of a rounded update above each of `starts`.

        That is the mean of the survival function over the next step, weighted by exp(θg). The
        quadrature covers the part within the support, where the function is smooth.
        """
        low, high = np.clip(np.subtract.outer(self.update.support(), starts), 0, step)
        offsets = low + np.outer(_GAUSS_NODES, high - low)
        weights = _GAUSS_WEIGHTS[:, None] * np.exp(self.theta * offsets)
        within = (weights * self.update.sf(starts + offsets)).sum(axis=0) / weights.sum(axis=0)
        to_low, to_high = np.expm1(self.theta * low), np.expm1(self.theta * high)
        return (to_low + (to_high - to_low) * within) / np.expm1(self.theta * step)


def cramer_root(update: Update, threshold: float) -> float:
    """Cramér's root θ > 0 of E[exp(θg)] = 1, roughly. The chance of an alarm grows as exp(θW).

    Updates are clipped to ±`threshold`. For a statistic that drifts up, θ is nearly zero.
    """
    chances = -np.diff(update.sf(threshold * _GRADED), prepend=1, append=0)
    jumps = np.convolve(np.pad(_GRADED, 1, "edge"), [0.5, 0.5], "valid")
    theta = _MOST_EXPONENT
    for _ in range(50):  # Newton's method, from above, on the convex ln E[exp(θg)].
        tilted = np.maximum(chances, 1e-300) * np.exp(theta * jumps)
        mean = tilted.sum()
        if mean <= 1 or (fall := np.log(mean) * mean / (tilted @ jumps)) < 1e-3:
            break
        theta -= fall
    return max(theta, 1e-3) / threshold


def reset_state(levels: int) -> np.ndarray:
    """The state at the start of a ping."""
    return np.eye(1, levels + 3, RESET)[0]


def advance(state: np.ndarray, matrix: np.ndarray, samples: int) -> np.ndarray:
    """The state after `samples` updates (31), by repeated squaring."""
    while samples > len(matrix) // 4:
        if samples % 2:
            state = state @ matrix
        samples //= 2
        matrix = np.where(matrix > 1e-150, matrix, 0)  # Products that underflow are very slow.
        matrix = matrix @ matrix
        matrix /= matrix.sum(axis=1, keepdims=True)  # Or rounding would grow with `samples`.
    for _ in range(samples):
        state = state @ matrix
    return state


def steady_state(matrix: np.ndarray) -> np.ndarray:
    """The quasi-stationary distribution, given no alarm: the dominant eigenvector, summing to 1."""
    power = matrix[:ALARM, :ALARM]
    state = power[RESET]
    for _ in range(40):
        power = power @ power
        power /= power[RESET].sum()
        state, previous = power[RESET], state
        if np.all(np.abs(state - previous) <= 1e-6 * state + NEGLIGIBLE):
            break
    return np.append(state, 0.0)


def excursions(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each level, the chance of an alarm before a reset (36) and the mean time to either."""
    among_levels = matrix[1:ALARM, 1:ALARM]
    per_sample = np.column_stack([matrix[1:ALARM, ALARM], np.ones(len(among_levels))])
    alarm, length = np.linalg.solve(np.eye(len(among_levels)) - among_levels, per_sample).T
    return alarm, length


def extrapolate(probability: Callable[[int], ArrayLike], accuracy: float) -> np.ndarray:
    """The limit of `probability(levels)` for ever finer levels, to a relative `accuracy`.

    The levels double until Richardson's extrapolation of the logarithm settles. Its error falls at
    least eightfold with each doubling. Two changes must be small, since one can be so by chance.
    """
    coarse = limit = change = np.array(np.nan)
    for levels in LEVELS:
        fine = np.log(np.maximum(probability(levels), 1e-300))
        limit, previous = fine + (fine - coarse) / 3, limit
        change, earlier_change = np.abs(limit - previous), change
        settled = (change <= 2 * accuracy) & (earlier_change <= 16 * accuracy)
        negligible = np.maximum(fine, limit) < np.log(NEGLIGIBLE)
        if np.all(negligible | settled):
            return np.where(negligible, 0.0, np.exp(np.minimum(limit, 0)))
        unsettled = (change > 16 * accuracy) & (fine > _FAR_FROM_NEGLIGIBLE)
        if levels == LEVELS[-2] and np.any(unsettled):
            break  # The last doubling, which costs seven times all before it, cannot settle this.
        coarse = fine
    raise InputError(
        f"{LEVELS[-1]} levels do not give a relative accuracy of {accuracy:g}. Ask for less "
        "accuracy, a less extreme probability or a higher design SNR"
    )
