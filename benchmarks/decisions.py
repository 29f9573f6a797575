"""By simulation: do the intervals behind the clinical questions hold their level?

python -m benchmarks.decisions [STUDIES [OUTCOME ...]]
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.risk.adjusted import adjusted_effects
from oncosieve.risk.forecasts import Population, forecasts_of
from oncosieve.risk.held_out import cross_validate
from oncosieve.risk.trust import measures
from oncosieve.stats.metrics import Scored, measure
from oncosieve.stats.paired import differences, some_rows
from oncosieve.stats.resampling import whole_cohort
from tests.studies import recipe_of, simulated

FEATURES, NEW_SAMPLES = 30, 3000
RECIPES = [recipe_of({"method": method}) for method in ("lasso", "ridge")]


def cross_validated(recipe, cohort, seed):
    return cross_validate(recipe, cohort, 5, seed, [1, 2]).scored(cohort)


def one_study(kind, size, signal, seed):
    """For each question, whether its interval held what the locked models do on many new samples."""
    everyone = simulated(kind, size + NEW_SAMPLES, FEATURES, signal, seed)
    cohort, new = everyone.take(np.arange(size)), everyone.take(size + np.arange(NEW_SAMPLES))
    models = [recipe.fit(cohort, whole_cohort(cohort, 5, seed)) for recipe in RECIPES]
    tested = [Scored(model.predict(new.blocks), new.outcome, new.units, 0 * new.units, False) for model in models]
    truths = [measure(scored) for scored in tested]
    sources = {
        "cross-validation": [cross_validated(recipe, cohort, seed) for recipe in RECIPES],
        "validation": [some_rows(scored, np.arange(size)) for scored in tested],
    }
    true_measures = measures(forecasts_of(tested[1], Population())[0])
    for source, (ours, theirs) in sources.items():
        for metric, found in differences(ours, {"": theirs})[""].items():
            yield f"{source}: difference in {metric}", found, truths[0][metric].estimate - truths[1][metric].estimate
        for forecast in forecasts_of(theirs, Population())[:1]:
            if forecast.target == forecasts_of(tested[1], Population())[0].target:
                for name, found in measures(forecast).items():
                    yield f"{source}: {name}", found, true_measures[name].estimate
    # The first six features stand for covariates, so the others can add nothing.
    block = cohort.blocks[ONLY_LAYER]
    noise = cross_validated(RECIPES[1], replace(cohort, blocks={ONLY_LAYER: block.take(np.arange(6, FEATURES))}), seed)
    row = list(adjusted_effects(noise, noise.units, block.values[:2].astype(float)))[1]
    yield "pre-validation: effect of noise", (row["estimate"], row["lower"], row["upper"]), 0.0


def main(studies="100", *kinds):
    for kind in kinds or ("binary", "continuous", "survival"):
        held = defaultdict(lambda: defaultdict(list))
        for size, signal in ((50, 0.0), (50, 0.7), (200, 0.7)):
            for seed in range(int(studies)):
                for question, (_, lower, upper), truth in one_study(kind, size, signal, seed):
                    if not np.isnan(lower + truth):
                        held[question][size, signal].append(lower <= truth <= upper)
        for question, by_setting in held.items():
            # Out of the studies that gave an interval.
            shares = (f"n={n}, signal {signal}: {sum(hits)} of {len(hits)}" for (n, signal), hits in by_setting.items())
            print(f"{kind:11}{question:48}{'; '.join(shares)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
