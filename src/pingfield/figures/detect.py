"""The figure of `pingfield detect`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pingfield.figures import style


@style.journal
def draw_echoes(result: xr.Dataset) -> Figure:
    """One ping with its background and echoes and, if there are more pings, all their echoes.

    `result` is what `pingfield.detect` returns when it is given a `trace_ping`.
    """
    several = result.attrs["pings"] > 1
    figure, axes = style.panels(1 + several, wide=True, height_in=2.8 + 1.9 * several, sharex=True)
    top, bottom = np.atleast_1d(axes)[[0, -1]]
    _draw_ping(top, result)
    if several:
        _draw_all(bottom, result)
    bottom.set(xlabel="Time (s)", xlim=(0, result.attrs["cells"] / result.attrs["cell_rate_hz"]))
    metres_per_s = result.attrs["sound_speed_m_s"] / 2
    ranges = top.secondary_xaxis("top", (lambda t: t * metres_per_s, lambda r: r / metres_per_s))
    ranges.set_xlabel("Range (m)")
    title = "Ping {trace_ping}, {detector}, Pfa {pfa:g}".format(**result.attrs)
    figure.legend(loc="outside lower center", ncols=3, title=title)
    figure.set_layout_engine("constrained", w_pad=0.12)
    return figure


def _draw_ping(axes: Axes, result: xr.Dataset) -> None:
    axes.plot(result.time_s, result.level_db, color=style.GREY, linewidth=0.5, label="Cells")
    axes.plot(result.time_s, result.background_db, **style.line(0), label="Background")
    echoes = result.isel(echo=result.ping.values == result.attrs["trace_ping"])
    spans = np.column_stack([echoes.start_s, echoes.stop_s - echoes.start_s])
    colour, across = style.COLOURS[1], axes.get_xaxis_transform()
    axes.broken_barh(spans.tolist(), (0, 1), transform=across, color=colour, alpha=0.25, lw=0.5)
    look: dict[str, Any] = style.marker(1) | {"marker": "v", "transform": across, "clip_on": False}
    axes.plot(echoes.peak_s, np.full(len(spans), 0.97), **look, label="Echo")
    axes.set_ylabel("Matched-filter output (dB)")
    axes.margins(y=0.1)
    if result.background_db.count():
        axes.set_ylim(bottom=float(result.background_db.min()) - 15)


def _draw_all(axes: Axes, result: xr.Dataset) -> None:
    dots = axes.scatter(
        result.start_s, result.ping, 8, result.peak_snr_db, cmap="cividis_r", rasterized=True
    )
    axes.set(ylabel="Ping", ylim=(result.attrs["pings"] - 0.5, -0.5))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    if result.sizes["echo"]:
        axes.figure.colorbar(dots, ax=axes, label="Peak SNR (dB)", pad=0.01)
