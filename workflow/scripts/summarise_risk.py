from pathlib import Path

from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.held_out import HeldOut
from oncosieve.risk.summary import summarise_risk

with logged(snakemake.log[0]):
    by_model = {
        name: HeldOut.load(path for path in snakemake.input.held_out if Path(path).parent.name == name)
        for name in snakemake.params.settings["models"]
    }
    summary, predictions = summarise_risk(load_cohort(snakemake.input.cohort), by_model)
    write_table(predictions, snakemake.output.predictions)
    write_table(summary, snakemake.output.summary)
