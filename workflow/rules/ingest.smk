rule ingest_discovery:
    input:
        study.cohorts.discovery.files,
    output:
        cohort=directory(f"{RESULTS}/work/discovery"),
    log:
        f"{RESULTS}/logs/ingest_discovery.log",
    conda:
        ENVIRONMENT
    params:
        settings=ingest_settings(study.cohorts.discovery, discovery=True),
        code=CODE["reading"],
    script:
        "../scripts/ingest_cohort.py"


rule ingest_validation:
    input:
        lambda wildcards: study.cohorts.validation[wildcards.cohort].files,
    output:
        cohort=directory(f"{RESULTS}/work/validation/{{cohort}}"),
    log:
        f"{RESULTS}/logs/ingest_validation/{{cohort}}.log",
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: ingest_settings(study.cohorts.validation[wildcards.cohort], discovery=False),
        code=CODE["reading"],
    script:
        "../scripts/ingest_cohort.py"
