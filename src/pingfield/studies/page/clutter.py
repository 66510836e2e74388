"""The Pfa of each detector in K-distributed reverberation, at thresholds set for Rayleigh."""

from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import page_theory
from pingfield.active.detectors import Page
from pingfield.active.normalizers import normalized
from pingfield.active.updates import LogLikelihood
from pingfield.settings import Probability, Several
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import KShape
from pingfield.studies.page._stand_in import Sonar, batches

TARGET = "extras"


class Parameters(Sonar):
    k_shape: Several[KShape] = Field((3, 10, 30, 100, 300, 10_000), max_length=100)
    """Shapes of the K distribution, in place of the simulator's. A large one is nearly Rayleigh."""
    pings: int = Field(3000, ge=1, le=10_000_000)
    """Pings for each shape."""
    bias: Literal["optimal", "dyson"] = "optimal"
    """How the bias follows from the design SNR."""
    pfa: Probability = 0.01
    """Chance of a false alarm in a ping of ideally normalized Rayleigh reverberation."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    detectors = parameters.detectors() | {"likelihood_page": _likelihood_page(parameters)}
    loss_db = parameters.loss_db().sum(axis=0)
    known = parameters.simulator.background()[parameters.first_cell :]
    alarms = np.zeros((len(detectors), 2, len(parameters.k_shape)), int)
    for column, k_shape in enumerate(parameters.k_shape):
        simulator = parameters.simulator.model_copy(update={"k_shape": k_shape})
        for pings in batches(parameters.pings, len(known)):
            output = np.array([simulator.ideal_output(stream(seed, "clutter", i)) for i in pings])
            power, estimated = parameters.estimate(output)
            for case, background in enumerate((known, estimated)):
                x = normalized(power, background)
                expected_db = parameters.equation.snr_db(loss_db, background)
                for row, detector in enumerate(detectors.values()):
                    alarms[row, case, column] += (detector.first_alarm(x, expected_db) >= 0).sum()

    coords = {
        "detector": list(detectors),
        "background": ["known", "estimated"],
        "k_shape": list(parameters.k_shape),
    }
    return xr.Dataset(
        proportion("simulated_pfa", xr.DataArray(alarms, coords), parameters.pings),
        attrs={"requested_pfa": parameters.pfa, "pings": parameters.pings},
    )


def _likelihood_page(parameters: Parameters) -> Page:
    snr_db = parameters.design_snr_db
    threshold = page_theory.threshold(
        parameters.pfa, len(parameters.times_s), LogLikelihood(snr_db)
    )
    return Page(threshold=threshold, nonlinearity="log_likelihood", design_snr_db=snr_db)
