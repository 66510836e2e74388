"""What else could explain the published gap between the coherent and incoherent processors?"""

import xarray as xr

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers
from pingfield.runtime.methods import Method
from pingfield.settings import Several
from pingfield.studies.mfp import _published as published
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES, TWO_TONES_WEAK, Cases, Comparison
from pingfield.studies.mfp._departures import fitted
from pingfield.studies.mfp._figures import case_title, label, state_setting
from pingfield.studies.mfp._scenario import COARSE_GRID, SHORT_CHAINS
from pingfield.studies.mfp._search import Realizations

TARGET = "extras"
QUICK_PRESET = {"mfp_gap": {"realizations": 50, **SHORT_CHAINS, **COARSE_GRID}}


class Parameters(Comparison):
    """Each processor departs in one way from the model that the paper describes."""

    cases: Cases = (TWO_TONES_WEAK, TWO_TONES, FOUR_TONES)
    """The tones, SNR and Pfa of each comparison."""
    processors: Several[Method] = (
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
    """Built-in names, `file.py:name`, or `{method: NAME, OPTION: VALUE}`."""
    realizations: Realizations = 2000
    """Trials at each point, and as many without the source."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """PCL, and Pd by both statistics."""
    return parameters.compare(seed)


@figure("extras/mfp_gap")
def gap(mfp_gap: xr.Dataset) -> style.Figure:
    """Candidates for the published gap between the coherent and incoherent processors. Each row
    departs in one way from the paper's model. The upper panels show the probability of correct
    localization, the lower that of detection, with 95% intervals.
    """
    names, cases = mfp_gap.processor.to_numpy(), mfp_gap.sizes["cases"]
    height_in = 2.0 + 0.3 * len(names)
    fig, grid = style.panels(2, cases, wide=True, height_in=height_in, sharey=True, squeeze=False)
    for column, (upper, lower) in enumerate(grid.T):
        case = mfp_gap.isel(cases=column).sel(statistic=mfp_gap.detection_statistic)
        upper.set(xlabel="PCL")
        lower.set(xlabel=f"Pd at Pfa {float(case.pfa):g}")
        for axes, quantity in (upper, "pcl"), (lower, "pd"):
            style.points(axes, range(len(names)), case, quantity, horizontal=True)
            axes.grid(axis="y", color="0.92", linewidth=0.5)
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
    style.legend_below(fig, 4)
    state_setting(fig, mfp_gap)
    return fig


@table("gap", reads=["pcl", "pd"])
def candidates(mfp_gap: xr.Dataset) -> Rows:
    yield (
        fitted("Processor"),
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
