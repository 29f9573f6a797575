rule screen_features:
    input:
        cohort=rules.normalize_discovery.output.cohort,
    output:
        table=f"{RESULTS}/screen/features.tsv",
    log:
        f"{RESULTS}/logs/screen_features.log",
    conda:
        ENVIRONMENT
    params:
        code=CODE["screening"],
    script:
        "../scripts/screen_features.py"


REPORTED += rules.screen_features.output
