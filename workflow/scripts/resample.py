from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.batches import run_batch

with logged(snakemake.log[0]):
    cohort, truth = load_cohort(snakemake.input.cohort), snakemake.input.get("truth", [])
    run_batch(cohort, snakemake.params.settings, snakemake.output.held_out, snakemake.output.get("usage"), truth)
