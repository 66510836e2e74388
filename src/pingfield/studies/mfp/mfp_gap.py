"""What else could explain the published gap between the coherent and incoherent processors?"""

import numpy as np
import xarray as xr

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers
from pingfield.figures.style import Axes, Figure
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._cases import (
    FOUR_TONES,
    TWO_TONES,
    TWO_TONES_WEAK,
    Cases,
    Comparison,
)
from pingfield.studies.mfp._figures import (
    case_title,
    label,
    legend_below,
    state_setting,
)
from pingfield.studies.mfp._processors import Processors
from pingfield.studies.mfp._scenario import Realizations

TARGET = "extras"
QUICK_PRESET = {
    "mfp_gap": {
        "realizations": 50,
        "iterations": 200,
        "burn_in": 50,
        "range_step_m": 100,
        "depth_from_m": 4,
        "depth_step_m": 4,
    }
}


class Parameters(Comparison):
    """Each processor departs in one way from the model that the paper describes."""

    cases: Cases = (TWO_TONES_WEAK, TWO_TONES, FOUR_TONES)
    """The tones, SNR and Pfa of each comparison."""
    processors: Processors = (
        "gibbs",
        "bartlett",
        "gibbs_from_truth",
        "exact",
        "exact_peak",
        "exact_per_tone",
        "exact_raw",
        "known_spectrum",
        "known_spectrum_no_delay",
    )
    """The processors to compare: those that the manual lists, or your own as `file.py:name`."""
    realizations: Realizations = 2000
    """Trials of each case, and as many of noise alone."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """PCL, and Pd by both statistics."""
    return parameters.compare(seed)


@figure("extras/mfp_gap")
def gap(mfp_gap: xr.Dataset) -> Figure:
    """Candidates for the published gap between the coherent and incoherent processors. Each row
    departs in one way from the paper's model. The upper panels show the probability of correct
    localization, the lower that of detection, with 95% intervals.
    """
    names, cases = mfp_gap.processor.to_numpy(), mfp_gap.sizes["cases"]
    height_in = 2.0 + 0.3 * len(names)
    fig, grid = style.panels(2, cases, wide=True, height_in=height_in, sharey=True, squeeze=False)
    for column, (upper, lower) in enumerate(grid.T):
        case = mfp_gap.isel(cases=column)
        _draw_rows(upper, case, "pcl")
        _draw_rows(lower, case.sel(statistic=case.detection_statistic), "pd")
        upper.set(xlabel="PCL")
        lower.set(xlabel=f"Pd at Pfa {float(case.pfa):g}")
        for axes, quantity in (upper, "pcl"), (lower, "pd"):
            for reported in published.probabilities(quantity, int(case.tones), float(case.snr_db)):
                if reported.pfa in (None, case.pfa):
                    for processor, dash in ("incoherent", "--"), ("coherent", "-"):
                        rule = {"color": style.GREY, "linestyle": dash, "lw": 0.8, "zorder": 0}
                        axes.axvline(
                            reported.values[processor], label=f"Published {processor}", **rule
                        )
    style.lettered(
        grid.flat, 2 * [case_title(mfp_gap.isel(cases=column)) for column in range(cases)]
    )
    grid[0, 0].set_yticks(range(len(names)), list(map(label, names)))
    grid[0, 0].set_ylim(len(names) - 0.5, -0.5)
    legend_below(fig, 4)
    state_setting(fig, mfp_gap)
    return fig


@table("gap", reads=["pcl", "pd"])
def candidates(mfp_gap: xr.Dataset) -> Rows:
    yield (
        "Processor",
        *(f"{what}, {case}" for what in ("PCL", "Pd") for case in map(case_title, mfp_gap.cases)),
    )
    for processor, name in {
        "exact": "Exact posterior",
        "gibbs_from_truth": "Chain started at the true phases",
        "exact_peak": "The likeliest grid point as the estimate",
        "exact_per_tone": "A noise level for each tone",
        "exact_raw": "Raw replicas",
        "known_spectrum": "Known spectrum, free delay",
        "known_spectrum_no_delay": "Known spectrum, no delay",
    }.items():
        row = mfp_gap.sel(processor=processor, statistic="ratio")
        yield name, *numbers([row.pcl, row.pd])


def _draw_rows(axes: Axes, case: xr.Dataset, name: str) -> None:
    bars = np.abs([case[name + end] - case[name] for end in ("_low", "_high")])
    rows = np.arange(case.sizes["processor"])
    axes.errorbar(case[name], rows, xerr=bars, elinewidth=0.7, **style.marker(0))
    axes.grid(axis="y", color="0.92", linewidth=0.5)
