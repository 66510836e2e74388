"""Beyond the paper: the detectors in spiky reverberation and among clutter spikes."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure

_NAMES = {
    "matched_filter": "Matched filter",
    "ah_page": "Page and AH-Page",
    "sst_page": "SST-Page",
    "likelihood_page": "Page, log-likelihood",
}


@figure("extras/page_clutter")
def false_alarms(page_clutter: xr.Dataset) -> Figure:
    """The share of simulated pings with a false alarm in K-distributed reverberation, with 95%
    intervals. A lower shape is spikier. The thresholds are the paper's, set for Rayleigh
    reverberation and an ideal normalizer. On the left the mean background is known, so the excess
    comes from the heavy tail alone; on the right the normalizer estimates it."""
    fig, both = style.panels(1, 2, wide=True, sharex=True, sharey=True, height_in=2.8)
    for axes, background in zip(both, page_clutter.background.values, strict=True):
        for series, name in enumerate(page_clutter.detector.values):
            data = page_clutter.sel(background=background, detector=name)
            nudge = 1.05 ** (series - 1.5)  # Keeps the bars apart.
            _curve(axes, data.k_shape * nudge, data, "simulated_pfa", series, _NAMES[name])
        axes.axhline(page_clutter.requested_pfa, color=style.GREY, linestyle="-", linewidth=0.7)
        axes.set(xscale="log", xlabel="Shape of the K distribution")
        axes.set_title(f"Background {background}")
    lowest = min(page_clutter.requested_pfa / 4, 0.1)
    both[0].set(ylim=(lowest, 1.2), yscale="log", ylabel="False-alarm probability per ping")
    place = (0.02, page_clutter.requested_pfa)
    both[0].annotate("Requested", place, xycoords=("axes fraction", "data"), va="bottom", size=7)
    both[0].legend()
    style.label_stand_in(fig, "Simulated reverberation")
    return fig


@figure("extras/page_suppression")
def suppression(page_suppression: xr.Dataset) -> Figure:
    """The scene of Figures 10 to 17 over many pings, for clutter spikes of several strengths, with
    95% intervals. Left: how often a detector reports the reflector and nothing else. Middle: how
    often it reports the reflector at all. Right: how often each spike is reported; the SST test
    expects a stronger echo at a shorter delay, so an earlier spike must be stronger to pass."""
    data = page_suppression
    fig, (alone, kept, spikes) = style.panels(1, 3, wide=True, sharex=True, sharey=True)
    snr_db = data.clutter_snr_db
    for series, name in enumerate(data.detector.values):
        label = _NAMES[name].removeprefix("Page and ")
        _curve(alone, snr_db, data.sel(detector=name), "reflector_alone", series, label)
        _curve(kept, snr_db, data.sel(detector=name), "reflector_reported", series, label)
    first = data.sel(detector="ah_page").isel(spike_time_s=0)
    _curve(spikes, snr_db, first, "spike_reported", 1, f"AH, {float(first.spike_time_s):g} s")
    for index, time_s in enumerate(data.spike_time_s.values):
        spike = data.sel(detector="sst_page").isel(spike_time_s=index)
        _curve(spikes, snr_db, spike, "spike_reported", 3 + index, f"SST, {time_s:g} s")
    titles = "Reflector alone", "Reflector reported", "Spike reported"
    for axes, title in zip((alone, kept, spikes), titles, strict=True):
        axes.set(title=title, xlabel="SNR of the spikes (dB)")
    alone.set(ylabel="Share of pings", ylim=(-0.03, 1.03))
    kept.legend(loc="center")
    spikes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    style.label_stand_in(fig)
    return fig


def _curve(
    axes: Axes, x: xr.DataArray, data: xr.Dataset, name: str, series: int, label: str
) -> None:
    order = np.argsort(x.values)
    data = data.isel({x.dims[0]: order})
    style.points(axes, x[order], data, name, series, label=label, **style.line(series))
