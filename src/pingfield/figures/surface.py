"""The drawing of a range–depth surface, shared by every matched-field figure."""

from typing import Any

import numpy as np
import xarray as xr

from pingfield.figures.style import COLOURS, Axes

_MARK: dict[str, Any] = {"linestyle": "none", "fillstyle": "none", "clip_on": False}


def draw_surface(axes: Axes, surface: xr.DataArray, label: str | None = None, **mesh: Any) -> Any:
    """Draw `surface(range_m, depth_m)`, dark where it is high, with a colour bar if labelled.

    Range is in km and depth runs down. Keywords such as `vmin` go to `pcolormesh`.
    """
    values = surface.transpose("depth_m", "range_m")
    look: dict[str, Any] = {"cmap": "Blues", "shading": "nearest", "rasterized": True} | mesh
    drawn = axes.pcolormesh(values.range_m / 1000, values.depth_m, values, **look)
    axes.set(xlabel="Range (km)", ylabel="Depth (m)")
    axes.yaxis.set_inverted(True)
    axes.spines[:].set_visible(True)
    if label:
        axes.figure.colorbar(drawn, ax=axes, label=label, pad=0.02)
    return drawn


def decibels(surface: xr.DataArray, floor_db: float = -30) -> xr.DataArray:
    """A power or probability in dB below its peak, and no lower than `floor_db`."""
    relative = (surface / surface.max()).clip(min=10 ** (floor_db / 10))
    return relative.copy(data=10 * np.log10(relative.to_numpy()))


def mark_truth(axes: Axes, range_m: float, depth_m: float, label: str = "True source") -> None:
    """Ring the known position, leaving the surface under it visible."""
    ring: dict[str, Any] = {"marker": "o", "markersize": 11, "color": COLOURS[1]}
    axes.plot(range_m / 1000, depth_m, label=label, **_MARK, **ring)


def mark_estimate(axes: Axes, range_m: float, depth_m: float, label: str = "Estimate") -> None:
    """Box the estimated position."""
    box: dict[str, Any] = {"marker": "s", "markersize": 7, "color": "black", "markeredgewidth": 0.8}
    axes.plot(range_m / 1000, depth_m, label=label, **_MARK, **box)
