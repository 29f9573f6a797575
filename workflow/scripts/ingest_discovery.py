from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Ingest
from oncosieve.io.store import save_cohort
from oncosieve.io.streaming import spaced_snps
from oncosieve.jobs import logged
from oncosieve.quality.independence import independent_discovery
from oncosieve.quality.settings import QualitySettings

with logged(snakemake.log[0]):
    ingest = Ingest.model_validate(snakemake.params.settings["ingest"])
    quality = QualitySettings.model_validate(snakemake.params.quality)
    features = spaced_snps(ingest, snakemake.params.snps_held) if snakemake.params.snps_held else None
    cohort = independent_discovery(read_cohort(ingest, discovery=True, features=features), ingest.assay, quality)
    save_cohort(cohort, snakemake.output.cohort)
