"""Thresholds that deliver the requested Pfa behind a real normalizer.

The paper's thresholds assume that the background is known. An estimated one fattens the tail of x,
and a long excursion raises its own background, so the threshold is found by seeded simulation.
"""

from functools import lru_cache

import numpy as np

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.burst_model import longest_burst
from pingfield.active.bursts import Peaks, sample_peaks
from pingfield.active.normalizers import Normalizer
from pingfield.active.ping_pfa import at_least_once
from pingfield.errors import InputError
from pingfield.streams import stream

CELLS = 1_000_000
"""The size of the simulation. The error of the delivered Pfa falls as its square root."""

_WIDEST_WINDOW = 100  # Wider ones are extrapolated, unless excursions are as long.
_REACH = 0.4  # How far ln(h + bias) may lie from the value that a run was tuned for.
_CELLS_PER_EFFECTIVE_TRIAL = 12_000  # Runs that are less efficient are repeated, and pooled.
_MOST_RUNS = 8
_ROUNDS = 30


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
    """ln(h + bias), from the ideal `level`. Short runs find the region, and long ones the value."""
    excess = np.exp(level) / (2 * normalizer.cells)
    level += np.log(np.expm1(min(excess, 10)) / min(excess, 10))  # As (23) is to (22).
    random = stream(0, "calibration")
    runs: list[Peaks] = []
    size = cells // 8
    for _ in range(_ROUNDS):
        runs.append(
            sample_peaks(max(np.exp(level) - bias, 0), samples, bias, normalizer, size, random)
        )
        spans = samples / runs[-1].span
        step, effective = _step_to(spans * float(at_least_once(pfa, 1 / spans)), runs, level, bias)
        level += step
        if size < cells or abs(step) > _REACH:
            runs, size = [], cells // 8 if abs(step) > _REACH else cells
        elif effective * _CELLS_PER_EFFECTIVE_TRIAL >= cells or len(runs) == _MOST_RUNS:
            return level
    raise InputError(
        f"cannot calibrate a Pfa of {pfa:g} for a window of {normalizer.window} cells. Widen the "
        "window or the guard band, or raise the design SNR"
    )


def _step_to(count: float, runs: list[Peaks], level: float, bias: float) -> tuple[float, float]:
    """The change of `level` that gives a ping `count` peaks, and the effective number of trials.

    Few trials end just above any one threshold, so a parabola is fitted over many.
    """
    heights = np.concatenate([run.heights for run in runs])
    weights = np.concatenate([run.weights for run in runs]) / len(runs)
    offsets = np.linspace(-_REACH, _REACH, 15)
    weights = weights * (heights > np.exp(level + offsets)[:, None] - bias)
    counts = weights.sum(axis=1)
    seen = counts > 0
    if seen.mean() < 0.5:
        return -2 * _REACH, 0.0
    precision = 1 / np.linalg.norm(weights[seen] / counts[seen, None], axis=1)
    curvature, slope, excess = np.polyfit(
        offsets[seen], np.log(counts[seen] / count), 2, w=precision
    )
    slope = min(slope, -0.5)
    root = np.sqrt(max(slope**2 - 4 * min(curvature, 0) * excess, 0))
    return float(np.clip(2 * excess / (root - slope), -5, 5)), float(np.median(precision) ** 2)


def _mean_variance(normalizer: Normalizer, samples: int) -> float:
    """The mean of 1/M over a ping, whose ends cut the windows short."""
    outer = np.arange(min(normalizer.reach, samples // 2))
    sides = np.array([outer, samples - 1 - outer]) - normalizer.guard
    cells = sides.clip(0, normalizer.window).sum(axis=0)
    return (2 * np.sum(1 / cells) + (samples - 2 * len(outer)) / normalizer.cells) / samples
