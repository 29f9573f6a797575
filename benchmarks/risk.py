"""The permutation test of a tuned lasso beside a loop over cv.glmnet, on one core.

python -m benchmarks.risk [--permutations 1000] [--samples 100] [--features 6000]

Only the first few permutations of the peer's loops are timed, and scaled up.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import print_row, run_peer, simulate, timed
from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.models.recipe import Recipe
from oncosieve.normalize.registry import DEFAULT_CHAINS
from oncosieve.risk.batches import run_batch
from oncosieve.risk.held_out import HeldOut, cross_validate
from oncosieve.risk.plans import DRAWS, permuted_outcome
from oncosieve.risk.settings import SELECTED, Plan
from oncosieve.risk.significance import permutation_test

PEERS_FLAT, PEERS_NESTED = 10, 3


def compare(samples: int, features: int, count: int, folder: Path) -> None:
    cohort, plan = simulate(samples, features), Plan(name="permutation", folds=10, seed=1)
    recipe = Recipe.model_validate({"normalize": {ONLY_LAYER: DEFAULT_CHAINS["log"]}, "learner": {"method": "lasso"}})
    observed, path = cross_validate(recipe, cohort, 10, 1, [1]), str(folder / "permuted.npz")

    def ours() -> HeldOut:
        run_batch(cohort, {"recipe": recipe.plain(), "plan": plan.plain(), "draws": f"1-{count}"}, path)
        permutation_test(cohort, plan, {SELECTED: observed}, [{SELECTED: (held := HeldOut.load([path]))}])
        return held

    seconds, held = timed(ours, runs=1)
    first = range(1, PEERS_FLAT + 1)
    labels = np.array([permuted_outcome(cohort, plan, draw).strata for draw in first])
    tests = np.array([[fold.test for fold in DRAWS["permutation"](cohort, plan, draw)] for draw in first])
    values = cohort.blocks[ONLY_LAYER].values
    peer = run_peer("permuted_lasso", folder, values, y=labels, folds=tests.argmax(1) + 1, nested_count=PEERS_NESTED)
    shared = held.take(held.repeat <= PEERS_NESTED)
    of_truth = shared.values[labels[shared.repeat - 1, shared.sample], np.arange(len(shared.sample))]
    print_row([f"{count} permutations, {samples} x {features}", "seconds", "times ours"])
    print_row(["oncosieve, nested", round(seconds), 1])
    for loop in ("nested", "flat"):
        print_row([f"cv.glmnet, {loop}", round(peer[loop] * count), peer[loop] * count / seconds])
    print(f"Deviance where both ran nested: {-2 * np.log(of_truth).mean():.4f} and {np.mean(peer['deviance']):.4f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"samples": 100, "features": 6000, "permutations": 1000}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as temporary:
        compare(*vars(parser.parse_args()).values(), Path(temporary))
