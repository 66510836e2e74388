"""Pd of a steady echo against its duration, its SNR and the design SNR (Figures 7 and 8)."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import AhPage, Detector, MatchedFilter
from pingfield.active.updates import Linear
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.page._design import (
    NEVER,
    Design,
    DesignSnr,
    Duration,
    Pfa,
    Pings,
    Samples,
    Snr,
    page_threshold,
)
from pingfield.studies.page._figures import (
    PD,
    counted,
    draw_pd,
    nearest,
    plain_ticks,
    series_legend,
    state_design,
)
from pingfield.studies.page._pings import count_detections

CHECKED = "pd", "simulated_pd"
QUICK_PRESET = {"page_detection": {"pings": 100}}
_FILTER: dict[str, Any] = {"color": style.GREY, "linestyle": "-", "linewidth": 2.2, "zorder": 1}


class Parameters(Design):
    design_snr_db: Several[DesignSnr] = assumed((5, 10, 20, 40), max_length=200)
    """The SNR that a Page test is tuned to; for SST, its floor."""
    snr_db: Several[Snr] = assumed(tuple(range(17)), max_length=200)
    """Mean SNR of each sample of the echo."""
    duration: Several[Duration] = Field((1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50), max_length=200)
    """Length of the echo in samples."""
    pfa: Pfa = assumed(1e-3)
    """Chance of one or more false alarms in a ping."""
    samples: Samples = 10_000
    """Samples in a ping."""
    pings: Pings = 1000
    """Simulated pings for each point; 0 for none."""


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
    from pingfield.active.burst_model import longest_burst  # It loads numba.

    detectors: list[Detector] = [MatchedFilter(threshold=crossing)]
    detectors += [AhPage(threshold=h, end_threshold=NEVER, bias=b) for h, b in tests]
    margin, untuned = max(longest_burst(*test) for test in tests), [(d, None) for d in detectors]
    counts = [
        count_detections(seed, parameters.pings, margin, duration, parameters.snr_db, untuned)
        for duration in parameters.duration
    ]
    hits, trials = np.transpose(counts, (1, 3, 2, 0))  # Each is (detector, snr_db, duration).
    of_filter = (labelled(count[0], coords, *dims[1:]) for count in (hits, trials))
    return data.assign(
        proportion("simulated_pd", labelled(hits[1:], coords), labelled(trials[1:], coords))
        | proportion("simulated_matched_filter_pd", *of_filter)
    )


@figure("page/fig07")
def pd_against_duration(page_detection: xr.Dataset) -> style.Figure:
    """The Page test's probability of detecting a steady echo, against its length, with the steady
    state and latent detections included. The matched filter is shown for comparison. Points are
    simulated, with 95% intervals."""
    data = page_detection.sortby(["duration", "snr_db"])
    data = data.isel(design_snr_db=nearest(data.design_snr_db, [10])[0])
    fig, axes = style.panels(height_in=3.2)
    for i, index in enumerate(nearest(data.snr_db, [2, 4, 6, 8, 10])):
        echo = data.isel(snr_db=index)
        draw_pd(axes, echo, "duration", i, f"Page, {float(echo.snr_db):g} dB")
    echo = data.isel(snr_db=nearest(data.snr_db, [float(data.design_snr_db)])[0])
    _filter_curve(axes, echo, "duration", f"Matched filter, {float(echo.snr_db):g} dB")
    title = f"Design SNR {float(data.design_snr_db):g} dB"
    axes.set(title=title, xscale="log", ylabel=PD)
    axes.set_xlabel("Echo duration (samples)")
    plain_ticks(axes.xaxis, (1, 2, 5))
    series_legend(fig, axes, 2, "Detector and echo SNR")
    state_design(fig, data, f"{title}; matched filter at an SNR of {float(echo.snr_db):g} dB")
    return fig


@figure("page/fig08")
def pd_against_snr(page_detection: xr.Dataset) -> style.Figure:
    """The probability of detecting a short, steady echo against its SNR, for Page tests tuned to
    several design SNRs and for the matched filter. Points are simulated, with 95% intervals."""
    data = page_detection.sortby("snr_db")
    data = data.isel(duration=nearest(data.duration, [5])[0])
    fig, axes = style.panels(height_in=3.2)
    for i, design_db in enumerate(data.design_snr_db.to_numpy()):
        draw_pd(axes, data.isel(design_snr_db=i), "snr_db", i, f"Page, design {design_db:g} dB")
    _filter_curve(axes, data, "snr_db", "Matched filter")
    title = f"Echo of {counted(int(data.duration), 'sample')}"
    axes.set(title=title, xlabel="Echo SNR (dB)", ylabel=PD)
    series_legend(fig, axes, 2)
    state_design(fig, data, title)
    return fig


def _filter_curve(axes: style.Axes, data: xr.Dataset, along: str, label: str) -> None:
    axes.plot(data[along], data.matched_filter_pd, label=label, **_FILTER)
    if (name := "simulated_matched_filter_pd") in data:
        style.points(axes, data[along], data, name, color="0.3", marker="x", markersize=3)
