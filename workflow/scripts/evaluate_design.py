from oncosieve.design.power import curve_table, power_table, stage_table
from oncosieve.design.settings import DesignSettings
from oncosieve.io.results import write_table
from oncosieve.jobs import logged

with logged(snakemake.log[0]):
    design = DesignSettings.model_validate(snakemake.params.settings)
    write_table(power_table(design), snakemake.output.power)
    write_table(stage_table(design), snakemake.output.stages)
    write_table(curve_table(design), snakemake.output.curve)
