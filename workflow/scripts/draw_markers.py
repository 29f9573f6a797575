from oncosieve.io.results import read_table, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.markers import regressograms, shrunken_effects

with logged(snakemake.log[0]):
    screen, cohort = read_table(snakemake.input.screen), load_cohort(snakemake.input.cohort)
    adaptive = snakemake.params.settings["regressogram"] == "adaptive"
    write_table(shrunken_effects(screen, cohort), snakemake.output.effects)
    write_table(regressograms(screen, cohort, adaptive), snakemake.output.regressograms)
