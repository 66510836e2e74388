"""`pingfield.reproduce`: run the workflow in any folder."""

from pathlib import Path

from pingfield.errors import InputError, PingfieldError, option
from pingfield.options.function import takes
from pingfield.options.workflow import ReproduceOptions
from pingfield.pipeline import reference
from pingfield.pipeline.changes import portable
from pingfield.pipeline.config import load_config, read_config, with_studies
from pingfield.pipeline.engine import is_dry_run, run_snakemake, usable_cores
from pingfield.pipeline.layout import claim
from pingfield.pipeline.plan import Plan
from pingfield.pipeline.receipts import Receipts
from pingfield.studies import Study


@takes(ReproduceOptions)
def reproduce(options: ReproduceOptions) -> Path:
    """Make the data, figures, claims and report of `targets`, and return the report's path.

    Only what is missing or out of date is computed. `pingfield.plot` draws the report's figures.
    """
    out, cores = options.out, usable_cores(options.cores)
    (content, folder), snakemake_args = read_config(options.config), options.snakemake_args
    if options.record and options.check:
        raise InputError(f"give {option('record')} or {option('check')}, not both")
    if options.check and not (folder / reference.FILE).exists():
        raise InputError(f"{folder / reference.FILE} does not exist; {option('record')} writes it")
    if options.preset and options.preset != content.get("preset", "paper"):
        content |= {"preset": options.preset, "pages": None}  # They show the config's own preset.
    given = portable(options.targets, Path())
    names = [name for each in given for name in (each if isinstance(each, list) else [str(each)])]
    files = [name for name in names if name.endswith(".py")]
    names = [Study(name).name if name in files else name for name in names]
    config = load_config(content := with_studies(content, files))
    config.check_targets(names)
    recording = (options.record or options.check) and not is_dry_run(snakemake_args)
    if recording or config.studies or config.sweeps:  # Their faults then stop the run at once.
        plan = Plan(config, Receipts(out), names or None)
    if not is_dry_run(snakemake_args):
        claim(out).release()  # The Snakefile takes the lock itself; this fails sooner.
    run = {"out": ".", "targets": names or None}
    run_snakemake("Snakefile", out, content | run, cores, snakemake_args)
    if recording:
        # Snakemake's arguments may have asked for less.
        for name in (name for name in plan.wanted if not plan.is_made(name)):
            raise PingfieldError(f"{name} is not up to date, so nothing is recorded or checked")
        recorded = reference.Reference(folder, plan, out)
        print(recorded.record() if options.record else recorded.check())
    return out / "report.html"
