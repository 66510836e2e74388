"""Thresholds against Pfa for the matched filter and the Page test (Figures 4 and 5)."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import matched_filter_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import MatchedFilter
from pingfield.active.normalizers import Normalizer
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import (
    NEVER,
    Design,
    DesignSnr,
    Pfa,
    Pings,
    Samples,
    grid,
    highest_statistic,
    labelled,
    noise_pings,
    page_threshold,
)


class Parameters(Design):
    samples: Several[Samples] = assumed((100, 1000, 10_000), max_length=100)
    """Samples in a ping."""
    pfa: Several[Pfa] = Field(tuple(10.0 ** np.arange(-8, 0)), max_length=200)
    """Chance of one or more false alarms in a ping."""
    cells: Several[Annotated[int, Field(ge=2, le=10_000, multiple_of=2)]] = assumed(
        (20, 40, 100), max_length=20
    )
    """M, the auxiliary cells of the cell-averaging normalizer on both sides together."""
    design_snr_db: DesignSnr = 10.0
    """Design SNR of the Page test."""
    pings: Pings = 3000
    """Simulated pings of the greatest length, which are cut up for the others; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    coords = grid(parameters, "cells", "samples", "pfa")
    cells, samples, pfa = np.ix_(*coords.values())
    bias = page_bias(parameters.design_snr_db, parameters.bias)
    page = [[page_threshold(p, n, bias) for p in parameters.pfa] for n in parameters.samples]
    ideal = matched_filter_theory.threshold(pfa, samples)[0]
    averaging = matched_filter_theory.threshold(pfa, samples, cells)
    data = xr.Dataset(
        {
            "page_threshold": labelled(page, coords, "samples", "pfa"),
            "matched_filter_threshold": labelled(ideal, coords, "samples", "pfa"),
            "cell_averaging_threshold": labelled(averaging, coords),
        },
        attrs={"design_snr_db": parameters.design_snr_db, "bias": bias},
    )
    if not parameters.pings:
        return data
    alarms = _count_alarms(parameters, seed, bias, np.array([page, ideal, *averaging]))
    pings = parameters.pings * (max(parameters.samples) // data.samples)
    return data.assign(
        {"simulated_pings": pings}
        | proportion("page_pfa", data.page_threshold.copy(data=alarms[0]), pings)
        | proportion("matched_filter_pfa", data.page_threshold.copy(data=alarms[1]), pings)
        | proportion("cell_averaging_pfa", labelled(alarms[2:], coords), pings)
    )


def _count_alarms(
    parameters: Parameters, seed: int, bias: float, thresholds: np.ndarray
) -> np.ndarray:
    """Pings with an alarm, for `thresholds` of shape (detector, samples, pfa)."""
    # As in (23), every cell has all M auxiliary cells: the pings are cut from longer ones.
    normalizers = [Normalizer(kind="cell_averaging", window=m // 2) for m in parameters.cells]
    margin, longest = max(each.reach for each in normalizers), max(parameters.samples)
    matched_filter = MatchedFilter(threshold=NEVER)
    alarms = np.zeros(thresholds.shape, int)
    for noise in noise_pings(seed, parameters.pings, longest + 2 * margin):
        normalized = [noise, *(each.normalize(noise) for each in normalizers)]
        statistics = [matched_filter.statistic(x) for x in normalized]
        for row, samples in enumerate(parameters.samples):
            whole = np.s_[:, margin : margin + longest // samples * samples]
            highest = [highest_statistic(noise[whole].reshape(-1, samples), bias)]
            highest += [each[whole].reshape(-1, samples).max(axis=1) for each in statistics]
            alarms[:, row] += (np.array(highest)[:, None] >= thresholds[:, row, :, None]).sum(-1)
    return alarms
