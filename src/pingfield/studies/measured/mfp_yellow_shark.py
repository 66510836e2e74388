"""The Yellow Shark sea trial, inverted for the seabed, the array and the source's position."""

import xarray as xr

from pingfield.api.invert import invert
from pingfield.figures import style
from pingfield.figures.catalogue import Rows, figure, table
from pingfield.figures.cells import interval
from pingfield.io.measured import case_at_hand, case_files
from pingfield.settings import Settings, Several
from pingfield.studies.measured._tables import DECIMALS, KNOWN, known_position

POSITION = {
    "best_fit_m": "estimate",
    "located_m": "posterior_median",
    "located_m_low": "low",
    "located_m_high": "high",
}
PUBLISHED = {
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
    """What `invert` gives, with the position again along `coordinate`."""
    result = invert(*case_files("yellow_shark"), tones_hz=parameters.tones_hz, seed=seed)
    position = result.sel(name=["range_m", "depth_m"])
    for name, given in POSITION.items():
        result[name] = xr.DataArray(position[given].to_numpy(), {"coordinate": list(DECIMALS)})
    return result.assign(PUBLISHED)


@figure("measured/yellow_shark")
def yellow_shark(mfp_yellow_shark: xr.Dataset) -> style.Figure:
    """A source south of Elba in the Yellow Shark trial, heard on 32 phones at seven tones from 200
    to 800 Hz (SACLANT Centre's data, distributed with SAGA), inverted for the seabed, the array and
    the position. Contours hold 50% and 90% of the posterior. Upper right: the sound speed."""
    from pingfield.figures.invert import inversion_panels

    drawn, marginals = inversion_panels(mfp_yellow_shark)
    for name in {"range_m", "depth_m"} & set(marginals):
        nominal_m, saga_m = (
            mfp_yellow_shark[f"{key}_{name}"].item() for key in ("nominal", "saga")
        )
        marginals[name].axvline(nominal_m, label="Nominal value", **style.line(4))
        marginals[name].axvline(saga_m, label="SAGA", **style.line(2))
    style.legend_below(drawn, loc="lower center")
    return drawn


# The best fit lies on a level ridge of range and water depth, where another processor may move it.
@table("yellow_shark", reads=["best_fit_m", "located_m", *KNOWN], rtol=0.04)
def position(mfp_yellow_shark: xr.Dataset) -> Rows:
    data = mfp_yellow_shark
    yield "Yellow Shark", "Range (m)", "Depth (m)"
    yield "Nominal position", *known_position(data, "nominal")
    yield "SAGA's best fit", *known_position(data, "saga")
    axes = [(data.sel(coordinate=axis), decimals) for axis, decimals in DECIMALS.items()]
    yield "Our best fit", *(f"{at.best_fit_m.item():.{n}f}" for at, n in axes)
    yield "Our median and interval", *(interval(at, "located_m", n) for at, n in axes)
