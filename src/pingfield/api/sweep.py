"""`pingfield.sweep`: run one experiment over a grid of its parameters."""

import sys
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import xarray as xr

from pingfield.api.reproduce import reproduce
from pingfield.figures import style
from pingfield.figures.sweep import draw_sweep
from pingfield.options.function import takes
from pingfield.options.workflow import SweepOptions
from pingfield.pipeline.config import load_config, read_config, with_studies
from pingfield.pipeline.engine import is_dry_run, run_snakemake, usable_cores
from pingfield.pipeline.layout import claim, sweep_files
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts
from pingfield.pipeline.sweeps import results, store
from pingfield.pipeline.sweeps.definition import read_sweep
from pingfield.pipeline.sweeps.local import compute_here
from pingfield.runtime.progress import progress_bar


@takes(SweepOptions)
def sweep(options: SweepOptions) -> xr.Dataset:
    """Compute the points that `out` lacks, and return the results with a dimension for each axis.

    They are also written to `out/sweeps/NAME` as .nc, .csv, .pdf and .png. NAME is the file's, or
    for a mapping the experiment's. The attributes `points` and `new_points` count the points; after
    a dry run they are all that comes back. In a project's folder, it starts from that config.
    """
    out, cores = options.out, usable_cores(options.cores)
    batches, snakemake_args = options.batches, options.snakemake_args
    content, _ = read_config(None)
    config = load_config(content) if content else None
    plan = read_sweep(options.file, config)
    experiment, receipts = plan.experiment, Receipts(out)
    if experiment.needs:
        content = content or plan.definition.model_dump(include={"preset", "seed"})
        content = with_studies(content, [experiment.study.source])
        plan = plan.given(Plan(load_config(content), receipts, []).inputs_of(experiment))
    if is_dry_run(snakemake_args):
        new = results.missing(plan, out)
        return xr.Dataset(attrs={"points": len(plan.points), "new_points": len(new)})
    if experiment.needs:
        reproduce(*experiment.needs, config=content, out=out, cores=cores)
    name = experiment.name if isinstance(options.file, Mapping) else Path(options.file).stem
    look = config.header.figures if config else style.FigureSettings()
    tables, pictures = sweep_files(name), look.files(f"sweeps/{name}")
    with claim(out):
        receipts.make_way([*tables, *pictures])
        new = results.missing(plan, out)
        if new and sys.platform == "linux" and not (snakemake_args or batches):
            with progress_bar("Sweeping") as progress:
                compute_here(out, new, cores, progress)
        elif new:
            work = {"batches": store.write_batches(out, new, batches or cores)}
            run_snakemake("workflow/sweep.smk", out, work, cores, snakemake_args)
        data = xr.Dataset()
        # Snakemake's arguments may have asked for fewer jobs.
        if all(store.changed_reads(store.point_file(out, point)) is not None for point in new):
            data = results.joined(plan, out)
            plan.points[0].note_if_empty(data)
            with receipts.writing([*tables, *pictures]):
                results.write(data, plan, *(out / file for file in tables))
                with style.configured(look) if config else nullcontext():
                    style.save(draw_sweep(data), *(out / file for file in pictures))
            data.attrs["file"] = str(out / tables[0])
    return data.assign_attrs(points=len(plan.points), new_points=len(new))
