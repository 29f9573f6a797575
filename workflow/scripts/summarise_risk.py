from oncosieve.data.stacking import symbols_of
from oncosieve.io.results import with_symbols, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.selection import selection_table
from oncosieve.risk.summary import Risk

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    cohort = load_cohort(snakemake.input.cohort)
    risk = Risk.load(cohort, settings, snakemake.input.truth)
    write_table(risk.summary(settings["estimators"]), snakemake.output.summary)
    write_table(risk.predictions(), snakemake.output.predictions)
    selection = selection_table(settings["usage"], risk.eligible, risk.choices)
    write_table(with_symbols(selection, symbols_of(cohort.blocks)), snakemake.output.selection)
