"""Labels, curves and marks that the figures of the Page test share."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from pingfield.figures import style
from pingfield.io.netcdf import parameters_of

PD = "Detection probability"
PFA = "False-alarm probability per ping"
DETECTORS = {
    "matched_filter": "Matched filter",
    "page": "Page",
    "ah_page": "AH-Page",
    "sst_page": "SST-Page",
    "likelihood_page": "Page, log-likelihood",
    "mapped_page": "Page on mapped clutter",
}
FLUCTUATIONS = {"steady": "steady", "per_ping": "fading per ping", "per_cell": "fading per sample"}
FEWEST_ALARMS = 4  # Expected, not counted: to choose by the count would favour lucky points.
TRACE: dict[str, Any] = {"color": style.COLOURS[0], "linestyle": "-", "linewidth": 0.4}
ABOVE: dict[str, Any] = {
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
    "borderaxespad": 0,
    "columnspacing": 1,
    "handlelength": 1.8,
}


def bias_name(parameters: dict[str, Any]) -> str:
    named = {"optimal": "the optimal bias", "dyson": "Dyson's bias"}
    return named.get(parameters["bias"], f"bias {parameters['bias']}")


def clutter_name(k_shape: float) -> str:
    return "Rayleigh" if k_shape == np.inf else f"K clutter of shape {k_shape:g}"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def plain_ticks(axis: Any, multiples: tuple[float, ...]) -> None:
    """Label a logarithmic axis with plain numbers."""
    from matplotlib.ticker import LogLocator

    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter("")


def state_design(fig: style.Figure, data: xr.Dataset, first: str) -> None:
    used = parameters_of(data)
    pfa = f"Pfa {used['pfa']:g} in {used['samples']:,} samples"
    style.state_values(fig, f"{first}; {pfa}; {bias_name(used)}.")


def mark_floor(axes: style.Axes, place: float, shown: xr.DataArray) -> None:
    if shown[0] <= place <= shown[-1]:
        axes.axvline(place, color=style.GREY, linewidth=0.6, linestyle="-", zorder=1)
        look: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "size": 7, "color": "0.3"}
        axes.annotate("Floor", (place, 0.3), (3, 0), textcoords="offset points", **look)


def nearest(values: xr.DataArray, wanted: Iterable[float]) -> list[int]:
    """The places of the values nearest those wanted, each once."""
    return sorted({int(np.abs(values.to_numpy() - each).argmin()) for each in wanted})


def draw_pd(axes: style.Axes, data: xr.Dataset, along: str, series: int, label: str) -> None:
    axes.plot(data[along], data.pd, label=label, **style.line(series))
    if "simulated_pd" in data:
        style.points(axes, data[along], data, "simulated_pd", series, markersize=2.6)


def series_legend(
    fig: style.Figure, axes: style.Axes, columns: int, title: str | None = None
) -> None:
    """Below the axes. A numbered series shows its curve and its symbol together."""
    from matplotlib.lines import Line2D

    handles, labels = axes.get_legend_handles_labels()
    entries = [
        Line2D([], [], **(style.marker(i) | style.line(i)))
        if isinstance(handle, Line2D) and handle.get_color() != style.GREY and axes.containers
        else handle
        for i, handle in enumerate(handles)
    ]
    fig.legend(
        entries, labels, loc="outside lower center", ncols=columns, title=title, columnspacing=1
    )


def thresholds_text(data: xr.Dataset) -> str:
    return f"h₀ = {data.threshold:.3g} and h₁ = {data.end_threshold:.3g}"


def mark_thresholds(axes: style.Axes, data: xr.Dataset) -> None:
    levels = [data.threshold, data.threshold + data.end_threshold]
    for level in levels:
        axes.axhline(level, color=style.GREY, linestyle=":", linewidth=0.7, zorder=1)
    right = axes.secondary_yaxis("right")
    right.set_yticks(levels, ["$h_0$", "$h_0+h_1$"])
    right.spines["right"].set_visible(False)


def draw_estimates(
    axes: style.Axes, x: xr.DataArray, data: xr.Dataset, name: str, series: int, **look: object
) -> None:
    order = np.argsort(x.values)
    data = data.isel({x.dims[0]: order})
    style.points(axes, x[order], data, name, series, **(style.line(series) | look))


def draw_band(axes: style.Axes, data: xr.Dataset, along: str, name: str, series: int) -> None:
    """A Monte Carlo result, with its interval as a band."""
    look: dict[str, Any] = style.marker(series) | style.line(series) | {"markersize": 2.6}
    axes.plot(data[along], data[name], **look)
    low, high = data[f"{name}_low"], data[f"{name}_high"]
    if len(low) > 1:
        axes.fill_between(data[along], low, high, color=look["color"], alpha=0.2, linewidth=0)
    else:
        axes.vlines(data[along], low, high, color=look["color"], linewidth=0.7)
