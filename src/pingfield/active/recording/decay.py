"""What a normalizer needs to follow reverberation that decays within its window.

A threshold is so sensitive to the background that an estimate 1% low gives 15% more false alarms.
On a slope a trimmed mean reads low, and at the start of a ping, where its window is one-sided, it
reads very low. So the power is divided by its `trend` first, and `raise_start` guards the start.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import softmax

from pingfield.active.normalizers import Normalizer
from pingfield.active.recording._median import nan_median

_SLOPE_REACH = 3  # Each slope is the median of those within so many segments.
_BINS = 32  # Of a short ping's fit.
_ROUNDS = 5
_ECHO_DEVIATIONS = 3.0  # A bin this far above that fit holds an echo.
_USUAL_FALL = 10.0  # In nepers over a short ping: the deviation of the fit's prior.
_NEAREST_KNOT = 4
# The log of the median of m exponentials has the variance 2.08/m. To keep the rate at which noise
# passes 14 times its mean, about the usual threshold, it needs a margin of 7 times that variance.
_MARGIN_CELLS = 7 * 2.08
_MUTED_CELLS = 100  # That margin costs a ping the false alarms of about this many cells.


def alarming_cells(cells: int, normalizer: Normalizer) -> int:
    """The length of a plain ping that has as many false alarms as `cells` with a raised start."""
    return max(cells - min(normalizer.reach, _MUTED_CELLS), cells // 2)


def reach(normalizer: Normalizer) -> int:
    """How far away a cell can be and still affect the background. Pings up to this are short."""
    return (_SLOPE_REACH + 6) * normalizer.reach


def trend(power: np.ndarray, normalizer: Normalizer) -> np.ndarray:
    """A curve with the slope of the background of `power` (ping, cell); NaN marks missing cells.

    Part of a ping gives the same slopes as the whole, except within `reach` of a cut, if it is
    longer than that and begins at a multiple of `normalizer.reach`.
    """
    short = power.shape[1] <= reach(normalizer)
    curve = _fitted_curve(power) if short else _median_slope_curve(power, normalizer.reach)
    return np.exp((curve - (curve[:, :1] + curve[:, -1:]) / 2).clip(-500, 500))


def _fitted_curve(power: np.ndarray) -> np.ndarray:
    """The log level of pings that are too short for their slopes to outvote each other.

    The `_decay_laws` are fitted to the log power in bins. Bins that stand out above the fit hold
    echoes, and are left out of the next round.
    """
    present = np.isfinite(power)
    first = int(present.any(axis=0).argmax())
    laws = _decay_laws(power.shape[1] - first)
    edges = np.unique((np.linspace(0, 1, _BINS + 1) ** 1.5 * laws.shape[1]).astype(int))
    binned = partial(np.add.reduceat, indices=edges[:-1], axis=1)
    counts = binned(present[:, first:].astype(float))
    levels = binned(np.log(np.where(present, power, 1.0))[:, first:]) / counts.clip(1)
    shapes = binned(laws) / np.diff(edges)
    weights = precision = counts / (np.pi**2 / 6)  # Over the variance of an exponential's log.
    for _ in range(_ROUNDS):
        falls, offset = _averaged_fit(shapes, levels, weights)
        excess = (levels - offset - falls @ shapes) * np.sqrt(precision)
        weights = precision * (excess < _ECHO_DEVIATIONS)
    return np.pad(falls @ laws, ((0, 0), (first, 0)), "edge")


def _averaged_fit(
    shapes: np.ndarray, levels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`falls` (ping, law) and `offset` such that `levels` ≈ offset + falls @ `shapes`.

    Each shape is fitted alone, by weighted least squares, and the fits are averaged by their
    evidence. A level background, the straight line and all the other laws together are equally
    likely beforehand, so that noise alone seldom bends the curve.
    """
    total = weights.sum(axis=1, keepdims=True).clip(1e-9)
    mean, means = np.vecdot(weights, levels)[:, None] / total, weights @ shapes.T / total
    spread = weights @ shapes.T**2 - total * means**2 + 1 / _USUAL_FALL**2
    falls = (weights * (levels - mean)) @ shapes.T / spread
    log_odds = (falls**2 * spread - np.log(spread * _USUAL_FALL**2)) / 2  # Over a level one.
    log_odds[:, 1:] -= np.where(falls[:, 1:] > 0, np.log(len(shapes)), np.inf)  # Curves only fall.
    falls *= softmax(np.pad(log_odds, ((0, 0), (0, 1))), axis=1)[:, :-1]
    return falls, mean - np.vecdot(falls, means)[:, None]


