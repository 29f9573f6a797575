from oncosieve.io.results import write_table
from oncosieve.jobs import logged
from oncosieve.screen.settings import ScreenSettings
from oncosieve.study.screen_jobs import load_tests, screen_table
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    plan, settings = Plan.model_validate(snakemake.params.plan), ScreenSettings(**snakemake.params.settings)
    tests = load_tests(plan, snakemake.input, settings.only)
    table, summary = screen_table(plan, tests, settings, snakemake.input.permutations)
    write_table(table, snakemake.output.table)
    write_table(summary, snakemake.output.summary)
