"""The figure of the workshop case WAa."""

import xarray as xr
from matplotlib.figure import Figure

from pingfield.figures.catalogue import figure
from pingfield.figures.invert import draw_inversion


@figure("measured/waa")
def waa(mfp_waa: xr.Dataset) -> Figure:
    """Case WAa of the 1997 Geoacoustic Inversion Workshop, as distributed with SAGA: synthetic data
    with no noise, on 20 phones at four tones, inverted for the seabed and the position. Contours
    hold 50% and 90% of the posterior. Upper right: the sound speed."""
    drawn = draw_inversion(mfp_waa)
    drawn.text(0.02, 0.98, "Synthetic benchmark")
    return drawn
