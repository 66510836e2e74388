"""The Yellow Shark sea trial, inverted for the seabed, the array and the source's position."""

import xarray as xr

from pingfield.errors import InputError
from pingfield.io.array_data import read_array_data
from pingfield.io.environments import read_environment
from pingfield.io.measured import YELLOW_SHARK_FILES, yellow_shark_at_hand
from pingfield.io.priors import read_priors
from pingfield.mfp.inference.forward import ForwardModel
from pingfield.mfp.inference.inversion import invert_ocean
from pingfield.mfp.inference.unknowns import Phones
from pingfield.settings import Settings, Several
from pingfield.streams import stream

TARGET = "measured"
KNOWN_M = {
    "nominal_range_m": 9026.0,
    "nominal_depth_m": 69.0,
    "saga_range_m": 8953.0,
    "saga_depth_m": 67.9,
}


class Parameters(Settings):
    tones_hz: Several[float] | None = None
    """The tones to use, of 200, 250, 315, 400, 500, 630 and 800 Hz; by default all."""


def at_hand() -> bool:
    return bool(yellow_shark_at_hand())


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    if not (folder := yellow_shark_at_hand()):
        files = ", ".join(YELLOW_SHARK_FILES)
        raise InputError(f"set PINGFIELD_DATA to a folder with measured/yellow_shark/ and {files}")
    data, start, priors = (folder / name for name in YELLOW_SHARK_FILES)
    recorded = read_array_data(data, tones_hz=parameters.tones_hz)
    unknowns = read_priors(priors, read_environment(start), Phones.at(recorded.depth_m))
    model = ForwardModel(unknowns, recorded.frequency_hz)
    return invert_ocean(model, recorded.observation, stream(seed, "yellow shark")).assign(KNOWN_M)
