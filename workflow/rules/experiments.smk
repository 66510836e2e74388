# One rule for each experiment, or three for a Monte Carlo experiment that is cut into chunks.

for name, experiment in plan.config.experiments.items():
    step = plan.results[name]
    realizations, outcomes = (OUT / layout.chunk_file(s, name, "{chunk}") for s in layout.STAGES)
    inputs = this_run.inputs(step)
    # Long jobs start early, and chunks and figures fill the end. The Page paper's jobs run beside
    # mfp_examples, since mfp_sea_trial would compile the same kernels as that.
    urgency = 1 if name == "mfp_sea_trial" else 2 if experiment.paper == "page" else 3

    if not experiment.staged:

        rule:
            name:
                f"compute_{name}"
            input:
                inputs,
            output:
                OUT / layout.data_file(name),
            log:
                OUT / f"logs/{name}.log",
            priority: urgency
            resources:
                mem_mb=1000,
                runtime=60,
            params:
                step=name,
            message:
                f"Computing the results for {name}"
            run:
                this_run.job("compute", params.step, log)

        continue

    rule:
        name:
            f"simulate_{name}"
        input:
            inputs,
        output:
            realizations,
        log:
            OUT / f"logs/{name}/simulate_{{chunk}}.log",
        priority: 1
        resources:
            mem_mb=1000,
            runtime=30,
        params:
            step=name,
        message:
            f"Simulating realizations for {name}, chunk {{wildcards.chunk}}"
        run:
            this_run.job("simulate", params.step, log, wildcards.chunk)

    rule:
        name:
            f"process_{name}"
        input:
            inputs,
            realizations,
        output:
            outcomes,
        log:
            OUT / f"logs/{name}/process_{{chunk}}.log",
        priority: 1
        resources:
            mem_mb=1000,
            runtime=60,
        params:
            step=name,
        message:
            f"Running the methods for {name}, chunk {{wildcards.chunk}}"
        run:
            this_run.job("process", params.step, log, wildcards.chunk)

    rule:
        name:
            f"summarize_{name}"
        input:
            inputs,
            chunks=this_run.paths(file for file in step.outputs if file.startswith("outcomes/")),
        output:
            OUT / layout.data_file(name),
        log:
            OUT / f"logs/{name}/collect.log",
        resources:
            mem_mb=1000,
            runtime=30,
        params:
            step=name,
        message:
            f"Summarizing the outcomes for {name}"
        run:
            this_run.job("summarize", params.step, log, str(len(input.chunks)))
