from pathlib import Path

from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.locked import load_model
from oncosieve.risk.validation import validate

with logged(snakemake.log[0]):
    models = {Path(path).parent.name: load_model(path) for path in snakemake.input.models}
    cohorts = {Path(path).name: load_cohort(path) for path in snakemake.input.cohorts}
    tables = validate(models, cohorts, Path(snakemake.params.settings["records"]))
    for name, path in snakemake.output.items():
        write_table(tables[name], path)
