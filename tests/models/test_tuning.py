"""The rules that choose a level, against closed forms and glmnet."""

from dataclasses import replace

import numpy as np
import pytest

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.data.quantities import Continuous
from oncosieve.models.locked import model_hash
from oncosieve.models.tuning import Fits, tune
from oncosieve.stats.resampling import Resample, cross_validation, whole_cohort
from tests.fitting.test_path_peers import GLMNET, OUTCOMES, SAMPLES, VALUES
from tests.studies import batch_of, cohort_of, recipe_of, simulated

RULES = ("cv", "one_se", "aic", "bic", "cp", "gcv")
COHORT = cohort_of(VALUES, OUTCOMES["gaussian"])
EVERYONE = Resample(np.ones(SAMPLES, np.int64), np.zeros(SAMPLES, bool), np.arange(SAMPLES) % 5, 1)


def lasso(**settings):
    return recipe_of({"method": "lasso", "stability_pairs": 0, **settings})


@pytest.mark.parametrize("rule", ["cv", "one_se"])
def test_cross_validation_chooses_glmnets_penalty(rule):
    assert lasso(tuning=rule).fit(COHORT, EVERYONE).training["setting"]["penalty"] == pytest.approx(GLMNET[rule])


@pytest.mark.parametrize("rule", RULES[2:])
def test_criteria_of_ridge_follow_the_hat_matrix(rule):
    training = recipe_of({"method": "ridge", "tuning": rule}).fit(COHORT, EVERYONE).training
    x, y = VALUES.astype(float).T, COHORT.outcome.observed
    x, y, points = (
        (x - x.mean(axis=0)) / x.std(axis=0),
        y - y.mean(),
        [each for each in training["curve"] if rule in each],
    )
    ridges = (SAMPLES * point["penalty"] / y.std() * np.eye(x.shape[1]) for point in points)
    hats = [x @ np.linalg.solve(x.T @ x + ridge, x.T) for ridge in ridges]
    squares, degrees = np.array([(np.sum((y - hat @ y) ** 2), 1 + hat.trace()) for hat in hats]).T
    expected = {
        "aic": SAMPLES * np.log(squares / SAMPLES) + 2 * degrees,
        "bic": SAMPLES * np.log(squares / SAMPLES) + np.log(SAMPLES) * degrees,
        "cp": squares / (np.linalg.lstsq(x, y)[1] / (SAMPLES - 1 - x.shape[1])) - SAMPLES + 2 * degrees,
        "gcv": SAMPLES * squares / (SAMPLES - degrees) ** 2,
    }[rule]
    np.testing.assert_allclose([point[rule] for point in points], expected, rtol=1e-3)
    assert training["setting"]["penalty"] == points[expected.argmin()]["penalty"]
    assert training["degrees_of_freedom"] == pytest.approx(degrees[expected.argmin()], rel=1e-5)


@pytest.mark.parametrize("settings", [{"tuning": "aic"}, {"tuning": "cp"}, {"tuning": "bic", "top": 4}])
def test_inner_deviance_under_a_criterion_repeats_the_choice_in_each_fold(settings):
    recipe, errors = lasso(**settings), []
    for fold in range(5):
        test = EVERYONE.inner_folds == fold
        model = recipe.fit(COHORT, replace(EVERYONE, counts=1 - test, test=test))
        errors.extend((model.predict(COHORT.blocks).score - COHORT.outcome.observed)[test] ** 2)
    assert recipe.fit(COHORT, EVERYONE).training["inner_deviance"] == pytest.approx(np.mean(errors), rel=1e-5)


@pytest.mark.parametrize("kind", ["multiclass", "continuous", "survival"])
@pytest.mark.parametrize(
    ("rule", "method"), [*((rule, "lasso") for rule in ("cv", "one_se", "cp")), ("cv", "elastic_net")]
)
def test_a_resample_gets_the_same_model_alone_as_in_a_batch(kind, rule, method):
    cohort, recipe = simulated(kind, 40, 50), lasso(tuning=rule, method=method)
    resamples = cross_validation(cohort, 5, 1, 1)
    together, _ = list(recipe.fit_and_test(cohort, resamples))[2]
    [(alone, _)] = recipe.fit_and_test(cohort, resamples[2:3])
    assert len(alone.training["curve"]) > 10
    assert model_hash(alone) == model_hash(together)


def test_no_criterion_interpolates_wide_noise():
    values = simulated("continuous", 40, 500, signal=0).blocks[ONLY_LAYER].values
    cohort = cohort_of(values, Continuous(np.random.default_rng(5).standard_normal(40)))
    sizes = {
        rule: len(lasso(tuning=rule).fit(cohort, whole_cohort(cohort, 5, 1)).features) for rule in ("aic", "bic", "cp")
    }
    assert sizes["bic"] == 0
    assert max(sizes.values()) < 20


@pytest.mark.parametrize(("features", "crosses"), [(5, True), (200, False)])
@pytest.mark.parametrize(("hump", "is_flat"), [(1.05, True), (1.3, False)])
def test_tuning_crosses_a_flat_stretch_unless_the_data_are_wide(features, crosses, hump, is_flat):
    cohort = simulated("continuous", 60, features)
    fits, learner = Fits([whole_cohort(cohort, 5, 1)], out_of_bag=False), lasso().learner
    sweep, errors = learner.sweep(batch_of(cohort, fits.weights)), [2, 1, *[hump] * 30, 0.9, *[2] * 200]
    start = sweep.levels(0).start
    sweep.advance = lambda level, _: np.tile(
        cohort.outcome.observed + errors[level - start] ** 0.5, (len(fits.weights), 1, 1)
    )
    sweep.freeze_degrees_of_freedom = lambda _: lambda: None
    [choice] = tune(learner, sweep, fits.searches, cohort.outcome)
    assert choice.deviance == pytest.approx(0.9 if crosses and is_flat else 1)
