"""The figure of the Yellow Shark trial."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.figures.invert import inversion_panels
from pingfield.figures.locate import add_legend


@figure("measured/yellow_shark")
def yellow_shark(mfp_yellow_shark: xr.Dataset) -> Figure:
    """A source south of Elba in the Yellow Shark trial, heard on 32 phones at seven tones from 200
    to 800 Hz (SACLANT Centre's data, distributed with SAGA), inverted for the seabed, the array and
    the position. Contours hold 50% and 90% of the posterior. Upper right: the sound speed."""
    drawn, marginals = inversion_panels(mfp_yellow_shark)
    for name in {"range_m", "depth_m"} & set(marginals):
        nominal_m, saga_m = (
            mfp_yellow_shark[f"{key}_{name}"].item() for key in ("nominal", "saga")
        )
        marginals[name].axvline(nominal_m, label="Nominal value", **style.line(4))
        marginals[name].axvline(saga_m, label="SAGA", **style.line(2))
    add_legend(drawn, "lower center")
    return drawn
