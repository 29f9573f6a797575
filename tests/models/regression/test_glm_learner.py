from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad
from scipy.special import expit

from oncosieve.data.quantities import Continuous
from oncosieve.data.survival import Survival
from oncosieve.errors import InputError
from oncosieve.fitting import links
from oncosieve.models.locked import load_model, save_model
from oncosieve.models.registry import parse_learner
from oncosieve.stats.resampling import whole_cohort
from tests.models.regression.fits import fitted
from tests.reference.regression.peers import OUTCOMES, PEERS, SHEET, VALUES
from tests.studies import classes_of, cohort_of, recipe_of

FEW = VALUES[:4].astype(np.float32)
ANY_EVENT = Survival(SHEET["time"], (SHEET["status"] > 0).astype(int), np.full(70, -np.inf), horizons=(1.0,))


def locked_prediction(settings, outcome, path):
    cohort = cohort_of(FEW, outcome)
    save_model(recipe_of({"method": "glm"} | settings).fit(cohort, whole_cohort(cohort, 5, 1)), path / "model.zip")
    model = load_model(path / "model.zip")
    return model, model.predict(cohort.blocks)


@pytest.mark.parametrize("family", PEERS["links"])
def test_other_links_agree_with_glm(family, tmp_path):
    outcome = Continuous(SHEET["time"]) if family == "gamma" else OUTCOMES["binary"]
    assert_allclose(locked_prediction({"family": family}, outcome, tmp_path)[1].score, PEERS["links"][family], 1e-5)


@pytest.mark.parametrize("distribution", PEERS["aft"])
def test_failure_times_agree_with_survreg(distribution, tmp_path):
    model, prediction = locked_prediction({"family": "aft", "distribution": distribution}, ANY_EVENT, tmp_path)
    peer = PEERS["aft"][distribution]
    assert_allclose(model.predictor.feature_columns()["log_time_ratio"], peer["parameters"][1:], 1e-5)
    assert_allclose(prediction.columns()["survival_1"], peer["survival"], atol=1e-6)
    assert np.corrcoef(prediction.score, peer["survival"])[0, 1] < -0.8


def test_delayed_entry_and_a_competing_event_recover_the_truth():
    random = np.random.default_rng(1)
    values, entry = random.standard_normal((1, 8000)), random.uniform(0, 1, 8000)
    times = np.exp([[-0.7], [0.3]] * values + [[0.8], [1.2]] * random.standard_normal((2, 8000)))
    seen = np.flatnonzero(times.min(axis=0) > entry)
    outcome = Survival(times.min(axis=0), 1 + times.argmin(axis=0), entry, causes=2).take(seen)
    predictor = fitted({"method": "glm", "family": "aft", "distribution": "lognormal"}, values[:, seen], outcome)[2]
    event, other = stats.lognorm(0.8, scale=np.exp(-0.7)), stats.lognorm(1.2, scale=np.exp(0.3))
    expected = event.sf(0.8) * other.sf(0.8), quad(lambda time: event.pdf(time) * other.sf(time), 0, 0.8)[0]
    assert_allclose(predictor.curves(np.ones((1, 1), np.float32), (0.8,)).ravel(), expected, atol=0.03)


@pytest.mark.parametrize("errors", [links.NORMAL, links.EXTREME_VALUE, links.LOGISTIC])
def test_hessians_agree_with_finite_differences(errors):
    weights = SHEET["weight"]
    for likelihood in (
        links.FailureTime(OUTCOMES["survival"], weights, errors),
        links.Threshold(OUTCOMES["binary"], weights, errors),
    ):
        scores = np.random.default_rng(0).normal(0, 0.5, (len(likelihood.null_scores()), 70))
        residuals, curvature = likelihood.derivatives(scores)
        for output, nudge in enumerate(1e-6 * np.eye(len(scores))[:, :, None]):
            behind, ahead = scores - nudge, scores + nudge
            assert (likelihood.loss(behind) - likelihood.loss(ahead)) / 2e-6 == pytest.approx(residuals[output].sum())
            slopes = (likelihood.derivatives(behind)[0] - likelihood.derivatives(ahead)[0]) / 2e-6
            assert_allclose(slopes, curvature.blocks[output], rtol=1e-5, atol=1e-6)


def test_a_time_of_zero_is_half_the_shortest_other():
    def fit(first):
        outcome = replace(ANY_EVENT, time=np.append(first, ANY_EVENT.time[1:]))
        return fitted({"method": "glm", "family": "aft"}, FEW, outcome)[0]

    assert_allclose(fit(0.0), fit(0.05))


@pytest.mark.parametrize("family", ["logit", "probit", "cloglog"])
def test_separated_classes_give_finite_confident_predictions(family):
    codes = np.arange(20) % 2
    coefficients, scores, _ = fitted(
        {"method": "glm", "family": family}, codes[None] + 0.01 * VALUES[:1, :20], classes_of(codes)
    )
    assert 2 < coefficients.item() < 12
    assert np.abs(expit(scores) - codes).max() < 0.1


@pytest.mark.parametrize(
    ("kind", "family", "features", "message"),
    [
        ("binary", None, 6000, "`top: 7`"),
        ("survival", "cox", 40, "events"),
        ("count", "probit", 2, "Choose from 'poisson'"),
        ("continuous", "gamma", 2, "above 0"),
    ],
)
def test_refusals(kind, family, features, message):
    outcome = Continuous(SHEET["offset"]) if kind == "continuous" else OUTCOMES[kind]
    with pytest.raises(InputError, match=message):
        parse_learner({"method": "glm", "family": family}).check(outcome, features)
