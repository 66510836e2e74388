# Reproduces both papers: `snakemake --cores all [page|mfp|measured|validation|extras]`.
# Takes `--configfile FILE` and `--config preset=quick out=FOLDER`.


include: "workflow/rules/setup.smk"
include: "workflow/rules/steps.smk"
include: "workflow/rules/page.smk"
include: "workflow/rules/mfp.smk"
include: "workflow/rules/own.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.judge_and_report.output,


for target in layout.TARGETS:

    rule:
        name:
            target
        input:
            in_out(plan.files_of(plan.experiments_of(target))),
