from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Ingest
from oncosieve.io.store import save_cohort
from oncosieve.jobs import logged
from oncosieve.quality.independence import independent_discovery
from oncosieve.quality.settings import QualitySettings

with logged(snakemake.log[0]):
    ingest = Ingest.model_validate(snakemake.params.settings["ingest"])
    quality = QualitySettings.model_validate(snakemake.params.quality)
    cohort = independent_discovery(read_cohort(ingest, discovery=True), ingest.assay, quality)
    save_cohort(cohort, snakemake.output.cohort)
