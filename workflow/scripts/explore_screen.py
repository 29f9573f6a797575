from oncosieve.data.stacking import symbols_of
from oncosieve.io.results import with_symbols, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.study.screen_jobs import explore
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    tables = explore(
        plan=Plan.model_validate(snakemake.params.plan), files=snakemake.input, **snakemake.params.settings
    )
    symbols = symbols_of(load_cohort(snakemake.input.discovery).blocks)
    for table, path in zip(tables, snakemake.output, strict=True):
        write_table(with_symbols(table, symbols), path)
