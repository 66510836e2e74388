"""The parameters of the Page (CUSUM) test that its studies share."""

from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from pingfield.active import page_theory
from pingfield.active.bias import BiasRule, page_bias
from pingfield.active.detectors import SstPage
from pingfield.active.sonar_equation import MarshSchulkin
from pingfield.settings import Settings, assumed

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
    """The SNR that a Page test is tuned to; for SST, its floor."""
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

    @property
    def floor_bias(self) -> float:
        """The bias at the floor, which is that of the Page test."""
        return page_bias(self.design_snr_db, self.bias)

    def detector(self, threshold: float) -> SstPage:
        """An SST test that never ends an echo."""
        tuning = self.model_dump(include={"bias", "design_snr_db"})
        return SstPage(threshold=threshold, end_threshold=NEVER, **tuning)

    def tuned_snr_db(self, sample: np.ndarray, floor_sample: int) -> np.ndarray:
        """The design SNR (14) at each `sample`, from 1, if it meets the floor at `floor_sample`."""
        loss_db = self.loss.loss_db(sample * self.sample_spacing_m)
        gain_db = 2 * (self.loss.loss_db(floor_sample * self.sample_spacing_m) - loss_db)
        return self.design_snr_db + gain_db.clip(0, 150)
