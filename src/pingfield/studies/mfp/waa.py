"""Case WAa of the 1997 Geoacoustic Inversion Workshop, which is synthetic and free of noise."""

import xarray as xr

from pingfield.io.measured import case_at_hand
from pingfield.settings import Settings, Several
from pingfield.studies.mfp._inverted import inverted

TARGET = "measured"
SAGA_MISMATCH = 8e-4


class Parameters(Settings):
    tones_hz: Several[float] | None = None
    """The tones to use; by default all four."""


def at_hand() -> bool:
    return case_at_hand("waa")


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    return inverted("waa", parameters.tones_hz, seed).assign(saga_mismatch=SAGA_MISMATCH)
