rule write_report:
    input:
        rules.ingest_discovery.output,
        REPORTED,
    output:
        page=f"{RESULTS}/report.html",
    log:
        f"{RESULTS}/logs/write_report.log",
    conda:
        ENVIRONMENT
    params:
        settings=study.plain(),
        code=CODE["reporting"],
    script:
        "../scripts/write_report.py"
