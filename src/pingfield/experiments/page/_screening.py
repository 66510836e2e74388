"""Rules out, exactly and cheaply, most of the pings of noise that have no false alarm.

Every normalizer sums the powers of ranks a to b. Rounding the powers down can only lower that sum,
and so raise the Page statistic. The rounded sum needs no sorting: over all levels, it is their
step times the number of kept ranks above each.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pingfield.active.normalizers import Normalizer
from pingfield.jit import kernel

_LEVELS = 32
_STEP = 0.2  # The levels reach 3.2 times the mean power of noise.


class Screen:
    """For pings of `samples` cells behind each of `normalizers`."""

    def __init__(self, normalizers: Sequence[Normalizer], samples: int) -> None:
        self._reaches = np.array([(each.guard, each.reach) for each in normalizers])
        ranks = np.stack([_ranks(each, samples) for each in normalizers], axis=1)
        narrow = np.min_scalar_type(-_LEVELS * max(each.cells for each in normalizers) - 1)
        self._tables = *ranks[:2].astype(narrow), ranks[2]

    def bound(self, power: NDArray, biases: Sequence[float]) -> NDArray:
        """At least the highest Page statistic (normalizer, bias, ping) of `power` (ping, cell)."""
        return _bound(power, np.array(biases, float), self._reaches, *self._tables)


def _ranks(normalizer: Normalizer, samples: int) -> NDArray:
    """For each cell of a ping: the ranks dropped from the top, the ranks kept, and the scale."""
    lagging = (np.arange(samples) - normalizer.guard).clip(0, normalizer.window)
    counts, which = np.unique(lagging + lagging[::-1], return_inverse=True)
    first, last = np.array([normalizer.ranks(count) for count in counts]).T
    scale = [normalizer.scale(count) for count in counts]
    return np.array([counts - last, last - first + 1, scale])[:, which].copy()


@kernel
def _bound(
    power: NDArray,
    biases: NDArray,
    reaches: NDArray,
    dropped: NDArray,
    kept: NDArray,
    scale: NDArray,
) -> NDArray:
    """Counts have the narrow type of `kept`, so as to vectorize. The running one may wrap."""
    (pings, samples), margin, narrow = power.shape, reaches.max() + 1, kept.dtype.type
    highest, totals = np.empty((len(reaches), len(biases), pings)), np.empty_like(kept)
    running = np.zeros(samples + 2 * margin, kept.dtype)
    within = running[margin:]
    for ping in range(pings):
        totals[:] = 0
        rounded = np.minimum(power[ping] / _STEP, _LEVELS).astype(np.int8)
        for level in range(_LEVELS):
            count = 0
            for cell in range(samples):
                count += rounded[cell] > level
                within[cell] = count
            within[samples:] = count
            for row, (guard, reach) in enumerate(reaches):
                lead_end, lead_start = running[margin + reach :], running[margin + guard :]
                lag_end, lag_start = running[margin - guard - 1 :], running[margin - reach - 1 :]
                total, top, most = totals[row], dropped[row], kept[row]
                for cell in range(samples):
                    above = lead_end[cell] - lead_start[cell] + lag_end[cell] - lag_start[cell]
                    ranks = np.maximum(narrow(above - top[cell]), narrow(0))
                    total[cell] += np.minimum(ranks, most[cell])
        for row in range(len(reaches)):
            x = (2 / _STEP) * power[ping] * scale[row] / totals[row]
            for column, bias in enumerate(biases):
                w = peak = 0.0
                for value in x:
                    w += value - bias
                    w = w if w > 0 else 0.0
                    peak = w if w > peak else peak
                highest[row, column, ping] = peak
    return highest
