"""Thresholds against Pfa for the matched filter and the Page test (Figures 4 and 5)."""

from typing import Annotated

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import contract, matched_filter_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import MatchedFilter
from pingfield.active.normalizers import Normalizer
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.page._design import (
    NEVER,
    Design,
    DesignSnr,
    Pfa,
    Pings,
    Samples,
    page_threshold,
)
from pingfield.studies.page._figures import FEWEST_ALARMS, PFA, nearest, plain_ticks, series_legend
from pingfield.studies.page._pings import noise_pings

CHECKED = "page_threshold", "cell_averaging_threshold", "page_pfa"
QUICK_PRESET = {"page_thresholds": {"pings": 300}}


class Parameters(Design):
    samples: Several[Samples] = assumed((100, 1000, 10_000), max_length=100)
    """Samples in a ping."""
    pfa: Several[Pfa] = Field(tuple(10.0 ** np.arange(-8, 0)), max_length=200)
    """Chance of one or more false alarms in a ping."""
    cells: Several[Annotated[int, Field(ge=2, le=10_000, multiple_of=2)]] = assumed(
        (20, 40, 100), max_length=20
    )
    """M, the auxiliary cells of the cell-averaging normalizer on both sides together."""
    design_snr_db: DesignSnr = 10.0
    """The SNR that a Page test is tuned to; for SST, its floor."""
    pings: Pings = 3000
    """Simulated pings of the greatest length, cut up for the others; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    coords = grid(parameters, "cells", "samples", "pfa")
    cells, samples, pfa = np.ix_(*coords.values())
    bias = page_bias(parameters.design_snr_db, parameters.bias)
    page = [[page_threshold(p, n, bias) for p in parameters.pfa] for n in parameters.samples]
    ideal = matched_filter_theory.threshold(pfa, samples)[0]
    averaging = matched_filter_theory.threshold(pfa, samples, cells)
    data = xr.Dataset(
        {
            "page_threshold": labelled(page, coords, "samples", "pfa"),
            "matched_filter_threshold": labelled(ideal, coords, "samples", "pfa"),
            "cell_averaging_threshold": labelled(averaging, coords),
        },
        attrs={"design_snr_db": parameters.design_snr_db, "bias": bias},
    )
    if not parameters.pings:
        return data
    alarms = _count_alarms(parameters, seed, bias, np.array([page, ideal, *averaging]))
    pings = parameters.pings * (max(parameters.samples) // data.samples)
    return data.assign(
        {"simulated_pings": pings}
        | proportion("page_pfa", data.page_threshold.copy(data=alarms[0]), pings)
        | proportion("matched_filter_pfa", data.page_threshold.copy(data=alarms[1]), pings)
        | proportion("cell_averaging_pfa", labelled(alarms[2:], coords), pings)
    )


def _count_alarms(
    parameters: Parameters, seed: int, bias: float, thresholds: np.ndarray
) -> np.ndarray:
    """Pings with an alarm, for `thresholds` of shape (detector, samples, pfa)."""
    # As in (23), every cell has all M auxiliary cells: the pings are cut from longer ones.
    normalizers = [Normalizer(kind="cell_averaging", window=m // 2) for m in parameters.cells]
    margin, longest = max(each.reach for each in normalizers), max(parameters.samples)
    matched_filter = MatchedFilter(threshold=NEVER)
    alarms = np.zeros(thresholds.shape, int)
    for noise in noise_pings(seed, parameters.pings, longest + 2 * margin):
        normalized = [noise, *(each.normalize(noise) for each in normalizers)]
        statistics = [matched_filter.statistic(x) for x in normalized]
        for row, samples in enumerate(parameters.samples):
            whole = np.s_[:, margin : margin + longest // samples * samples]
            highest = [contract.page(noise[whole].reshape(-1, samples), bias=bias).max(axis=1)]
            highest += [each[whole].reshape(-1, samples).max(axis=1) for each in statistics]
            alarms[:, row] += (np.array(highest)[:, None] >= thresholds[:, row, :, None]).sum(-1)
    return alarms


@figure("page/fig04")
def matched_filter_thresholds(page_thresholds: xr.Dataset) -> style.Figure:
    """The matched filter's threshold against the false-alarm probability of a ping of n samples,
    for a known background (22) and for cell averaging over M cells (23). Points place each
    threshold at the false-alarm rate that it gave in simulation, with 95% intervals."""
    data = page_thresholds.sortby(["pfa", "samples"])
    lengths = nearest(data.samples, np.geomspace(data.samples.min(), data.samples.max(), 3))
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
    series_legend(fig, grid[0, 0], 4)
    return fig


@figure("page/fig05")
def page_thresholds_by_length(page_thresholds: xr.Dataset) -> style.Figure:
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
    series_legend(fig, axes, 3)
    return fig


def _threshold_curve(
    axes: style.Axes, data: xr.Dataset, detector: str, series: int, label: str
) -> None:
    thresholds, name = data[f"{detector}_threshold"], f"{detector}_pfa"
    axes.semilogx(data.pfa, thresholds, label=label, **style.line(series))
    if name in data:
        data = data.isel(pfa=data.pfa * data.simulated_pings >= FEWEST_ALARMS)
        style.points(axes, data[f"{detector}_threshold"], data, name, series, horizontal=True)
