"""Each processor with the source between the nodes of the search grid."""

from typing import Annotated, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import numbers
from pingfield.runtime.methods import Method
from pingfield.settings import Several
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES, Cases, Comparison
from pingfield.studies.mfp._departures import fitted
from pingfield.studies.mfp._figures import case_title, draw_processors, state_setting
from pingfield.studies.mfp._scenario import SHORT_CHAINS
from pingfield.studies.mfp._search import Distinct, Realizations

TARGET = "extras"

Offsets = Annotated[Several[Annotated[float, Field(ge=0, le=1e4)]], Field(max_length=50), Distinct]
QUICK_PRESET = {
    "mfp_off_grid": {
        "realizations": 10,
        **SHORT_CHAINS,
        "range_offset_m": [0, 10],
        "depth_offset_m": 0,
    }
}


class Parameters(Comparison):
    """The offsets move the source and leave the grid where it is."""

    cases: Cases = (TWO_TONES, FOUR_TONES)
    """The tones, SNR and Pfa of each comparison."""
    processors: Several[Method] = (
        "bartlett",
        "first_phone",
        "estimated_phase",
        "mvdr",
        "gibbs",
        "exact",
        "known_spectrum",
        "known_spectrum_no_delay",
    )
    """Built-in names, `file.py:name`, or `{method: NAME, OPTION: VALUE}`."""
    realizations: Realizations = 400
    """Trials at each point, and as many without the source."""
    range_offset_m: Offsets = (0, 2, 5, 10)
    """Added to the source's range."""
    depth_offset_m: Offsets = (0, 1)
    """Added to the source's depth."""

    @model_validator(mode="after")
    def _check_offsets(self) -> Self:
        deepest_m = self.source_depth_m + max(self.depth_offset_m)
        self.check_in_water("source_depth_m plus depth_offset_m", deepest_m)
        return self


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    """PCL and Pd over both offsets."""

    def moved(by_range_m: float, by_depth_m: float) -> xr.Dataset:
        return parameters.compare(
            seed,
            source_range_m=parameters.source_range_m + by_range_m,
            source_depth_m=parameters.source_depth_m + by_depth_m,
        ).expand_dims(range_offset_m=[by_range_m], depth_offset_m=[by_depth_m])

    results = [[moved(r, z) for z in parameters.depth_offset_m] for r in parameters.range_offset_m]
    dims = ["range_offset_m", "depth_offset_m"]
    return xr.combine_nested(results, dims, combine_attrs="override")


@figure("extras/mfp_off_grid")
def off_grid(mfp_off_grid: xr.Dataset) -> style.Figure:
    """Localization as the source moves off its grid node, with 95% intervals. A processor that
    takes the phase between tones as known, with no free delay, gains only on the node itself;
    between the offsets shown, its curve oscillates with the beat of the tones.
    """
    depths_m, cases = mfp_off_grid.depth_offset_m.to_numpy(), mfp_off_grid.cases.to_numpy()
    shared = {"sharex": True, "sharey": True, "squeeze": False}
    height_in = 0.9 + 2.1 * len(depths_m)
    fig, grid = style.panels(len(depths_m), len(cases), wide=True, height_in=height_in, **shared)
    titles = []
    for (row, column), axes in np.ndenumerate(grid):
        case = mfp_off_grid.isel(depth_offset_m=row, cases=column)
        draw_processors(axes, case, "pcl", "range_offset_m")
        axes.set(xlabel="Range from the node (m)", ylabel="PCL", ylim=(0, 1))
        axes.label_outer()
        depth = f"{depths_m[row]:g} m below the node" if depths_m[row] else "at the node's depth"
        titles.append(f"{case_title(case)}, {depth}")
    style.lettered(grid.flat, titles)
    style.legend_below(fig, 4)
    state_setting(fig, mfp_off_grid)
    return fig


@table("off_grid", reads=["pcl"])
def off_grid_pcl(mfp_off_grid: xr.Dataset) -> Rows:
    pcl = mfp_off_grid.pcl.sel(depth_offset_m=0, range_offset_m=[0, 2, 10]).transpose("cases", ...)
    places = [f"{m:g} m off" if m else "on the point" for m in pcl.range_offset_m.values]
    yield (
        fitted("PCL"),
        *(f"{case}, {place}" for case in map(case_title, pcl.cases) for place in places),
    )
    for processor, name in {
        "bartlett": "Bartlett (15)",
        "first_phone": "First-phone phase (21)",
        "estimated_phase": "Estimated phase",
        "mvdr": "MVDR",
        "gibbs": "Gibbs",
        "exact": "Exact",
        "known_spectrum": "Known spectrum, free delay",
        "known_spectrum_no_delay": "Known spectrum, no delay",
    }.items():
        yield name, *numbers(pcl.sel(processor=processor))
