from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.summary import Risk

with logged(snakemake.log[0]):
    risk = Risk.load(load_cohort(snakemake.input.cohort), snakemake.params.settings)
    write_table(risk.learning_curve(), snakemake.output.curve)
