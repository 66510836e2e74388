"""The figure of `pingfield modes`: the first shapes, and transmission loss."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.errors import InputError
from pingfield.figures import style

MAX_FREQUENCIES = 6
_SHAPES = 5
_SPAN_DB = 40


@style.journal
def draw_modes(result: xr.Dataset, receiver_depth_m: float | None = None) -> Figure:
    """A row for each frequency of a result that has the field, for its first source.

    The loss curves are for the depth nearest to `receiver_depth_m`, or to the source.
    """
    if "mode_shape" not in result or result.sizes["depth_m"] < 2 or result.sizes["range_m"] < 2:
        raise InputError("the figure needs the field at several depths and ranges")
    result = result.isel(source_depth_m=0)
    rows = result.sizes["frequency_hz"]
    if rows > MAX_FREQUENCIES:
        raise InputError(f"the figure takes at most {MAX_FREQUENCIES} frequencies, not {rows}")
    figure, axes = style.panels(
        rows, 3, wide=True, height_in=2.4 * rows, squeeze=False, width_ratios=[3, 4, 4]
    )
    depth_m = float(result["source_depth_m"]) if receiver_depth_m is None else receiver_depth_m
    for row, (left, middle, right) in enumerate(axes):
        tone = result.isel(frequency_hz=row)
        _shapes(left, tone)
        draw_loss_map(middle, tone)
        middle.tick_params(labelleft=False)
        _curves(right, tone.sel(depth_m=depth_m, method="nearest"))
        middle.sharey(left)
    return figure


def _shapes(axes: Axes, tone: xr.Dataset) -> None:
    count, depths_m = int(tone["mode_count"]), tone["depth_m"].to_numpy()
    numbers = range(1, min(count, _SHAPES) + 1)
    leaky = tone["leaky"].to_numpy()[:_SHAPES] if "leaky" in tone else np.zeros(_SHAPES, bool)
    for number in numbers:
        shape = tone["mode_shape"].sel(mode=number).to_numpy().real
        axes.axvline(number, color="0.85", linewidth=0.5, linestyle="-")
        look = style.line(int(leaky[number - 1]))
        axes.plot(number + 0.45 * shape / (abs(shape).max() or 1), depths_m, **look)
    axes.set(xticks=numbers, ylim=(depths_m[-1], 0), ylabel="Depth (m)")
    axes.set_xlabel("Mode (real part, scaled)" + "\nLeaky ones are dashed" * bool(leaky.any()))
    axes.set_title(f"{float(tone['frequency_hz']):g} Hz, {count} mode{'s' * (count != 1)}")
    if not count:
        axes.text(0.5, 0.5, "None is trapped", ha="center", transform=axes.transAxes)


def draw_loss_map(axes: Axes, tone: xr.Dataset) -> None:
    """The coherent loss of one tone and one source, and the seabed where it is in view."""
    loss_db = np.minimum(tone["coherent_loss_db"].to_numpy().T, 400)
    least_db = 5 * np.floor(np.percentile(loss_db, 1) / 5)
    look = {"vmin": least_db, "vmax": least_db + _SPAN_DB, "cmap": "cividis_r", "rasterized": True}
    mesh = axes.pcolormesh(tone["range_m"] / 1000, tone["depth_m"], loss_db, **look)
    if "water_depth_m" in tone and (tone["water_depth_m"] < tone["depth_m"][-1]).any():
        seabed = tone["range_m"] / 1000, tone["water_depth_m"]
        for colour, width in ("white", 1.6), ("black", 0.7):
            axes.plot(*seabed, color=colour, linewidth=width, linestyle="-", scaley=False)
    axes.figure.colorbar(mesh, ax=axes, label="Coherent loss (dB re 1 m)").ax.invert_yaxis()
    axes.set(xlabel="Range (km)", title=f"Source at {float(tone['source_depth_m']):g} m")


def _curves(axes: Axes, receiver: xr.Dataset) -> None:
    ranges_km = receiver["range_m"] / 1000
    axes.plot(ranges_km, receiver["coherent_loss_db"], **style.line(0), lw=0.5, label="coherent")
    axes.plot(ranges_km, receiver["incoherent_loss_db"], **style.line(1), label="incoherent")
    axes.invert_yaxis()
    axes.margins(x=0, y=0.12)
    axes.legend(ncols=2, loc="upper right", borderaxespad=0, columnspacing=1, handlelength=1.8)
    axes.set(xlabel="Range (km)", ylabel="Loss (dB re 1 m)")
    axes.set_title(f"Receiver at {float(receiver['depth_m']):g} m")
