# The shapes of an experiment's jobs. page.smk, mfp.smk and own.smk give them their names.
# A job runs again when its fingerprint, of parameters, seed and code, has changed.

DATA = layout.data_file("{name}")
REALIZATIONS = layout.chunk_file("realizations", "{name}", "{chunk}")
OUTCOMES = layout.chunk_file("outcomes", "{name}", "{chunk}")


def fingerprint(wildcards):
    return plan.recipes[wildcards.name].fingerprint


def unless_recorded(file):
    return lambda w: this_run.unless_recorded([file.format(**w)], fingerprint(w))


rule _whole:
    input:
        unless_recorded(DATA),
    output:
        OUT / DATA,
    log:
        OUT / "logs/{name}.log",
    wildcard_constraints:
        name=any_of([]),
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        fingerprint=fingerprint,
    run:
        run_job(OUT, log, params.fingerprint, "run", wildcards.name)


rule _simulate:
    input:
        unless_recorded(REALIZATIONS),
    output:
        OUT / REALIZATIONS,
    log:
        OUT / "logs/{name}/simulate_{chunk}.log",
    wildcard_constraints:
        name=any_of([]),
    priority: 1
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        fingerprint=fingerprint,
    run:
        run_job(OUT, log, params.fingerprint, "simulate", wildcards.name, wildcards.chunk)


rule _process:
    input:
        OUT / REALIZATIONS,
        unless_recorded(OUTCOMES),
    output:
        OUT / OUTCOMES,
    log:
        OUT / "logs/{name}/process_{chunk}.log",
    wildcard_constraints:
        name=any_of([]),
    priority: 1
    resources:
        mem_mb=1000,
        runtime=60,
    params:
        fingerprint=fingerprint,
    run:
        run_job(OUT, log, params.fingerprint, "process", wildcards.name, wildcards.chunk)


rule collect_outcomes:
    input:
        lambda wildcards: in_out(plan.chunk_files("outcomes", wildcards.name)),
        unless_recorded(DATA),
    output:
        OUT / DATA,
    log:
        OUT / "logs/{name}/collect.log",
    wildcard_constraints:
        name=any_of(name for name, e in plan.config.experiments.items() if e.staged),
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        fingerprint=fingerprint,
    message:
        "Collecting {wildcards.name}"
    run:
        run_job(OUT, log, params.fingerprint, "collect", wildcards.name)
