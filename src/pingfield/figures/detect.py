"""The figures of `pingfield detect`. All but one need the result of a call with a `trace_ping`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pingfield.errors import InputError
from pingfield.figures import style

_CONTACT: dict[str, Any] = {"s": 22, "facecolors": "none", "edgecolors": "#FF3B1F", "lw": 0.7}
_STRETCH: dict[str, Any] = {"colors": "#E69F00", "lw": 2.5, "zorder": 3}


@style.journal
def draw_echoes(result: xr.Dataset) -> Figure:
    """One ping with its background, echoes and tail; below, each picture that the recording has."""
    _need(result, "level_db")
    pictures = [draw for name, draw in _PICTURES.items() if name in result]
    figure = style.blank(wide=True, height_in=2.9 + 2.3 * bool(pictures))
    rows = figure.subfigures(
        1 + bool(pictures), squeeze=False, height_ratios=[2.9, 2.3][: 1 + bool(pictures)]
    )
    ping, tail = rows[0, 0].subplots(1, 2, width_ratios=(2.2, 1))
    _ping(ping, result)
    _tail(tail, result)
    for column, draw in enumerate(pictures, 1):
        draw(rows[1, 0].add_subplot(1, len(pictures), column), result)
    return figure


@style.journal
def draw_contacts(result: xr.Dataset) -> Figure:
    """The echoes alone, which needs no traced ping: by SNR in one ping, and by ping in several."""
    figure, axes = style.panels()
    if result.attrs["pings"] == 1:
        axes.vlines(result.range_m, 0, result.peak_snr_db)
        axes.plot(result.range_m, result.peak_snr_db, **style.marker(0))
        axes.set_ylabel("Peak SNR (dB)")
    else:
        points = axes.scatter(result.range_m, result.ping, c=result.peak_snr_db, s=12)
        figure.colorbar(points, label="Peak SNR (dB)")
        axes.set(ylabel="Ping", ylim=(result.attrs["pings"] - 0.5, -0.5))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if "stretch" in result.dims:
        height = result.stretch_ping if result.attrs["pings"] > 1 else result.stretch_excess_db
        metres_per_s = result.attrs["sound_speed_m_s"] / 2
        ends = result.stretch_start_s * metres_per_s, result.stretch_stop_s * metres_per_s
        axes.legend(handles=[axes.hlines(height, *ends, **_STRETCH, label="Stretch")])
    if result.attrs["pings"] == 1:
        axes.set_ylim(0, None)
    axes.set(xlabel="Range (m)", xlim=(0, None), title=f"Contacts: {result.sizes['echo']}")
    return figure


@style.journal
def draw_tail(result: xr.Dataset) -> Figure:
    """How often cells outside echoes exceed their level, against the fitted tail and Rayleigh's."""
    return _alone(_tail, result, "exceedance")


@style.journal
def draw_echogram(result: xr.Dataset) -> Figure:
    """All pings against range, with the contacts."""
    return _alone(_echogram, result, "echogram_db")


@style.journal
def draw_range_bearing(result: xr.Dataset) -> Figure:
    """The beams of one ping against range, with the contacts."""
    return _alone(_range_bearing, result, "beams_db")


def _alone(draw: Callable[[Axes, xr.Dataset], None], result: xr.Dataset, name: str) -> Figure:
    _need(result, name)
    figure, axes = style.panels()
    draw(axes, result)
    return figure


def _need(result: xr.Dataset, name: str) -> None:
    if name not in result:
        raise InputError(
            f"the result has no {name}: give detect a trace_ping. An echogram also needs several "
            "pings, and a range–bearing picture several beams"
        )


def _ping(axes: Axes, result: xr.Dataset) -> None:
    axes.plot(result.time_s, result.level_db, color=style.GREY, linewidth=0.5, label="Cells")
    background = result.background_db.where(result.level_db.notnull())
    axes.plot(result.time_s, background, **style.line(0), label="Background")
    title = "Ping {trace_ping}".format(**result.attrs)
    echoes = _in_traced_ping(result)
    if "beams_db" in result:
        bearing_deg = result.beam_bearing_deg.values[result.attrs["trace_beam"]]
        echoes = _having(echoes, "bearing_deg", bearing_deg)
        title += f" at {bearing_deg:g}°"
    elif "channel" in result:
        echoes = _having(echoes, "channel", result.attrs["trace_beam"])
        title += ", channel {trace_beam}".format(**result.attrs)
    spans = np.column_stack([echoes.start_s, echoes.stop_s - echoes.start_s])
    colour, across = style.COLOURS[1], axes.get_xaxis_transform()
    axes.broken_barh(spans.tolist(), (0, 1), transform=across, color=colour, alpha=0.25, lw=0.5)
    look: dict[str, Any] = style.marker(1) | {"marker": "v", "transform": across, "clip_on": False}
    axes.plot(echoes.peak_s, np.full(len(spans), 0.97), **look, label="Echo")
    if echoes.sizes.get("stretch"):
        ends = echoes.stretch_level_db, echoes.stretch_start_s, echoes.stretch_stop_s
        axes.hlines(*ends, **_STRETCH, label="Stretch")
    axes.set(xlabel="Time (s)", ylabel="Level (dB)")
    axes.margins(x=0, y=0.1)
    if background.count():
        axes.set_ylim(bottom=float(background.min()) - 20)
    metres_per_s = result.attrs["sound_speed_m_s"] / 2
    ranges = axes.secondary_xaxis(
        "top", functions=(lambda t: t * metres_per_s, lambda r: r / metres_per_s)
    )
    ranges.set_xlabel("Range (m)")
    rule = "Pfa {pfa:g}" if result.attrs["pfa"] > 0 else "threshold {threshold:g}"
    axes.set_title(f"{title}, {{detector}}, {rule}".format(**result.attrs), parse_math=False)
    axes.legend(loc="lower left", ncols=4, frameon=True, edgecolor="none", framealpha=1)


