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
    of pings with a false alarm, when the clutter is fitted and when it is taken for Rayleigh.
    Bottom: the SNR that an echo needs beyond that for the same detector with the level and the
    clutter known."""
    data, rows = page_detect, 1 + ("loss_db" in page_detect)
    fig, axes = style.panels(rows, wide=True, height_in=3.4 * rows)
    top, bottom = np.atleast_1d(axes)[[0, -1]]
    places, sizes = _scenes(top, data.scene), data.pings_per_file.values
    for series, size in enumerate(sizes):
        nudged, label = places + 0.15 * (series - len(sizes) / 2), f"Fitted to {_pings(size)}"
        style.points(
            top, nudged, data.sel(pings_per_file=size), "delivered_pfa", series, label=label
        )
    nudged, largest = places + 0.15 * len(sizes) / 2, data.sel(pings_per_file=sizes.max())
    style.points(top, nudged, largest, "rayleigh_pfa", 3, label="Taken for Rayleigh")
    top.axhline(data.requested_pfa, color=style.GREY, linestyle="-", lw=0.7, label="Requested")
    top.set(yscale="log", ylim=(data.requested_pfa / 20, 1.5), ylabel="False alarms per ping")
    top.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    if rows > 1:
        _draw_losses(bottom, data)
    bottom.set_xlabel("Background")
    style.label_stand_in(fig, "Simulated reverberation")
    return fig


def _scenes(axes: Axes, scenes: xr.DataArray) -> np.ndarray:
    places = np.arange(len(scenes))
    axes.set_xticks(places, scenes.values, rotation=40, ha="right", rotation_mode="anchor")
    return places


def _draw_losses(axes: Axes, data: xr.Dataset) -> None:
    places, sizes = _scenes(axes, data.echo_scene), data.pings_per_file.values
    count = len(sizes) * data.sizes["echo_cells"]
    nudges = iter(0.6 * ((np.arange(count) + 0.5) / count - 0.5))
    for series, size in enumerate(sizes):
        for symbol, cells in enumerate(data.echo_cells.values):
            style.points(
                axes,
                places + next(nudges),
                data.sel(pings_per_file=size, echo_cells=cells),
                "loss_db",
                series,
                marker=style.marker(symbol)["marker"],
                label=f"{cells}-cell echo, {_pings(size)}",
            )
    axes.axhline(0, color=style.GREY, linestyle="-", lw=0.7)
    axes.set_ylabel("Loss of sensitivity (dB)")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)


def _pings(count: int) -> str:
    return "1 ping" if count == 1 else f"{count} pings"
