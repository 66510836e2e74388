"""Case WAa of the 1997 Geoacoustic Inversion Workshop, which is synthetic and free of noise."""

import xarray as xr

from pingfield.api.invert import invert
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.io.measured import case_at_hand, case_files
from pingfield.settings import Settings, Several

SAGA_MISMATCH = 8e-4


class Parameters(Settings):
    tones_hz: Several[float] | None = None
    """The tones to use; by default all four."""


def at_hand() -> bool:
    return case_at_hand("waa")


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    result = invert(*case_files("waa"), tones_hz=parameters.tones_hz, seed=seed)
    return result.assign(saga_mismatch=SAGA_MISMATCH)


@figure("measured/waa")
def waa(mfp_waa: xr.Dataset) -> style.Figure:
    """Case WAa of the 1997 Geoacoustic Inversion Workshop, as distributed with SAGA: synthetic data
    with no noise, on 20 phones at four tones, inverted for the seabed and the position. Contours
    hold 50% and 90% of the posterior. Upper right: the sound speed."""
    from pingfield.figures.invert import draw_inversion

    drawn = draw_inversion(mfp_waa)
    drawn.text(0.02, 0.98, "Synthetic benchmark")
    return drawn


# The best fit is the low end of its interval. Without noise, its mismatch varies by a fifth.
@table("mismatch", reads=["mismatch", "saga_mismatch"], rtol=0.3)
def mismatch(mfp_waa: xr.Dataset, mfp_yellow_shark: xr.Dataset) -> Rows:
    yield "Data", "Mismatch of `invert`", "Of SAGA"
    for label, data, form in ("WAa", mfp_waa, ".1e"), ("Yellow Shark", mfp_yellow_shark, ".3f"):
        yield label, *(f"{data[key].item():{form}}" for key in ("mismatch", "saga_mismatch"))
