"""The Yellow Shark sea trial, inverted for the seabed, the array and the source's position."""

import xarray as xr

from pingfield.io.measured import case_at_hand
from pingfield.settings import Settings, Several
from pingfield.studies.mfp._inverted import inverted

TARGET = "measured"
KNOWN = {
    "nominal_range_m": 9026.0,
    "nominal_depth_m": 69.0,
    "saga_range_m": 8953.0,
    "saga_depth_m": 67.9,
    "saga_mismatch": 0.196,
}


class Parameters(Settings):
    tones_hz: Several[float] | None = None
    """The tones to use, of 200, 250, 315, 400, 500, 630 and 800 Hz; by default all."""


def at_hand() -> bool:
    return case_at_hand("yellow_shark")


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    return inverted("yellow_shark", parameters.tones_hz, seed).assign(KNOWN)
