SIZES = study.sample_size

if SIZES.fdr or SIZES.classifier or SIZES.validation:

    rule size_samples:
        input:
            tracked=TRACKED,
            risk=rules.summarise_risk.output.summary if SIZES.needs_auc else [],
            cohort=rules.ingest_discovery.output.cohort if SIZES.needs_prevalence else [],
        output:
            table=f"{RESULTS}/design/sample_sizes.tsv",
        log:
            f"{RESULTS}/logs/size_samples.log",
        conda:
            ENVIRONMENT
        params:
            settings=SIZES.plain() | {"follow_up": None},
            study={"prevalence": study.outcome.prevalence if SIZES.needs_prevalence else None},
            code=CODE["designing"],
        script:
            "../scripts/size_samples.py"

    REPORTED += rules.size_samples.output


if SIZES.follow_up:

    rule plan_follow_up:
        input:
            discoveries=rules.list_discoveries.output.table,
            cohort=rules.ingest_discovery.output.cohort,
        output:
            table=f"{RESULTS}/design/follow_up.tsv",
        log:
            f"{RESULTS}/logs/plan_follow_up.log",
        conda:
            ENVIRONMENT
        params:
            settings=SIZES.follow_up.plain(),
            code=CODE["designing"],
        script:
            "../scripts/plan_follow_up.py"

    REPORTED += rules.plan_follow_up.output
