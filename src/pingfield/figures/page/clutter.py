"""Beyond the paper: the detectors in spiky reverberation and among clutter spikes."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.page._labels import DETECTORS, FLUCTUATIONS, PFA, counted
from pingfield.studies.page.comparison import with_cases

_MOST_DURATIONS = 4


@figure("extras/page_clutter")
def false_alarms(page_clutter: xr.Dataset, page_clutter_comparison: xr.Dataset) -> Figure:
    """The detectors in K-distributed reverberation, where a lower shape is spikier. Bars are 95%
    intervals. Above, the share of pings with a false alarm at the paper's thresholds, which are
    set for Rayleigh reverberation and an ideal normalizer; points are set slightly apart. In (a)
    the mean background is known, so the excess comes from the heavy tail alone; in (b) the
    normalizer estimates it. Below, each threshold is set for the clutter, so that all detectors
    have the same true false-alarm probability, and the panels give the SNR that an echo then
    needs. Mapping turns the clutter's known tail into Rayleigh's before the Page test."""
    fig = Figure(figsize=(style.PAGE_IN, 5.4))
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
    lower.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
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


@figure("extras/page_suppression")
def suppression(page_suppression: xr.Dataset) -> Figure:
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
        _curve(alone, snr_db, own, "reflector_alone", series, label=DETECTORS[name], **look)
    shown = [("ah_page", 0, 1), *(("sst_page", i, 3 + i) for i in range(len(data.spike_time_s)))]
    for name, index, series in shown:
        spike = data.sel(detector=name).isel(spike_time_s=index)
        label = f"{DETECTORS[name]}, {float(spike.spike_time_s):g} s"
        _curve(spikes, snr_db, spike, "spike_reported", series, label=label)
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


def _delivered_pfa(axes: Axes, data: xr.Dataset) -> None:
    for series, name in enumerate(data.detector.values):
        places, label = data.k_shape * 1.05 ** (series - 1.5), DETECTORS[name]
        label = "Page and AH-Page" if name == "ah_page" else label
        _curve(axes, places, data.sel(detector=name), "simulated_pfa", series, label=label)
    axes.axhline(data.requested_pfa, color=style.GREY, linestyle="-", linewidth=0.7)
    place = (0.02, data.requested_pfa)
    axes.annotate("Requested", place, xycoords=("axes fraction", "data"), va="bottom", size=7)
    axes.set(xscale="log", xlabel="Shape of the K distribution")
    axes.set(yscale="log", ylim=(min(data.requested_pfa / 4, 0.1), 1.2))


def _required_snr(axes: Axes, data: xr.Dataset) -> None:
    places = np.arange(data.sizes["k_shape"])
    for index, name in enumerate(data.detector.values):
        series = index + 2 * (index > 1)  # The panels above give the next two to other detectors.
        look = style.line(series) | {"label": DETECTORS.get(name, name)}
        style.points(axes, places, data.isel(detector=index), "required_snr_db", series, **look)
    shapes = [f"{shape:g}".replace("inf", "Rayleigh") for shape in data.k_shape.values]
    axes.set_xticks(places, shapes)
    axes.set(xlabel="Shape of the K distribution", xlim=(-0.3, len(places) - 0.7))


def _curve(
    axes: Axes, x: xr.DataArray, data: xr.Dataset, name: str, series: int, **look: object
) -> None:
    order = np.argsort(x.values)
    data = data.isel({x.dims[0]: order})
    style.points(axes, x[order], data, name, series, **(style.line(series) | look))
