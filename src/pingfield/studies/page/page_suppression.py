"""How often each detector drops the clutter spikes and keeps the reflector, over many pings."""

from itertools import product
from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active.normalizers import normalized
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, numbers
from pingfield.settings import Several
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.page._figures import DETECTORS, draw_estimates
from pingfield.studies.page._stand_in import Scene, batches

TARGET = "extras"
QUICK_PRESET = {"page_suppression": {"clutter_snr_db": [10, 14, 18], "pings": 40}}


class Parameters(Scene):
    clutter_snr_db: Several[Annotated[float, Field(ge=-100, le=100)]] = Field(
        (8, 10, 12, 14, 16, 18, 20, 22), max_length=100
    )
    """SNRs of the clutter spikes, which share their pings."""
    pings: int = Field(600, ge=1, le=10_000_000)
    """Simulated pings for each point."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    simulator, detectors = parameters.simulator, parameters.detectors()
    loss_db = parameters.loss_db().sum(axis=0)
    shape = len(detectors), len(parameters.clutter_snr_db)
    alone, kept = np.zeros((2, *shape), int)
    reported = np.zeros((*shape, len(parameters.spike_time_s)), int)
    for column, snr_db in enumerate(parameters.clutter_snr_db):
        echoes = parameters.echoes(snr_db)
        for pings in batches(parameters.pings, len(loss_db)):
            recordings = np.array(
                [simulator.record(stream(seed, "ping", i), echoes) for i in pings]
            )
            power, background = parameters.estimate(simulator.receive(recordings))
            x = normalized(power, background)
            expected_db = parameters.equation.snr_db(loss_db, background)
            for row, detector in enumerate(detectors.values()):
                found = detector.detect(x, expected_db)
                spikes, reflector, others = parameters.score(found, len(pings))
                alone[row, column] += (reflector & ~spikes.any(axis=1) & (others == 0)).sum()
                kept[row, column] += reflector.sum()
                reported[row, column] += spikes.sum(axis=0)

    coords = {
        "detector": list(detectors),
        "clutter_snr_db": list(parameters.clutter_snr_db),
        "spike_time_s": list(parameters.spike_time_s),
    }
    counts = {"reflector_alone": alone, "reflector_reported": kept, "spike_reported": reported}
    shares: dict[str, xr.DataArray] = {}
    for name, count in counts.items():
        shares |= proportion(
            name, xr.DataArray(count, dims=list(coords)[: count.ndim]), parameters.pings
        )
    return xr.Dataset(shares, coords, attrs={"pings": parameters.pings})


@figure("extras/page_suppression")
def suppression(page_suppression: xr.Dataset) -> style.Figure:
    """The scene of Figures 10 to 17 over many pings, for clutter spikes of several strengths, with
    95% intervals. (a) How often a detector reports the reflector and nothing else. (b) How often
    a spike is reported, by its delay. The SST test expects a stronger echo at a shorter delay, so
    an earlier spike must be stronger to pass."""
    data = page_suppression
    fig, (alone, spikes) = style.panels(1, 2, wide=True, sharex=True, sharey=True)
    snr_db = data.clutter_snr_db
    for series, name in enumerate(data.detector.values):
        look = {"markersize": 7, "fillstyle": "none"} if series == 0 else {}  # Often beneath AH's.
        own = data.sel(detector=name)
        draw_estimates(alone, snr_db, own, "reflector_alone", series, label=DETECTORS[name], **look)
    shown = [("ah_page", 0, 1), *(("sst_page", i, 3 + i) for i in range(len(data.spike_time_s)))]
    for name, index, series in shown:
        spike = data.sel(detector=name).isel(spike_time_s=index)
        label = f"{DETECTORS[name]}, {float(spike.spike_time_s):g} s"
        draw_estimates(spikes, snr_db, spike, "spike_reported", series, label=label)
    for axes in alone, spikes:
        axes.set_xlabel("SNR of the spikes (dB)")
    alone.set(ylabel="Share of pings", ylim=(-0.03, 1.03))
    alone.legend()
    spikes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    style.lettered((alone, spikes), ("Reflector alone", "Spike reported"))
    style.label_stand_in(fig)
    least = np.floor(1000 * float(data.reflector_reported.min())) / 10
    style.state_values(
        fig,
        f"{data.pings:,} pings at each SNR. Every detector reports the reflector in "
        f"{'all' if least == 100 else f'at least {least:g}%'} of them.",
    )
    return fig


@table("suppression", reads=["reflector_alone", "reflector_reported"])
def reports(page_suppression: xr.Dataset) -> Rows:
    data = page_suppression.sel(clutter_snr_db=[10, 12, 14, 16])
    yield "Detector", "Reports", *(f"Spikes of {snr}" for snr in decibels(data.clutter_snr_db))
    reports = {"reflector_reported": "The target", "reflector_alone": "The target alone"}
    for name, detector in product(reports, ["ah_page", "sst_page"]):
        yield DETECTORS[detector], reports[name], *numbers(data[name].sel(detector=detector))
