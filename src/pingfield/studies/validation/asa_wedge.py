"""The ASA benchmark of a lossy, penetrable wedge: 25 Hz from a depth of 100 m, up to the shore.

The benchmark is that of Jensen and Ferla (1990). `asa_wedge.csv` holds a two-way solution at its
two receiver depths, which was computed for this project by another program, to about 1e-3.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from pingfield.api.modes import modes
from pingfield.figures import style
from pingfield.figures.catalogue import figure
from pingfield.ocean.field import decibels
from pingfield.settings import Settings

CHECKED = ("receiver_loss_db",)


class Parameters(Settings):
    """The benchmark leaves nothing to choose."""


def run(parameters: Parameters, seed: int) -> xr.Dataset:
    grid = {"ranges_m": np.arange(10, 4001, 10), "depths_m": np.arange(0, 251, 2)}
    field = modes("asa_wedge", 25, source_depths_m=100, **grid).squeeze()
    table = pd.read_csv(Path(__file__).with_suffix(".csv"), index_col=["depth_m", "range_m"])
    table = table.to_xarray().rename(depth_m="receiver_depth_m", range_m="receiver_range_m")
    reference = table.p_real + 1j * table.p_imag
    places = {"depth_m": table.receiver_depth_m, "range_m": table.receiver_range_m}
    found = field.pressure.sel(places).reset_coords(drop=True)
    squared = (abs(found - reference) ** 2).sum() / (abs(reference) ** 2).sum()
    return xr.Dataset(
        {
            **field[["coherent_loss_db", "water_depth_m"]],
            "reference_loss_db": decibels(abs(reference) ** 2),
            "receiver_loss_db": decibels(abs(found) ** 2),
            "relative_error": squared**0.5,
        }
    )


@figure("validation/asa_wedge")
def wedge(asa_wedge: xr.Dataset) -> style.Figure:
    """The ASA benchmark wedge at 25 Hz. (a) Each of the three modes leaves for the seabed as a beam
    where the water becomes too shallow to trap it. (b) The loss at the benchmark's two depths,
    beside an independent two-way solution. The deeper receiver enters the seabed at 1 km."""
    from pingfield.figures.modes import draw_loss_map

    fig, (left, right) = style.panels(1, 2, wide=True, height_in=2.9)
    draw_loss_map(left, asa_wedge)
    left.set(ylim=(250, 0), ylabel="Depth (m)")
    for series, depth_m in enumerate(asa_wedge.receiver_depth_m.values):
        found = asa_wedge.coherent_loss_db.sel(depth_m=depth_m)
        right.plot(found.range_m / 1000, found, **style.line(series), label=f"{depth_m:g} m deep")
    reference = asa_wedge.reference_loss_db.transpose("receiver_range_m", ...)
    ranges_km = reference.receiver_range_m / 1000
    dots = right.plot(ranges_km, reference, "k.", markersize=2.5)
    dots[0].set_label("Two-way solution")
    right.set(xlabel="Range (km)", ylabel="Loss (dB re 1 m)", xlim=(0, 4), ylim=(95, 35))
    right.legend(loc="upper right")
    error = f"Complex pressure within {float(asa_wedge.relative_error):.1%}"
    style.lettered((left, right), ("Source at 100 m", error))
    return fig
