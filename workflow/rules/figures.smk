# One rule for the figures of each study, and for that of each sweep.

from pathlib import Path

for step in plan.figures:
    pngs = [file for file in step.outputs if file.endswith(".png")]

    rule:
        name:
            step.name.replace("figures/", "draw_")
        input:
            this_run.inputs(step),
        output:
            this_run.paths(file for file in step.outputs if file not in pngs),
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
            f"Drawing {', '.join(png.removeprefix('figures/')[:-4] for png in pngs)}"
        run:
            this_run.job("draw", params.step, log)
