from oncosieve.io.columns import save_columns
from oncosieve.jobs import logged
from oncosieve.study.screen_jobs import open_screen, run_tests
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    plan, settings = Plan.model_validate(snakemake.params.plan), snakemake.params.settings
    screen, part = open_screen(plan, snakemake.input), int(snakemake.wildcards.part)
    save_columns(run_tests(screen, part, settings["parts"], settings["only"]), snakemake.output.tests)
