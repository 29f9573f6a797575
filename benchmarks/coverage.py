"""Simulations of the estimates of risk against the true risk of the locked model.

python -m benchmarks.coverage {intervals,lasso,noise,estimators} [--runs N] [--kinds binary ...]

The constants in the intervals were set on smooth worlds, with other learners, sizes and seeds than these.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.coverage_world import Compound, World, twenty_candidates, unseen
from benchmarks.harness import print_row
from oncosieve.data.arrays import Floats
from oncosieve.data.cohort import ONLY_LAYER, Cohort
from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.models.recipe import Recipe
from oncosieve.risk.estimators import Reductions
from oncosieve.risk.held_out import HeldOut, cross_validate, nested_choice
from oncosieve.risk.plans import DRAWS
from oncosieve.risk.settings import APPARENT, ESTIMATORS, SELECTED, Plan
from oncosieve.risk.significance import permutation_test
from oncosieve.stats.intervals import Z
from oncosieve.stats.metrics import Scored, leading_metric, measure
from oncosieve.stats.resampling import Resample, whole_cohort

POPULATION = 8000  # new patients, on whom the true risk is measured
LEARNER = Compound(top=15, threshold=2.0, damping=0.6)
LASSO = Recipe.model_validate({"normalize": {ONLY_LAYER: []}, "learner": {"method": "lasso"}})
COSTS = {"binary": np.array([[0, 1], [3.0, 0]]), "multiclass": np.array([[0, 1, 1], [3.0, 0, 1], [2, 1, 0]])}


def draws(cohort: Cohort, name: str, count: int, seed: int, folds: int = 10) -> dict[int, list[Resample]]:
    plan = Plan(name=name, folds=folds, seed=seed, test_share=1 / 3)
    return {number: DRAWS[name](cohort, plan, number) for number in range(1, count + 1)}


def judged(runs: Sequence[Sequence[float]]) -> tuple[float, float]:
    """From rows of estimate, lower, upper and truth: the coverage, and the median width over the errors' 95% range."""
    estimate, lower, upper, truth = np.array([run for run in runs if np.isfinite(run[0])]).T
    spread = 2 * Z * np.std(estimate - truth)
    return float(np.mean((lower <= truth) & (truth <= upper))), float(np.median(upper - lower) / spread)


def coverage(world: World, samples: int, runs: int, lasso: bool = False) -> dict[tuple[str, str], tuple[float, float]]:
    """By source and metric, for 5 x 10-fold cross-validation and for a validation cohort of the same size."""
    random = np.random.default_rng([2, samples, round(100 * world.signal), *world.kind.encode()])
    population, found, costs = world.draw(POPULATION, random), defaultdict(list), COSTS.get(world.kind)
    for run in range(runs):
        cohort, sources = world.draw(samples, random), dict[str, Scored]()
        if lasso:
            held = cross_validate(LASSO, cohort, 10, run, range(1, 6))
            truth = unseen(LASSO.fit(cohort, whole_cohort(cohort, 10, run)).predict(population.blocks), population)
        else:
            held, truth = LEARNER.refit(cohort, draws(cohort, "cv", 5, run)), LEARNER.validate(cohort, population)
            sources["validation"] = LEARNER.validate(cohort, world.draw(samples, random))
        true = measure(truth, costs)
        for source, scored in {"cv": held.scored(cohort), **sources}.items():
            for metric, value in measure(scored, costs).items():
                found[source, metric].append([*value, true[metric].estimate])
    return {key: judged(rows) for key, rows in found.items()}


def print_coverage(kinds: Sequence[str], runs: int, lasso: bool) -> None:
    settings = list(product((0, 0.8), (60,)) if lasso else product((0, 0.4, 1.0), (40, 100, 400)))
    print_row(["outcome", "source", "metric", *(f"signal {signal}, n = {n}" for signal, n in settings)])
    for kind in kinds:
        worlds = [(World(kind, signal, 50 if lasso else 200, 6, rough=True), n) for signal, n in settings]
        cells = [coverage(world, n, runs, lasso) for world, n in worlds]
        for key in cells[0]:
            print_row([kind, *key, *(f"{cell[key][0]:.0%}, {cell[key][1]:.2f}" for cell in cells)])


