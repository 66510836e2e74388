from pathlib import Path

for figures in plan.figure_jobs:

    rule:
        name:
            f"draw_{figures.name}"
        input:
            in_out(map(layout.data_file, figures.datasets)),
            this_run.unless_recorded(figures.files, figures.fingerprint),
        output:
            in_out(figures.files[::2]),
            [report(OUT / png, category=Path(png).parent.name) for png in figures.files[1::2]],
        log:
            OUT / f"logs/figures/{figures.name}.log",
        localrule: True
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            fingerprint=figures.fingerprint,
            source=lambda wildcards, source=figures.source: source,
        message:
            f"Drawing {', '.join(drawing.path for drawing in figures.drawings)}"
        run:
            run_job(OUT, log, params.fingerprint, "draw", params.source)
