from oncosieve.design.size_settings import SizeSettings
from oncosieve.design.sizes import size_table
from oncosieve.io.results import read_table, where, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.settings import SELECTED

with logged(snakemake.log[0]):
    prevalence, auc = snakemake.params.study["prevalence"], None
    if snakemake.input.cohort:
        prevalence = prevalence or load_cohort(snakemake.input.cohort).outcome.strata.mean()
    if snakemake.input.risk:
        [auc] = where(read_table(snakemake.input.risk), model=SELECTED, estimator="cv", metric="auc")["estimate"]
    settings = SizeSettings.model_validate(snakemake.params.settings)
    write_table(size_table(settings, prevalence, auc), snakemake.output.table)
