"""Beyond the paper: what `pingfield detect` delivers in clutter."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure


@figure("extras/page_detect")
def false_alarms_and_loss(page_detect: xr.Dataset) -> Figure:
    """The chain of `pingfield detect` on simulated backgrounds, with 95% intervals. Top: the share
    of pings with a false alarm, when the clutter is fitted to files of one or many pings, and when
    it is taken for Rayleigh. Bottom: the SNR that an echo needs beyond that for the same detector
    with the level and the clutter known, where cells are independent."""
    data, rows = page_detect, 1 + ("loss_db" in page_detect)
    fig, axes = style.panels(rows, wide=True, sharex=True, height_in=1.2 + 1.8 * rows)
    top, bottom = np.atleast_1d(axes)[[0, -1]]
    places, sizes = np.arange(data.sizes["scene"]), data.pings_per_file.values
    for series, size in enumerate(sizes):
        nudged, label = places + 0.15 * (series - len(sizes) / 2), f"Fitted to {_pings(size)}"
        style.points(
            top, nudged, data.sel(pings_per_file=size), "delivered_pfa", series, label=label
        )
    nudged = places + 0.15 * len(sizes) / 2
    style.points(top, nudged, data, "rayleigh_pfa", 3, label="Taken for Rayleigh")
    top.axhline(data.requested_pfa, color=style.GREY, linestyle="-", lw=0.7, label="Requested")
    top.set(yscale="log", ylim=(data.requested_pfa / 20, 1.5), ylabel="False alarms per ping")
    top.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    if rows > 1:
        _draw_losses(bottom, data)
    bottom.set_xticks(places, data.scene.values, rotation=30, ha="right", rotation_mode="anchor")
    bottom.set_xlabel("Background")
    style.label_stand_in(fig, "Simulated reverberation")
    return fig


def _draw_losses(axes: Axes, data: xr.Dataset) -> None:
    count = data.sizes["pings_per_file"] * data.sizes["echo_cells"]
    nudges = iter(0.6 * ((np.arange(count) + 0.5) / count - 0.5))
    for series, size in enumerate(data.pings_per_file.values):
        for symbol, cells in enumerate(data.echo_cells.values):
            style.points(
                axes,
                np.arange(data.sizes["scene"]) + next(nudges),
                data.sel(pings_per_file=size, echo_cells=cells),
                "loss_db",
                series,
                marker=style.marker(symbol)["marker"],
                label=f"{cells}-cell echo, {_pings(size)}",
            )
    axes.axhline(0, color=style.GREY, linestyle="-", lw=0.7)
    axes.set_ylabel("Loss of sensitivity (dB)")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _pings(count: int) -> str:
    return "1 ping" if count == 1 else f"{count} pings"
