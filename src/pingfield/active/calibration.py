"""Thresholds that deliver the requested Pfa behind a CFAR normalizer.

The paper's thresholds assume that the background is known. An estimate makes the tail of x heavier,
and a long excursion raises its own background, so the threshold is found by importance sampling.
The search runs on a threshold's `level`, ln(h + bias), because a normalizer scales h + bias.
"""

from functools import lru_cache

import numpy as np

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.burst_model import longest_burst
from pingfield.active.importance_sampling import Peaks, sample_peaks
from pingfield.active.normalizers import Normalizer
from pingfield.errors import InputError, option
from pingfield.options.limits import NARROWEST_WINDOW
from pingfield.streams import stream

CELLS = 1_000_000
"""The size of one run of the simulation. The error in Pfa falls as its square root."""

_WIDEST_WINDOW = 400  # Wider ones are extrapolated, unless excursions are as long.
_FIT_HALF_WIDTH = (
    0.4  # A run serves the levels within this distance of the one that it was tuned for.
)
_CELLS_PER_EFFECTIVE_TRIAL = 12_000  # Runs that are less efficient are repeated, and pooled.
_MOST_RUNS = 8
_MOST_ROUNDS = 30


@lru_cache(maxsize=1024)
def calibrated_threshold(
    pfa: float,
    samples: int,
    bias: float,
    normalizer: Normalizer,
    cells: int = CELLS,
    unchecked: bool = False,
) -> float:
    """The threshold h₀ at which a ping of Rayleigh noise has an alarm with chance `pfa`.

    The ping has `samples` cells, its ends included, and the update is x − `bias`. The same
    arguments always give the same threshold. `unchecked` gives one even where it is known to be
    unreliable, for a study that measures by how much.
    """
    ideal = page_theory.threshold(pfa, samples, page_bias(0.0, bias), accuracy=0.01)
    simulation = _AlarmSimulation(ideal, int(samples), bias, normalizer)
    ideal_level = np.log(ideal + bias)
    excess = min((ideal + bias) / (2 * simulation.normalizer.cells), 10)
    level = ideal_level + np.log(np.expm1(excess) / excess)  # As (23) is to (22).

    size = cells // 8  # Short runs find the region, and long ones the value.
    for _ in range(_MOST_ROUNDS):
        curve = simulation.log_alarms(level, size, pooled=size == cells)
        step = _root_nearby(curve - [0, 0, np.log(-np.log1p(-pfa))])
        level += step
        if size == cells and abs(step) <= _FIT_HALF_WIDTH:
            level = ideal_level + (level - ideal_level) * simulation.share
            threshold = max(float(np.exp(level) - bias), page_theory.MIN_THRESHOLD)
            if not unchecked:
                _check_bursts(threshold, bias, normalizer)
            return threshold
        size = cells if abs(step) <= _FIT_HALF_WIDTH else cells // 8
    raise simulation.failure()


def delivered_alarms(
    threshold: float, samples: int, bias: float, normalizer: Normalizer, cells: int = CELLS
) -> float:
    """−ln(1 − Pfa) at `threshold`: the mean number of false alarms in a ping, if they are rare."""
    simulation = _AlarmSimulation(threshold, int(samples), page_bias(0.0, bias), normalizer)
    _check_bursts(threshold, bias, normalizer)
    rate = 1 / page_theory.mean_run_length(threshold, bias, accuracy=0.01)
    pfa = page_theory.false_alarm_probability(threshold, samples, bias, accuracy=0.01)
    ideal = -np.log1p(-pfa) if pfa < 0.9 else rate * samples
    simulated = np.exp(simulation.log_alarms(np.log(threshold + bias), cells, pooled=True)[-1])
    return float(simulated**simulation.share * ideal ** (1 - simulation.share))


def _check_bursts(threshold: float, bias: float, normalizer: Normalizer) -> None:
    if bias < page_bias(0.0) and longest_burst(threshold, bias) > normalizer.window:
        raise InputError(
            "below a design SNR of 0 dB, this test's false alarms outlast the window and cannot be "
            f"predicted; raise {option('design_snr_db')} or {option('window')}"
        )


