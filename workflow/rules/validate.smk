rule validate_models:
    input:
        models=expand(f"{RESULTS}/models/{{model}}/model.zip", model=[*study.candidates, "selected", "baseline"]),
        cohorts=expand(rules.ingest_validation.output.cohort, cohort=study.cohorts.validation),
    output:
        summary=f"{RESULTS}/validation/summary.tsv",
        predictions=f"{RESULTS}/validation/predictions.tsv",
    log:
        f"{RESULTS}/logs/validate_models.log",
    conda:
        ENVIRONMENT
    params:
        code=CODE["modelling"],
    script:
        "../scripts/validate_models.py"


if RECIPES and study.cohorts.validation:
    REPORTED += [*rules.validate_models.input.cohorts, *rules.validate_models.output]
