from oncosieve.io.columns import save_columns
from oncosieve.jobs import logged
from oncosieve.study.screen_jobs import find_ancestry
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    save_columns(
        find_ancestry(Plan.model_validate(snakemake.params.plan), snakemake.input), snakemake.output.components
    )
