"""The Pfa of each detector in K-distributed reverberation, at thresholds set for Rayleigh."""

from typing import Literal

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import page_theory
from pingfield.active.detectors import Page
from pingfield.active.normalizers import normalized
from pingfield.active.updates import LogLikelihood
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers
from pingfield.settings import Probability, Several
from pingfield.streams import stream
from pingfield.studies._intervals import proportion
from pingfield.studies.page._design import KShape
from pingfield.studies.page._figures import DETECTORS, FLUCTUATIONS, PFA, counted, draw_estimates
from pingfield.studies.page._stand_in import Sonar, batches
from pingfield.studies.page.page_comparison import with_cases

TARGET = "extras"
QUICK_PRESET = {"page_clutter": {"k_shape": [3, 30, 10000], "pings": 200}}
_MOST_DURATIONS = 4


class Parameters(Sonar):
    k_shape: Several[KShape] = Field((3, 10, 30, 100, 300, 10_000), max_length=100)
    """Shapes of the K distribution, in place of the simulator's."""
    pings: int = Field(3000, ge=1, le=10_000_000)
    """Simulated pings for each point."""
    bias: Literal["optimal", "dyson"] = "optimal"
    """How the bias follows from the design SNR: "optimal" or "dyson"."""
    pfa: Probability = 0.01
    """The Pfa of a ping of ideally normalized Rayleigh reverberation."""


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


@figure("extras/page_clutter")
def false_alarms(page_clutter: xr.Dataset, page_clutter_comparison: xr.Dataset) -> style.Figure:
    """The detectors in K-distributed reverberation, where a lower shape is spikier. Bars are 95%
    intervals. Above, the share of pings with a false alarm at the paper's thresholds, which are
    set for Rayleigh reverberation and an ideal normalizer; points are set slightly apart. In (a)
    the mean background is known, so the excess comes from the heavy tail alone; in (b) the
    normalizer estimates it. Below, each threshold is set for the clutter, so that all detectors
    have the same true false-alarm probability, and the panels give the SNR that an echo then
    needs. Mapping turns the clutter's known tail into Rayleigh's before the Page test."""
    fig = style.blank(wide=True, height_in=5.4)
    upper, lower = fig.subfigures(2, squeeze=False)[:, 0]
    both = upper.subplots(1, 2, sharex=True, sharey=True)
    for axes, background in zip(both, page_clutter.background.values, strict=True):
        _delivered_pfa(axes, page_clutter.sel(background=background))
    both[0].set_ylabel(PFA)
    both[0].legend()
    titles = [f"Background {each}" for each in page_clutter.background.values]

    fair = with_cases(page_clutter_comparison).isel(fluctuation=0).sortby("k_shape")
    durations = fair.duration.values[:_MOST_DURATIONS]
    row = lower.subplots(1, len(durations), sharey=True, squeeze=False)[0]
    for index, axes in enumerate(row):
        _required_snr(axes, fair.isel(duration=index))
    row[0].set_ylabel(f"SNR for Pd {fair.wanted_pd:g} at Pfa {fair.pfa:g} (dB)")
    style.legend_below(lower, 4)
    titles += [f"Echo of {counted(duration, 'sample')}" for duration in durations]

    style.lettered([*both, *row], titles)
    style.label_stand_in(fig, "Simulated reverberation")
    style.state_values(
        fig,
        f"Above: Pfa {page_clutter.requested_pfa:g} requested; {page_clutter.pings:,} pings. "
        f"Below: Pfa {fair.pfa:g} in {fair.samples:,} samples; {fair.pings:,} echoes, "
        f"{FLUCTUATIONS[fair.fluctuation.item()]}.",
    )
    return fig


@table("clutter", reads=["simulated_pfa"])
def clutter(page_clutter: xr.Dataset) -> Rows:
    pfa = page_clutter.simulated_pfa.sel(background="estimated", k_shape=[100, 30, 10, 3])
    yield "Share of pings with a false alarm", *(f"Shape {k:g}" for k in pfa.k_shape.values)
    for row in pfa:
        yield DETECTORS[row.detector.item()], *numbers(row)


def _delivered_pfa(axes: style.Axes, data: xr.Dataset) -> None:
    for series, name in enumerate(data.detector.values):
        places, label = data.k_shape * 1.05 ** (series - 1.5), DETECTORS[name]
        label = "Page and AH-Page" if name == "ah_page" else label
        draw_estimates(axes, places, data.sel(detector=name), "simulated_pfa", series, label=label)
    axes.axhline(data.requested_pfa, color=style.GREY, linestyle="-", linewidth=0.7)
    place = (0.02, data.requested_pfa)
    axes.annotate("Requested", place, xycoords=("axes fraction", "data"), va="bottom", size=7)
    axes.set(xscale="log", xlabel="Shape of the K distribution")
    axes.set(yscale="log", ylim=(min(data.requested_pfa / 4, 0.1), 1.2))


def _required_snr(axes: style.Axes, data: xr.Dataset) -> None:
    places = np.arange(data.sizes["k_shape"])
    for index, name in enumerate(data.detector.values):
        series = index + 2 * (index > 1)  # The panels above give the next two to other detectors.
        look = style.line(series) | {"label": DETECTORS.get(name, name)}
        style.points(axes, places, data.isel(detector=index), "required_snr_db", series, **look)
    shapes = [f"{shape:g}".replace("inf", "Rayleigh") for shape in data.k_shape.values]
    axes.set_xticks(places, shapes)
    axes.set(xlabel="Shape of the K distribution", xlim=(-0.3, len(places) - 0.7))
