# Computes the batches of points that `pingfield sweep` has laid out.

from pingfield.pipeline.layout import STATE

OUT = "."


include: "rules/job.smk"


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
    params:
        fingerprint=lambda wildcards: wildcards.batch,
    message:
        "Computing batch {wildcards.batch}"
    shell:
        job("sweep {input}")
