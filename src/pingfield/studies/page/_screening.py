"""The highest Page statistic of noise behind many normalizers, without normalizing most cells.

Every normalizer sums the powers of ranks a to b. Rounding the powers down can only lower that sum,
and so raise the Page statistic. The rounded sum needs no sorting: over all levels, it is their
step times the number of kept ranks above each. Only where the raised statistic reaches a threshold
is the true one needed.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pingfield.active.contract import page
from pingfield.active.normalizers import Normalizer
from pingfield.runtime.jit import inner, kernel

_LEVELS = 20
_STEP = 0.25  # The levels reach 2.5 times the mean power of noise.
_RESET = -1e300  # An x that takes any statistic back to zero.


class Screen:
    """For pings of `samples` cells behind each of `normalizers`."""

    def __init__(self, normalizers: Sequence[Normalizer], samples: int) -> None:
        self._normalizers = normalizers
        self._reaches = np.array([(each.guard, each.reach) for each in normalizers])
        ranks = np.stack([_ranks(each, samples) for each in normalizers], axis=1)
        narrow = np.min_scalar_type(-_LEVELS * max(each.cells for each in normalizers) - 1)
        self._tables = *ranks[:2].astype(narrow), ranks[2]

    def highest(self, power: NDArray, biases: Sequence[float], floors: NDArray) -> NDArray:
        """The highest statistic (normalizer, bias, ping) of `power` (ping, cell).

        It is exact if it reaches `floors` (normalizer, bias), and otherwise stays below them.
        """
        spans = _candidate_spans(
            power, np.array(biases, float), floors, self._reaches, *self._tables
        )
        highest = np.zeros((*floors.shape, len(power)))
        for normalizer, (starts, stops), row in zip(self._normalizers, spans, highest, strict=True):
            if len(pings := np.flatnonzero(stops)):
                x, firsts = _joined(normalizer, power[pings], starts[pings], stops[pings])
                row[:, pings] = [np.maximum.reduceat(page(x, bias=b), firsts) for b in biases]
        return highest


def _joined(
    normalizer: Normalizer, power: NDArray, starts: NDArray, stops: NDArray
) -> tuple[NDArray, NDArray]:
    """Each ping's normalized span, end to end and apart, and where in that line each begins."""
    reach, lengths = normalizer.reach, stops - starts + 2 * normalizer.reach
    ping = np.repeat(np.arange(len(power)), lengths)
    firsts = lengths.cumsum() - lengths
    cell = np.arange(len(ping)) + (starts - reach - firsts)[ping]
    present = (cell >= 0) & (cell < power.shape[1])
    x = normalizer.normalize(np.where(present, power[ping, cell * present], 0))
    return np.where((cell >= starts[ping]) & (cell < stops[ping]), x, _RESET), firsts


def _ranks(normalizer: Normalizer, samples: int) -> NDArray:
    """For each cell of a ping: the ranks dropped from the top, the ranks kept, and the scale."""
    lagging = (np.arange(samples) - normalizer.guard).clip(0, normalizer.window)
    counts, which = np.unique(lagging + lagging[::-1], return_inverse=True)
    first, last = np.array([normalizer.ranks(count) for count in counts]).T
    scale = [normalizer.scale(count) for count in counts]
    return np.array([counts - last, last - first + 1, scale])[:, which].copy()


@kernel
def _candidate_spans(
    power: NDArray,
    biases: NDArray,
    floors: NDArray,
    reaches: NDArray,
    dropped: NDArray,
    kept: NDArray,
    scale: NDArray,
) -> NDArray:
    """The start and stop (normalizer, 2, ping) of a span that holds every rise to a floor.

    Counts have the narrow type of `kept`, so as to vectorize. The running one may wrap.
    """
    (pings, samples), margin, narrow = power.shape, reaches.max() + 1, kept.dtype.type
    spans, totals = np.zeros((len(reaches), 2, pings), np.int64), np.empty_like(kept)
    x, w, peak = np.empty_like(scale), np.empty(len(reaches)), np.empty(len(reaches))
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
        for row in range(len(x)):
            for cell in range(samples):
                x[row, cell] = (
                    (2 / _STEP) * power[ping, cell] * scale[row, cell] / totals[row, cell]
                )
        spans[:, 0, ping] = samples
        for column, bias in enumerate(biases):
            w[:] = peak[:] = 0
            for cell in range(samples):  # The rows go side by side, so that none waits on itself.
                for row in range(len(x)):
                    risen = w[row] + x[row, cell] - bias
                    w[row] = risen if risen > 0 else 0.0
                    peak[row] = risen if risen > peak[row] else peak[row]
            for row in range(len(x)):
                if peak[row] >= floors[row, column]:
                    _widen(spans[row, :, ping], x[row], bias, floors[row, column])
    return spans


@inner
def _widen(span: NDArray, x: NDArray, bias: float, floor: float) -> None:
    """Take in each cell at which the statistic is at `floor` or above, and the rise to it."""
    w, start = 0.0, 0
    for cell in range(len(x)):
        w = max(w + x[cell] - bias, 0.0)
        start = start if w > 0 else cell + 1
        if w >= floor:
            span[0], span[1] = min(span[0], start), max(span[1], cell + 1)
