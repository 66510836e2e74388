rule judge_and_report:
    input:
        in_out(plan.files_of(plan.reported)),
        this_run.unless_recorded(plan.report_files, plan.report_fingerprint),
    output:
        [report(file, category="verdicts") for file in in_out(plan.report_files)],
    log:
        OUT / "logs/report.log",
    localrule: True
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        fingerprint=plan.report_fingerprint,
    message:
        "Judging the claims and writing the report"
    run:
        run_job(OUT, log, params.fingerprint, "report", plan.reported, plan.reported_studies)
