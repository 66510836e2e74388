"""Transmitted pulses: linear and hyperbolic sweeps, and tones."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from pingfield.errors import InputError
from pingfield.settings import Settings

MAX_REPLICA_SAMPLES = 2**22


class Pulse(Settings):
    """A pulse that starts at time zero."""

    kind: Literal["lfm", "hfm", "cw"] = "lfm"
    """A linear sweep, a hyperbolic sweep, or a tone."""
    duration_s: float = Field(gt=0, le=1e3)
    """Length of the pulse."""
    bandwidth_hz: float | None = Field(None, gt=0, le=1e9)
    """Width of the sweep. A tone has none."""
    centre_hz: float = Field(0.0, ge=0, le=1e9)
    """Middle of the band."""
    taper: float = Field(0.0, ge=0, le=1)
    """Share of the pulse under cosine ramps: 0 is a rectangle, 1 a Hann window."""
    descending: bool = False
    """Whether the sweep goes from high to low."""

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.kind != "cw" and self.bandwidth_hz is None:
            raise ValueError(f"an {self.kind.upper()} pulse needs its bandwidth")
        if self.kind == "hfm" and self.centre_hz <= self.band_hz / 2:
            raise ValueError("an HFM pulse needs a centre frequency above half its bandwidth")
        return self

    @property
    def sweep_hz(self) -> float:
        """How far the frequency moves."""
        return 0.0 if self.kind == "cw" else self.bandwidth_hz or 0.0

    @property
    def band_hz(self) -> float:
        """The rate of independent samples behind the matched filter."""
        return max(self.sweep_hz, 1 / self.duration_s)

    def at(self, times_s: ArrayLike) -> np.ndarray:
        """The analytic waveform, of unit amplitude, at any times."""
        share = np.asarray(times_s, dtype=float) / self.duration_s
        envelope = ((share >= 0) & (share < 1)).astype(float)
        share = share.clip(0, 1)
        if self.taper:
            ramp = np.minimum(share, 1 - share) / self.taper
            envelope *= np.sin(np.pi * np.minimum(ramp, 0.5)) ** 2
        sweep_hz = -self.sweep_hz if self.descending else self.sweep_hz
        first_hz, last_hz = self.centre_hz - sweep_hz / 2, self.centre_hz + sweep_hz / 2
        if self.kind == "hfm":  # The period, not the frequency, changes linearly.
            cycles_per_s = -first_hz * last_hz / sweep_hz * np.log1p(-sweep_hz / last_hz * share)
        else:
            cycles_per_s = (first_hz + sweep_hz / 2 * share) * share
        return envelope * np.exp(2j * np.pi * self.duration_s * cycles_per_s)

    def replica(self, sample_rate_hz: float, baseband: bool = False) -> np.ndarray:
        """Complex samples of unit energy (1), around the centre frequency or else around 0 Hz."""
        count = round(self.duration_s * sample_rate_hz)
        if not 2 <= count <= MAX_REPLICA_SAMPLES:
            raise InputError(
                f"a pulse of {self.duration_s:g} s is {count} samples at {sample_rate_hz:g} Hz; "
                f"it must be from 2 to {MAX_REPLICA_SAMPLES}"
            )
        times_s = np.arange(count) / sample_rate_hz
        samples = self.at(times_s)
        if baseband:
            samples *= np.exp(-2j * np.pi * self.centre_hz * times_s)
        return samples / np.linalg.norm(samples)
