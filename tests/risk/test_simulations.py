"""Small seeded versions of `benchmarks.coverage`, and the promise that noise scores at chance."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.coverage import coverage, deviations, on_noise
from benchmarks.coverage_world import World
from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.risk.held_out import cross_validate, with_selected
from oncosieve.stats.metrics import leading_metric
from tests.studies import recipe_of, simulated

LEARNERS = [{"method": name} for name in ("lasso", "elastic_net", "ridge", "svm")]
LEARNERS += [{"method": "random_forest", "trees": 40}]


def test_permuted_labels_give_chance_at_5000_features():
    """Twenty features screened outside the folds would give an AUC above 0.95 here."""
    cohort, areas = simulated(samples=40, features=5000), []
    recipes = {str(own): recipe_of(own) for learner in LEARNERS for own in (learner, learner | {"top": 20})}
    for seed in range(12):
        shuffled = replace(cohort, outcome=cohort.outcome.take(np.random.default_rng(seed).permutation(40)))
        held = {name: cross_validate(recipe, shuffled, 5, seed, [1]) for name, recipe in recipes.items()}
        areas.append([leading_metric(own.scored(shuffled)) for own in with_selected(held, list(recipes)).values()])
    assert np.mean(areas, axis=0) == approx([0.5] * 11, abs=0.11)  # three standard errors
    assert np.mean(areas) == approx(0.5, abs=0.07)


def test_selected_is_at_chance_and_the_permutation_test_holds_its_level():
    best, selected, _, p_values = on_noise(60, permutations=9).T
    assert best.mean() > 0.65
    assert selected.mean() == approx(0.5, abs=0.045)
    assert np.mean(p_values <= 0.1) < 0.2
    assert np.mean(p_values) == approx(0.55, abs=0.1)


@pytest.mark.parametrize("kind", ALL_OUTCOMES)
def test_intervals_cover_the_true_risk_without_being_vague(kind):
    covered, widths = np.transpose(list(coverage(World(kind, 0.7, 60, rough=True), 50, runs=30).values()))
    assert covered.mean() >= 0.9
    assert np.median(widths) < 1.4  # thirty runs give the spread only to within a quarter


def test_the_labelled_estimators_are_optimistic_on_noise_and_the_others_are_not():
    bias = {name: rows[:, 0].mean() for name, rows in deviations(World("binary", 0), 40, 20, 10, count=20).items()}
    optimistic = {name for name, value in bias.items() if value < -0.08}
    assert optimistic == {"apparent", "bootstrap", "optimism", "boot632", "bcv632"}
    assert max(bias.values()) < 0.08
