rule lock_model:
    input:
        cohort=rules.ingest_discovery.output.cohort,
    output:
        model=f"{RESULTS}/models/{{model}}/model.zip",
        signature=f"{RESULTS}/models/{{model}}/signature.tsv",
    log:
        f"{RESULTS}/logs/lock_model/{{model}}.log",
    conda:
        ENVIRONMENT
    params:
        settings=fit_settings,
        inputs=study.inputs.plain(),
        code=CODE["modelling"],
    script:
        "../scripts/lock_model.py"


rule select_model:
    input:
        models=expand(rules.lock_model.output.model, model=study.eligible),
        signatures=expand(rules.lock_model.output.signature, model=study.eligible),
    output:
        model=f"{RESULTS}/models/selected/model.zip",
        signature=f"{RESULTS}/models/selected/signature.tsv",
    log:
        f"{RESULTS}/logs/select_model.log",
    conda:
        ENVIRONMENT
    params:
        settings={"models": study.eligible},
        code=CODE["modelling"],
    script:
        "../scripts/select_model.py"


if RECIPES:
    REPORTED += [*expand(rules.lock_model.output, model=RECIPES), *rules.select_model.output]
