import numpy as np

from oncosieve.io.columns import save_columns
from oncosieve.jobs import logged
from oncosieve.screen.permutations import permute
from oncosieve.study.screen_jobs import load_tests, open_screen
from oncosieve.study.screen_plan import Plan

with logged(snakemake.log[0]):
    plan, settings = Plan.model_validate(snakemake.params.plan), snakemake.params.settings
    screen, tests = open_screen(plan, snakemake.input), load_tests(plan, snakemake.input)
    random = np.random.default_rng([settings["seed"], 60, int(snakemake.wildcards.batch)])
    observed, counts = permute(screen, tests, int(snakemake.wildcards.draws), random)
    save_columns({"observed": observed, "counts": counts}, snakemake.output.counts)
