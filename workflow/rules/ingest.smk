from oncosieve.study.screen_plan import is_thinned, snps_held


rule ingest_discovery:
    input:
        study.cohorts.discovery.files,
        TRACKED,
    output:
        cohort=directory(f"{RESULTS}/work/discovery"),
    log:
        f"{RESULTS}/logs/ingest_discovery.log",
    conda:
        ENVIRONMENT
    params:
        settings=ingest_settings(study.cohorts.discovery, discovery=True),
        quality={"duplicates_above": study.quality.duplicates_above},
        snps_held=snps_held(study),
        code=CODE["reading"],
    script:
        "../scripts/ingest_discovery.py"


rule ingest_validation:
    input:
        files=lambda wildcards: study.cohorts.validation[wildcards.cohort].files,
        discovery=rules.ingest_discovery.output.cohort,
    output:
        cohort=directory(f"{RESULTS}/work/validation/{{cohort}}"),
    log:
        f"{RESULTS}/logs/ingest_validation/{{cohort}}.log",
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: ingest_settings(study.cohorts.validation[wildcards.cohort], discovery=False),
        quality=lambda wildcards: study.quality.plain()
        | {"own_ids": [name for name in study.quality.own_ids if name == wildcards.cohort]},
        thinned=lambda wildcards: is_thinned(study, wildcards.cohort),
        code=CODE["reading"],
    script:
        "../scripts/ingest_validation.py"
