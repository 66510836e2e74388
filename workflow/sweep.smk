# Computes the batches of points that `pingfield sweep` has laid out.

from pathlib import Path

from pingfield.pipeline.workers import run_job
from pingfield.runtime.resources import STATE


rule all:
    input:
        expand(f"{STATE}/batches/{{batch}}.done", batch=config["batches"]),
    localrule: True


rule batch:
    input:
        f"{STATE}/batches/{{batch}}.json",
    output:
        touch(f"{STATE}/batches/{{batch}}.done"),
    log:
        "logs/sweeps/{batch}.log",
    resources:
        mem_mb=1000,
        runtime=240,
    message:
        "Computing batch {wildcards.batch}"
    run:
        run_job(Path(config["started_in"]), Path(), log, "compute_batch", str(input))
