from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.locked import load_model
from oncosieve.models.trees.forest_findings import proximity_table

with logged(snakemake.log[0]):
    details, cohort = load_model(snakemake.input.model).training["details"], load_cohort(snakemake.input.cohort)
    write_table(proximity_table(details, cohort.samples), snakemake.output.table)
