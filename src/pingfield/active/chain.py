"""The Page statistic as a quantized Markov chain (Appendices I and II).

The states are a reset, the levels 0, Δ, ..., γΔ = h, and the alarm. A sum between two levels goes
to either, with the chances that keep its mean. Unlike rounding to the nearest level, this leaves an
error in Δ² that does not depend on where the bias falls between levels, so it extrapolates away.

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
LEVELS = (16, 32, 64, 128, 256, 512, 1024, 2048)
NEGLIGIBLE = 1e-40
"""Smaller probabilities come out as zero."""

_GAUSS_NODES = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)


def transition_matrix(update: Update, threshold: float, levels: int) -> np.ndarray:
    """The matrix (30) for γ = `levels`, with shape (γ + 3, γ + 3)."""
    step = threshold / levels
    jumps = step * np.arange(-levels, levels + 1)
    beyond = update.sf(jumps)
    rounded_beyond = _mean_sf(update, jumps[:-1], step)

    at_least = np.zeros((levels + 3, levels + 4))  # [i, j]: the chance of state j or a later one.
    at_least[:, RESET] = at_least[ALARM, :-1] = 1
    at_least[1:-1, 1] = beyond[levels::-1]
    at_least[1:-1, 2:-2] = sliding_window_view(rounded_beyond, levels)[::-1]
    at_least[1:-1, -2] = beyond[: levels - 1 : -1]
    at_least[RESET] = at_least[1]
    return np.maximum(at_least[:, :-1] - at_least[:, 1:], 0)


def _mean_sf(update: Update, starts: np.ndarray, width: float) -> np.ndarray:
    """The mean survival function over each cell, by quadrature over its part of the support."""
    least, greatest = update.support()
    low, high = np.clip([starts, starts + width], least, greatest)
    inside = (high - low) * update.sf(low + np.outer(_GAUSS_NODES, high - low)).mean(axis=0)
    return (np.clip(least - starts, 0, width) + inside) / width


def reset_state(levels: int) -> np.ndarray:
    """The state at the start of a ping."""
    return np.eye(1, levels + 3, RESET)[0]


def advance(state: np.ndarray, matrix: np.ndarray, samples: int) -> np.ndarray:
    """The state after `samples` updates (31), by repeated squaring."""
    while samples > len(matrix) // 4:
        if samples % 2:
            state = state @ matrix
        samples //= 2
        matrix = matrix @ matrix
        matrix /= matrix.sum(axis=1, keepdims=True)  # Or rounding would grow with `samples`.
    for _ in range(samples):
        state = state @ matrix
    return state


def steady_state(matrix: np.ndarray) -> np.ndarray:
    """The state after a long time without an alarm: the dominant eigenvector, summing to 1."""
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

    The levels double until two Richardson extrapolations of the logarithm agree.
    """
    coarse = limit = np.array(np.nan)
    for levels in LEVELS:
        fine = np.log(np.maximum(probability(levels), 1e-300))
        limit, previous = fine + (fine - coarse) / 3, limit
        negligible = np.maximum(fine, limit) < np.log(NEGLIGIBLE)
        if np.all(negligible | (np.abs(limit - previous) <= accuracy)):
            return np.where(negligible, 0.0, np.exp(np.minimum(limit, 0)))
        coarse = fine
    raise InputError(
        f"{LEVELS[-1]} levels do not give a relative accuracy of {accuracy:g}: the threshold is "
        "too many updates high. Raise the bias or the design SNR, or ask for less accuracy"
    )
