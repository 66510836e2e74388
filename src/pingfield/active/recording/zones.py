"""Zones with a clutter each, such as spiky reverberation nearby and Rayleigh noise beyond."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pingfield.active.recording.clutter import Clutter
from pingfield.active.recording.medians import nan_median

_LEAST_CHANGE = 0.08  # Of spikiness, which in K clutter is about 1/shape.
_FEWEST_CELLS = 400  # Independent ones. Fewer leave a tail in such doubt that loud echoes are lost.
_LIKELY, _CLEAR = 2.0, 5.0  # Deviations, of a patch.
_CLIPPED_HAZARD, _ECHO_HAZARD = 8.0, 12.5  # Rarer cells count for no more, and then for nothing.
_NARROWEST = 4  # Strips of half a window.


@dataclass(frozen=True)
class Zone:
    """Some `pings`, from cell `start` to `stop`."""

    pings: np.ndarray
    start: int
    stop: int
    clutter: Clutter


def fit_zones(ratio: np.ndarray, window: int, guard: int) -> list[Zone]:
    """One zone for all of `ratio` (ping, cell), power over level, unless a part is spikier.

    Ranges that differ in all pings are told apart first, and then patches in single pings.
    """
    logs = np.log(ratio)
    whole, width, (pings, cells) = Clutter.fit(logs, guard), window // 2, logs.shape
    sums, counts = _spikiness(whole.tail.hazard_at(logs), width)
    narrowest = _FEWEST_CELLS / (width * whole.weight)
    strips, variance = _means(sums.sum(axis=0), counts.sum(axis=0), whole)
    among = np.flatnonzero(np.isfinite(strips))
    owners = np.zeros(sums.shape, int)
    for number, group in enumerate(_groups(strips, variance, narrowest / pings, among)):
        owners[:, group] = 2 * number  # The odd numbers are for its patches.
    if pings > 1:
        each, variance = _means(sums, counts, whole)
        owners += _patches(np.nan_to_num(each - strips) / variance**0.5, round(narrowest))
    if not owners.any():
        return [Zone(np.arange(pings), 0, cells, whole)]
    of_cells = owners.repeat(width, axis=1)[:, :cells]
    clutters = {own: Clutter.fit(logs[of_cells == own][None], guard) for own in np.unique(owners)}
    rows, kinds = np.unique(owners, axis=0, return_inverse=True)
    return [
        Zone(np.flatnonzero(kinds == kind), a * width, min(b * width, cells), clutters[row[a]])
        for kind, row in enumerate(rows)
        for a, b in pairwise([0, *np.flatnonzero(np.diff(row)) + 1, len(row)])
    ]


def _spikiness(hazard: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Sums and counts (ping, strip) of how far amplitudes fall short of what their power implies.

    It has the mean 0 and the variance 1 where the tail fits, whatever small error the level has.
    """
    amplitude = np.sqrt(np.minimum(hazard, _CLIPPED_HAZARD, dtype=np.float32))
    slope = np.pi**0.5 / 4
    score = slope * (amplitude**2 + 1) - amplitude
    missing, starts = ~(hazard < _ECHO_HAZARD), np.arange(0, score.shape[1], width)
    score[missing] = 0
    sums = np.add.reduceat(score, starts, axis=1) / (1 - 5 * slope**2) ** 0.5
    return sums, np.add.reduceat(~missing, starts, axis=1, dtype=np.int32)


def _means(sums: np.ndarray, counts: np.ndarray, clutter: Clutter) -> tuple[np.ndarray, float]:
    """The means (..., strip), and their variance: the clutter's, or more if neighbours say so.

    A mean of far fewer cells than the others is NaN. One that stands out alone, as at an echo, is
    cut down.
    """
    most = max(counts.max(), 1)
    means = sums / np.where(2 * counts > most, counts, np.nan)
    steps = nan_median(np.diff(means, append=np.nan).ravel() ** 2)  # 0.91 variances, if Gaussian.
    variance = np.fmax(steps, 1 / (most * clutter.weight))
    padded = means.take(np.arange(-2, means.shape[-1] + 2), axis=-1, mode="wrap")
    around = nan_median(sliding_window_view(padded, 5, axis=-1))
    return np.minimum(means, around + 3 * variance**0.5), variance


def _patches(excess: np.ndarray, narrowest: int) -> np.ndarray:
    """The strips that likely lie in a patch, by their `excess` (ping, strip) in deviations.

    There are none unless some stretch is clearly a patch.
    """
    sums, highest = np.pad(np.cumsum(excess, axis=1), ((0, 0), (1, 0))), 0.0
    changes = np.zeros(sums.shape, int)
    for length in np.clip([narrowest, 4 * narrowest], 1, excess.shape[1]):
        deviations = (sums[:, length:] - sums[:, :-length]) / length**0.5
        highest = max(highest, deviations.max())
        changes[:, :-length] += deviations > _LIKELY
        changes[:, length:] -= deviations > _LIKELY
    return (np.cumsum(changes, axis=1)[:, :-1] > 0) & (highest > _CLEAR)


def _groups(
    strips: np.ndarray, variance: float, narrowest: float, among: np.ndarray
) -> list[np.ndarray]:
    """The numbers of strips that are alike. The spikiest stretch is split off, again and again.

    Its ends are in doubt, so it takes in every stretch that is nearly as likely, and a strip more.
    """
    count, narrowest = len(among), max(round(narrowest), _NARROWEST)
    if count < 2 * narrowest:
        return [among]
    sums = np.append(0, np.cumsum(strips[among] - strips[among].mean()))
    lengths = np.rint(narrowest * (count / narrowest - 1) ** (np.arange(24) / 23)).astype(int)
    stops = np.arange(count + 1) + lengths[:, None]
    sizes = (lengths * (1 - lengths / count))[:, None]
    changes = np.where(stops <= count, sums.take(stops, mode="clip") - sums, 0).clip(0) / sizes
    gains = changes**2 * sizes / variance / 2
    likely = gains > gains.max() - 2
    inside = slice(max(likely.any(axis=0).argmax() - 1, 0), stops[likely].max() + 1)
    parts = among[inside], np.delete(among, inside)
    # Chance alone gives a gain of about ln(count) in the best of all stretches.
    clear = gains.max() > np.log(count) + 1 and changes.flat[gains.argmax()] > _LEAST_CHANGE
    if not clear or len(parts[1]) < narrowest:
        return [among]
    return [group for part in parts for group in _groups(strips, variance, narrowest, part)]
