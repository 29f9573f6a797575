rule cross_validate:
    input:
        cohort=rules.ingest_discovery.output.cohort,
    output:
        held_out=f"{RESULTS}/work/held_out/{{model}}/repeats_{{repeats}}.npz",
        usage=f"{RESULTS}/work/held_out/{{model}}/features_{{repeats}}.json",
    log:
        f"{RESULTS}/logs/cross_validate/{{model}}/{{repeats}}.log",
    conda:
        ENVIRONMENT
    params:
        settings=fit_settings,
        code=CODE["modelling"],
    script:
        "../scripts/cross_validate.py"


rule summarise_risk:
    input:
        cohort=rules.ingest_discovery.output.cohort,
        held_out=expand(rules.cross_validate.output.held_out, model=RECIPES, repeats=repeat_batches(study)),
        usage=expand(rules.cross_validate.output.usage, model=RECIPES, repeats=repeat_batches(study)),
    output:
        summary=f"{RESULTS}/risk/summary.tsv",
        predictions=f"{RESULTS}/risk/predictions.tsv",
        selection=f"{RESULTS}/risk/selection.tsv",
    log:
        f"{RESULTS}/logs/summarise_risk.log",
    conda:
        ENVIRONMENT
    params:
        settings={"models": list(RECIPES)},
        code=CODE["modelling"],
    script:
        "../scripts/summarise_risk.py"


if RECIPES:
    REPORTED += rules.summarise_risk.output
