from oncosieve.io.results import write_table
from oncosieve.jobs import logged
from oncosieve.study.screen_jobs import explore
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    tables = explore(
        plan=Plan.model_validate(snakemake.params.plan), files=snakemake.input, **snakemake.params.settings
    )
    for table, path in zip(tables, snakemake.output, strict=True):
        write_table(table, path)
