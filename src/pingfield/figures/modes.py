"""The figure of `pingfield modes`, and that of an impulse response."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.errors import InputError
from pingfield.figures import style

if TYPE_CHECKING:
    from pingfield.ocean import ImpulseResponse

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


@style.journal
def draw_impulse_response(response: "ImpulseResponse") -> Figure:
    """The arrivals' envelope against time and depth, for the first source at the first 6 ranges."""
    if len(response.phone_depths_m) < 2:
        raise InputError("the figure needs the response at several depths")
    ranges_m, order = response.ranges_m[:6], response.phone_depths_m.argsort()
    figure, panels = style.panels(len(ranges_m), wide=True, height_in=0.5 + 1.9 * len(ranges_m))
    for row, axes in enumerate(np.ravel(panels)):
        level_db = 20 * np.log10(abs(response.pressure[row, 0, order]) + 1e-20)
        top_db, depths_m = 5 * np.ceil(level_db.max() / 5), response.phone_depths_m[order]
        first, last = np.flatnonzero(level_db.max(0) > top_db - _SPAN_DB)[[0, -1]]
        shown = slice(max(first - (last - first) // 20 - 1, 0), last + 2)
        look = {"vmin": top_db - _SPAN_DB, "vmax": top_db, "rasterized": True}
        mesh = axes.pcolormesh(response.times_s[row, shown], depths_m, level_db[:, shown], **look)
        figure.colorbar(mesh, ax=axes, label="Envelope (dB re 1 m)", pad=0.02)
        band = "{:g} to {:g} Hz".format(*response.band_hz)
        source = f"{ranges_m[row] / 1000:g} km from a source at {response.source_depths_m[0]:g} m"
        axes.set(ylabel="Depth (m)", ylim=depths_m[[-1, 0]], title=f"{band}, {source}")
    axes.set_xlabel("Time since the transmission (s)")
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
