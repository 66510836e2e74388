"""The settings of the chain from cells to contacts, which `detect` and its experiment share."""

from collections.abc import Callable
from typing import Self

from pydantic import model_validator

from pingfield.active.contract import DETECTORS
from pingfield.active.normalizers import Normalizer
from pingfield.errors import option
from pingfield.options.detect import BackgroundOptions, DetectorOptions
from pingfield.runtime import methods


class Chain(DetectorOptions, BackgroundOptions):
    """The background, the threshold rule and the detector."""

    @model_validator(mode="after")
    def _check_detector(self) -> Self:
        name = methods.name_of(self.detector)
        if name in [*DETECTORS] and methods.options_of(self.detector):
            raise ValueError(f"{name} is set by options such as {option('design_snr_db')}")
        # In Python, an instance that the user has trained is used as it is.
        if isinstance(name, str | type) and methods.learns(name, DETECTORS, "detector"):
            raise ValueError("a detector with fit must be trained first, and given in Python")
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
        return methods.build(self.detector, DETECTORS, "detector")

    @property
    def windows(self) -> Normalizer:
        """The sliding normalizer. Its `shortest_ping` holds for the fitted level too."""
        kind = "trimmed_mean" if self.normalizer == "fitted" else self.normalizer
        return Normalizer(kind=kind, window=self.window, guard=self.guard)
