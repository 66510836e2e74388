"""The settings of the chain from cells to contacts, which `detect` and its experiment share."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import Field, model_validator

from pingfield.active.calibration import NARROWEST_WINDOW
from pingfield.active.contract import DETECTORS
from pingfield.active.normalizers import Kind, Normalizer
from pingfield.active.recording import defaults
from pingfield.errors import option
from pingfield.runtime import own
from pingfield.settings import Settings


class Chain(Settings):
    """The background, the threshold rule and the detector."""

    normalizer: Literal["fitted"] | Kind = defaults.NORMALIZER
    """The level is fitted. One of the paper's sliding normalizers may follow that fit."""
    window: int = Field(defaults.WINDOW, ge=NARROWEST_WINDOW, le=10_000)
    """The fewest cells that a level lasts, and those on each side of a sliding normalizer."""
    guard: int = Field(defaults.GUARD, ge=0, le=10_000)
    """Cells beside an echo that are left out of the clutter's fit and a sliding normalizer."""
    clutter: Literal["fitted", "rayleigh"] = defaults.CLUTTER
    """The tail comes from the recording, or is Rayleigh's as in the paper."""

    pfa: float = Field(defaults.PFA, ge=1e-15, le=0.5)
    """The chance of one or more false alarms in one ping of one beam."""
    threshold: float | None = None
    """The detector's threshold, in place of the one that gives `pfa`."""

    detector: str = defaults.DETECTOR
    """`page`, `matched_filter`, or your own as `file.py:name`."""
    design_snr_db: float = Field(defaults.DESIGN_SNR_DB, ge=0, le=30)
    """The SNR in a cell that the Page test is tuned to; for SST, its floor."""
    bias: Literal["optimal", "dyson"] = defaults.BIAS
    """The rule for the bias, (12) or (13). Under SST, Dyson's rejects far more clutter."""
    end_threshold: float | None = Field(None, ge=0)
    """h₁. A larger one bridges longer gaps within an echo. By default it equals h₀."""

    @model_validator(mode="after")
    def _check_detector(self) -> Self:
        if (
            self.function is DETECTORS["page"]
            and self.threshold is not None
            and self.threshold <= 0
        ):
            raise ValueError(f"the Page test's {option('threshold')} must be positive")
        return self

    @property
    def function(self) -> Callable:
        """The detector, in the form of `pingfield.active.contract`."""
        return own.resolve(self.detector, DETECTORS, "detector")

    @property
    def windows(self) -> Normalizer:
        """The sliding normalizer. Its `shortest_ping` holds for the fitted level too."""
        kind = "trimmed_mean" if self.normalizer == "fitted" else self.normalizer
        return Normalizer(kind=kind, window=self.window, guard=self.guard)
