from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.recipe import Recipe
from oncosieve.risk.held_out import cross_validate
from oncosieve.risk.selection import Usage

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    recipe, cohort = Recipe.model_validate(settings["recipe"]), load_cohort(snakemake.input.cohort)
    first, last = map(int, snakemake.wildcards.repeats.split("-"))
    usage = Usage()
    held_out = cross_validate(recipe, cohort, settings["folds"], settings["seed"], range(first, last + 1), usage.add)
    usage.save(snakemake.output.usage)
    held_out.save(snakemake.output.held_out)
