from oncosieve.io.ingest import read_cohort
from oncosieve.io.sources import Ingest
from oncosieve.io.store import load_cohort, save_cohort
from oncosieve.jobs import logged
from oncosieve.quality.independence import independent_validation
from oncosieve.quality.settings import QualitySettings

with logged(snakemake.log[0]):
    ingest = Ingest.model_validate(snakemake.params.settings["ingest"])
    quality = QualitySettings.model_validate(snakemake.params.quality)
    discovery = load_cohort(snakemake.input.discovery)
    features = frozenset(discovery.blocks[next(iter(ingest.assay))].features) if snakemake.params.thinned else None
    cohort = read_cohort(ingest, discovery=False, features=features)
    cohort = independent_validation(cohort, snakemake.wildcards.cohort, discovery, ingest.assay, quality)
    save_cohort(cohort, snakemake.output.cohort)
