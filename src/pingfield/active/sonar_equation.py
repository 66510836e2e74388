"""The echo SNR that the sonar equation predicts (14), which tunes the SST-Page test."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from pingfield.ocean.attenuation import thorp_db_per_km
from pingfield.settings import Settings, assumed

_YARD_M = 0.9144
_FOOT_M = 0.3048


class SonarEquation(Settings):
    """The terms of (14) that do not change with range."""

    source_level_db: float = Field(ge=-500, le=500)
    """Source level SL, dB re 1 µPa at 1 m."""
    target_strength_db: float = Field(ge=-500, le=500)
    """Strength TS of the weakest target of interest, dB re 1 m²."""
    calibration_db: float = Field(0.0, ge=-500, le=500)
    """The level, dB re 1 µPa, of an echo that gives the matched filter a peak power of one."""

    def snr_db(self, two_way_loss_db: ArrayLike, background: ArrayLike = 1.0) -> NDArray:
        """SL + TS − TL₁ − TL₂ − RL, where RL is the normalizer's `background` λ̂, calibrated."""
        reverberation_db = 10 * np.log10(background) + self.calibration_db
        echo_db = self.source_level_db + self.target_strength_db - np.asarray(two_way_loss_db)
        return echo_db - reverberation_db


class MarshSchulkin(Settings):
    """Marsh and Schulkin's semi-empirical transmission loss in shallow water.

    With Thorp's absorption α, and the range r and skip distance H in kiloyards, it is in dB re 1 yd

        20 log r + αr + 60 − k_L                                for r < H,
        15 log r + αr + a_T (r/H − 1) + 5 log H + 60 − k_L      for H ≤ r ≤ 8H,
        10 log r + αr + a_T (r/H − 1) + 10 log H + 64.5 − k_L   beyond.
    """

    frequency_hz: float = Field(gt=0, le=1e6)
    """Centre frequency, which sets the absorption."""
    water_depth_m: float = Field(gt=0, le=12_000)
    """Depth of the water."""
    layer_depth_m: float = Field(0.0, ge=0, le=12_000)
    """Depth of the surface layer."""
    near_field_anomaly_db: float = assumed(6.0, ge=-50, le=50)
    """k_L, the gain from reflections near the source."""
    bounce_loss_db: float = assumed(1.8, ge=0, le=100)
    """a_T, the loss in each skip distance."""

    @property
    def skip_distance_m(self) -> float:
        """H = √((water depth + layer depth)/8), in kiloyards for depths in feet."""
        return 1000 * _YARD_M * ((self.water_depth_m + self.layer_depth_m) / _FOOT_M / 8) ** 0.5

    def loss_db(self, range_m: ArrayLike) -> NDArray:
        """One-way loss in dB re 1 m. Ranges below 1 m count as 1 m."""
        range_m = np.maximum(range_m, 1.0)
        skips = range_m / self.skip_distance_m
        # Spherical spreading out to H, then 15 log r to 8H, and cylindrical beyond.
        spreading = 20 * np.log10(range_m) - np.where(
            skips <= 8, 5 * np.log10(np.maximum(skips, 1)), 10 * np.log10(skips) - 4.5
        )
        bounces = self.bounce_loss_db * np.maximum(skips - 1, 0)
        absorption = thorp_db_per_km(self.frequency_hz) * range_m / 1000
        return spreading + bounces + absorption - self.near_field_anomaly_db
