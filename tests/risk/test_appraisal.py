"""Calibration, calls, net benefit, paired differences and adjusted effects, against peers and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks.coverage import draws
from benchmarks.coverage_world import Compound
from oncosieve.data.prediction import Prediction
from oncosieve.io.results import where
from oncosieve.io.sources import Columns
from oncosieve.models.decision import Aim
from oncosieve.risk import trust
from oncosieve.risk.adjusted import adjusted_effects
from oncosieve.risk.appraisal import appraise_discovery
from oncosieve.risk.forecasts import Population, forecasts_of
from oncosieve.stats.metrics import Scored, measure
from oncosieve.stats.paired import differences, some_rows
from tests.reference.clinical.peers import DATA, PEERS, reference_cohort
from tests.studies import classes_of, outcome_of, simulated

SCORES = PEERS["scores"]


def scored_of(outcome, scores):
    scores, size = np.atleast_2d(scores), len(outcome.strata)
    response = outcome.fit_response(scores, np.ones(size))
    return Scored(Prediction(response, response.values(scores)), outcome, np.arange(size), np.zeros(size, int), False)


def forecast_of(outcome, scores, shift=0.0):
    return forecasts_of(scored_of(outcome, scores), Population(shift, shift))[0]


def test_calibration_matches_glm_and_calls_match_their_counts():
    found = trust.measures(forecast_of(reference_cohort("binary").outcome, DATA["a"]))
    truth, called = DATA["binary"] == 1, DATA["a"] > 0
    counted = [called[truth].mean(), 1 - called[~truth].mean(), truth[called].mean(), 1 - truth[~called].mean()]
    estimates = [found[name].estimate for name in ("intercept", "slope", "sensitivity", "specificity", "ppv", "npv")]
    np.testing.assert_allclose(estimates, [SCORES["intercept"], SCORES["slope"], *counted], 1e-6)


def test_survival_matches_survfit_and_coxph():
    scored = scored_of(reference_cohort("survival").outcome, DATA["a"])
    [forecast] = forecasts_of(scored, Population())
    assert trust.measures(forecast)["observed"].estimate == pytest.approx(SCORES["risk_by_1"])
    _, row = adjusted_effects(scored, scored.units, DATA["b"][None])
    np.testing.assert_allclose([row["estimate"], (row["upper"] - row["estimate"]) / 1.959964], SCORES["cox"], 1e-5)


def test_the_difference_in_auc_is_delongs_with_a_somewhat_wider_interval():
    outcome = reference_cohort("binary").outcome
    ours, theirs = scored_of(outcome, DATA["a"]), scored_of(outcome, DATA["a"] + DATA["b"] / 2)
    found, (estimate, lower, upper) = differences(ours, {"": theirs})[""]["auc"], SCORES["auc_difference"]
    assert found.estimate == pytest.approx(estimate)
    assert 0.9 < (found.upper - found.lower) / (upper - lower) < 1.5


def test_equally_good_models_seldom_differ():
    random, outcome, apart = np.random.default_rng(0), classes_of(np.arange(60) % 2), []
    for _ in range(80):
        ours, theirs = outcome.codes - 0.5 + random.standard_normal(60) + 0.4 * random.standard_normal((2, 60))
        found = differences(scored_of(outcome, ours), {"": scored_of(outcome, theirs)})[""]
        apart.append([not each.lower <= 0 <= each.upper for each in found.values()])
    assert np.mean(apart, axis=0).max() <= 0.1


def test_a_case_control_sample_with_its_prevalence_gives_the_populations_figures():
    random = np.random.default_rng(0)
    log_odds = 1.5 * random.standard_normal(200_000) - 3.5
    ill = random.random(len(log_odds)) < expit(log_odds)
    drawn = np.flatnonzero(ill | (random.random(len(ill)) < 0.1))
    shift = logit(ill.mean()) - logit(ill[drawn].mean())
    forecast, called = forecast_of(classes_of(ill[drawn]), log_odds[drawn] - shift, shift), log_odds > shift
    found = trust.measures(forecast)
    expected = {"ppv": ill[called].mean(), "npv": 1 - ill[~called].mean(), "intercept": 0, "slope": 1}
    for name, value in expected.items():
        assert abs(found[name].estimate - value) < found[name].upper - found[name].lower < 0.1  # four standard errors
    [curve], treated = trust.decision_curve(forecast), expit(log_odds) >= 0.1
    assert curve["net_benefit"][9] == pytest.approx(np.mean(treated * (ill - ~ill / 9)), rel=0.03)
    for row in trust.calibration_curve(forecast):
        assert row["observed"] == pytest.approx(row["predicted"], rel=0.2)


@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_recalibration_undoes_a_known_distortion(kind):
    random = np.random.default_rng(0)
    cause = random.standard_normal(3000)
    truth = 50 + 10 * cause if kind == "continuous" else 1 + 0.6 * cause
    forecast = forecast_of(outcome_of(kind, cause, random), 2 * truth - 1)
    slope = trust.measures(forecast)["slope"]
    assert slope.lower < 0.5 < slope.upper
    none, intercept, both = trust.recalibration(forecast)
    assert none["deviance"] > intercept["deviance"] > both["deviance"]
    assert both["intercept"] + both["slope"] * (2 * truth.mean() - 1) == pytest.approx(truth.mean(), rel=0.02)


def test_scoring_the_same_patients_again_narrows_nothing():
    once = scored_of(reference_cohort("binary").outcome, DATA["a"])
    thrice = some_rows(once, np.tile(once.units, 3))
    found = [list(trust.measures(forecasts_of(each, Population())[0]).values()) for each in (once, thrice)]
    np.testing.assert_allclose(*found, rtol=1e-6)


@pytest.mark.parametrize(("disagreement", "repeats", "given"), [(0.3, 3, True), (1, 3, False), (0, 1, False)])
def test_slope_and_calls_have_intervals_only_where_the_fits_are_seen_to_agree(disagreement, repeats, given):
    random, samples = np.random.default_rng(0), np.tile(np.arange(100), repeats)
    outcome = classes_of(samples % 2)
    scores = outcome.codes - 0.5 + random.standard_normal(100)[samples] + random.normal(0, disagreement, len(samples))
    locked = replace(scored_of(outcome, scores), units=samples)
    folds = replace(locked, resampled=True, samples=samples, fits=np.arange(len(samples)) // 20, left_out=0.2)
    found, validated = (trust.measures(forecasts_of(each, Population())[0]) for each in (folds, locked))
    for name in ("slope", "sensitivity", "specificity", "intercept", "ppv", "npv"):
        assert validated[name].lower < found[name].estimate == validated[name].estimate
        assert np.isfinite(found[name][1:]).all() == (given or name in ("intercept", "ppv", "npv"))


def test_a_subgroup_of_everyone_but_one_has_the_summarys_intervals_and_costs_are_compared():
    cohort, aim = simulated(samples=80, features=10, signal=0.8), Aim(costs={"B": {"A": 4}})
    cohort = replace(cohort, roles={"site": np.array(["x"] * 79 + ["y"])})
    plan, costs = draws(cohort, "cv", 3, 0), np.array([[0, 1], [4.0, 0]])
    held = {"selected": Compound(top=6).refit(cohort, plan), "other": Compound(top=1).refit(cohort, plan)}
    tables = appraise_discovery(cohort, held, Columns(site="site"), None, aim)
    ours, theirs = (measure(each.scored(cohort), costs) for each in held.values())
    for metric, value in ours.items():
        row = where(tables["subgroups"], metric=metric)
        assert row["upper"] - row["lower"] == pytest.approx([value.upper - value.lower], rel=0.06)
        gap = where(tables["differences"], metric=metric)["estimate"]
        assert gap == pytest.approx([value.estimate - theirs[metric].estimate])


def test_a_score_that_repeats_a_covariate_or_only_tells_folds_apart_has_no_effect():
    outcome = reference_cohort("binary").outcome
    scored = scored_of(outcome, DATA["a"])
    alone, adjusted = adjusted_effects(scored, scored.units, 3 * DATA["a"][None])
    assert alone["lower"] > 0
    assert np.isnan(adjusted["estimate"])
    fits = scored.units % 5
    constants = replace(scored_of(outcome, fits / 10), fits=fits, resampled=True)
    assert all(np.isnan(row["estimate"]) for row in adjusted_effects(constants, scored.units, DATA["b"][None]))
