from pingfield.figures.catalogue import figure_files

for figures in plan.figure_jobs:
    pdfs, pngs = zip(*map(figure_files, figures.paths))

    rule:
        name:
            f"draw_{figures.module.replace('.', '_')}"
        input:
            OUT / layout.stamp_file(figures.module),
            [OUT / layout.data_file(name) for name in figures.datasets],
        output:
            [OUT / pdf for pdf in pdfs],
            [report(OUT / png, category=Path(png).parent.name) for png in pngs],
        log:
            OUT / f"logs/figures/{figures.module}.log",
        localrule: True
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            module=figures.module,
        message:
            f"Drawing {', '.join(figures.paths)}"
        shell:
            job("draw {params.module}")
