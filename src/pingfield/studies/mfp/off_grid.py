"""Each processor with the source between the nodes of the search grid."""

from typing import Annotated, Self

import xarray as xr
from pydantic import Field, model_validator

from pingfield.settings import Several
from pingfield.studies.mfp._cases import FOUR_TONES, TWO_TONES, Cases, Comparison
from pingfield.studies.mfp._processors import Processors
from pingfield.studies.mfp._scenario import Distinct, Realizations

TARGET = "extras"

Offsets = Annotated[Several[Annotated[float, Field(ge=0, le=1e4)]], Field(max_length=50), Distinct]


class Parameters(Comparison):
    """The offsets move the source and leave the grid where it is."""

    cases: Cases = (TWO_TONES, FOUR_TONES)
    """The tones, SNR and Pfa of each comparison."""
    processors: Processors = (
        "bartlett",
        "first_phone",
        "estimated_phase",
        "mvdr",
        "gibbs",
        "exact",
        "known_spectrum",
        "known_spectrum_no_delay",
    )
    """The processors to compare: those that the manual lists, or your own as `file.py:name`."""
    realizations: Realizations = 400
    """Trials of each case at each offset, and as many of noise alone."""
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
