from pingfield.report.table_one import TABLE_ONE_FILES

TABLES = TABLE_ONE_FILES if "mfp_localization" in plan.reported else []


rule report:
    input:
        OUT / layout.stamp_file("report"),
        plan.files_of(plan.reported),
    output:
        report(OUT / "report.html", category="verdicts"),
        report(OUT / "claims.csv", category="verdicts"),
        [report(OUT / table, category="tables") for table in TABLES],
    log:
        OUT / "logs/report.log",
    localrule: True
    resources:
        mem_mb=1000,
        runtime=10,
    message:
        "Judging the claims and writing the report"
    shell:
        job("report {plan.reported}")
