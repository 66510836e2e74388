rule judge_and_report:
    input:
        this_run.inputs(plan.report),
    output:
        [report(file, category="verdicts") for file in this_run.paths(plan.report.outputs)],
    log:
        OUT / f"logs/{plan.report.name}.log",
    localrule: True
    resources:
        mem_mb=1000,
        runtime=10,
    message:
        "Judging the claims and writing the report"
    run:
        this_run.job("report", plan.report.name, log)
