from oncosieve.data.stacking import symbols_of
from oncosieve.io.results import with_symbols, write_table
from oncosieve.io.store import load_cohort
from oncosieve.jobs import logged
from oncosieve.models.locked import save_model
from oncosieve.models.recipe import Recipe
from oncosieve.stats.resampling import whole_cohort

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    recipe, cohort = Recipe.model_validate(settings["recipe"]), load_cohort(snakemake.input.cohort)
    model = recipe.fit(cohort, whole_cohort(cohort, settings["folds"], settings["seed"]))
    model.training["inputs"] = snakemake.params.inputs  # so that `oncosieve predict` reads files as the study did
    write_table(with_symbols(model.signature(), symbols_of(cohort.blocks)), snakemake.output.signature)
    save_model(model, snakemake.output.model)
