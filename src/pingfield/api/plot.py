"""`pingfield.plot`: the figure of any result."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.io.netcdf import read_netcdf
from pingfield.settings import unknown

# A variable or dimension that only one kind of result has, and the function that draws it.
_DRAWINGS = {
    "level_db": "detect.draw_echoes",
    "echo": "detect.draw_contacts",
    "mean_run_length": "design.draw_design",
    "range_posterior": "track.draw_track",
    "spectrogram_db": "track.draw_track",
    "draws": "invert.draw_inversion",
    "peak": "locate.draw_localization",
}


def plot(
    result: xr.Dataset | xr.DataArray | str | Path,
    path: str | Path | None = None,
    *,
    figure: str | None = None,
    receiver_depth_m: float | None = None,
) -> Figure:
    """Draw a result. A notebook shows the figure if this is the last line of a cell.

    Where you have changed a setting of matplotlib's, it wins over pingfield's style.

    Args:
        result: What any of pingfield's functions returned, one of its variables, or the netCDF file
            that holds it. A sweep's or an experiment's first variable is drawn against its
            dimensions. A report, or its folder, gives the published numbers against ours, or
            without any, its first figure.
        path: Also save the figure, as .pdf, .png, .svg, .eps or .tiff.
        figure: For a report, one of the built-in figures or of the project's, such as "page/fig07".
        receiver_depth_m: For modes, the depth of the loss curves; the source's by default.

    Returns:
        A matplotlib figure, which you may change before you save it.
    """
    file = Path(result) if isinstance(result, str | Path) else None
    if file and (file.is_dir() or file.name == "report.html"):
        drawn = _draw_report(file if file.is_dir() else file.parent, figure)
    elif figure:
        raise InputError("figure: is only for a report, which `reproduce` returns")
    elif file and file.suffix.lower() in (".csv", ".html", ".png", ".pdf"):
        raise InputError(f"{file}: plot reads a result from its .nc file")
    else:
        drawn = _draw(read_netcdf(file) if file else result, receiver_depth_m)
    if path:
        style.save(drawn, path)
    return drawn


def _draw(result: object, receiver_depth_m: float | None = None) -> Figure:
    name = "sweep.draw_sweep"
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    elif not (isinstance(result, xr.Dataset) and result.data_vars):
        raise InputError(f"plot takes a result, which is a dataset (got {type(result).__name__})")
    elif "axes" not in result.attrs:
        if "k_real" in result:
            return _draw_modes(result, receiver_depth_m)
        if "peak" in result.coords and "peak" not in result.dims:
            raise InputError("plot takes the whole result of `locate`, not one of its peaks")
        marks = [*result.variables, *result.dims]
        name = next((name for mark, name in _DRAWINGS.items() if mark in marks), name)
    if receiver_depth_m is not None:
        raise InputError("receiver_depth_m: is only for a result of `modes`")
    if name == "sweep.draw_sweep" and not next(iter(result.values())).ndim:
        raise InputError(f"{next(iter(result))} is a single number, so there is nothing to draw")
    module, function = name.split(".")
    return getattr(import_module(f"pingfield.figures.{module}"), function)(result)


def _draw_modes(result: xr.Dataset, receiver_m: float | None) -> Figure:
    """The field is solved again where the result has too little of it for the picture."""
    from pingfield.api.modes import modes
    from pingfield.figures.modes import draw_modes

    sparse = min(result.sizes.get(dim, 0) for dim in ("depth_m", "range_m")) < 2
    if sparse or (receiver_m is not None and receiver_m not in result.depth_m):
        ocean = json.loads(result.attrs["environment"])
        depths_m = np.linspace(0, max(ocean["water_depth_m"], receiver_m or 0), 201)[1:]
        result = modes(
            ocean,
            result.frequency_hz,
            depths_m=depths_m if receiver_m is None else [receiver_m, *depths_m],
            source_depths_m=result.get("source_depth_m"),
            ranges_m=None if sparse else result.range_m,
        )
    return draw_modes(result, receiver_m)


def _draw_report(out: Path, name: str | None) -> Figure:
    from pingfield.claims.verdicts import Claim
    from pingfield.figures.agreement import draw_agreement
    from pingfield.pipeline.config import load_config, read_config
    from pingfield.report.sections import TITLES

    if not (out / "claims.csv").is_file():
        raise InputError(f"{out}: holds no report; `reproduce` writes one")
    claims: dict[str, list[Claim]] = {}
    for row in pd.read_csv(out / "claims.csv", dtype=str, na_filter=False).to_dict("records"):
        if row["low"]:
            theirs, ours, low, high = (float(row[k]) for k in ("published", "ours", "low", "high"))
            claim = Claim(
                row["id"], row["claim"], theirs, ours, row["verdict"], "", "", (low, high)
            )
            claims.setdefault(TITLES.get(row["section"], row["section"]), []).append(claim)
    if claims and not name:
        return draw_agreement(claims)
    stored = {path.stem: path for part in ("sweeps", "data") for path in out.glob(f"{part}/*.nc")}
    drawings = {
        each.path: each
        for study in load_config(read_config(None)[0]).all_studies
        for each in study.drawings
        if set(each.datasets) <= stored.keys()
    }
    if not (name or drawings):  # Only a user's study has run.
        return _draw(read_netcdf(min(stored.values())))
    if (name := name or min(drawings)) not in drawings:
        raise InputError(f"figure: {unknown('figure', name, sorted(drawings))}")
    return drawings[name].draw(*(read_netcdf(stored[d]) for d in drawings[name].datasets))
