"""Pd of a steady echo against its duration, its SNR and the design SNR (Figures 7 and 8)."""

from functools import partial

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import AhPage, Detector, MatchedFilter
from pingfield.active.updates import Linear
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import (
    NEVER,
    Design,
    DesignSnr,
    Duration,
    Pfa,
    Pings,
    Samples,
    Snr,
    echo_margin,
    echo_pings,
    grid,
    labelled,
    page_threshold,
)


class Parameters(Design):
    design_snr_db: Several[DesignSnr] = assumed((5, 10, 20, 40), max_length=200)
    """SNRs that the Page test is tuned to."""
    snr_db: Several[Snr] = assumed(tuple(range(17)), max_length=200)
    """SNR of each sample of the echo."""
    duration: Several[Duration] = Field((1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50), max_length=200)
    """Length of the echo in samples."""
    pfa: Pfa = assumed(1e-3)
    """Chance of one or more false alarms in a ping."""
    samples: Samples = 10_000
    """Samples in a ping."""
    pings: Pings = 1000
    """Simulated echoes for each point; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    coords = grid(parameters, "design_snr_db", "snr_db", "duration")
    biases = [page_bias(design_db, parameters.bias) for design_db in parameters.design_snr_db]
    tests = [(page_threshold(parameters.pfa, parameters.samples, b), b) for b in biases]
    crossing = float(matched_filter_theory.threshold(parameters.pfa, parameters.samples))

    def page_pd(complete: bool) -> list[list[np.ndarray]]:
        pd = partial(page_theory.detection_probability, steady=complete, latent=complete)
        durations, snrs_db = parameters.duration, parameters.snr_db
        return [[pd(h, durations, b, Linear(b, snr_db)) for snr_db in snrs_db] for h, b in tests]

    echoes = np.ix_(parameters.snr_db, parameters.duration)
    dims = tuple(coords)
    data = xr.Dataset(
        {
            "pd": (dims, page_pd(complete=True)),
            "pd_from_zero": (dims, page_pd(complete=False)),
            "threshold": ("design_snr_db", [h for h, _ in tests]),
            "matched_filter_pd": (
                dims[1:],
                matched_filter_theory.detection_probability(crossing, *echoes),
            ),
        },
        coords,
    )
    if not parameters.pings:
        return data
    detectors: list[Detector] = [MatchedFilter(threshold=crossing)]
    detectors += [AhPage(threshold=h, end_threshold=NEVER, bias=b) for h, b in tests]
    hits, trials = _simulate(parameters, seed, detectors, max(echo_margin(*t) for t in tests))
    of_filter = (labelled(count[0], coords, *dims[1:]) for count in (hits, trials))
    return data.assign(
        proportion("simulated_pd", labelled(hits[1:], coords), labelled(trials[1:], coords))
        | proportion("simulated_matched_filter_pd", *of_filter)
    )


def _simulate(
    parameters: Parameters, seed: int, detectors: list[Detector], margin: int
) -> np.ndarray:
    """Detections and trials, shape (2, detector, snr_db, duration)."""
    counts = np.zeros((len(detectors), len(parameters.snr_db), len(parameters.duration), 2), int)
    for column, duration in enumerate(parameters.duration):
        for pings in echo_pings(seed, parameters.pings, margin, duration):
            for row, snr_db in enumerate(parameters.snr_db):
                pings.set_snr(snr_db)
                counts[:, row, column] += [pings.score(detector) for detector in detectors]
    return np.moveaxis(counts, -1, 0)
