"""What else could explain the published gap between the coherent and incoherent processors?"""

import xarray as xr

from pingfield.studies.mfp._cases import (
    FOUR_TONES,
    TWO_TONES,
    TWO_TONES_WEAK,
    Cases,
    Comparison,
)
from pingfield.studies.mfp._processors import Processors
from pingfield.studies.mfp._scenario import Realizations

TARGET = "extras"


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
