from oncosieve.data.stacking import symbols_of
from oncosieve.design.size_settings import FollowUpSize
from oncosieve.design.sizes import follow_up_table
from oncosieve.io.results import read_table, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged

with logged(snakemake.log[0]):
    settings = FollowUpSize.model_validate(snakemake.params.settings)
    cohort = load_cohort(snakemake.input.cohort)
    table = follow_up_table(
        read_table(snakemake.input.discoveries), len(cohort.samples), settings, symbols_of(cohort.blocks)
    )
    write_table(table, snakemake.output.table)
