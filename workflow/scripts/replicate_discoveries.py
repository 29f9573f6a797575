from oncosieve.io.results import read_table, write_table
from oncosieve.io.sources import Ingest
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.study.screen_plan import Plan
from oncosieve.study.screen_replication import replicate

with logged(snakemake.log[0]):
    plan, settings = Plan.model_validate(snakemake.params.plan), snakemake.params.settings
    ingest, found = Ingest.model_validate(settings["ingest"]), read_table(snakemake.input.found)
    cohorts = load_cohort(snakemake.input.discovery), load_cohort(snakemake.input.cohort)
    write_table(replicate(plan, ingest, *cohorts, found, settings["fdr"]), snakemake.output.table)
