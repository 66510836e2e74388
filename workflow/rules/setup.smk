# Validates the config, and guards the output folder. A dry run writes nothing.

from pingfield.pipeline import layout
from pingfield.pipeline.run import Run
from pingfield.pipeline.workers import run_job
from pingfield.runtime.process import exit_on_error

with exit_on_error():
    # Snakemake reads YAML 1.1, in which 010 is 8, so pingfield reads the files itself.
    this_run = Run(
        workflow.configfiles,
        workflow.config_settings.config,
        main=workflow.is_main_process,
        dry=workflow.output_settings.dryrun,
    )
OUT, plan = this_run.out, this_run.plan


onstart:
    with exit_on_error():
        jobs = list(workflow.dag.needrun_jobs())
        this_run.start([f for j in jobs for f in j.output], [f for j in jobs for f in j.log])


def in_out(files):
    return [OUT / file for file in files]


def any_of(names):
    """A wildcard constraint."""
    return "|".join(names) or "(?!)"
