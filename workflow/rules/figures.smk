for figures in plan.figure_jobs:

    rule:
        name:
            f"draw_{figures.module.replace('.', '_')}"
        input:
            [data_file(name) for name in figures.datasets],
        output:
            [figure_files(path)[0] for path in figures.paths],
            [
                report(figure_files(path)[1], category=path.partition("/")[0])
                for path in figures.paths
            ],
        log:
            f"logs/figures/{figures.module}.log",
        localrule: True
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            module=figures.module,
            code=figures.code,
        message:
            f"Drawing {', '.join(figures.paths)}"
        shell:
            job("draw {params.module}")
