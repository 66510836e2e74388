"""A large-deviation approximation to the false alarms of the Page test behind a CFAR normalizer.

A false alarm comes from a burst of loud cells whose auxiliary cells happen to be quiet. The model
only sets the proposal of `importance_sampling.py`, so its errors cost variance, not bias.
"""

from dataclasses import dataclass

import numpy as np

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.normalizers import Normalizer

_TILT_SHARE = 0.8  # Too much tilt gives heavy-tailed weights; too little costs far less.


@dataclass(frozen=True)
class Bursts:
    """The likeliest form of some bursts, as arrays with a value for each."""

    gap: np.ndarray  # Cells between the burst and the quiet cells on either side.
    quiet_before: np.ndarray  # The number of quiet cells before the burst.
    quiet_after: np.ndarray
    tilt: np.ndarray  # The quiet cells' density is multiplied by exp(−tilt × λ̂).
    mean_power: np.ndarray  # The mean power in the burst.
    neg_log_chance: np.ndarray  # Minus the log probability.


def longest_burst(threshold: float, bias: float) -> int:
    """A length beyond which bursts seldom cause alarms."""
    return int(12 + 4 * min(threshold, 100 * bias) / (bias - NOISE_MEAN))


def likeliest_bursts(
    threshold: float,
    bias: float,
    normalizer: Normalizer,
    length: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> Bursts:
    """Bursts of `length` cells that reach `threshold`, between `before` and `after` other cells."""
    window, guard = normalizer.window, normalizer.guard
    # The quiet cells are those that lie in the windows of half the burst or more.
    gap = np.maximum(guard - length // 2, 0)
    most = np.minimum(normalizer.reach - np.minimum(length, window) // 2 - gap, window)
    quiet_before, quiet_after = np.clip(before - gap, 0, most), np.clip(after - gap, 0, most)
    quiet = quiet_before + quiet_after

    # A burst longer than the guard band lies partly in its own windows, and so masks itself.
    own = np.cumsum(np.clip(np.arange(length.max()) - guard, 0, window))[length - 1] / length
    present = 2 * own + quiet * (window - own) / most
    needed = (bias + threshold / length) / NOISE_MEAN
    power_ratio = _power_ratio(needed, 2 * own / np.maximum(present, 1), normalizer)

    # With λ̂ as a mean of `averaged` cells, the power ratio has an F distribution.
    averaged = np.maximum(quiet, 1) * _relative_efficiency(normalizer)
    background = (averaged + length) / (averaged + length * power_ratio)
    mean_power = background * power_ratio
    neg_log_chance = -averaged * np.log(background) - length * np.log(mean_power)
    # A narrow window slides off the quiet cells in the course of a burst, and needs them again.
    neg_log_chance *= np.maximum(np.minimum(length, 2 * guard) / window, 1)
    neg_log_chance[present < normalizer.fewest_cells / 2] = np.inf
    tilt = _TILT_SHARE * averaged * (1 / background - 1)
    return Bursts(gap, quiet_before, quiet_after, tilt, mean_power, neg_log_chance)


def _power_ratio(needed: np.ndarray, masked: np.ndarray, normalizer: Normalizer) -> np.ndarray:
    """A burst's power over that of the quiet cells, if it is to be `needed` times its own λ̂.

    The burst fills the share `masked` of its windows. With y = ratio − 1 that raises λ̂ by the
    factor 1 + masked × y / (1 + robustness × y), which gives a quadratic equation for y.
    """
    low, high = normalizer.ranks()
    kept = np.arange(low, high + 1)
    outlier_effect = np.sum(kept / np.maximum(normalizer.cells - kept, 1e-9)) / normalizer.scale()
    robustness = np.maximum(1 / outlier_effect - masked, 1e-9 / needed)
    linear = 1 - needed * masked - (needed - 1) * robustness
    return 1 + (np.sqrt(linear**2 + 4 * robustness * (needed - 1)) - linear) / (2 * robustness)


def _relative_efficiency(normalizer: Normalizer) -> float:
    """The variance of a cell average over that of this estimate."""
    low, high = normalizer.ranks()
    spacings = np.arange(1, high + 1)
    weights = (high + 1 - np.maximum(spacings, low)) / (normalizer.cells + 1 - spacings)
    return weights.sum() ** 2 / (weights @ weights) / normalizer.cells
