# Reproduces both papers: `snakemake --cores all [page|mfp|measured|validation|extras]`.
# Takes `--configfile FILE` and `--config preset=quick out=FOLDER`. As `pingfield.SNAKEFILE` it is
# also a module for other workflows; see docs/workflow.md.

from pingfield.pipeline import layout
from pingfield.pipeline.run import Run
from pingfield.runtime.process import exit_on_error

alone = workflow.snakefile == workflow.main_snakefile
with exit_on_error():
    # Snakemake reads YAML 1.1, in which 010 is 8, so pingfield reads the files itself if it can.
    given = (workflow.configfiles, workflow.config_settings.config) if alone else ([], config)
    this_run = Run(*given, alone=alone, main=workflow.is_main_process)
OUT, plan = this_run.out, this_run.plan


onstart:
    with exit_on_error():
        this_run.claim()


rule all:
    input:
        this_run.paths(plan.report.outputs),


for target, files in plan.targets.items():

    rule:
        name:
            target
        input:
            this_run.paths(files),


include: "workflow/rules/recipes.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/sweeps.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"
