from oncosieve.design.size_settings import FollowUpSize
from oncosieve.design.sizes import follow_up_table
from oncosieve.io.results import read_table, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged

with logged(snakemake.log[0]):
    settings = FollowUpSize.model_validate(snakemake.params.settings)
    samples = len(load_cohort(snakemake.input.cohort).samples)
    write_table(follow_up_table(read_table(snakemake.input.discoveries), samples, settings), snakemake.output.table)
