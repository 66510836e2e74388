"""The threshold rule, and the detector behind it: both see cells that are mapped to Rayleigh's."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import log

import numpy as np
from scipy import fft
from scipy.special import log_ndtr

from pingfield.active import contract, matched_filter_theory, page_theory
from pingfield.active.bias import NOISE_MEAN, page_bias
from pingfield.active.calibration import calibrated_threshold
from pingfield.active.detectors import AhPage, MatchedFilter, SstPage
from pingfield.active.recording.chain import Chain
from pingfield.active.recording.clutter import RUNS, Clutter

_INFLATION_STEP = 1.3  # Clutters this close share a simulated threshold.
_CLUTTER_ALARMS = 50  # Each of those rests on so many.
_COPULA = 0.82  # Weakly correlated Gaussians keep this share of it as exponentials.


@dataclass(frozen=True)
class PageTest:
    """AH-Page, or SST-Page where an SNR is expected."""

    page: AhPage

    @property
    def threshold(self) -> float:
        return self.page.threshold

    @property
    def alone(self) -> float:
        """The x at which one cell raises an alarm."""
        return self.threshold + page_bias(self.page.design_snr_db, self.page.bias)

    def echoes(self, x: np.ndarray, clutter: Clutter, expected_db: np.ndarray | None) -> np.ndarray:
        """As `Detector.detect`."""
        if expected_db is None:
            return clutter.search(self.page, x)
        # A bias is a power, which is mapped like any other: the same cells then exceed it.
        grid_db = np.linspace(-30, 200, 461)
        biases = page_bias(grid_db, self.page.bias)
        mapped = clutter.mapped(biases / NOISE_MEAN) - clutter.extra_bias(self.page)
        tuned_db = np.interp(expected_db, grid_db, np.interp(mapped, biases, grid_db))
        return clutter.search(SstPage(**self.page.model_dump()), x, tuned_db)


@dataclass(frozen=True)
class FunctionTest:
    """Any other detector. An echo is an unbroken run of cells whose statistic reaches a threshold.

    simulate: gives the threshold for a noise, if it must follow the clutter's correlation.
    """

    function: contract.DetectorFunction
    threshold: float
    alone: float
    simulate: Callable[..., contract.Threshold] | None = None
    _simulated: dict[bytes, float] = field(default_factory=dict)

    def echoes(self, x: np.ndarray, clutter: Clutter, expected_db: np.ndarray | None) -> np.ndarray:
        """As `Detector.detect`."""
        x = np.nan_to_num(x)
        heights = 1 + x  # The peak is that of x, whatever the function does to it.
        alarms = contract.statistic_of(self.function, x) >= self._threshold_in(clutter)
        return MatchedFilter(threshold=0.5).detect(alarms * heights)

    def _threshold_in(self, clutter: Clutter) -> float:
        steps = np.round(np.log(clutter.inflation) / log(_INFLATION_STEP))
        if not (self.simulate and steps.any()):
            return self.threshold
        if (key := steps.tobytes()) not in self._simulated:
            noise = partial(_correlated_noise, clutter.inflation)
            self._simulated[key] = self.simulate(noise=noise, alarms=_CLUTTER_ALARMS).level
        return max(self._simulated[key], self.threshold)


def threshold_rule(chain: Chain, cells: int, channels: int = 1) -> PageTest | FunctionTest:
    """The detector at the threshold that holds `chain.pfa` over `channels` of so many cells."""
    pfa, function, threshold = chain.pfa / channels, chain.function, chain.threshold
    # Lengths within 2% share a threshold, so that a loop over recordings finds it once.
    cells = max(round(1.04 ** round(log(cells, 1.04))), chain.windows.shortest_ping)
    if function is contract.page:
        bias = page_bias(chain.design_snr_db, chain.bias)
        if threshold is None and chain.normalizer != "fitted" and chain.clutter == "rayleigh":
            threshold = calibrated_threshold(pfa, cells, bias, chain.windows)
        elif threshold is None:
            threshold = _page_threshold(pfa, cells, bias)
        end = threshold if chain.end_threshold is None else chain.end_threshold
        design = chain.model_dump(include={"design_snr_db", "bias"})
        return PageTest(AhPage(threshold=threshold, end_threshold=end, **design))
    alone = float(matched_filter_theory.threshold(pfa, cells))
    if threshold is not None:
        return FunctionTest(function, threshold, alone)
    if function is contract.matched_filter:  # No correlation can add to its false alarms.
        return FunctionTest(function, alone, alone)
    simulate = partial(contract.simulated_threshold, function, pfa, cells)
    return FunctionTest(function, simulate().level, alone, simulate)


@lru_cache(maxsize=1024)
def _page_threshold(pfa: float, cells: int, bias: float) -> float:
    return page_theory.least_threshold(pfa, cells, bias, accuracy=0.01)


def _correlated_noise(
    inflation: np.ndarray, rng: np.random.Generator, shape: tuple[int, int]
) -> np.ndarray:
    """χ² cells whose sums have this `inflation`, from correlated Gaussians."""
    size = fft.next_fast_len(shape[1], real=True)
    # The variance of a sum of n cells shows their spectrum near 0.3/n cycles a cell.
    lengths = 0.3 / fft.rfftfreq(size).clip(1 / size)
    density = 1 + (np.interp(np.log(lengths), np.log(RUNS), inflation) - 1) / _COPULA
    density = np.maximum(density - (density.mean() - 1), 0)
    gaussian = fft.irfft(fft.rfft(rng.normal(size=(shape[0], size))) * np.sqrt(density), size)
    return -NOISE_MEAN * log_ndtr(gaussian[:, : shape[1]] / np.sqrt(density.mean()))
