rule write_report:
    input:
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
