"""`pingfield.plot`: the figure of any result."""

import json
from importlib import import_module
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure

from pingfield.errors import InputError
from pingfield.figures import style

# A variable or dimension that only one kind of result has, and the function that draws it.
_DRAWINGS = {
    "level_db": "detect.draw_echoes",
    "echo": "detect.draw_contacts",
    "k_real": "modes.draw_modes",
    "mean_run_length": "design.draw_design",
    "range_posterior": "track.draw_track",
    "spectrogram_db": "track.draw_track",
    "draws": "invert.draw_inversion",
    "peak": "locate.draw_localization",
}


def plot(result: xr.Dataset | str | Path, path: str | Path | None = None) -> Figure:
    """Draw a result. A notebook shows the figure if this is the last line of a cell.

    Args:
        result: What any of pingfield's functions returned, or the netCDF file that holds it. A
            sweep's or an experiment's first variable is drawn against its dimensions.
        path: Also save the figure, as .pdf, .png or .svg.

    Returns:
        A matplotlib figure, which you may change before you save it.
    """
    if isinstance(result, str | Path):
        from pingfield.io.netcdf import read_netcdf

        result = read_netcdf(result)
    if not (isinstance(result, xr.Dataset) and result.data_vars):
        raise InputError(f"plot takes a result, which is a dataset (got {type(result).__name__})")
    if "k_real" in result and min(result.sizes.get(dim, 0) for dim in ("depth_m", "range_m")) < 2:
        result = _with_field(result)
    marks = [] if "axes" in result.attrs else [*result.variables, *result.dims]
    name = next((name for mark, name in _DRAWINGS.items() if mark in marks), "sweep.draw_sweep")
    module, function = name.split(".")
    figure = getattr(import_module(f"pingfield.figures.{module}"), function)(result)
    if path:
        style.save(figure, path)
    return figure


def _with_field(result: xr.Dataset) -> xr.Dataset:
    from pingfield.api.modes import modes

    ocean, sources_m = json.loads(result.attrs["environment"]), result.get("source_depth_m")
    return modes(ocean, result.frequency_hz, field=True, source_depths_m=sources_m)
