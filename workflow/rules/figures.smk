# One rule for the figures of each study.

from pathlib import Path

for step in plan.figures:
    pdfs, pngs = step.outputs[::2], step.outputs[1::2]

    rule:
        name:
            step.name.replace("figures/", "draw_")
        input:
            this_run.inputs(step),
        output:
            this_run.paths(pdfs),
            [report(OUT / png, category=Path(png).parent.name) for png in pngs],
        log:
            OUT / f"logs/{step.name}.log",
        localrule: True
        resources:
            mem_mb=1000,
            runtime=10,
        params:
            step=step.name,
        message:
            f"Drawing {', '.join(pdf[len('figures/'):-4] for pdf in pdfs)}"
        run:
            this_run.job("draw", params.step, log)
