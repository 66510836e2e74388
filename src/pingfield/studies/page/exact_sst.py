"""The exact threshold of the SST-Page test, against the paper's weakest-signal bound (24)."""

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import SstPage
from pingfield.active.updates import Linear
from pingfield.settings import Several
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import (
    NEVER,
    Duration,
    Pfa,
    Pings,
    Samples,
    Snr,
    SstDesign,
    grid,
    labelled,
    noise_pings,
    page_threshold,
)

TARGET = "extras"


class Parameters(SstDesign):
    samples: int = Field(10_000, ge=1, le=1_000_000)
    """Samples in a ping."""
    floor_sample: Several[Samples] = Field((500, 2000, 4000, 6000, 8000, 10_000), max_length=100)
    """The sample at which the design SNR meets its floor."""
    pfa: Pfa = 0.01
    """The requested chance of one or more false alarms in a ping."""
    snr_db: Snr = 5.0
    """SNR of each sample of a steady echo at the end of the ping."""
    duration: Duration = 5
    """Length of that echo in samples."""
    pings: Pings = 20_000
    """Simulated pings of noise; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    pfa, samples = parameters.pfa, parameters.samples
    sample = np.arange(1, samples + 1)
    profiles_db = [parameters.tuned_snr_db(sample, floor) for floor in parameters.floor_sample]
    bound = page_threshold(pfa, samples, page_bias(parameters.design_snr_db, parameters.bias))
    results = []
    for profile_db in profiles_db:
        biases = page_bias(profile_db, parameters.bias)
        echo = Linear(biases[-1], parameters.snr_db)
        results += [
            (
                h,
                page_theory.false_alarm_probability(h, samples, biases),
                page_theory.detection_probability(h, parameters.duration, biases[-1], echo),
            )
            for h in (bound, page_theory.least_threshold(pfa, samples, biases))
        ]
    coords = grid(parameters, "floor_sample") | {"rule": ["bound", "exact"]}
    values = np.array(results).T.reshape(3, -1, 2)
    names = ("threshold", "delivered_pfa", "pd")
    data = xr.Dataset(
        {name: labelled(value, coords) for name, value in zip(names, values, strict=True)},
        attrs={"requested_pfa": pfa} | parameters.model_dump(include={"snr_db", "duration"}),
    )
    if not parameters.pings:
        return data
    test = parameters.model_dump(include={"bias", "design_snr_db"})
    detector = SstPage(threshold=NEVER, end_threshold=NEVER, **test)
    alarms = np.zeros(data.threshold.shape, int)
    for x in noise_pings(seed, parameters.pings, samples):
        highest = np.array([detector.statistic(x, each).max(axis=1) for each in profiles_db])
        alarms += (highest[:, None] >= values[0][..., None]).sum(axis=-1)
    return data.assign(proportion("simulated_pfa", labelled(alarms, coords), parameters.pings))
