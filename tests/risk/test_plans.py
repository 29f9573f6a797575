from dataclasses import replace

import numpy as np
import pytest

from benchmarks.coverage import draws
from oncosieve.data.arrays import as_names
from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.errors import InputError
from oncosieve.risk.held_out import refit
from oncosieve.risk.plans import DRAWS
from oncosieve.risk.settings import Plan
from tests.studies import classes_of, cohort_of, recipe_of, simulated


def in_patients(kind):
    """Thirty patients with two samples each. The first patient was seen at two sites."""
    cohort = simulated(kind, samples=30, features=8).take(np.arange(30).repeat(2))
    sites = as_names(["b", *"a" * 19, *"b" * 20, *"c" * 20])
    return replace(cohort, roles={"group": as_names(map(str, cohort.units)), "site": sites})


@pytest.mark.parametrize("kind", ALL_OUTCOMES)
@pytest.mark.parametrize("name", DRAWS)
def test_patients_stay_whole_and_unseen(name, kind):
    cohort, plan = in_patients(kind), Plan(name=name, folds=5, seed=2, test_share=0.3, role="site")
    resamples = [resample for draw in (1, 2, 3) for resample in DRAWS[name](cohort, plan, draw)]
    assert len(resamples) >= 3
    for resample in resamples:
        for column in (resample.counts, resample.inner_folds, (resample.outcome or cohort.outcome).strata):
            assert (column[::2] == column[1::2]).all()
        assert ((resample.inner_folds >= 0) == (resample.counts > 0)).all()
        assert resample.test.any()
        assert name == "bootstrap" or not resample.counts[resample.test].any()


@pytest.mark.parametrize("name", ["loo", "holdout", "bootstrap", "permutation", "curve"])
@pytest.mark.parametrize("method", ["lasso", "random_forest", "svm"])
def test_the_least_class_survives_and_batching_changes_nothing(name, method):
    cohort = cohort_of(np.random.default_rng(0).standard_normal((8, 24)), classes_of([0] * 13 + [1] * 8 + [2] * 3))
    recipe = recipe_of({"method": method, "top": 4} | ({"trees": 10} if method == "random_forest" else {}))
    plan = draws(cohort, name, 2, seed=1, folds=5)
    together, alone = refit(recipe, cohort, plan), refit(recipe, cohort, {2: draws(cohort, name, 2, 1, 5)[2]})
    assert np.isfinite(together.values).all()
    np.testing.assert_array_equal(together.values[:, together.repeat == 2], alone.values)


def test_leave_one_out_keeps_the_class_balance_and_tests_everyone():
    cohort = cohort_of(np.zeros((1, 30)), classes_of([0] * 17 + [1] * 9 + [2] * 4))
    resamples = [own for each in draws(cohort, "loo", 32, 1).values() for own in each]
    assert len(resamples) == 30
    assert {tuple(np.bincount(cohort.outcome.codes, own.counts)) for own in resamples} == {(16, 8, 3)}
    assert np.any([own.test for own in resamples], axis=0).all()


def test_the_learning_curve_nests_its_training_sets_and_keeps_the_folds():
    cohort = simulated(samples=120)
    quarter, half, most = draws(cohort, "curve", 3, 1).values()
    for folds in zip(quarter, half, most, draws(cohort, "cv", 1, 1)[1], strict=True):
        assert (np.diff([fold.counts for fold in folds], axis=0) >= 0).all()
        assert all((fold.test == folds[0].test).all() for fold in folds)
    assert [np.mean([fold.counts.sum() for fold in folds]) for folds in (quarter, half, most)] == [27, 54, 81]


def test_a_site_that_holds_a_whole_class_is_refused():
    cohort = simulated()
    cohort = replace(cohort, roles={"site": as_names("ab"[code] for code in cohort.outcome.codes)})
    with pytest.raises(InputError, match="without the site 'a'"):
        DRAWS["groups"](cohort, Plan(name="groups", folds=5, seed=1, role="site"), 1)
