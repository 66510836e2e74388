"""Figures 4 to 9: the theory as curves, and the real detectors as points."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.page._labels import (
    DETECTORS,
    PD,
    PFA,
    bias_name,
    counted,
    plain_ticks,
)
from pingfield.io.netcdf import parameters_of

_FEWEST_ALARMS = 4  # Expected, not counted: to choose by the count would favour lucky points.
_FILTER: dict[str, Any] = {"color": style.GREY, "linestyle": "-", "linewidth": 2.2, "zorder": 1}


@figure("page/fig04")
def matched_filter_thresholds(page_thresholds: xr.Dataset) -> Figure:
    """The matched filter's threshold against the false-alarm probability of a ping of n samples,
    for a known background (22) and for cell averaging over M cells (23). Points place each
    threshold at the false-alarm rate that it gave in simulation, with 95% intervals."""
    data = page_thresholds.sortby(["pfa", "samples"])
    lengths = _nearest(data.samples, np.geomspace(data.samples.min(), data.samples.max(), 3))
    fig, grid = style.panels(1, len(lengths), wide=True, sharey=True, squeeze=False)
    for axes, length in zip(grid[0], lengths, strict=True):
        ping = data.isel(samples=length)
        _threshold_curve(axes, ping, "matched_filter", 0, "Known background")
        for i, cells in enumerate(ping.cells.to_numpy()):
            _threshold_curve(axes, ping.isel(cells=i), "cell_averaging", i + 1, f"M = {cells}")
        axes.set_xlabel(PFA)
    style.lettered(grid[0], (f"n = {samples:,}" for samples in data.samples.values[lengths]))
    grid[0, 0].set(ylabel="Threshold on normalized power", yscale="log")
    plain_ticks(grid[0, 0].yaxis, (1, 1.5, 2, 3, 5, 7))
    _legend(fig, grid[0, 0], 4)
    return fig


@figure("page/fig05")
def page_thresholds_by_length(page_thresholds: xr.Dataset) -> Figure:
    """The Page test's threshold against the false-alarm probability of a ping of n samples, for a
    known background. Points place each threshold at the false-alarm rate that it gave in
    simulation, with 95% intervals."""
    data = page_thresholds.sortby("pfa")
    fig, axes = style.panels()
    for i, samples in enumerate(data.samples.to_numpy()):
        _threshold_curve(axes, data.isel(samples=i), "page", i, f"n = {samples:,}")
    title = f"Design SNR {data.design_snr_db:g} dB, bias {data.bias:.3g}"
    axes.set(title=title, xlabel=PFA, ylabel="Threshold on the Page statistic", ylim=(0, None))
    style.state_values(fig, f"{title}.")
    _legend(fig, axes, 3)
    return fig


@figure("page/fig06")
def stopping_time(page_stopping: xr.Dataset) -> Figure:
    """When the first false alarm comes, for detectors set to the same false-alarm probability per
    ping. The SST test uses the Page test's threshold, and its design SNR meets the floor at the
    vertical line. Points are simulated, with 95% intervals; for the PMF each is the mean over the
    bin that its horizontal bar spans. They appear where four alarms or more are expected."""
    rows = page_stopping.sizes["pfa"]
    fig, grid = style.panels(rows, 2, wide=True, height_in=0.6 + 2 * rows, squeeze=False)
    for row, pair in enumerate(grid):
        data = page_stopping.isel(pfa=row)
        for axes, name in zip(pair, ("pmf", "cdf"), strict=True):
            for i, detector in enumerate(data.detector.values):
                own = data.sel(detector=detector)
                axes.plot(own.sample, own[name], label=DETECTORS[detector], **style.line(i))
                if "bin_end" in own.dims:
                    _binned_points(axes, own, name, i)
            _mark_floor(axes, data.floor_sample, data.sample)
            top = float(data[name].max())
            limits = (top * 1e-4, top * 10) if name == "pmf" else (top * 1e-7, top * 3)
            axes.set(xscale="log", yscale="log", ylim=limits, xlabel="Sample")
            axes.set(ylabel=f"{name.upper()} of the stopping time")
    style.lettered(
        grid.flat, (f"Pfa {pfa:g} per ping" for pfa in page_stopping.pfa.values.repeat(2))
    )
    _legend(fig, grid[0, 0], 3)
    used = parameters_of(page_stopping)
    floor = f"Floor {used['design_snr_db']:g} dB from sample {used['floor_sample']:,}"
    style.state_values(fig, f"{floor}; n = {used['samples']:,}; {bias_name(used)}.")
    return fig


@figure("page/fig07")
def pd_against_duration(page_detection: xr.Dataset) -> Figure:
    """The Page test's probability of detecting a steady echo, against its length, with the steady
    state and latent detections included. The matched filter is shown for comparison. Points are
    simulated, with 95% intervals."""
    data = page_detection.sortby(["duration", "snr_db"])
    data = data.isel(design_snr_db=_nearest(data.design_snr_db, [10])[0])
    fig, axes = style.panels(height_in=3.2)
    for i, index in enumerate(_nearest(data.snr_db, [2, 4, 6, 8, 10])):
        echo = data.isel(snr_db=index)
        _pd_curve(axes, echo, "duration", i, f"Page, {float(echo.snr_db):g} dB")
    echo = data.isel(snr_db=_nearest(data.snr_db, [float(data.design_snr_db)])[0])
    _filter_curve(axes, echo, "duration", f"Matched filter, {float(echo.snr_db):g} dB")
    title = f"Design SNR {float(data.design_snr_db):g} dB"
    axes.set(title=title, xscale="log", ylabel=PD)
    axes.set_xlabel("Echo duration (samples)")
    plain_ticks(axes.xaxis, (1, 2, 5))
    _legend(fig, axes, 2, "Detector and echo SNR")
    _state_test(fig, data, f"{title}; matched filter at an SNR of {float(echo.snr_db):g} dB")
    return fig


@figure("page/fig08")
def pd_against_snr(page_detection: xr.Dataset) -> Figure:
    """The probability of detecting a short, steady echo against its SNR, for Page tests tuned to
    several design SNRs and for the matched filter. Points are simulated, with 95% intervals."""
    data = page_detection.sortby("snr_db")
    data = data.isel(duration=_nearest(data.duration, [5])[0])
    fig, axes = style.panels(height_in=3.2)
    for i, design_db in enumerate(data.design_snr_db.to_numpy()):
        _pd_curve(axes, data.isel(design_snr_db=i), "snr_db", i, f"Page, design {design_db:g} dB")
    _filter_curve(axes, data, "snr_db", "Matched filter")
    title = f"Echo of {counted(int(data.duration), 'sample')}"
    axes.set(title=title, xlabel="Echo SNR (dB)", ylabel=PD)
    _legend(fig, axes, 2)
    _state_test(fig, data, title)
    return fig


@figure("page/fig09")
def pd_against_range(page_range: xr.Dataset) -> Figure:
    """The probability of detecting a short, steady echo against its range. (a) The SST-Page test,
    whose design SNR meets the floor at the vertical line. Points are simulated, with 95% intervals
    and a bias that changes within the echo. (b) The matched filter, for which range does not
    matter at a given SNR."""
    data, used = page_range.sortby("range_m"), parameters_of(page_range)
    fig, (tuned, fixed) = style.panels(1, 2, wide=True, height_in=2.9, sharex=True, sharey=True)
    for i, snr_db in enumerate(data.snr_db.to_numpy()):
        echo = data.isel(snr_db=i)
        _pd_curve(tuned, echo, "range_m", i, f"{snr_db:g} dB")
        fixed.axhline(float(echo.matched_filter_pd), **style.line(i))
    floor_m = used["floor_sample"] * used["two_way_speed_m_s"] / used["sample_rate_hz"]
    _mark_floor(tuned, floor_m, data.range_m)
    tuned.set(xscale="log", xlabel="Range (m)", ylabel=PD, ylim=(-0.03, 1.03))
    fixed.set_xlabel("Range (m)")
    plain_ticks(tuned.xaxis, (1, 3))
    style.lettered((tuned, fixed), (DETECTORS["sst_page"], DETECTORS["matched_filter"]))
    _legend(fig, tuned, 6, f"SNR of an echo of {counted(data.duration, 'sample')}")
    _state_test(fig, data, f"Floor {data.design_snr_db:g} dB from {floor_m:g} m")
    return fig


def _state_test(fig: Figure, data: xr.Dataset, first: str) -> None:
    used = parameters_of(data)
    pfa = f"Pfa {used['pfa']:g} in {used['samples']:,} samples"
    style.state_values(fig, f"{first}; {pfa}; {bias_name(used)}.")


def _mark_floor(axes: Axes, place: float, shown: xr.DataArray) -> None:
    if shown[0] <= place <= shown[-1]:
        axes.axvline(place, color=style.GREY, linewidth=0.6, linestyle="-", zorder=1)
        look: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "size": 7, "color": "0.3"}
        axes.annotate("Floor", (place, 0.3), (3, 0), textcoords="offset points", **look)


def _nearest(values: xr.DataArray, wanted: Iterable[float]) -> list[int]:
    """The places of the values nearest those wanted, each once."""
    return sorted({int(np.abs(values.to_numpy() - each).argmin()) for each in wanted})


def _threshold_curve(axes: Axes, data: xr.Dataset, detector: str, series: int, label: str) -> None:
    thresholds, name = data[f"{detector}_threshold"], f"{detector}_pfa"
    axes.semilogx(data.pfa, thresholds, label=label, **style.line(series))
    if name in data:
        data = data.isel(pfa=data.pfa * data.simulated_pings >= _FEWEST_ALARMS)
        bars = [data[name] - data[f"{name}_low"], data[f"{name}_high"] - data[name]]
        look: dict[str, Any] = style.marker(series) | {"elinewidth": 0.7}
        axes.errorbar(data[name], data[f"{detector}_threshold"], xerr=bars, **look)


def _binned_points(axes: Axes, data: xr.Dataset, name: str, series: int) -> None:
    """The detectors' points are set slightly apart, so that their bars do not hide each other."""
    ends = data.bin_end.to_numpy()
    starts, apart = np.append(0, ends[:-1]) + 1, 1.08 ** (series - 1)
    places, look = ends * apart, {}
    expected = data.pings * data.cdf.to_numpy()[ends - 1]
    seen = (np.diff(expected, prepend=0) if name == "pmf" else expected) >= _FEWEST_ALARMS
    if name == "pmf":
        places = np.sqrt(starts * ends) * apart
        look = {"xerr": np.maximum([places - starts, ends - places], 0)[:, seen]}
    style.points(axes, places[seen], data.isel(bin_end=seen), f"simulated_{name}", series, **look)


def _pd_curve(axes: Axes, data: xr.Dataset, along: str, series: int, label: str) -> None:
    axes.plot(data[along], data.pd, label=label, **style.line(series))
    if "simulated_pd" in data:
        style.points(axes, data[along], data, "simulated_pd", series, markersize=2.6)


def _filter_curve(axes: Axes, data: xr.Dataset, along: str, label: str) -> None:
    axes.plot(data[along], data.matched_filter_pd, label=label, **_FILTER)
    if (name := "simulated_matched_filter_pd") in data:
        style.points(axes, data[along], data, name, color="0.3", marker="x", markersize=3)


def _legend(fig: Figure, axes: Axes, columns: int, title: str | None = None) -> None:
    """Below the axes. A numbered series shows its curve and its symbol together."""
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
