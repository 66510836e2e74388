"""What the experiments on the Page test's theory share."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field, field_validator

from pingfield.active import page_theory
from pingfield.active.bias import BiasRule, noncentrality, page_bias
from pingfield.active.contract import page
from pingfield.active.detectors import Detector
from pingfield.active.sonar_equation import MarshSchulkin
from pingfield.settings import Settings, assumed
from pingfield.streams import stream

LOWEST_DESIGN_SNR_DB = -3.0

DesignSnr = Annotated[float, Field(ge=LOWEST_DESIGN_SNR_DB, le=40)]
Snr = Annotated[float, Field(ge=-40, le=60)]
Pfa = Annotated[float, Field(ge=1e-15, le=0.9)]
Samples = Annotated[int, Field(ge=1, le=10**7)]
Duration = Annotated[int, Field(ge=1, le=10_000)]
KShape = Annotated[float, Field(ge=0.01, le=1e6)]
Pings = Annotated[int, Field(ge=0, le=10**8)]

NEVER = 1e300
"""A threshold that is never reached."""

_BATCH_CELLS = 120_000

page_threshold = lru_cache(maxsize=4096)(page_theory.least_threshold)
"""The threshold for a Pfa. It is nearly zero where a high bias alone gives a lower Pfa."""


class Design(Settings):
    """A Page test with the linear nonlinearity."""

    bias: BiasRule = "optimal"
    """How the bias follows from the design SNR: "optimal", "dyson", or a number."""

    @field_validator("bias", mode="before")
    @classmethod
    def _is_a_bias(cls, rule: Any) -> Any:
        lowest = page_bias(LOWEST_DESIGN_SNR_DB)
        if rule not in ("optimal", "dyson") and not (
            isinstance(rule, int | float) and lowest <= rule <= 1000
        ):
            raise ValueError(f"must be optimal, dyson or a number from {lowest:.2f} to 1000")
        return rule


class SstDesign(Design):
    """An SST test whose design SNR falls with Marsh and Schulkin's loss until it meets a floor."""

    samples: Samples = 10_000
    """Samples in a ping."""
    design_snr_db: DesignSnr = 10.0
    """Design SNR of the Page test, and the floor of the SST test's."""
    sample_rate_hz: float = Field(500.0, ge=1, le=1e6)
    """Rate of independent samples."""
    two_way_speed_m_s: float = Field(750.0, ge=100, le=2000)
    """Range gained in each second of delay."""
    loss: MarshSchulkin = assumed(MarshSchulkin(frequency_hz=650, water_depth_m=130))
    """The transmission loss. Frequency and depth are those of the paper's recording."""

    @field_validator("bias")
    @classmethod
    def _follows_snr(cls, rule: BiasRule) -> BiasRule:
        if not isinstance(rule, str):
            raise ValueError("must be optimal or dyson: the SST test's bias follows the design SNR")
        return rule

    @property
    def sample_spacing_m(self) -> float:
        return self.two_way_speed_m_s / self.sample_rate_hz

    def tuned_snr_db(self, sample: np.ndarray, floor_sample: int) -> np.ndarray:
        """The design SNR (14) at each `sample`, from 1, if it meets the floor at `floor_sample`."""
        loss_db = self.loss.loss_db(sample * self.sample_spacing_m)
        gain_db = 2 * (self.loss.loss_db(floor_sample * self.sample_spacing_m) - loss_db)
        return self.design_snr_db + gain_db.clip(0, 150)


def noise_pings(seed: int, pings: int, samples: int) -> Iterator[np.ndarray]:
    """Ideally normalized noise, in batches of shape (ping, `samples`)."""
    size = _BATCH_CELLS // samples + 1
    for batch, first in enumerate(range(0, pings, size)):
        yield stream(seed, "noise", batch).exponential(2, (min(size, pings - first), samples))


def highest_statistic(x: np.ndarray, bias: float) -> np.ndarray:
    """The largest Page statistic of each ping, which has an alarm at any threshold below that."""
    return page(x, bias=bias).max(axis=-1)


def echo_margin(threshold: float, bias: float) -> int:
    """Samples of noise in which the statistic settles before an echo, and returns to zero after."""
    from pingfield.active.burst_model import longest_burst  # It loads numba.

    return longest_burst(threshold, bias)


def echo_pings(seed: int, pings: int, margin: int, duration: int) -> Iterator["EchoPings"]:
    """Batches of pings that have room for an echo between two margins of noise."""
    for batch, noise in enumerate(noise_pings(seed, pings, 2 * margin + duration)):
        parts = stream(seed, "echo", batch).standard_normal((2, len(noise), duration))
        yield EchoPings(noise, parts, margin)


class EchoPings:
    """Noise, to which steady echoes of any SNR are added."""

    def __init__(self, noise: np.ndarray, parts: np.ndarray, margin: int) -> None:
        self._x, self._parts, self._echo = noise, parts, slice(margin, noise.shape[1] - margin)

    def set_snr(self, snr_db: float) -> None:
        in_phase, quadrature = self._parts
        self._x[:, self._echo] = (in_phase + np.sqrt(noncentrality(snr_db))) ** 2 + quadrature**2

    def score(self, detector: Detector, tuned_snr_db: np.ndarray | None = None) -> tuple[int, int]:
        """Detections, and the trials: pings without an alarm before the echo.

        An alarm after the echo counts if the statistic has not been at zero since.
        """
        found = detector.detect(self._x, tuned_snr_db)
        first = found[np.unique(found["ping"], return_index=True)[1]]
        early = int(np.sum(first["alarm"] < self._echo.start))
        return int(np.sum(first["start"] < self._echo.stop)) - early, len(self._x) - early


def grid(parameters: Settings, *keys: str) -> dict[str, list[Any]]:
    """The coordinates of list-valued keys, in the order given."""
    return {key: list(getattr(parameters, key)) for key in keys}


def labelled(values: Any, coords: dict[str, Any], *dims: str) -> xr.DataArray:
    """`values` along the named dimensions of `coords`, or along all of them."""
    return xr.DataArray(np.asarray(values), {dim: coords[dim] for dim in dims or coords})
