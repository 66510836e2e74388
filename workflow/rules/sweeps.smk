# One rule for each sweep that the config lists. Its job computes the points that are not stored yet.

for name in plan.config.sweeps:
    step = plan.results[name]

    rule:
        name:
            f"sweep_{name}"
        input:
            this_run.inputs(step),
        output:
            this_run.paths(step.outputs),
        log:
            OUT / f"logs/{step.name}.log",
        threads: 16
        resources:
            mem_mb=lambda wildcards, threads: 1000 * threads,
            runtime=240,
        params:
            step=step.name,
        message:
            f"Computing the points for {name}"
        run:
            this_run.job("sweep", params.step, log, str(threads))
