"""What the studies that compare detectors at equal Pfa share: their keys, and the detectors."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from pingfield.active import contract
from pingfield.active.contract import DetectorFunction
from pingfield.active.k_clutter import as_rayleigh
from pingfield.errors import InputError
from pingfield.runtime import method_cache, methods, own
from pingfield.runtime.methods import Method
from pingfield.settings import Several
from pingfield.studies.page._design import Design, DesignSnr, Pfa

FEWEST_ALARMS = 10
MOST_STORED_CELLS, MOST_PEAKS = 60_000_000, 10_000_000
_BUILT_IN = contract.DETECTORS | {"mapped_page": contract.page}


class Comparison(Design):
    """Detectors, and the simulation that sets their thresholds."""

    detectors: Several[Method] = Field(("matched_filter", "page"), max_length=20)
    """matched_filter, page, mapped_page or your own. The first is the baseline."""
    pfa: Pfa = 0.01
    """Every detector's Pfa, in the clutter simulated."""
    design_snr_db: DesignSnr = 10.0
    """The SNR that a Page test is tuned to; for SST, its floor."""
    pings: int = Field(2000, ge=1, le=10_000_000)
    """Pings with an echo, which all cases share."""
    false_alarms: int = Field(400, ge=FEWEST_ALARMS, le=1_000_000)
    """False alarms that set each threshold, from false_alarms / pfa pings of noise."""
    training_pings: int = Field(2000, ge=2, le=1_000_000)
    """Pings on which a detector with `fit` is trained. Every other one has an echo."""

    @field_validator("detectors")
    @classmethod
    def _can_be_found(cls, chosen: tuple[Method, ...]) -> tuple[Method, ...]:
        methods.check_all(chosen, _BUILT_IN, "detector")
        return chosen

    def detector(
        self,
        method: Method,
        samples: int,
        k_shape: float | None,
        problem: Any,
        examples: Callable[[], tuple[NDArray, NDArray]],
    ) -> DetectorFunction:
        """One that learns is fitted to `examples()`, which depend on `problem` alone.

        Only `mapped_page` is told the clutter's shape.
        """
        page = partial(contract.page, design_snr_db=self.design_snr_db, bias=self.bias)
        tuned = _BUILT_IN | {"page": page, "mapped_page": page}
        built, name = methods.build(method, tuned, "detector"), methods.name_of(method)
        if hasattr(built, "fit"):
            if self.training_pings * samples > MOST_STORED_CELLS:
                raise InputError(f"training_pings × samples may be at most {MOST_STORED_CELLS:,}")
            built = method_cache.trained(method, problem, built, examples)
        if own.is_own(name):
            contract.check_detector(built, samples)
        return (lambda x: built(as_rayleigh(x, k_shape))) if name == "mapped_page" else built


def highest(detectors: list[DetectorFunction], batches: Iterable[NDArray]) -> NDArray:
    """The highest statistic (detector, ping), over batches (ping, cell)."""
    peaks = [[contract.statistic_of(each, x).max(axis=-1) for each in detectors] for x in batches]
    return np.concatenate(peaks, axis=-1)
