"""Clutter about its level: how heavy its tail is, and how its cells are correlated.

The tail maps each cell to the χ² variable that is as rare, so a detector runs as designed.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, gammaincc

from pingfield.active.bias import NOISE_MEAN, page_bias
from pingfield.active.detectors import AhPage
from pingfield.active.recording.tails import RAYLEIGH, Tail, fit_tail

_DOUBLINGS = 8
RUNS = 2 ** np.arange(_DOUBLINGS + 1)
"""The lengths, in cells, of the sums whose variance is fitted."""

_CLIPPED = 6.0  # No x counts for more in a correlation,
_ECHO = 24.0  # and one this high is left out.
_INDEPENDENCE = 5.0  # The log odds of independent cells, beforehand.
# Marks likely echoes, and is tuned to weak, long ones, since those would pass for clutter.
_SUSPECT = AhPage(threshold=17, end_threshold=10, design_snr_db=3)
_SUSPECT_CELL = 10.0  # No x counts for more, or it would take the clutter's spikes for echoes.


@dataclass(frozen=True)
class Clutter:
    """The `tail` of power over its level.

    inflation: the variance of a sum of `RUNS` mapped cells, over that of independent ones.
    """

    tail: Tail
    inflation: np.ndarray

    @classmethod
    def fit(cls, logs: np.ndarray, guard: int) -> Self:
        """Fit `logs` (ping, cell) of power over level, in which NaN marks missing cells.

        A first fit finds the likely echoes. The next leaves them out, with `guard` cells.
        """
        stride = logs.size // 5000 | 1  # The first needs few cells.
        clutter = cls(fit_tail(logs.ravel()[::stride]), np.ones(len(RUNS)))
        x = NOISE_MEAN * clutter.tail.hazard_at(logs)
        # Long echoes look like correlated cells, so the first search assumes that none are.
        for _ in range(2):
            quiet = _without_echoes(x, clutter, guard)
            clutter = replace(clutter, inflation=_inflation(quiet))
            if clutter.independent:
                break
        if quiet is x and clutter.independent and stride == 1:
            return clutter
        return replace(clutter, tail=fit_tail(logs[quiet == quiet], clutter.weight))

    @classmethod
    def rayleigh(cls) -> Self:
        """The paper's reverberation, whatever the data."""
        return cls(RAYLEIGH, np.ones(len(RUNS)))

    @cached_property
    def of_unit_mean(self) -> Self:
        """The same, for power over its own mean."""
        origin = self.tail.origin - np.log(self.tail.mean)
        return replace(self, tail=replace(self.tail, origin=origin))

    @property
    def independent(self) -> bool:
        return self.inflation[-1] == 1

    @property
    def weight(self) -> float:
        """What a cell is worth in a fit. Correlated cells tell less."""
        return 1 / self.inflation[_DOUBLINGS // 2]

    def mapped(self, ratio: np.ndarray) -> np.ndarray:
        """x (7) of the Rayleigh cell that is as rare as each `ratio` is in this clutter."""
        return NOISE_MEAN * self.tail.hazard_at(np.log(ratio))

    def mapped_in_pairs(self, ratio: np.ndarray, bias: np.ndarray | float) -> np.ndarray:
        """As `mapped`, where one scatterer may straddle two neighbouring cells (ping, cell).

        A heavy tail maps its two halves to more than the whole. So a cell and its stronger
        neighbour add no more to a Page test with this `bias` than one cell with the power of both.
        """
        x, padded = self.mapped(ratio), np.pad(ratio, ((0, 0), (1, 1)))
        neighbour = np.fmax(padded[:, :-2], padded[:, 2:])
        weaker = np.nonzero((x > bias) & (neighbour > ratio))
        added = self.mapped(neighbour[weaker] + ratio[weaker]) - self.mapped(neighbour[weaker])
        x[weaker] = np.minimum(x[weaker], added + np.broadcast_to(bias, x.shape)[weaker])
        return x

    def ratio_at(self, x: float) -> float:
        """The inverse of `mapped`."""
        return self.tail.power_at(x / NOISE_MEAN)

    def extra_bias(self, page: AhPage) -> float:
        """What `page` must add to its bias, and take from its threshold, to keep its false alarms.

        Sums of correlated cells scatter more. A single cell still alarms as before.
        """
        if self.independent:
            return 0.0
        threshold, bias = page.threshold, page_bias(page.design_snr_db, page.bias)
        # The rate of alarms goes as Σ P(a sum of n cells passes the threshold) / n. Each sum is
        # taken as a gamma variable with the right mean and variance.
        alone = threshold + bias
        lengths = np.unique(np.geomspace(1, 2 * RUNS[-1], 24).round())
        shares = np.gradient(lengths) / lengths
        inflation = np.exp(np.interp(np.log(lengths), np.log(RUNS), np.log(self.inflation)))
        biases = alone - threshold * np.geomspace(1, 0.02, 16)
        limits = (alone + (lengths - 1) * biases[:, None]) / NOISE_MEAN
        rates = gammaincc(lengths / inflation, limits / inflation) @ shares + 1e-300
        designed = gammaincc(lengths, limits[0]) @ shares + 1e-300
        return float(np.interp(-np.log(designed), -np.log(rates), biases) - biases[0])

    def search(
        self, page: AhPage, x: np.ndarray, expected_db: np.ndarray | None = None
    ) -> np.ndarray:
        """The echoes that `page` finds in `mapped` cells, with its `extra_bias`."""
        if extra := self.extra_bias(page):
            alone = page.threshold + page_bias(page.design_snr_db, page.bias)
            # As many empty cells as before end an echo.
            slower = 1 + extra / (page_bias(page.design_snr_db, page.bias) - NOISE_MEAN)
            changes = {
                "threshold": page.threshold - extra,
                "end_threshold": page.end_threshold * slower,
            }
            page, x = page.model_copy(update=changes), x - extra
            # A cell that alarms alone must also do so just after another echo.
            x[x >= alone - extra] += page.end_threshold
        return page.detect(x, expected_db)


def _without_echoes(x: np.ndarray, clutter: Clutter, guard: int) -> np.ndarray:
    """x with NaN in and beside each likely echo of several cells; x itself if it has none."""
    return _without(x, clutter.search(_SUSPECT, np.minimum(x, _SUSPECT_CELL)), guard)


def _without(x: np.ndarray, echoes: np.ndarray, guard: int) -> np.ndarray:
    quiet = x.copy() if len(echoes) else x
    for ping, start, stop in echoes[["ping", "start", "stop"]].tolist():
        quiet[ping, max(start - guard, 0) : stop + guard + 1] = np.nan
    return quiet


def _inflation(x: np.ndarray) -> np.ndarray:
    """Doubling a sum's length multiplies its inflation by 1 + the correlation of its halves."""
    # The pings lie end to end.
    sums = np.minimum(x[x < _ECHO], _CLIPPED, dtype=np.float32)
    sums -= sums.sum() / max(len(sums), 1)
    pairs, correlations = len(sums) // RUNS[:-1], np.zeros(_DOUBLINGS)
    for doubling in range(_DOUBLINGS):
        correlations[doubling] = max(sums[1:] @ sums[:-1], 0) / (sums @ sums + 1e-30)
        sums = sums[:-1:2] + sums[1::2]
    belief = expit(pairs @ correlations**2 / 2 - _INDEPENDENCE)
    return np.cumprod(np.append(1, 1 + correlations * belief * (belief > 0.1)))
