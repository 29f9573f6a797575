from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.trees.gene_sets import rank_gene_sets
from oncosieve.models.trees.random_forest import RandomForest

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    forest, cohort = RandomForest.model_validate(settings["forest"]), load_cohort(snakemake.input.cohort)
    write_table(rank_gene_sets(cohort, forest, snakemake.input.sets, settings["seed"]), snakemake.output.table)
