from oncosieve.io.results import read_table, write_table
from oncosieve.jobs import logged
from oncosieve.screen.discoveries import discoveries

with logged(snakemake.log[0]):
    write_table(discoveries(read_table(snakemake.input.table), **snakemake.params.settings), snakemake.output.table)
