"""Peaks and intervals of a posterior that is given by weighted draws."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pingfield.mfp.inference.sampler import Posterior
from pingfield.mfp.inference.space import SearchSpace

LEVEL = 0.9
MAX_PEAKS = 10
# A rival is listed if it holds this much of the posterior.
LEAST_PROBABILITY = 0.01
# A peak reaches as far as the density stays above this share of its top.
FOOT = 0.1


@dataclass(frozen=True)
class Peak:
    """A peak's `probability`, and its `median` (axis) with the `low` and `high` ends of intervals.

    `on_edge` (axis) says where its draws crowd against an end of the search.
    """

    probability: float
    median: np.ndarray
    low: np.ndarray
    high: np.ndarray
    on_edge: np.ndarray


def find_peaks(posterior: Posterior, space: SearchSpace) -> list[Peak]:
    """The most probable peak and its rivals, in falling order.

    The intervals of the first are those of the whole posterior, so that they stretch to any rival
    that cannot be dismissed. Those of a rival say where the source is if that rival is right.
    """
    points, weights = posterior.points, posterior.weights
    labels = _labels(points[:, :2] / space.resolution[:2], weights)
    probabilities = np.bincount(labels, weights)
    peaks: list[Peak] = []
    for label in 1 + np.argsort(-probabilities[1:])[:MAX_PEAKS]:
        if peaks and probabilities[label] < LEAST_PROBABILITY:
            break
        own = labels == label
        low, median, high = interval(points[own], weights[own])
        if not peaks:
            low, _, high = interval(points, weights)
        ends = np.minimum(low, median), np.maximum(high, median)
        on_edge = _on_edge(points[own], weights[own], space)
        peaks.append(Peak(min(float(probabilities[label]), 1.0), median, *ends, on_edge))
    return peaks


def interval(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The low end of the equal-tailed interval, the median and the high end, along axis 0."""
    levels = [(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2]
    return np.quantile(values, levels, axis=0, weights=weights, method="inverted_cdf")


def _on_edge(points: np.ndarray, weights: np.ndarray, space: SearchSpace) -> np.ndarray:
    """Whether a thin rim holds much of the peak. Nothing lies beyond zero, as at the surface."""
    spans = np.ptp(space.bounds, axis=0)
    rim, crowded = spans / 30, np.full(len(spans), 1 / 3)
    rim[:2], crowded[:2] = np.minimum(rim, space.resolution / 2)[:2], 0.1
    shares = np.average(abs(points[:, None] - space.bounds) < rim, axis=0, weights=weights)
    return ((shares > crowded) & (space.bounds != 0)).any(0)


def _labels(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The peak of each of `places` (draw, 2), counted from 1; 0 is what is left over.

    The highest density left takes all that is joined to it above its foot. If that top touches an
    earlier peak, it is only that peak's skirt.
    """
    cells = tuple(_closed_up(np.floor(2 * axis).astype(int)) for axis in places.T)
    density = np.zeros([axis.max() + 1 for axis in cells])
    np.add.at(density, cells, weights)
    density = ndimage.gaussian_filter(density, 0.7, mode="constant", radius=1)
    labels = np.zeros(density.shape, int)
    for label in range(1, 6 * MAX_PEAKS):
        if weights[labels[cells] == 0].sum() < LEAST_PROBABILITY / 20:
            break
        free = np.where(labels == 0, density, 0)
        top = np.unravel_index(free.argmax(), free.shape)
        regions, _ = ndimage.label(free >= FOOT * free[top], np.ones((3, 3)))
        near = labels[tuple(slice(max(index - 1, 0), index + 2) for index in top)]
        labels[regions == regions[top]] = near[near > 0].min(initial=label)
    return labels[cells]


def _closed_up(cells: np.ndarray) -> np.ndarray:
    """Cell numbers from zero, with long empty stretches cut short."""
    used, index = np.unique(cells, return_inverse=True)
    return np.cumsum(np.minimum(np.diff(used, prepend=used[0]), 4))[index]
