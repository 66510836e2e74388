"""`pingfield.reproduce`: run the workflow in any folder."""

from pathlib import Path

from pingfield.options.function import takes
from pingfield.options.workflow import ReproduceOptions
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config, read_config
from pingfield.pipeline.engine import is_dry_run, run_snakemake, usable_cores
from pingfield.pipeline.layout import claim
from pingfield.runtime.progress import workflow_bar
from pingfield.studies import Study


@takes(ReproduceOptions)
def reproduce(options: ReproduceOptions) -> Path:
    """Make the data, figures, claims and report of `targets`, and return the report's path.

    Only what is missing or out of date is computed. `pingfield.plot` draws the report's figures.
    """
    out, cores = options.out, usable_cores(options.cores)
    config, snakemake_args = options.config, options.snakemake_args
    if isinstance(config, str | Path):
        content = read_config(config)
    else:
        content = portable(config or {}, Path())
    if options.preset:
        content["preset"] = options.preset
    given = portable(options.targets, Path())
    names = [name for each in given for name in (each if isinstance(each, list) else [str(each)])]
    if files := [name for name in names if name.endswith(".py")]:
        listed = content.get("experiment") or []
        content["experiment"] = [*([listed] if isinstance(listed, str) else listed), *files]
    names = [Study(name).name if name in files else name for name in names]
    load_config(content).check_targets(names)
    if not is_dry_run(snakemake_args):
        claim(out).release()  # The Snakefile takes the lock itself; this fails sooner.
    run = {"out": ".", "targets": names or None}
    with workflow_bar("reproduce"):
        run_snakemake("Snakefile", out, content | run, cores, snakemake_args)
    return out / "report.html"
