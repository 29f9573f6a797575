from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.selection import selection_table
from oncosieve.risk.summary import Risk

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    risk = Risk.load(load_cohort(snakemake.input.cohort), settings, snakemake.input.truth)
    write_table(risk.summary(settings["estimators"]), snakemake.output.summary)
    write_table(risk.predictions(), snakemake.output.predictions)
    write_table(selection_table(settings["usage"], risk.eligible, risk.choices), snakemake.output.selection)
