"""`pingfield.sweep`: run one experiment over a grid of its parameters."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xarray as xr

from pingfield.errors import InputError
from pingfield.figures import style
from pingfield.figures.sweep import draw_sweep
from pingfield.io.csv import write_csv
from pingfield.io.files import read_yaml
from pingfield.io.netcdf import write_netcdf
from pingfield.options.function import takes
from pingfield.options.workflow import SweepOptions
from pingfield.pipeline.changes import METHOD_KEYS
from pingfield.pipeline.engine import is_dry_run, run_snakemake, usable_cores
from pingfield.pipeline.layout import claim
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.recipes import Recipe
from pingfield.pipeline.sweeps import grid, store
from pingfield.pipeline.sweeps.definition import Sweep, load_sweep
from pingfield.pipeline.sweeps.local import compute_here
from pingfield.runtime.progress import progress_bar, workflow_bar
from pingfield.runtime.resources import ROOT
from pingfield.settings import unknown


@takes(SweepOptions)
def sweep(options: SweepOptions) -> xr.Dataset:
    """Compute the points that `out` lacks, and return the results with a dimension for each axis.

    They are also written to `out/sweeps/NAME` as .nc, .csv, .pdf and .png. NAME is the file's, or
    for a mapping the experiment's. The attributes `points` and `new_points` count the points; after
    a dry run they are all that comes back.
    """
    out, cores = options.out, usable_cores(options.cores)
    batches, snakemake_args = options.batches, options.snakemake_args
    name, plan = _load(options.file)
    if is_dry_run(snakemake_args):
        return xr.Dataset(
            attrs={"points": len(plan.points), "new_points": len(_missing(plan, out))}
        )
    receipts, files = Receipts(out), [f"sweeps/{name}.{end}" for end in ("nc", "csv", "pdf", "png")]
    with claim(out):
        receipts.make_way(files)
        new = _missing(plan, out)
        if new and sys.platform == "linux" and not (snakemake_args or batches):
            with progress_bar("Sweeping") as progress:
                compute_here(out, new, cores, progress)
        elif new:
            config = {"batches": store.write_batches(out, new, batches or cores)}
            with workflow_bar("Sweeping"):
                run_snakemake("workflow/sweep.smk", out, config, cores, snakemake_args)
        data = xr.Dataset()
        # Snakemake's arguments may have asked for fewer jobs.
        if all(store.changed_reads(store.point_file(out, point)) is not None for point in new):
            data = _joined(plan, out)
            plan.points[0].note_if_empty(data)
            with receipts.writing(files):
                _write(data, plan.points[0], [out / file for file in files])
            data.attrs["file"] = str(out / files[0])
    return data.assign_attrs(points=len(plan.points), new_points=len(new))


def _load(file: str | Path | Mapping[str, Any]) -> tuple[str, Sweep]:
    if isinstance(file, Mapping):
        plan = load_sweep(file, Path())
        return plan.points[0].name, plan
    path = Path(file)
    if str(file) == path.stem and not path.is_file():
        shipped = {each.stem: each for each in sorted((ROOT / "config" / "sweeps").iterdir())}
        if path.stem not in shipped:
            raise InputError(f"{file}: not a file; {unknown('sweep', path.stem, shipped)}")
        path = shipped[path.stem]
    content = read_yaml(path)
    try:
        return path.stem, load_sweep(content, path.parent)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _missing(plan: Sweep, out: Path) -> list[Recipe]:
    files = {store.point_file(out, point): point for point in plan.points}
    return [point for path, point in files.items() if store.changed_reads(path) != []]


def _joined(plan: Sweep, out: Path) -> xr.Dataset:
    points = (store.read_point(store.point_file(out, point)) for point in plan.points)
    data = grid.join(points, plan.labels, plan.definition.results)
    # Methods that were given as an axis make a dimension of that axis's name.
    axes = {dim: key for key, dim in METHOD_KEYS.items() if key in plan.definition.axes}
    data = data.rename(
        {dim: key for dim, key in axes.items() if dim in data.dims and key not in data.dims}
    )
    return data.assign_attrs(experiment=plan.points[0].name, axes=" ".join(plan.labels))


def _write(data: xr.Dataset, first: Recipe, paths: list[Path]) -> None:
    netcdf, table, *pictures = paths
    write_netcdf(data, netcdf, parameters=first.values, seed=first.seed)
    write_csv(grid.tidy(data), table)
    style.save(draw_sweep(data), *pictures)
