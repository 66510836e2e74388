"""The Pfa that CFAR normalizers deliver, at the paper's threshold and at the calibrated one."""

from functools import partial
from itertools import islice, product
from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.active.bias import page_bias
from pingfield.active.calibration import NARROWEST_WINDOW, calibrated_threshold
from pingfield.active.normalizers import Kind, Normalizer
from pingfield.active.page_theory import MIN_THRESHOLD
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import decibels, numbers, widest_interval
from pingfield.io.netcdf import parameters_of
from pingfield.settings import Several
from pingfield.studies._intervals import grid, labelled, proportion
from pingfield.studies.page._design import Design, DesignSnr, Pfa, Samples, page_threshold
from pingfield.studies.page._figures import plain_ticks
from pingfield.studies.page._pings import noise_pings
from pingfield.studies.page._screening import Screen

TARGET = "extras"

Window = Annotated[int, Field(ge=NARROWEST_WINDOW, le=100_000)]
# A lower Pfa takes more pings, so it is tried at one design SNR.
PARAMETER_SETS = {"page_calibration_rare": {"design_snr_db": (10,), "pfa": 1e-3, "pings": 300_000}}
QUICK_PRESET = {
    "page_calibration": {
        "window": [25, 100],
        "pfa": 0.1,
        "samples": 1000,
        "pings": 1000,
        "design_snr_db": [3, 10],
    },
    "page_calibration_rare": {"pfa": 0.01, "samples": 1000, "pings": 3000},
}
_BAND = (0.7, 1.2)


class Parameters(Design):
    kind: Several[Kind] = ("trimmed_mean", "cell_averaging", "order_statistic")
    """The normalizers."""
    window: Several[Window] = Field((25, 50, 100, 200), max_length=100)
    """Auxiliary cells on each side of the test cell."""
    guard: int = Field(10, ge=0, le=100_000)
    """Cells left out between the test cell and each window."""
    design_snr_db: Several[DesignSnr] = Field((3, 10, 15), max_length=100)
    """The SNR that a Page test is tuned to; for SST, its floor."""
    pfa: Pfa = 0.01
    """Chance of one or more false alarms in a ping."""
    samples: Samples = 3000
    """Samples in a ping."""
    pings: int = Field(60_000, ge=1, le=10**8)
    """Pings of noise, which all cases share."""

    @model_validator(mode="after")
    def _has_thresholds(self) -> Self:
        shortest = Normalizer(window=max(self.window), guard=self.guard).shortest_ping
        if self.samples < shortest:
            raise ValueError(f"samples must be at least {shortest} for this window and guard")
        bias = page_bias(max(self.design_snr_db), self.bias)
        if page_threshold(self.pfa, self.samples, bias) == MIN_THRESHOLD:
            raise ValueError("pfa is out of reach: the highest design_snr_db's bias gives less")
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    pfa, samples = parameters.pfa, parameters.samples
    biases = [page_bias(design_db, parameters.bias) for design_db in parameters.design_snr_db]
    normalizers = [
        Normalizer(kind=kind, window=window, guard=parameters.guard)
        for kind, window in product(parameters.kind, parameters.window)
    ]
    calibrated = partial(calibrated_threshold, pfa, samples, unchecked=True)
    thresholds = np.array(
        [
            [[page_threshold(pfa, samples, b) for b in biases] for _ in normalizers],
            [[calibrated(b, each) for b in biases] for each in normalizers],
        ]
    )
    alarms = np.zeros(thresholds.shape, int)
    screen, floors = Screen(normalizers, samples), thresholds.min(axis=0)
    batches = noise_pings(seed, parameters.pings, samples)
    while several := list(islice(batches, 8)):
        highest = screen.highest(np.concatenate(several), biases, floors)
        alarms += (highest >= thresholds[..., None]).sum(axis=-1)

    coords = {"rule": ["paper", "calibrated"]} | grid(parameters, "kind", "window", "design_snr_db")
    shape = [len(values) for values in coords.values()]
    return xr.Dataset(
        proportion("delivered_pfa", labelled(alarms.reshape(shape), coords), parameters.pings)
        | {"threshold": labelled(thresholds.reshape(shape), coords)},
        attrs={"requested_pfa": pfa, "pings": parameters.pings},
    )


@figure("extras/page_calibration")
def calibration(page_calibration: xr.Dataset, page_calibration_rare: xr.Dataset) -> style.Figure:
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
    style.legend_below(fig, 3)
    sizes = [
        "Pfa {pfa:g}: {pings:,} pings of {samples:,} samples.".format(**parameters_of(data))
        for data in (page_calibration, page_calibration_rare)
    ]
    style.state_values(fig, " ".join(sizes))
    return fig


@table("calibration", reads=["delivered_pfa"])
def delivered_pfa(page_calibration: xr.Dataset, page_calibration_rare: xr.Dataset) -> Rows:
    windows = (f"M = {2 * window}" for window in page_calibration.window.values)
    yield "Pfa", "Design SNR", "Threshold", *windows, "Widest 95% interval"
    for data in page_calibration, page_calibration_rare:
        for snr_db, rule in product(data.design_snr_db.values, data.rule.values):
            row = data.sel(design_snr_db=snr_db, rule=rule) / data.requested_pfa
            ratio, decimals = row.delivered_pfa, 1 if rule == "paper" else 2
            ends = (numbers(end, decimals) for end in (ratio.min("kind"), ratio.max("kind")))
            ranges = map("–".join, zip(*ends, strict=True))
            widest = widest_interval(row, "delivered_pfa", decimals)
            yield f"{data.requested_pfa:g}", *decibels(snr_db), rule, *ranges, widest


def _ratios(axes: style.Axes, data: xr.Dataset) -> None:
    axes.axhspan(*_BAND, color="0.92", linewidth=0)
    axes.axhline(1, color=style.GREY, linewidth=0.6, linestyle="-")
    ratios = data / data.requested_pfa
    for i, kind in enumerate(data.kind.to_numpy()):
        cells = 2 * data.window * 1.1 ** (i - (data.sizes["kind"] - 1) / 2)  # Set apart.
        label = kind.replace("_", " ").capitalize()
        style.points(axes, cells, ratios.isel(kind=i), "delivered_pfa", i, label=label)
