from oncosieve.io.store import load_cohort, save_cohort
from oncosieve.jobs import logged
from oncosieve.normalize.cohort import normalize_cohort
from oncosieve.normalize.registry import parse_step

with logged(snakemake.log[0]):
    chains = {layer: [parse_step(step) for step in steps] for layer, steps in snakemake.params.settings.items()}
    save_cohort(normalize_cohort(load_cohort(snakemake.input.cohort), chains), snakemake.output.cohort)
