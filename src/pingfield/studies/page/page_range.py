"""Pd of the SST-Page test against range (Figure 9)."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.updates import Linear
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.io.netcdf import parameters_of
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.page._design import (
    Duration,
    Pfa,
    Pings,
    Samples,
    Snr,
    SstDesign,
    page_threshold,
)
from pingfield.studies.page._figures import (
    DETECTORS,
    PD,
    counted,
    draw_pd,
    mark_floor,
    plain_ticks,
    series_legend,
    state_design,
)
from pingfield.studies.page._pings import count_detections

CHECKED = ("pd",)
QUICK_PRESET = {"page_range": {"pings": 100}}


class Parameters(SstDesign):
    snr_db: Several[Snr] = assumed((5, 7, 9, 12, 16), max_length=200)
    """Mean SNR of each sample of the echo."""
    range_m: Several[Annotated[float, Field(gt=0, le=1e6)]] = Field(
        tuple((750 * 2 ** (np.arange(-14, 13) / 3)).round()), max_length=200
    )
    """Range of the echo's middle."""
    duration: Duration = 5
    """Length of the echo in samples."""
    pfa: Pfa = assumed(1e-3)
    """Chance of one or more false alarms in a ping."""
    floor_sample: Samples = 500
    """The sample at which the design SNR meets its floor."""
    pings: Pings = 1000
    """Simulated pings for each point; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    coords = grid(parameters, "snr_db", "range_m")
    middles = np.array(parameters.range_m) / parameters.sample_spacing_m
    tuned_db = parameters.tuned_snr_db(middles, parameters.floor_sample)
    floor = parameters.floor_bias
    h = page_threshold(parameters.pfa, parameters.samples, floor)
    # As in the paper, the theory holds the bias constant through the echo.
    biases, places = np.unique(page_bias(tuned_db, parameters.bias), return_inverse=True)
    pd = [
        [page_theory.detection_probability(h, parameters.duration, b, Linear(b, s)) for b in biases]
        for s in parameters.snr_db
    ]
    crossing = matched_filter_theory.threshold(parameters.pfa, parameters.samples)
    of_filter = matched_filter_theory.detection_probability(
        crossing, parameters.snr_db, parameters.duration
    )
    data = xr.Dataset(
        {
            "pd": labelled(np.array(pd)[:, places], coords),
            "matched_filter_pd": ("snr_db", of_filter),
            "tuned_snr_db": ("range_m", tuned_db),
        },
        attrs={"design_snr_db": parameters.design_snr_db, "duration": parameters.duration},
    )
    if not parameters.pings:
        return data
    from pingfield.active.burst_model import longest_burst  # It loads numba.

    # In the simulation the bias follows each sample.
    margin, duration = longest_burst(h, floor), parameters.duration
    samples = middles[:, None] + np.arange(2 * margin + duration) - (2 * margin + duration - 1) / 2
    profiles_db = parameters.tuned_snr_db(samples, parameters.floor_sample)
    tests = [(parameters.detector(h), profile_db) for profile_db in profiles_db]
    hits, trials = count_detections(
        seed, parameters.pings, margin, duration, parameters.snr_db, tests
    )
    return data.assign(proportion("simulated_pd", labelled(hits, coords), labelled(trials, coords)))


@figure("page/fig09")
def pd_against_range(page_range: xr.Dataset) -> style.Figure:
    """The probability of detecting a short, steady echo against its range. (a) The SST-Page test,
    whose design SNR meets the floor at the vertical line. Points are simulated, with 95% intervals
    and a bias that changes within the echo. (b) The matched filter, for which range does not
    matter at a given SNR."""
    data, used = page_range.sortby("range_m"), parameters_of(page_range)
    fig, (tuned, fixed) = style.panels(1, 2, wide=True, height_in=2.9, sharex=True, sharey=True)
    for i, snr_db in enumerate(data.snr_db.to_numpy()):
        echo = data.isel(snr_db=i)
        draw_pd(tuned, echo, "range_m", i, f"{snr_db:g} dB")
        fixed.axhline(float(echo.matched_filter_pd), **style.line(i))
    floor_m = used["floor_sample"] * used["two_way_speed_m_s"] / used["sample_rate_hz"]
    mark_floor(tuned, floor_m, data.range_m)
    tuned.set(xscale="log", xlabel="Range (m)", ylabel=PD, ylim=(-0.03, 1.03))
    fixed.set_xlabel("Range (m)")
    plain_ticks(tuned.xaxis, (1, 3))
    style.lettered((tuned, fixed), (DETECTORS["sst_page"], DETECTORS["matched_filter"]))
    series_legend(fig, tuned, 6, f"SNR of an echo of {counted(data.duration, 'sample')}")
    state_design(fig, data, f"Floor {data.design_snr_db:g} dB from {floor_m:g} m")
    return fig
