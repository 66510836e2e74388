"""The normalizer, made to follow reverberation that decays within its window.

A threshold is so sensitive to the background that an estimate 1% low gives 15% more false alarms.
On a slope a trimmed mean reads low, and at the start of a ping, where its window is one-sided, it
reads very low.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pingfield.active.normalizers import Normalizer

_SLOPE_REACH = 3  # Each slope is the median of those within so many segments.
_NEAREST_KNOT = 4
# The log of the median of m exponentials has the variance 2.08/m. To keep the rate at which noise
# passes 14 times its mean, about the usual threshold, it needs a margin of 7 times that variance.
_MARGIN_CELLS = 7 * 2.08


def reach(normalizer: Normalizer) -> int:
    """How far away a cell can be and still affect the background."""
    return (_SLOPE_REACH + 4) * normalizer.reach


def track(power: np.ndarray, normalizer: Normalizer) -> np.ndarray:
    """The background of `power` (ping, cell), in which NaN marks missing cells.

    Part of a ping gives the same values as the whole, except within `reach` of a cut, if it begins
    at a multiple of `normalizer.reach`.
    """
    trend = _trend(power, normalizer.reach)
    return normalizer.background(power / trend) * trend


def median(values: np.ndarray) -> np.ndarray:
    """`numpy.nanmedian` along the last axis, but quick, and silent where all are NaN."""
    ordered = np.sort(values)
    count = np.count_nonzero(ordered == ordered, axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=-1)
    return np.take_along_axis(ordered, middle, axis=-1).mean(axis=-1)


def _trend(power: np.ndarray, segment: int) -> np.ndarray:
    """A curve with the background's slope. Echoes and steps are outvoted, and do not bend it."""
    pings, cells = power.shape
    if cells < 2 * segment:
        return np.ones(1)
    segments = power[:, : cells - cells % segment].reshape(pings, -1, segment)
    levels = np.log(median(segments))
    levels[np.isnan(segments).sum(axis=-1) > segment // 4] = np.nan
    steps = np.diff(levels)
    slopes = np.pad(steps, ((0, 0), (_SLOPE_REACH,) * 2), constant_values=np.nan)
    slopes = np.nan_to_num(median(sliding_window_view(slopes, 2 * _SLOPE_REACH + 1, axis=-1)))
    # A decay flattens into the noise. If the last step is gentler than the rest, so is the end.
    slopes[:, -1] = np.fmax(slopes[:, -1], np.minimum(2 * steps[:, -1] - slopes[:, -1], 0))
    between = ((np.arange(cells) - segment // 2) // segment).clip(0, slopes.shape[1] - 1)
    curve = np.cumsum(slopes[:, between] / segment, axis=1)
    return np.exp((curve - curve[:, -1:] / 2).clip(-500, 500))


def raise_start(background: np.ndarray, power: np.ndarray, normalizer: Normalizer) -> None:
    """Raise the `background` near each ping's first valid cell, to allow for any steep decay.

    The median of a window that is centred on a cell follows any monotonic curve. Near the start
    such a window is short, so its median is raised by a margin for its own scatter.
    """
    first = np.isfinite(power).argmax(axis=1)[:, None]
    ping, last = np.arange(len(power))[:, None], power.shape[1] - 1
    farthest = max(min(2 * normalizer.reach, last // 2), 2 * _NEAREST_KNOT)
    knots = np.unique(np.geomspace(_NEAREST_KNOT, farthest, 9).round().astype(int))
    cell = first + np.arange(2 * farthest + 1)
    head = np.where(cell <= last, power[ping, cell.clip(max=last)], np.nan)
    levels = np.log([median(head[:, : 2 * knot + 1]) / np.log(2) for knot in knots]).T
    # Before the first knot, continue the power law that the knots show.
    places = np.log(knots + 0.5)
    exponent = np.maximum((levels[:, :1] - levels[:, -3:-2]) / (places[-3] - places[0]), 0)
    # On a steep slope few cells lie near the median, so it scatters more, and reads 0.21 lower.
    fall = np.maximum(levels[:, :1] - levels - 1, 0)
    levels += 0.21 * np.minimum(fall, 1) + 5 * fall / knots
    levels += _MARGIN_CELLS * (1 / (2 * knots + 1) - 1 / (2 * farthest + 1))
    place = np.log(np.arange(farthest + 1) + 0.5)
    weights = np.array([np.interp(place, places, row) for row in np.eye(len(knots))])
    floor = np.exp(levels @ weights + exponent * np.maximum(places[0] - place, 0))
    rows, offsets = np.nonzero(cell[:, : farthest + 1] <= last)
    raised = rows, cell[rows, offsets]
    background[raised] = np.maximum(background[raised], np.nan_to_num(floor[rows, offsets]))