@lru_cache(maxsize=1)
def _decay_laws(cells: int) -> np.ndarray:
    """Shapes of the log level (law, cell) that fall from 1 to 0; the first is a straight line.

    They are power laws from ever nearer origins, each also flattening into noise at several knees.
    """
    origins = np.geomspace(100 * cells, 0.5, 12)[:, None, None]
    share = np.log1p(np.arange(cells) / origins) / np.log1p(cells / origins)
    knees = np.append(5, np.geomspace(1, 0.15, 16))[:, None]
    slopes = 9 / knees.clip(max=1)  # Each knee lies 9 nepers down, which sets how sharp it is.
    laws = np.logaddexp(0, slopes * (knees - share)).reshape(-1, cells)
    laws -= laws[:, -1:]
    return laws / laws[:, :1].clip(1e-9)


def _median_slope_curve(power: np.ndarray, segment: int) -> np.ndarray:
    """The log level of long pings. Echoes and steps are outvoted, and do not bend it."""
    pings, cells = power.shape
    segments = power[:, : cells - cells % segment].reshape(pings, -1, segment)
    levels = np.log(nan_median(segments))
    levels[np.isnan(segments).sum(axis=-1) > segment // 4] = np.nan
    steps = np.diff(levels)
    slopes = np.pad(steps, ((0, 0), (_SLOPE_REACH,) * 2), constant_values=np.nan)
    slopes = np.nan_to_num(nan_median(sliding_window_view(slopes, 2 * _SLOPE_REACH + 1, axis=-1)))
    # A decay flattens into the noise. If the last step is gentler than the rest, so is the end.
    slopes[:, -1] = np.fmax(slopes[:, -1], np.minimum(2 * steps[:, -1] - slopes[:, -1], 0))
    between = ((np.arange(cells) - segment // 2) // segment).clip(0, slopes.shape[1] - 1)
    return np.cumsum(slopes[:, between] / segment, axis=1)


def raise_start(background: np.ndarray, power: np.ndarray, normalizer: Normalizer) -> None:
    """Raise the `background` near each ping's first valid cell, to allow for any steep slope.

    The median of a window that is centred on a cell follows any monotonic curve. Near the start
    such a window is short, so its median is raised by a margin for its own scatter.
    """
    first = np.isfinite(power).argmax(axis=1)[:, None]
    ping, last = np.arange(len(power))[:, None], power.shape[1] - 1
    farthest = max(min(2 * normalizer.reach, last // 2), 2 * _NEAREST_KNOT)
    knots = np.unique(np.geomspace(_NEAREST_KNOT, farthest, 9).round().astype(int))
    cell = first + np.arange(2 * farthest + 1)
    head = np.where(cell <= last, power[ping, cell.clip(max=last)], np.nan)
    levels = np.log([nan_median(head[:, : 2 * knot + 1]) / np.log(2) for knot in knots]).T
    # Before the first knot, continue the power law that the knots show.
    places = np.log(knots + 0.5)
    exponent = np.maximum((levels[:, :1] - levels[:, -3:-2]) / (places[-3] - places[0]), 0)
    # On a steep slope few cells lie near the median, so it scatters more, and reads 0.21 lower.
    change = np.maximum(abs(levels[:, :1] - levels) - 1, 0)
    levels += 0.21 * np.minimum(change, 1) + 5 * change / knots
    levels += _MARGIN_CELLS * (1 / (2 * knots + 1) - 1 / (2 * farthest + 1))
    place = np.log(np.arange(farthest + 1) + 0.5)
    weights = np.array([np.interp(place, places, row) for row in np.eye(len(knots))])
    floor = np.exp(levels @ weights + exponent * np.maximum(places[0] - place, 0))
    rows, offsets = np.nonzero(cell[:, : farthest + 1] <= last)
    raised = rows, cell[rows, offsets]
    background[raised] = np.maximum(background[raised], np.nan_to_num(floor[rows, offsets]))
