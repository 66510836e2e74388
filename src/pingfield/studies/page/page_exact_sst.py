"""The exact threshold of the SST-Page test, against the paper's weakest-signal bound (24)."""

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import page_theory
from pingfield.active.bias import page_bias
from pingfield.active.updates import Linear
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.io.netcdf import parameters_of
from pingfield.settings import Several
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.page._design import (
    NEVER,
    Duration,
    Pfa,
    Pings,
    Samples,
    Snr,
    SstDesign,
    page_threshold,
)
from pingfield.studies.page._figures import PD, PFA
from pingfield.studies.page._pings import noise_pings

TARGET = "extras"
QUICK_PRESET = {"page_exact_sst": {"floor_sample": [500, 5000, 10000], "pings": 500}}


class Parameters(SstDesign):
    samples: int = Field(10_000, ge=1, le=1_000_000)
    """Samples in a ping."""
    floor_sample: Several[Samples] = Field((500, 2000, 4000, 6000, 8000, 10_000), max_length=100)
    """The sample at which the design SNR meets its floor."""
    pfa: Pfa = 0.01
    """Chance of one or more false alarms in a ping."""
    snr_db: Snr = 5.0
    """Mean SNR of each sample of the echo."""
    duration: Duration = 5
    """Length of the echo in samples."""
    pings: Pings = 20_000
    """Simulated pings for each point; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    pfa, samples = parameters.pfa, parameters.samples
    sample = np.arange(1, samples + 1)
    profiles_db = [parameters.tuned_snr_db(sample, floor) for floor in parameters.floor_sample]
    bound = page_threshold(pfa, samples, parameters.floor_bias)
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
    detector = parameters.detector(NEVER)
    alarms = np.zeros(data.threshold.shape, int)
    for x in noise_pings(seed, parameters.pings, samples):
        highest = np.array([detector.statistic(x, each).max(axis=1) for each in profiles_db])
        alarms += (highest[:, None] >= values[0][..., None]).sum(axis=-1)
    return data.assign(proportion("simulated_pfa", labelled(alarms, coords), parameters.pings))


@figure("extras/page_exact_sst")
def exact_sst(page_exact_sst: xr.Dataset) -> style.Figure:
    """The SST-Page test with the paper's threshold, which is that of its weakest signal, and with
    the exact threshold for its sequence of biases. The later the design SNR meets its floor, the
    more the bound gives away, in (a) the threshold, (b) false alarms and (c) the detection of an
    echo at the end of the ping. Points are simulated, with 95% intervals."""
    data = page_exact_sst.sortby("floor_sample")
    fig, row = style.panels(1, 3, wide=True, height_in=2.7)
    for i, (rule, label) in enumerate({"bound": "Weakest-signal bound", "exact": "Exact"}.items()):
        own = data.sel(rule=rule)
        for axes, name in zip(row, ("threshold", "delivered_pfa", "pd"), strict=True):
            axes.plot(own.floor_sample, own[name], label=label, **style.line(i))
        if "simulated_pfa" in own:
            style.points(row[1], own.floor_sample, own, "simulated_pfa", i)
    for axes, label in zip(row, ("Threshold on the Page statistic", PFA, PD), strict=True):
        axes.set(xlabel="Sample at which the floor starts", ylabel=label)
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    echo = f"Last {data.duration} samples, SNR {data.snr_db:g} dB"
    style.lettered(row, ("", f"Requested: {data.requested_pfa:g}", echo))
    values = "Floor {design_snr_db:g} dB; pings of {samples:,} samples."
    style.state_values(fig, values.format(**parameters_of(data)))
    style.legend_below(fig, 2)
    return fig


@table("exact_sst", reads=["threshold", "delivered_pfa", "pd"])
def bound_and_exact(page_exact_sst: xr.Dataset) -> Rows:
    bound, exact = (page_exact_sst.sel(rule=rule) for rule in ("bound", "exact"))
    columns = {
        "Threshold: bound": (bound.threshold, 2),
        "Threshold: exact": (exact.threshold, 2),
        "Pfa: bound": (bound.delivered_pfa, 4),
        "Pd: bound": (bound.pd, 3),
        "Pd: exact": (exact.pd, 3),
    }
    yield "Floor starts at sample", *columns
    for sample in 500, 6000, 10_000:
        cells = (f"{c.sel(floor_sample=sample):.{decimals}f}" for c, decimals in columns.values())
        yield str(sample), *cells
