from oncosieve.data.cohort import COVARIATES
from oncosieve.data.stacking import stacked
from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.screen.screening import screen_features

with logged(snakemake.log[0]):
    cohort = load_cohort(snakemake.input.cohort)
    block = stacked({layer: each for layer, each in cohort.blocks.items() if layer != COVARIATES}, cohort.samples)
    write_table(screen_features(block, cohort.outcome, cohort.units), snakemake.output.table)
