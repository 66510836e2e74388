"""Peaks and intervals of a posterior that is given by draws."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

LEVEL = 0.9
MAX_PEAKS = 10
# A rival is listed if it holds this much of the posterior.
LEAST_PROBABILITY = 0.01
# A peak reaches as far as the density stays above this share of its top.
FOOT = 0.1


@dataclass(frozen=True)
class Peak:
    """A peak's `probability`, and its `median` (axis) with the `low` and `high` ends of intervals.

    `own` (draw) says which draws belong to it.
    """

    probability: float
    median: np.ndarray
    low: np.ndarray
    high: np.ndarray
    own: np.ndarray


def find_peaks(draws: np.ndarray, places: np.ndarray, beams: np.ndarray) -> list[Peak]:
    """The most probable peak of `draws` (draw, axis) and its rivals, in falling order.

    `places` (draw, 2) are their ranges and depths, in units of a sidelobe's width, and `beams`
    (draw) their bearings. The intervals of the first peak are those of the whole posterior, so that
    they stretch to any rival that cannot be dismissed. Unless that peak is decisive, they also
    reach every rival that is listed, since the weights of many peaks are rough. Those of a rival
    hold if that rival is right.
    """
    # The peaks in bearing are laid side by side in range.
    apart = _labels(beams[:, None]) * (np.ptp(places[:, 0]) + 4)
    labels = _labels(places + np.outer(apart, [1, 0]))
    probabilities = np.bincount(labels) / len(draws)
    peaks: list[Peak] = []
    for label in 1 + np.argsort(-probabilities[1:])[:MAX_PEAKS]:
        if peaks and probabilities[label] < LEAST_PROBABILITY:
            break
        own = labels == label
        low, median, high = interval(draws[own])
        if not peaks:
            low, _, high = interval(draws)
        ends = np.minimum(low, median), np.maximum(high, median)
        peaks.append(Peak(float(probabilities[label]), median, *ends, own))
    if (first := peaks[0]).probability < LEVEL:
        spanned = np.array([first.low, first.high, *(peak.median for peak in peaks)])
        peaks[0] = replace(first, low=spanned.min(0), high=spanned.max(0))
    return peaks


def interval(values: np.ndarray) -> np.ndarray:
    """The low end of the equal-tailed interval, the median and the high end, along axis 0."""
    return np.quantile(values, [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2], axis=0)


def _labels(places: np.ndarray) -> np.ndarray:
    """The peak of each of `places` (draw, axis), counted from 1; 0 is what is left over.

    The highest density left takes all that is joined to it above its foot. If that top touches an
    earlier peak, it is only that peak's skirt.
    """
    cells = tuple(_closed_up(np.floor(3 * axis).astype(int)) for axis in places.T)
    density = np.zeros([axis.max() + 1 for axis in cells])
    np.add.at(density, cells, 1)
    density = ndimage.gaussian_filter(density, 0.7, mode="constant", radius=1)
    labels = np.zeros(density.shape, int)
    for label in range(1, 6 * MAX_PEAKS):
        if np.mean(labels[cells] == 0) < LEAST_PROBABILITY / 20:
            break
        free = np.where(labels == 0, density, 0)
        top = np.unravel_index(free.argmax(), free.shape)
        regions, _ = ndimage.label(free >= FOOT * free[top], np.ones([3] * free.ndim))
        near = labels[tuple(slice(max(index - 1, 0), index + 2) for index in top)]
        labels[regions == regions[top]] = near[near > 0].min(initial=label)
    return labels[cells]


def _closed_up(cells: np.ndarray) -> np.ndarray:
    """Cell numbers from zero, with long empty stretches cut short."""
    used, index = np.unique(cells, return_inverse=True)
    return np.cumsum(np.minimum(np.diff(used, prepend=used[0]), 4))[index]
