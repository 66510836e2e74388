STAGED = [name for name, recipe in plan.recipes.items() if recipe.experiment.staged]


rule run:
    input:
        OUT / layout.recipe_file("{name}"),
    output:
        OUT / layout.data_file("{name}"),
    log:
        OUT / "logs/{name}.log",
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
            OUT / layout.recipe_file(name),
        output:
            plan.chunk_files("realizations", name),
        log:
            OUT / f"logs/{name}/simulate.log",
        resources:
            mem_mb=1000,
            runtime=30,
        params:
            name=name,
        message:
            "Simulating {params.name}"
        shell:
            job("simulate {params.name}")


rule process:
    input:
        OUT / layout.chunk_file("realizations", "{name}", "{chunk}"),
    output:
        OUT / layout.chunk_file("outcomes", "{name}", "{chunk}"),
    log:
        OUT / "logs/{name}/process_{chunk}.log",
    priority: 1
    resources:
        mem_mb=1000,
        runtime=60,
    message:
        "Processing {wildcards.name}, chunk {wildcards.chunk}"
    shell:
        job("process {wildcards.name} {wildcards.chunk}")


rule summarize:
    input:
        lambda wildcards: plan.chunk_files("outcomes", wildcards.name),
    output:
        OUT / layout.data_file("{name}"),
    log:
        OUT / "logs/{name}/summarize.log",
    wildcard_constraints:
        name="|".join(STAGED),
    resources:
        mem_mb=1000,
        runtime=30,
    message:
        "Summarizing {wildcards.name}"
    shell:
        job("summarize {wildcards.name}")
