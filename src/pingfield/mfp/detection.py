"""The detection statistics (29–38), and ROC and LROC curves from Monte Carlo trials."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pingfield.mfp.observation import Observation
from pingfield.mfp.posterior import log_marginal_of_power, pooled, unexplained
from pingfield.mfp.replicas import Replicas

RESAMPLES = 1000
PAIRED_RESAMPLES = 400


class Statistics(NamedTuple):
    """Σ‖X‖² − Ŝ and the generalized log-likelihood ratio (Σ‖X‖² − Ŝ)/2σ̂², at the ML estimates.

    Only the ratio keeps its false-alarm rate when the noise level is unknown.
    """

    numerator: np.ndarray
    ratio: np.ndarray


class Curve(NamedTuple):
    """A probability at each Pfa, with its 95% interval and standard error."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    error: np.ndarray


def statistics(
    data: Observation, replicas: Replicas, *, variance_per_tone: bool = True
) -> Statistics:
    """Both statistics (...) for a source of unknown spectrum anywhere on the grid."""
    power = replicas.power(data.compressed())
    best = (log_marginal_of_power(power, data) if variance_per_tone else power.sum(-2)).argmax(-1)
    explained = np.take_along_axis(power, best[..., None, None], -1).astype(float)
    explained, energy = pooled(explained, data.energy[..., None], variance_per_tone)
    return _statistics(explained[..., 0], energy[..., 0], data)


def statistics_of_fit(explained_energy: np.ndarray, data: Observation) -> Statistics:
    """Both statistics for any model with one variance, given its largest Σ‖X‖² − S (...)."""
    return _statistics(explained_energy[..., None], data.energy.sum(-1, keepdims=True), data)


def operating_curve(
    signal: ArrayLike,
    noise: ArrayLike,
    pfa: ArrayLike,
    rng: np.random.Generator,
    located: ArrayLike = True,
) -> Curve:
    """The ROC from a statistic's trials under each hypothesis; with `located`, the LROC.

    The LROC counts a signal trial only where `located` is true. A Pfa below one noise trial gives
    NaN. The interval bootstraps both sets of trials, because at a small Pfa the threshold rests
    on a few noise trials. That takes no resampled arrays: the threshold's rank in a resample is a
    beta variable, and so (with Jeffreys' prior) is the share of signal trials above it.
    """
    signal, pfa = np.asarray(signal), np.asarray(pfa, float)
    counted = np.sort(signal[np.broadcast_to(located, signal.shape).astype(bool)])
    thresholds = np.append(np.sort(noise)[::-1], -np.inf)
    trials = len(thresholds) - 1
    alarms = np.floor(pfa * trials + 1e-9).astype(int)

    def hits(rank: np.ndarray) -> np.ndarray:
        return len(counted) - np.searchsorted(counted, thresholds[rank], side="right")

    quantiles = rng.beta(alarms + 1, np.maximum(trials - alarms, 1), (RESAMPLES, *pfa.shape))
    resampled = hits(np.where(alarms < trials, (quantiles * trials).astype(int), trials))
    shares = rng.beta(resampled + 0.5, len(signal) - resampled + 0.5)
    value = hits(alarms) / len(signal)
    low, high = np.quantile(shares, [0.025, 0.975], axis=0)
    parts = value, np.minimum(low, value), np.maximum(high, value), shares.std(0)
    return Curve(*(np.where(alarms > 0, part, np.nan) for part in parts))


def curve_differences(
    signal: np.ndarray, noise: np.ndarray, pfa: ArrayLike, baseline: int, rng: np.random.Generator
) -> Curve:
    """Each detector's Pd less that of detector number `baseline`, as (detector, case, pfa).

    All have seen the same trials: `signal` (detector, case, trial) and `noise` (detector, trial).
    The interval is a paired bootstrap of both sets. It is widened by what one more
    disagreement each way would add, so that it does not vanish where no trial tells two apart.
    """
    trials, noise_trials = signal.shape[-1], noise.shape[-1]
    alarms = np.floor(np.asarray(pfa, float) * noise_trials + 1e-9).astype(int)
    signal_order, noise_order = np.argsort(-signal), np.argsort(-noise)
    thresholds = np.append(-np.sort(-noise), np.full((len(noise), 1), -np.inf), axis=-1)
    # How many signal trials exceed each noise trial, (detector, case, rank).
    above = np.array(
        [
            [trials - np.searchsorted(case, levels, side="right") for case in np.sort(cases)]
            for cases, levels in zip(signal, thresholds, strict=True)
        ]
    )
    hits = np.zeros((*above.shape[:2], trials + 1), np.int32)

    def differences(signal_copies: np.ndarray, noise_copies: np.ndarray) -> np.ndarray:
        ranks = [np.searchsorted(n, alarms, "right") for n in noise_copies[noise_order].cumsum(-1)]
        np.cumsum(signal_copies.take(signal_order), -1, out=hits[..., 1:])
        pd = np.take_along_axis(hits, np.take_along_axis(above, np.array(ranks)[:, None], -1), -1)
        return (pd - pd[baseline]) / trials

    def copies(count: int) -> np.ndarray:
        return np.bincount(rng.integers(count, size=count), minlength=count).astype(np.int32)

    value = differences(np.ones(trials, np.int32), np.ones(noise_trials, np.int32))
    resampled = np.array(
        [differences(copies(trials), copies(noise_trials)) for _ in range(PAIRED_RESAMPLES)]
    )
    floor = np.sqrt(2) / trials * (np.arange(len(signal)) != baseline)[:, None, None]
    below, beyond = np.hypot(np.quantile(resampled, [0.025, 0.975], axis=0) - value, 1.96 * floor)
    low, high = np.maximum(value - below, -1), np.minimum(value + beyond, 1)
    parts = value, low, high, np.hypot(resampled.std(0), floor)
    return Curve(*(np.where(alarms > 0, part, np.nan) for part in parts))


def _statistics(explained: np.ndarray, energy: np.ndarray, data: Observation) -> Statistics:
    """From energies (..., group), where each group of tones has its own variance."""
    values_per_group = data.snapshots * data.phones * data.tones / explained.shape[-1]
    variance = energy * unexplained(explained, energy) / (2 * values_per_group)
    return Statistics(explained.sum(-1), (explained / (2 * variance)).sum(-1))
