from oncosieve.io.atomic import copy
from oncosieve.jobs import logged
from oncosieve.models.locked import load_model
from oncosieve.risk.held_out import choose

with logged(snakemake.log[0]):
    chosen = int(choose([load_model(path).training["inner_deviance"] for path in snakemake.input.models]))
    copy(snakemake.input.signatures[chosen], snakemake.output.signature)
    copy(snakemake.input.models[chosen], snakemake.output.model)
