"""Thresholds beyond the paper's: for real normalizers, and for the SST test's changing bias."""

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.page._labels import PD, PFA, plain_ticks
from pingfield.io.netcdf import parameters_of

_BAND = (0.7, 1.2)


@figure("extras/page_calibration")
def calibration(page_calibration: xr.Dataset, page_calibration_rare: xr.Dataset) -> Figure:
    """The simulated false-alarm probability behind real normalizers over the one requested, with
    95% intervals. Above are the paper's thresholds, which take the background as known; below are
    the calibrated ones, on a finer scale. Titles give the design SNR and the requested Pfa. The
    band runs from 0.7 to 1.2, and the normalizers' points are set slightly apart."""
    studies = [
        data.isel(design_snr_db=i)
        for data in (page_calibration, page_calibration_rare)
        for i in range(data.sizes["design_snr_db"])
    ]
    layout = {"sharex": True, "sharey": "row", "squeeze": False}
    fig, grid = style.panels(2, len(studies), wide=True, height_in=4.2, **layout)
    for (paper, calibrated), data in zip(grid.T, studies, strict=True):
        _ratios(paper, data.sel(rule="paper"))
        _ratios(calibrated, data.sel(rule="calibrated"))
        calibrated.set_xlabel("Auxiliary cells M")
    titles = [f"{float(data.design_snr_db):g} dB, Pfa {data.requested_pfa:g}" for data in studies]
    style.lettered(grid.flat, 2 * titles)
    cells = sorted({2 * int(window) for data in studies for window in data.window})
    grid[0, 0].set(xscale="log", yscale="log", ylabel="Paper's threshold:\ndelivered / requested")
    grid[0, 0].set_xticks(cells[:: len(cells) // 6 + 1], map(str, cells[:: len(cells) // 6 + 1]))
    grid[0, 0].set_xticks([], minor=True)
    plain_ticks(grid[0, 0].yaxis, (1, 2, 5))
    grid[1, 0].set_ylabel("Calibrated threshold:\ndelivered / requested")
    fig.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    sizes = [
        "Pfa {pfa:g}: {pings:,} pings of {samples:,} samples.".format(**parameters_of(data))
        for data in (page_calibration, page_calibration_rare)
    ]
    style.state_values(fig, " ".join(sizes))
    return fig


def _ratios(axes: Axes, data: xr.Dataset) -> None:
    axes.axhspan(*_BAND, color="0.92", linewidth=0)
    axes.axhline(1, color=style.GREY, linewidth=0.6, linestyle="-")
    ratios = data / data.requested_pfa
    for i, kind in enumerate(data.kind.to_numpy()):
        cells = 2 * data.window * 1.1 ** (i - (data.sizes["kind"] - 1) / 2)  # Set apart.
        label = kind.replace("_", " ").capitalize()
        style.points(axes, cells, ratios.isel(kind=i), "delivered_pfa", i, label=label)


@figure("extras/page_exact_sst")
def exact_sst(page_exact_sst: xr.Dataset) -> Figure:
    """The SST-Page test with the paper's threshold, which is that of its weakest signal, and with
    the exact threshold for its sequence of biases. The later the design SNR meets its floor, the
    more the bound gives away, in (a) the threshold, (b) false alarms and (c) the detection of an
    echo at the end of the ping. Points are simulated, with 95% intervals."""
    data = page_exact_sst.sortby("floor_sample")
    fig, row = style.panels(1, 3, wide=True, height_in=2.7)
    for i, (rule, label) in enumerate({"bound": "Weakest-signal bound", "exact": "Exact"}.items()):
        own = data.sel(rule=rule)
        for axes, name in zip(row, ("threshold", "delivered_pfa", "pd"), strict=True):
            axes.plot(own.floor_sample, own[name], label=label, **style.line(i))
        if "simulated_pfa" in own:
            style.points(row[1], own.floor_sample, own, "simulated_pfa", i)
    for axes, label in zip(row, ("Threshold on the Page statistic", PFA, PD), strict=True):
        axes.set(xlabel="Sample at which the floor starts", ylabel=label)
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    echo = f"Last {data.duration} samples, SNR {data.snr_db:g} dB"
    style.lettered(row, ("", f"Requested: {data.requested_pfa:g}", echo))
    values = "Floor {design_snr_db:g} dB; pings of {samples:,} samples."
    style.state_values(fig, values.format(**parameters_of(data)))
    fig.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return fig
