"""Thresholds that deliver the requested Pfa behind a real normalizer.

The paper's thresholds assume that the background is known. An estimated one fattens the tail of x,
and a long excursion raises its own background, so the threshold is found by seeded simulation.
"""

from functools import lru_cache

import numpy as np

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.bursts import Peaks, longest_burst, sample_peaks
from pingfield.active.normalizers import Normalizer
from pingfield.active.ping_pfa import at_least_once
from pingfield.errors import InputError
from pingfield.streams import stream

CELLS = 1_000_000
"""The size of the simulation. The error of the delivered Pfa falls as its square root."""

_WIDEST_WINDOW = 100  # Wider ones are extrapolated, unless excursions are as long.
_OFFSETS = np.linspace(-0.35, 0.35, 15)  # Of ln(h + bias), for the fit around a trial threshold.
_ROUNDS = 12


@lru_cache(maxsize=1024)
def calibrated_threshold(
    pfa: float, samples: int, bias: float, normalizer: Normalizer, cells: int = CELLS
) -> float:
    """The threshold h₀ at which a ping of Rayleigh noise has an alarm with chance `pfa`.

    The ping has `samples` cells, its ends included, and the update is x − `bias`. The same
    arguments always give the same threshold.
    """
    ideal = page_theory.threshold(pfa, samples, page_bias(0.0, bias), accuracy=0.01)
    if samples < normalizer.shortest_ping:
        raise InputError(
            f"{samples} samples are too few for a window of {normalizer.window} cells behind "
            f"{normalizer.guard} guard cells, which needs {normalizer.shortest_ping}"
        )
    widest = max(_WIDEST_WINDOW, min(longest_burst(ideal, bias), 10 * _WIDEST_WINDOW))
    simulated = normalizer.model_copy(update={"window": min(normalizer.window, widest)})
    ideal_level = np.log(ideal + bias)
    level = _simulated_level(pfa, int(samples), bias, simulated, cells, ideal_level)
    # What a wide normalizer costs is proportional to the variance of its estimate.
    narrowing = _mean_variance(normalizer, samples) / _mean_variance(simulated, samples)
    level = ideal_level + (level - ideal_level) * narrowing
    return max(float(np.exp(level) - bias), page_theory.MIN_THRESHOLD)


def _simulated_level(
    pfa: float, samples: int, bias: float, normalizer: Normalizer, cells: int, level: float
) -> float:
    """ln(h + bias), from the ideal `level`: short runs find the region, and a long one the value."""
    excess = np.exp(level) / (2 * normalizer.cells)
    level += np.log(np.expm1(excess) / excess)  # As (23) is to (22).
    random = stream(0, "calibration")
    close = False
    for _ in range(_ROUNDS):
        threshold = max(np.exp(level) - bias, 0.0)
        size = cells if close else cells // 8
        peaks = sample_peaks(threshold, samples, bias, normalizer, size, random)
        spans = samples / peaks.span
        step = _step_to(spans * float(at_least_once(pfa, 1 / spans)), peaks, level, bias)
        level += step
        if close and abs(step) < 0.15:
            return level
        close = abs(step) < 0.3
    raise InputError(
        f"cannot calibrate a Pfa of {pfa:g} for a window of {normalizer.window} cells: the "
        "excursions are longer than the window. Widen it, or raise the design SNR"
    )


def _step_to(count: float, peaks: Peaks, level: float, bias: float) -> float:
    """The change of `level` at which a ping has `count` peaks, on average.

    Few trials end just above any one threshold, so a parabola is fitted over many.
    """
    weights = peaks.weights * (peaks.heights > np.exp(level + _OFFSETS)[:, None] - bias)
    counts = weights.sum(axis=1)
    seen = counts > 0
    if seen.sum() < len(_OFFSETS) / 2:
        return _OFFSETS[0]
    precision = 1 / np.linalg.norm(weights[seen] / counts[seen, None], axis=1)
    fit = np.polyfit(_OFFSETS[seen], np.log(counts[seen] / count), 2, w=precision)
    curvature, slope, excess = fit
    slope = min(slope, -0.5)
    root = np.sqrt(max(slope**2 - 4 * min(curvature, 0) * excess, 0))
    return float(np.clip(2 * excess / (root - slope), -5, 5))


def _mean_variance(normalizer: Normalizer, samples: int) -> float:
    """The mean of 1/M over a ping, whose ends cut the windows short."""
    outer = np.arange(min(normalizer.reach, samples // 2))
    sides = np.array([outer, samples - 1 - outer]) - normalizer.guard
    cells = sides.clip(0, normalizer.window).sum(axis=0)
    return (2 * np.sum(1 / cells) + (samples - 2 * len(outer)) / normalizer.cells) / samples
