"""The interface of a detector, built-in or a user's, and its threshold by Monte Carlo.

A detector is a function `f(x) -> statistic`. Both have the shape (ping, cell), and x is normalized
power, of mean 2 in noise. A ping has an alarm where the statistic reaches the threshold.
"""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pingfield.active.bias import NOISE_MEAN, BiasRule, noncentrality
from pingfield.active.detectors import Page
from pingfield.active.ping_pfa import check_pfa, check_samples
from pingfield.errors import InputError
from pingfield.runtime import own
from pingfield.streams import stream

DetectorFunction = Callable[[NDArray], NDArray]
Noise = Callable[[np.random.Generator, tuple[int, int]], NDArray]
"""Draws normalized power without echoes, in the shape (ping, cell) that it is given."""

BATCH_CELLS = 120_000
"""About how many cells a detector is given at a time."""
MOST_CELLS = 20_000_000_000
"""The longest simulation, which takes a few minutes."""


def matched_filter(x: NDArray) -> NDArray:
    """The thresholded matched filter, whose statistic is the power itself."""
    return x


def page(x: NDArray, design_snr_db: float = 10.0, bias: BiasRule = "optimal") -> NDArray:
    """The Page (CUSUM) statistic W = max(0, W + x − bias) (10, 11), never restarted."""
    return Page(threshold=1e300, design_snr_db=design_snr_db, bias=bias).statistic(x)


DETECTORS: dict[str, DetectorFunction] = {"matched_filter": matched_filter, "page": page}


class Threshold(NamedTuple):
    """An alarm is a statistic of `level` or more."""

    level: float
    pfa: float
    """The share of simulated pings that reached it: the request, or less where values tie."""


def statistic_of(detector: DetectorFunction, x: NDArray) -> NDArray:
    """The statistic as floats, shape (ping, cell). The detector gets a copy of x, to overwrite."""
    result = detector(np.array(x, float, order="C"))
    if not isinstance(result, np.ndarray) or result.shape != x.shape:
        got = f"the shape {result.shape}" if isinstance(result, np.ndarray) else f"{result!r:.40}"
        raise _violation(detector, f"return an array in the shape of x, {x.shape} (got {got})")
    if result.dtype.kind not in "biuf":
        raise _violation(detector, f"return real numbers (got {result.dtype})")
    statistic = np.asarray(result, float)
    if not statistic.max(initial=0) < np.inf:
        raise _violation(
            detector, "not return NaN or +infinity; give -infinity where it has no value"
        )
    return statistic


def rayleigh(rng: np.random.Generator, shape: tuple[int, int]) -> NDArray:
    """Ideally normalized noise."""
    return rng.exponential(NOISE_MEAN, shape)


def simulated_threshold(
    detector: DetectorFunction,
    pfa: float,
    cells: int,
    seed: int = 0,
    noise: Noise = rayleigh,
    alarms: int = 200,
) -> Threshold:
    """The lowest threshold that at most a share `pfa` of simulated pings of `cells` cells reach.

    It rests on `alarms` false alarms, so the true Pfa has a relative error of 1/√`alarms`.
    """
    check_pfa(pfa)
    check_samples(cells, "cells")
    pings = ceil(alarms / pfa)
    if pings * cells > MOST_CELLS:
        raise InputError(
            f"the threshold of {own.label(detector)} comes from simulation, which for pings of "
            f"{cells} cells reaches a Pfa of {alarms * cells / MOST_CELLS:.2g} (got {pfa:g})"
        )
    size, highest = ceil(BATCH_CELLS / cells), np.empty(0)
    for batch, first in enumerate(range(0, pings, size)):
        x = noise(stream(seed, "threshold", batch), (min(size, pings - first), cells))
        peaks = statistic_of(detector, x).max(axis=-1)
        highest = np.sort(np.append(highest, peaks))[-alarms - 1 :]
    level = float(np.nextafter(highest[0], np.inf))
    return Threshold(level, float(np.sum(highest >= level) / pings))


def check_detector(detector: DetectorFunction, cells: int = 2000) -> None:
    """Raise an `InputError` that names the first rule broken, on pings of `cells` cells."""
    x = rayleigh(stream(0, "contract"), (8, cells))
    statistic = statistic_of(detector, x).copy()
    if not _same(statistic_of(detector, x), statistic):
        raise _violation(detector, "give the same statistic each time for the same x")
    if not _same(statistic_of(detector, x[-1:]), statistic[-1:]):
        raise _violation(
            detector, "treat each ping (a row of x) by itself, whatever the others hold"
        )
    for ping, length in enumerate(2 ** np.arange(len(x))):
        x[ping, cells // 2 :][:length] += noncentrality(20.0)
    if not np.any(statistic_of(detector, x).max(axis=-1) > statistic.max(axis=-1)):
        raise _violation(detector, "give a higher statistic in a strong echo than in noise")


def _same(first: NDArray, second: NDArray) -> bool:
    """Equal, but for the rounding of single precision."""
    scale = np.abs(second[np.isfinite(second)]).max(initial=0)
    return np.allclose(first, second, rtol=0, atol=1e-5 * scale)


def _violation(detector: DetectorFunction, rule: str) -> InputError:
    return InputError(f"the detector {own.label(detector)} must {rule}")
