from oncosieve.design.optimiser import optimum_table
from oncosieve.design.settings import DesignSettings
from oncosieve.io.results import write_table
from oncosieve.jobs import logged

with logged(snakemake.log[0]):
    write_table(optimum_table(DesignSettings.model_validate(snakemake.params.settings)), snakemake.output.frontier)
