"""When the first false alarm comes, for the matched filter, Page and SST-Page (Figure 6)."""

import numpy as np
import xarray as xr
from pydantic import Field

from pingfield.active import contract, matched_filter_theory, page_theory
from pingfield.active.bias import page_bias
from pingfield.active.detectors import Detector, MatchedFilter, Page
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.io.netcdf import parameters_of
from pingfield.settings import Several, assumed
from pingfield.studies._intervals import labelled, proportion
from pingfield.studies.page._design import Pfa, Pings, Samples, SstDesign, page_threshold
from pingfield.studies.page._figures import (
    DETECTORS,
    FEWEST_ALARMS,
    bias_name,
    mark_floor,
    series_legend,
)
from pingfield.studies.page._pings import noise_pings

COMPARED = ["matched_filter", "page", "sst_page"]
_BINS_PER_DECADE = 3
CHECKED = "ping_pfa", "simulated_cdf"
QUICK_PRESET = {"page_stopping": {"pings": 1500}}


class Parameters(SstDesign):
    samples: int = Field(10_000, ge=1, le=1_000_000)
    """Samples in a ping."""
    pfa: Several[Pfa] = assumed((1e-3, 0.1), max_length=10)
    """Chance of a false alarm in a ping. Simulation reaches short ranges at the higher one."""
    floor_sample: Samples = 500
    """The sample at which the design SNR meets its floor."""
    pings: Pings = 25_000
    """Simulated pings for each point; 0 for none."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    samples, sample = parameters.samples, np.arange(1, parameters.samples + 1)
    tuned_db = parameters.tuned_snr_db(sample, parameters.floor_sample)
    biases = page_bias(tuned_db, parameters.bias)
    floor = parameters.floor_bias
    test = parameters.model_dump(include={"bias", "design_snr_db"})
    curves, detectors = [], []
    for pfa in parameters.pfa:
        crossing = float(matched_filter_theory.threshold(pfa, samples))
        h = page_threshold(pfa, samples, floor)  # The SST test takes its weakest signal's (24).
        curves += [
            matched_filter_theory.stopping_time(crossing, samples),
            page_theory.stopping_time(h, samples, np.full(samples, floor)),
            page_theory.stopping_time(h, samples, biases),
        ]
        detectors += [
            MatchedFilter(threshold=crossing),
            Page(threshold=h, **test),
            parameters.detector(h),
        ]
    coords = {"pfa": list(parameters.pfa), "detector": COMPARED, "sample": sample}
    pmf, cdf = np.moveaxis(np.reshape(curves, (-1, len(COMPARED), 2, samples)), 2, 0)
    data = xr.Dataset(
        {
            "ping_pfa": labelled(cdf[..., -1], coords, "pfa", "detector"),
            "pmf": labelled(pmf, coords),
            "cdf": labelled(cdf, coords),
            "tuned_snr_db": ("sample", tuned_db),
        },
        attrs=parameters.model_dump(include={"floor_sample", "pings"}),
    )
    return data.assign(_simulate(parameters, seed, detectors, data)) if parameters.pings else data


def _simulate(
    parameters: Parameters, seed: int, detectors: list[Detector], theory: xr.Dataset
) -> dict[str, xr.DataArray]:
    """The PMF as a mean over bins of samples, and the CDF at the end of each bin."""
    bins = int(np.log10(parameters.samples) * _BINS_PER_DECADE) + 1
    ends = np.unique(np.geomspace(1, parameters.samples, bins).round().astype(int))
    ends = np.union1d(ends, parameters.samples)
    edges, tuned_db = np.append(0, ends), theory.tuned_snr_db.to_numpy()
    counts = np.zeros((len(detectors), len(ends)), int)
    for x in noise_pings(seed, parameters.pings, parameters.samples):
        # Until its first alarm, the SST statistic never exceeds the Page test's, at the floor.
        power, page = x.max(axis=-1), contract.page(x, bias=parameters.floor_bias).max(axis=-1)
        for row, detector in enumerate(detectors):
            highest = power if isinstance(detector, MatchedFilter) else page
            if len(suspects := x[highest >= detector.threshold]):
                first = detector.first_alarm(suspects, tuned_db)
                np.add.at(counts[row], np.searchsorted(ends, first[first >= 0] + 1), 1)

    coords = {"pfa": theory.pfa, "detector": COMPARED, "bin_end": ends}
    alarms = labelled(counts.reshape(-1, len(COMPARED), len(ends)), coords)
    binned = proportion("simulated_pmf", alarms, parameters.pings)
    per_sample = {name: share / np.diff(edges) for name, share in binned.items()}
    so_far = alarms.copy(data=alarms.to_numpy().cumsum(axis=-1))
    return per_sample | proportion("simulated_cdf", so_far, parameters.pings)


@figure("page/fig06")
def stopping_time(page_stopping: xr.Dataset) -> style.Figure:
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
            mark_floor(axes, data.floor_sample, data.sample)
            top = float(data[name].max())
            limits = (top * 1e-4, top * 10) if name == "pmf" else (top * 1e-7, top * 3)
            axes.set(xscale="log", yscale="log", ylim=limits, xlabel="Sample")
            axes.set(ylabel=f"{name.upper()} of the stopping time")
    style.lettered(
        grid.flat, (f"Pfa {pfa:g} per ping" for pfa in page_stopping.pfa.values.repeat(2))
    )
    series_legend(fig, grid[0, 0], 3)
    used = parameters_of(page_stopping)
    floor = f"Floor {used['design_snr_db']:g} dB from sample {used['floor_sample']:,}"
    style.state_values(fig, f"{floor}; n = {used['samples']:,}; {bias_name(used)}.")
    return fig


def _binned_points(axes: style.Axes, data: xr.Dataset, name: str, series: int) -> None:
    """The detectors' points are set slightly apart, so that their bars do not hide each other."""
    ends = data.bin_end.to_numpy()
    starts, apart = np.append(0, ends[:-1]) + 1, 1.08 ** (series - 1)
    places, look = ends * apart, {}
    expected = data.pings * data.cdf.to_numpy()[ends - 1]
    seen = (np.diff(expected, prepend=0) if name == "pmf" else expected) >= FEWEST_ALARMS
    if name == "pmf":
        places = np.sqrt(starts * ends) * apart
        look = {"xerr": np.maximum([places - starts, ends - places], 0)[:, seen]}
    style.points(axes, places[seen], data.isel(bin_end=seen), f"simulated_{name}", series, **look)
