"""The Pfa that real normalizers deliver, at the paper's threshold and at the calibrated one."""

from functools import partial
from itertools import islice, product
from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.active.bias import page_bias
from pingfield.active.calibration import NARROWEST_WINDOW, calibrated_threshold
from pingfield.active.normalizers import Kind, Normalizer
from pingfield.active.page_theory import MIN_THRESHOLD
from pingfield.settings import Several
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import (
    Design,
    DesignSnr,
    Pfa,
    Samples,
    grid,
    labelled,
    noise_pings,
    page_threshold,
)
from pingfield.studies.page._screening import Screen

TARGET = "extras"

Window = Annotated[int, Field(ge=NARROWEST_WINDOW, le=100_000)]


class Parameters(Design):
    kind: Several[Kind] = ("trimmed_mean", "cell_averaging", "order_statistic")
    """The normalizers."""
    window: Several[Window] = Field((25, 50, 100, 200), max_length=100)
    """Auxiliary cells on each side of the test cell."""
    guard: int = Field(10, ge=0, le=100_000)
    """Cells left out between the test cell and each window."""
    design_snr_db: Several[DesignSnr] = Field((3, 10, 15), max_length=100)
    """SNRs that the Page test is tuned to."""
    pfa: Pfa = 0.01
    """The requested chance of one or more false alarms in a ping."""
    samples: Samples = 3000
    """Samples in a ping."""
    pings: int = Field(60_000, ge=1, le=10**8)
    """Simulated pings of noise, which all normalizers and design SNRs share."""

    @model_validator(mode="after")
    def _has_thresholds(self) -> Self:
        shortest = Normalizer(window=max(self.window), guard=self.guard).shortest_ping
        if self.samples < shortest:
            raise ValueError(f"samples must be at least {shortest} for this window and guard")
        bias = page_bias(max(self.design_snr_db), self.bias)
        if page_threshold(self.pfa, self.samples, bias) == MIN_THRESHOLD:
            raise ValueError("pfa is out of reach: the highest design_snr_db's bias gives less")
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    pfa, samples = parameters.pfa, parameters.samples
    biases = [page_bias(design_db, parameters.bias) for design_db in parameters.design_snr_db]
    normalizers = [
        Normalizer(kind=kind, window=window, guard=parameters.guard)
        for kind, window in product(parameters.kind, parameters.window)
    ]
    calibrated = partial(calibrated_threshold, pfa, samples, unchecked=True)
    thresholds = np.array(
        [
            [[page_threshold(pfa, samples, b) for b in biases] for _ in normalizers],
            [[calibrated(b, each) for b in biases] for each in normalizers],
        ]
    )
    alarms = np.zeros(thresholds.shape, int)
    screen, floors = Screen(normalizers, samples), thresholds.min(axis=0)
    batches = noise_pings(seed, parameters.pings, samples)
    while several := list(islice(batches, 8)):
        highest = screen.highest(np.concatenate(several), biases, floors)
        alarms += (highest >= thresholds[..., None]).sum(axis=-1)

    coords = {"rule": ["paper", "calibrated"]} | grid(parameters, "kind", "window", "design_snr_db")
    shape = [len(values) for values in coords.values()]
    return xr.Dataset(
        proportion("delivered_pfa", labelled(alarms.reshape(shape), coords), parameters.pings)
        | {"threshold": labelled(thresholds.reshape(shape), coords)},
        attrs={"requested_pfa": pfa, "pings": parameters.pings},
    )
