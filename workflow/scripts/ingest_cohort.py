from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Ingest
from oncosieve.io.store import save_cohort
from oncosieve.jobs import logged

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    cohort = read_cohort(Ingest.model_validate(settings["ingest"]), settings["discovery"])
    save_cohort(cohort, snakemake.output.cohort)
