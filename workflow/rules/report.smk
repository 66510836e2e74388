reported = plan.reported(config.get("targets"))


rule report:
    input:
        plan.files_of(reported),
    output:
        report("report.html", category="verdicts"),
        report("claims.csv", category="verdicts"),
        [report(path, category="tables") for path in plan.table_files(reported)],
    log:
        "logs/report.log",
    localrule: True
    resources:
        mem_mb=1000,
        runtime=10,
    params:
        experiments=reported,
        code=plan.report_code,
    message:
        "Judging the claims and writing the report"
    shell:
        job("report {params.experiments}")
