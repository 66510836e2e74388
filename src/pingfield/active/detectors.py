"""The thresholded matched filter and the Page, AH-Page and SST-Page tests (equations 10 to 15).

Page's test is the one-sided cumulative sum (CUSUM) test. All take normalized power x, of mean 2
under noise, with time on the last axis. A sample that is not finite counts as x = 0: it is evidence
against an echo, and the test carries on.
"""

from abc import abstractmethod
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from pingfield.active._cusum_state import ECHO, STATE
from pingfield.active.bias import BiasRule, noncentrality, page_bias
from pingfield.errors import InputError
from pingfield.settings import Settings

_HIGHEST_DESIGN_SNR_DB = 200.0


class Detector(Settings):
    """What the four detectors share. Only `SstPage` looks at `expected_snr_db`.

    Echoes are a structured array, in order of `ping` (the flat index over the leading axes) and
    time. `start`, `stop` (the echo's last sample), `alarm` and `peak_at` are sample indices, and
    `peak` is the largest x from start to stop.
    """

    threshold: float = Field(ge=0)
    """h, or h₀ in a test with alternating hypotheses."""

    def detect(self, x: ArrayLike, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """The echoes in `x`, shape (..., samples), with any that is still open at a ping's end."""
        stream = self.stream()
        echoes = np.concatenate([stream.feed(x, expected_snr_db), stream.close()])
        return echoes[np.argsort(echoes["ping"], kind="stable")]

    def first_alarm(self, x: ArrayLike, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """The sample of each ping's first alarm, or −1 where it has none; shape (...)."""
        echoes = self.detect(x, expected_snr_db)
        pings, first = np.unique(echoes["ping"], return_index=True)
        alarms = np.full(np.shape(x)[:-1], -1)
        alarms.flat[pings] = echoes["alarm"][first]
        return alarms

    def statistic(self, x: ArrayLike, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """The test statistic after each sample, in the shape of `x`."""
        trace = np.empty(np.shape(x))
        self.stream()._advance(x, expected_snr_db, trace.reshape(-1))
        return trace

    def stream(self) -> "DetectorStream":
        """A detector for data that arrive in blocks."""
        return DetectorStream(self)

    @abstractmethod
    def _update(
        self, x: NDArray, expected_snr_db: ArrayLike | None
    ) -> tuple[NDArray, float | NDArray]:
        """g(x) as a score less a bias, so that a linear g needs no copy of x."""

    @abstractmethod
    def _thresholds(self) -> tuple[float, float]:
        """h₀ and h₁ of the recursion. With h₁ = NaN it restarts at an alarm, and seeks no end."""


class MatchedFilter(Detector):
    """Alarms where x reaches the threshold. An echo is an unbroken run of such samples."""

    def statistic(self, x: ArrayLike, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """x itself."""
        return np.where(np.isfinite(x), x, 0.0)

    def _update(self, x: NDArray, expected_snr_db: ArrayLike | None) -> tuple[NDArray, float]:
        return x, self.threshold

    def _thresholds(self) -> tuple[float, float]:
        return 0.0, 0.0  # The Page test without memory.


class Page(Detector):
    """The CUSUM W = max(0, W + g(x)), with an alarm at W ≥ h (10), after which W restarts at 0.

    An echo runs from just after the last zero of W to the alarm.
    """

    nonlinearity: Literal["linear", "log_likelihood"] = "linear"
    """g(x) = x − bias (11), or the log-likelihood ratio ln I₀(√(δx)) − δ/2."""
    bias: BiasRule = "optimal"
    """The linear test's bias: "optimal" (12), "dyson" (13) or a number."""
    design_snr_db: float = Field(10.0, ge=-100, le=_HIGHEST_DESIGN_SNR_DB)
    """The SNR that the test is tuned to."""

    def _update(
        self, x: NDArray, expected_snr_db: ArrayLike | None
    ) -> tuple[NDArray, float | NDArray]:
        design_snr_db = self.tuned_snr_db(expected_snr_db)
        if self.nonlinearity == "linear":
            if isinstance(self.bias, float):  # Any number, since x may be other data than power.
                return x, self.bias
            return x, page_bias(design_snr_db, self.bias)
        from scipy.special import i0e

        delta = noncentrality(design_snr_db)
        argument = np.sqrt(np.where(np.isfinite(x), x, 0.0)) * np.sqrt(delta)
        return argument + np.log(i0e(argument)), delta / 2

    def _thresholds(self) -> tuple[float, float]:
        return self.threshold, np.nan

    def tuned_snr_db(self, expected_snr_db: ArrayLike | None = None) -> float | NDArray:
        """The design SNR in force at each sample."""
        return self.design_snr_db


class AhPage(Page):
    """The Page test with alternating hypotheses (section III-B), which also finds an echo's end.

    At the alarm W jumps to h₀ + h₁ and goes on as min(h₀ + h₁, W + g(x)). When it falls to h₀ the
    echo has ended, at the last sample that held W at that cap.
    """

    end_threshold: float = Field(ge=0)
    """h₁, the fall of W that declares the end of an echo."""

    def _thresholds(self) -> tuple[float, float]:
        return self.threshold, self.end_threshold


class SstPage(AhPage):
    """AH-Page with signal-strength tuning: each sample's design SNR is the one expected there (15).

    `design_snr_db` is the floor. Each call takes `expected_snr_db`, which broadcasts to x.
    """

    bias: Literal["optimal", "dyson"] = "optimal"
    """How the linear test's bias follows the design SNR: "optimal" (12) or "dyson" (13)."""

    def tuned_snr_db(self, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """The expected SNR, or the floor where that is lower or unknown."""
        if expected_snr_db is None:
            raise InputError("the SST-Page test needs expected_snr_db, from the sonar equation")
        return np.fmax(expected_snr_db, self.design_snr_db).clip(max=_HIGHEST_DESIGN_SNR_DB)


class DetectorStream:
    """Gives blocks the echoes of the whole series, each as soon as its end is declared."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._states = np.zeros(0, STATE)
        self._samples = 0

    def feed(self, x: ArrayLike, expected_snr_db: ArrayLike | None = None) -> NDArray:
        """Take a block (..., samples); return the echoes that ended, indexed from the first one."""
        return self._advance(x, expected_snr_db, np.empty(0))

    def close(self) -> NDArray:
        """The echoes that are still open."""
        return self._states["echo"][self._states["open"]]

    def _advance(self, x: ArrayLike, expected_snr_db: ArrayLike | None, trace: NDArray) -> NDArray:
        from pingfield.active._cusum import advance  # The theory alone needs no numba.

        if np.iscomplexobj(x):
            raise InputError("a detector takes normalized power, not complex amplitudes")
        x = np.ascontiguousarray(x, float)
        if not x.size:
            return np.empty(0, ECHO)
        pings = x.size // x.shape[-1]
        if not self._samples:
            self._states = np.zeros(pings, STATE)
        elif pings != len(self._states):
            raise InputError(f"this block has {pings} pings, and the first had {len(self._states)}")
        if expected_snr_db is not None:
            _check_fits(np.shape(expected_snr_db), x.shape)
        score, bias = self._detector._update(x, expected_snr_db)
        if np.ndim(bias):
            bias = np.broadcast_to(bias, x.shape)
        series = (_flat(values) for values in (x, score, bias))
        echoes = advance(*series, *self._detector._thresholds(), self._samples, self._states, trace)
        self._samples += x.shape[-1]
        return echoes


def _check_fits(shape: tuple[int, ...], x_shape: tuple[int, ...]) -> None:
    sizes = zip(shape[::-1], x_shape[::-1], strict=False)
    if len(shape) > len(x_shape) or any(size not in (1, wanted) for size, wanted in sizes):
        raise InputError(f"expected_snr_db has the shape {shape}, but x has {x_shape}")


def _flat(values: ArrayLike) -> NDArray:
    """A flat, read-only view: always the same type, so that the kernel compiles once."""
    flat = np.ascontiguousarray(values, float).reshape(-1)
    flat.flags.writeable = False
    return flat
