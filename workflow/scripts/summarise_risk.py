from pathlib import Path

import numpy as np

from oncosieve.io.results import write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.risk.held_out import HeldOut, choose
from oncosieve.risk.selection import selection_table
from oncosieve.risk.summary import summarise_risk

with logged(snakemake.log[0]):
    by_model = {
        name: HeldOut.load(path for path in snakemake.input.held_out if Path(path).parent.name == name)
        for name in snakemake.params.settings["models"]
    }
    summary, predictions = summarise_risk(load_cohort(snakemake.input.cohort), by_model)
    candidates = [name for name in by_model if name != "baseline"]
    usage = {name: [path for path in snakemake.input.usage if Path(path).parent.name == name] for name in by_model}
    firsts = np.unique(by_model["baseline"].fits, return_index=True)[1]
    choices = choose([by_model[name].inner_deviance[firsts] for name in candidates])
    write_table(selection_table(usage, candidates, choices), snakemake.output.selection)
    write_table(predictions, snakemake.output.predictions)
    write_table(summary, snakemake.output.summary)
