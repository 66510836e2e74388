# Each job reads its experiment's recipe, which changes only when parameters, seed or code do.

STAGED = [name for name, recipe in plan.recipes.items() if recipe.experiment.staged]


rule run:
    input:
        recipe_file("{name}"),
    output:
        data_file("{name}"),
    log:
        "logs/{name}.log",
    wildcard_constraints:
        name="|".join(plan.recipes.keys() - STAGED),
    resources:
        mem_mb=1000,
        runtime=60,
    message:
        "Running {wildcards.name}"
    shell:
        job("run {wildcards.name}")


for name in STAGED:

    rule:
        name:
            f"simulate_{name}"
        input:
            recipe_file(name),
        output:
            plan.chunk_files("realizations", name),
        log:
            f"logs/{name}/simulate.log",
        resources:
            mem_mb=1000,
            runtime=30,
        params:
            name=name,
        message:
            "Simulating {params.name}"
        shell:
            job("simulate {params.name} {output}")


rule process:
    input:
        recipe=recipe_file("{name}"),
        realizations="realizations/{name}/{chunk}.nc",
    output:
        "outcomes/{name}/{chunk}.nc",
    log:
        "logs/{name}/process_{chunk}.log",
    priority: 1
    resources:
        mem_mb=1000,
        runtime=60,
    message:
        "Processing {wildcards.name}, chunk {wildcards.chunk}"
    shell:
        job("process {wildcards.name} {input.realizations} {output}")


rule summarize:
    input:
        recipe=recipe_file("{name}"),
        outcomes=lambda wildcards: plan.chunk_files("outcomes", wildcards.name),
    output:
        data_file("{name}"),
    log:
        "logs/{name}/summarize.log",
    wildcard_constraints:
        name="|".join(STAGED),
    resources:
        mem_mb=1000,
        runtime=30,
    message:
        "Summarizing {wildcards.name}"
    shell:
        job("summarize {wildcards.name} {input.outcomes}")