class _AlarmSimulation:
    """Simulations of one ping and bias, behind a normalizer that is narrow enough to be quick.

    What a wide normalizer costs is proportional to the variance of its estimate, so the one asked
    for has a known `share` of the simulated one's effect.
    """

    def __init__(self, threshold: float, samples: int, bias: float, normalizer: Normalizer) -> None:
        if normalizer.window < NARROWEST_WINDOW:
            raise InputError(
                f"the window must be at least {NARROWEST_WINDOW} cells for its false alarms to be "
                f"known (got {normalizer.window})"
            )
        if samples < normalizer.shortest_ping:
            raise InputError(
                f"{samples} samples are too few for a window of {normalizer.window} cells behind "
                f"{normalizer.guard} guard cells, which needs {normalizer.shortest_ping}"
            )
        widest = int(np.clip(longest_burst(threshold, bias), _WIDEST_WINDOW, 3 * _WIDEST_WINDOW))
        self.normalizer = normalizer.model_copy(update={"window": min(normalizer.window, widest)})
        self.share = _mean_variance(normalizer, samples) / _mean_variance(self.normalizer, samples)
        self.samples, self.bias = samples, bias
        self.random = stream(0, "calibration")

    def log_alarms(self, level: float, cells: int, pooled: bool) -> np.ndarray:
        """The parabola of ln(−ln(1 − Pfa)) against the distance from `level`, for `np.polyval`.

        Few trials end just above any one threshold, so the fit spans many thresholds.
        """
        offsets = np.linspace(-_FIT_HALF_WIDTH, _FIT_HALF_WIDTH, 15)
        thresholds = np.exp(level + offsets) - self.bias
        tuned_for = max(np.exp(level) - self.bias, 0)
        sums, squares = np.zeros((2, len(offsets)))
        for runs in range(1, _MOST_RUNS + 1):  # noqa: B007
            peaks = sample_peaks(
                tuned_for, self.samples, self.bias, self.normalizer, cells, self.random
            )
            weights = peaks.weights * (peaks.heights > thresholds[:, None])
            sums += weights.sum(axis=1)
            squares += (weights**2).sum(axis=1)
            effective = sums**2 / np.maximum(squares, 1e-300)
            if not pooled or np.median(effective) * _CELLS_PER_EFFECTIVE_TRIAL >= cells:
                break
        seen = effective > 0
        if seen.mean() < 0.5:
            raise self.failure()
        alarms = _poisson_mean(sums[seen] / runs, peaks, self.samples)
        return np.polyfit(offsets[seen], np.log(alarms), 2, w=np.sqrt(effective[seen]))

    def failure(self) -> InputError:
        return InputError(
            f"false alarms this rare cannot be simulated for a window of {self.normalizer.window} "
            "cells. Widen the window or the guard band, or raise the Pfa or the design SNR"
        )


def _poisson_mean(count: np.ndarray, peaks: Peaks, samples: int) -> np.ndarray:
    """−ln(1 − Pfa) from the `count` of peaks in a ping, of which a span holds one at most."""
    spans = samples / peaks.span
    return -spans * np.log1p(-np.minimum(count / spans, 0.9999))


def _root_nearby(parabola: np.ndarray) -> float:
    """Where a falling parabola crosses zero."""
    curvature, slope, value = parabola
    slope = min(slope, -0.5)
    if abs(value / slope) > _FIT_HALF_WIDTH:  # Beyond the fit, only negative curvature is used.
        curvature = min(curvature, 0)
    root = np.sqrt(max(slope**2 - 4 * curvature * value, 0))
    return float(np.clip(2 * value / (root - slope), -1, 5))


def _mean_variance(normalizer: Normalizer, samples: int) -> float:
    """The mean of 1/M over a ping, whose ends cut the windows short."""
    outer = np.arange(min(normalizer.reach, samples // 2))
    sides = np.array([outer, samples - 1 - outer]) - normalizer.guard
    cells = sides.clip(0, normalizer.window).sum(axis=0)
    return (2 * np.sum(1 / cells) + (samples - 2 * len(outer)) / normalizer.cells) / samples
