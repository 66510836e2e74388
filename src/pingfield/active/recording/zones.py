"""Zones with a clutter each, such as spiky reverberation nearby and Rayleigh noise beyond."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri

from pingfield.active.bias import NOISE_MEAN
from pingfield.active.recording.clutter import Clutter, without_loud_echoes
from pingfield.active.recording.tails import FITTED_SURPRISE
from pingfield.jit import kernel

_SIGNIFICANT = 3.5  # Deviations.
_LEAST_CHANGE = 0.03  # Of spikiness, which in K clutter is about 1/shape.
_STRIPS = 5  # Each strip takes the median of so many, which outvotes an echo.


@dataclass(frozen=True)
class Zone:
    """Some `pings`, from cell `start` to `stop`."""

    pings: np.ndarray
    start: int
    stop: int
    clutter: Clutter


def fit_zones(ratio: np.ndarray, window: int, guard: int) -> list[Zone]:
    """One zone for all of `ratio` (ping, cell), unless some pings or ranges are clearly spikier."""
    ratio = without_loud_echoes(ratio, guard)
    whole, width = Clutter.fit(ratio, guard), window // 2
    sums, counts = _spikiness(whole.mapped(ratio), width)
    rows, error = _means(sums.sum(axis=1), counts.sum(axis=1))
    spiky = rows - np.median(rows) > max(_SIGNIFICANT * error, _LEAST_CHANGE)
    zones = []
    for pings in filter(len, (np.flatnonzero(spiky), np.flatnonzero(~spiky))):
        strips, error = _means(sums[pings].sum(axis=0), counts[pings].sum(axis=0))
        strips = np.sort(sliding_window_view(np.pad(strips, _STRIPS // 2, "reflect"), _STRIPS))
        strips = strips[:, _STRIPS // 2]
        cuts = _cuts(strips, error, 0)
        if not (cuts or spiky.any()):
            return [Zone(pings, 0, ratio.shape[1], whole)]
        bounds = list(pairwise([0, *cuts, len(strips)]))
        # The place of a border is in doubt, so the spikier side takes a window of the other.
        rises = np.sign(np.diff([strips[a:b].mean() for a, b in bounds])).astype(int)
        borders = [0, *(width * np.array(cuts, int) - rises * window), ratio.shape[1]]
        for (a, b), (start, stop) in zip(bounds, pairwise(borders), strict=True):
            cells = ratio[pings, max(a * width, start) : min(b * width, stop)]
            zones.append(Zone(pings, start, stop, Clutter.fit(cells, guard)))
    return zones


def _means(sums: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, float]:
    """The means, and their error: that of independent cells, or more if neighbours differ more."""
    means = sums / counts.clip(1)
    steps = np.median(abs(np.diff(means))) if len(means) > 1 else 0.0
    return means, max(steps / ndtri(0.75) / 2**0.5, max(counts.max(), 1) ** -0.5)


def _cuts(strips: np.ndarray, error: float, first: int) -> list[int]:
    """Where the mean of `strips` changes, by binary segmentation."""
    before = np.arange(_STRIPS, len(strips) - _STRIPS + 1)
    if not len(before):
        return []
    sizes = before * (len(strips) - before) / len(strips)
    changes = abs(np.cumsum(strips - strips.mean())[before - 1]) / sizes
    best = np.argmax(scores := changes * np.sqrt(sizes))
    if scores[best] < _SIGNIFICANT * error or changes[best] < _LEAST_CHANGE:
        return []
    cut = int(before[best])
    return [
        *_cuts(strips[:cut], error, first),
        first + cut,
        *_cuts(strips[cut:], error, first + cut),
    ]


@kernel
def _spikiness(x: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Sums and counts (ping, strip) of the second Laguerre polynomial of each cell's surprise.

    It has the mean 0 and a variance near 1 where the tail fits, whatever small error the level has.
    """
    sums, counts = np.zeros((2, len(x), -(-x.shape[1] // width)))
    for ping, strip in np.ndindex(sums.shape):
        for value in x[ping, strip * width : (strip + 1) * width]:
            u = value / NOISE_MEAN
            if u < FITTED_SURPRISE:
                sums[ping, strip] += 1 - 2 * u + u * u / 2
                counts[ping, strip] += 1
    return sums, counts
