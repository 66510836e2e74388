"""False alarms and detections of the thresholded matched filter (18–23, 28–29).

`cells` is M, the auxiliary cells of a cell-averaging CFAR on both sides together; None means
an ideal normalizer. As in the paper, samples count as independent. Arguments broadcast.
"""

import numpy as np
from numpy.typing import ArrayLike

from pingfield.active.bias import noncentrality
from pingfield.active.ping_pfa import at_least_once, check_pfa, check_samples
from pingfield.active.updates import power_sf


def threshold(pfa: ArrayLike, samples: ArrayLike, cells: ArrayLike | None = None) -> np.ndarray:
    """−2 ln(1 − q) (22) or 2M((1 − q)^(−1/M) − 1) (23), where q = (1 − pfa)^(1/samples)."""
    check_pfa(pfa)
    check_samples(samples)
    ideal = -2 * np.log(at_least_once(pfa, np.divide(1, samples)))
    if cells is None:
        return ideal
    check_samples(cells, "cells")
    return np.multiply(2, cells) * np.expm1(ideal / np.multiply(2, cells))


def false_alarm_probability(
    threshold: ArrayLike, samples: ArrayLike, cells: ArrayLike | None = None
) -> np.ndarray:
    """The chance of one or more crossings in `samples` of noise (21)."""
    check_samples(samples)
    if cells is not None:
        threshold = np.multiply(2, cells) * np.log1p(threshold / np.multiply(2, cells))
    return at_least_once(power_sf(threshold, None), samples)


def stopping_time(threshold: float, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The geometric PMF (19) and CDF (20) of the first crossing, at samples 1 to `samples`."""
    cdf = false_alarm_probability(threshold, np.arange(1, samples + 1))
    return cdf[0] * (1 - np.append(0.0, cdf[:-1])), cdf


def detection_probability(
    threshold: ArrayLike, snr_db: ArrayLike, duration: ArrayLike, cells: ArrayLike | None = None
) -> np.ndarray:
    """The chance of one or more crossings in a steady echo of `duration` samples (29)."""
    check_samples(duration, "an echo's duration")
    if cells is None:
        return at_least_once(power_sf(threshold, snr_db), duration)
    from scipy.stats import ncf

    crossing = ncf.sf(np.divide(threshold, 2), 2, np.multiply(2, cells), noncentrality(snr_db))
    return at_least_once(crossing, duration)
