from oncosieve.io.results import write_table
from oncosieve.io.sources import Columns
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.decision import Aim
from oncosieve.risk.appraisal import appraise_discovery
from oncosieve.risk.held_out import load_models

with logged(snakemake.log[0]):
    settings, cohort = snakemake.params.settings, load_cohort(snakemake.input.cohort)
    held_out = load_models(settings["files"]["cv"], settings["eligible"])
    aim = Aim.model_validate(settings["aim"])
    tables = appraise_discovery(cohort, held_out, Columns(**settings["columns"]), settings["prevalence"], aim)
    for name, path in snakemake.output.items():
        write_table(tables[name], path)