def _tail(axes: Axes, result: xr.Dataset) -> None:
    over_db, seen = result.over_level_db, result.exceedance.where(result.exceedance > 0)
    fitted = result.fitted_exceedance.attrs["family"]
    if fitted != "Rayleigh":
        fitted += f", shape {result.fitted_exceedance.attrs['shape']:.2g}"
    axes.plot(over_db, seen, ".", color=style.GREY, markersize=3, label="Cells")
    axes.plot(over_db, result.fitted_exceedance, **style.line(0), label="Fitted")
    axes.plot(over_db, np.exp(-(10 ** (over_db / 10))), **style.line(3), label="Rayleigh")
    last_db = over_db.where(result.fitted_exceedance > 1e-7).max().fillna(15)
    axes.set(yscale="log", ylim=(1e-7, 1.5), xlim=(-5, float(last_db) + 5))
    axes.set(xlabel="Power over the level (dB)", ylabel="Share of cells above")
    axes.set_title(f"Clutter: {fitted}")
    axes.legend(loc="lower left", handlelength=1.5)


def _echogram(axes: Axes, result: xr.Dataset) -> None:
    _picture(axes, result, result.echogram_db, result, "ping")
    axes.set(xlabel="Ping", title="Echogram, with the contacts")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _range_bearing(axes: Axes, result: xr.Dataset) -> None:
    # A fan across north is drawn in one piece: the axis begins after the widest gap.
    bearings = np.sort(result.beam_bearing_deg.values)
    gaps = np.diff(bearings, prepend=bearings[-1] - 360)
    first = bearings[np.argmax(gaps > 0.99 * gaps.max())]
    names = [name for name in result.variables if str(name).endswith("bearing_deg")]
    turned = result.assign({name: first + (result[name].variable - first) % 360 for name in names})
    beams = turned.beams_db.sortby("beam_bearing_deg")
    _picture(axes, result, beams, _in_traced_ping(turned), "bearing_deg")
    if first > bearings[0]:
        axes.xaxis.set_major_formatter(lambda degrees, _: f"{degrees % 360:g}")
    axes.set(
        xlabel="Bearing (°)", title="Ping {trace_ping}, with its contacts".format(**result.attrs)
    )


def _picture(
    axes: Axes, result: xr.Dataset, image: xr.DataArray, echoes: xr.Dataset, across: str
) -> None:
    metres_per_s = result.attrs["sound_speed_m_s"] / 2
    low, high = np.nanpercentile(image, [5, 99.9]) if image.count() else (0, 1)
    ranges_m = image.picture_time_s * metres_per_s
    limits: dict[str, Any] = {"vmin": low, "vmax": max(high, low + 20)}
    mesh = axes.pcolormesh(image[image.dims[0]], ranges_m, image.T, rasterized=True, **limits)
    look: dict[str, Any] = _CONTACT | ({"s": 5, "lw": 0.4} if echoes.sizes["echo"] > 100 else {})
    axes.scatter(echoes[across], echoes.peak_s * metres_per_s, **look)
    if echoes.sizes.get("stretch"):
        ends = echoes.stretch_start_s * metres_per_s, echoes.stretch_stop_s * metres_per_s
        axes.vlines(echoes[f"stretch_{across}"], *ends, colors=look["edgecolors"], lw=look["lw"])
    axes.set_ylabel("Range (m)")
    axes.figure.colorbar(mesh, ax=axes, label="Level (dB)", pad=0.02)


def _in_traced_ping(result: xr.Dataset) -> xr.Dataset:
    return _having(result, "ping", result.attrs["trace_ping"])


def _having(result: xr.Dataset, name: str, value: float) -> xr.Dataset:
    """Only the echoes and stretches whose `name` has this value."""
    columns = [result[each] for each in (name, f"stretch_{name}") if each in result]
    return result.isel({column.dims[0]: column.values == value for column in columns})


_PICTURES = {"echogram_db": _echogram, "beams_db": _range_bearing}
