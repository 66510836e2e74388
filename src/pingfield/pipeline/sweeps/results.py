"""A sweep's finished points, as one result and its files."""

import json
from pathlib import Path

import xarray as xr

from pingfield.io.csv import write_csv
from pingfield.io.netcdf import write_netcdf
from pingfield.pipeline.changes import METHOD_KEYS
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps import grid, store
from pingfield.pipeline.sweeps.definition import Sweep


def missing(sweep: Sweep, out: Path) -> list[Recipe]:
    """The points that `out` lacks, or holds out of date."""
    files = {store.point_file(out, point): point for point in sweep.points}
    return [point for path, point in files.items() if store.changed_reads(path) != []]


def joined(sweep: Sweep, out: Path) -> xr.Dataset:
    """The result, with a dimension for each axis."""
    from pingfield.figures.sweep import check_figure

    points = (store.read_point(store.point_file(out, point)) for point in sweep.points)
    data = grid.join(points, sweep.labels, sweep.definition.results)
    # Methods that were given as an axis make a dimension of that axis's name.
    axes = {dim: key for key, dim in METHOD_KEYS.items() if key in sweep.definition.axes}
    data = data.rename(
        {dim: key for dim, key in axes.items() if dim in data.dims and key not in data.dims}
    )
    if chosen := sweep.definition.figure.model_dump(exclude_defaults=True):
        check_figure(data, chosen)
        data.attrs["figure"] = json.dumps(chosen)
    return data.assign_attrs(
        experiment=sweep.points[0].name, axes=" ".join(sweep.labels), fingerprint=sweep.fingerprint
    )


def reads(sweep: Sweep, out: Path) -> dict[str, str]:
    """The digest of each file that any point has read."""
    found: dict[str, str] = {}
    for point in sweep.points:
        with store.point_file(out, point).open("rb") as file:
            found |= json.loads(file.readline())
    return found


def write(data: xr.Dataset, sweep: Sweep, netcdf: Path, table: Path) -> None:
    write_netcdf(data, netcdf, parameters=sweep.points[0].values, seed=sweep.points[0].seed)
    write_csv(grid.tidy(data), table)