def on_noise(runs: int, samples: int = 40, permutations: int = 19) -> Floats:
    """For each run: the best AUC of 20 models, that of `selected`, its interval's lower end, and its p-value."""
    world, random, found = World("binary", 0), np.random.default_rng(3), []
    for run in range(runs):
        cohort, plan = world.draw(samples, random), Plan(name="permutation", folds=5, seed=run)
        candidates = twenty_candidates(cohort, 1, draws(cohort, "cv", 1, run, folds=5)[1])
        selected = nested_choice(candidates)
        batches = (
            {SELECTED: nested_choice(twenty_candidates(cohort, number, folds))}
            for number, folds in draws(cohort, "permutation", permutations, run, folds=5).items()
        )
        [p_value] = permutation_test(cohort, plan, {SELECTED: selected}, batches)[0]["p_value"]
        best = max(leading_metric(held.scored(cohort)) for held in candidates)
        found.append([best, *measure(selected.scored(cohort))["auc"][:2], p_value])
    return np.array(found)


def deviations(world: World, samples: int, runs: int, top: int, count: int = 50) -> dict[str, Floats]:
    """By estimator: runs x (estimate, lower, upper) of the error rate, less the true one."""
    learner, random = Compound(top, damping=1.0), np.random.default_rng([4, samples])
    population, found = world.draw(POPULATION, random), defaultdict(list)
    for run in range(runs):
        cohort = world.draw(samples, random)
        counts = {"cv": max(count // 10, 1), "loo": samples, "holdout": count, "bootstrap": count}
        by_plan: dict[str, HeldOut] = {
            name: learner.refit(cohort, draws(cohort, name, many, run)) for name, many in counts.items()
        }
        locked = replace(whole_cohort(cohort, 10, run), test=np.ones(samples, bool))
        reductions = Reductions(cohort, by_plan | {APPARENT: learner.refit(cohort, {1: [locked]})})
        truth = measure(learner.validate(cohort, population))["error"].estimate
        for name, estimator in ESTIMATORS.items():
            if name == APPARENT or estimator.plans[0] in by_plan:
                found[name].append(np.subtract(reductions.estimate(name)["error"], truth))
    return {name: np.array(rows) for name, rows in found.items()}


def print_estimators(runs: int) -> None:
    few, noise = World("binary", 1.3, features=5, causes=2), World("binary", 0, features=200)
    settings = {f"5 features, n = {n}": (few, n, runs, 5) for n in (20, 40, 100)}
    columns = {name: deviations(*own) for name, own in (settings | {"noise, n = 40": (noise, 40, runs, 10)}).items()}
    print_row(["estimator", *columns, "least coverage"])
    for name in next(iter(columns.values())):
        cells = [column[name] for column in columns.values()]
        covered = min(np.mean((cell[:, 1] <= 0) & (cell[:, 2] >= 0)) for cell in cells)
        figures = (f"{cell[:, 0].mean():+.3f} ({cell[:, 0].std():.3f})" for cell in cells)
        print_row([f"`{name}`", *figures, f"{covered:.0%}" if covered else ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["intervals", "lasso", "noise", "estimators"])
    parser.add_argument("--runs", type=int, default=150)
    parser.add_argument("--kinds", nargs="+", choices=ALL_OUTCOMES, default=ALL_OUTCOMES)
    arguments = parser.parse_args()
    if arguments.case == "noise":
        best, selected, lower, p_values = on_noise(arguments.runs).T
        print(f"Mean AUC: best of 20 {best.mean():.3f}, selected {selected.mean():.3f}.")
        print(f"Intervals above chance: {np.mean(lower > 0.5):.1%}.")
        print(*(f"p <= {level}: {np.mean(p_values <= level):.1%}." for level in (0.05, 0.1, 0.25)))
    elif arguments.case == "estimators":
        print_estimators(arguments.runs)
    else:
        print_coverage(arguments.kinds, arguments.runs, arguments.case == "lasso")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
