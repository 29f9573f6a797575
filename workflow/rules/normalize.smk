rule normalize_discovery:
    input:
        cohort=rules.ingest_discovery.output.cohort,
    output:
        cohort=directory(f"{RESULTS}/work/normalized"),
    log:
        f"{RESULTS}/logs/normalize_discovery.log",
    conda:
        ENVIRONMENT
    params:
        settings={layer: [plain_step(step) for step in steps] for layer, steps in study.chains.items()},
        code=CODE["screening"],
    script:
        "../scripts/normalize_discovery.py"


REPORTED += rules.normalize_discovery.output
