import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncosieve.data.quantities import Count
from oncosieve.data.survival import Survival
from oncosieve.fitting.glm import PRIOR_SD, fit_finite, fit_glm
from oncosieve.fitting.likelihood import Likelihood
from tests.reference.regression.peers import OUTCOMES, PEERS, SHEET, VALUES
from tests.studies import classes_of

FEW = VALUES[:4]


@pytest.mark.parametrize("kind", ["continuous", "binary", "count", "survival"])
def test_agrees_with_r_under_weights_and_offsets(kind):
    fit, peer = fit_glm(FEW, OUTCOMES[kind], SHEET["weight"], SHEET["offset"]), PEERS["fits"][kind]
    first = int(kind == "survival")
    assert_allclose(fit.parameters[0, first:], peer["parameters"], rtol=1e-6)
    assert_allclose(fit.covariance[first:, first:], peer["covariance"], rtol=1e-4, atol=1e-7)
    assert fit.log_likelihood == pytest.approx(peer["log_likelihood"])
    assert_allclose(fit.scores, fit.intercepts + fit.coefficients @ FEW + SHEET["offset"])
    assert not fit.separated


def test_each_cause_has_its_own_cox_model():
    fit = fit_glm(FEW, OUTCOMES["competing"], SHEET["weight"], SHEET["offset"])
    for cause, name in enumerate(["survival", "competing"]):
        assert_allclose(fit.coefficients[cause], PEERS["fits"][name]["parameters"], rtol=1e-6)
        assert_allclose(fit.standard_errors[cause, 1:] ** 2, np.diag(PEERS["fits"][name]["covariance"]), rtol=1e-4)


def test_several_classes_agree_with_multinom():
    fit, peer = fit_glm(FEW, OUTCOMES["multiclass"], SHEET["weight"]), PEERS["fits"]["multiclass"]
    against_first = np.kron([[-1, 1, 0], [-1, 0, 1]], np.eye(5))
    assert_allclose(against_first @ fit.parameters.ravel(), np.ravel(peer["parameters"]), atol=1e-5)
    assert_allclose(against_first @ fit.covariance @ against_first.T, peer["covariance"], atol=1e-4)
    assert fit.degrees_of_freedom == 10


@pytest.mark.parametrize("kind", OUTCOMES)
def test_constant_and_repeated_terms_and_weightless_samples_change_nothing(kind):
    weights = (np.arange(70) < 60) * 1.0
    padded = np.vstack([FEW, np.where(weights, 0.1, 9), 2 * FEW[0] - FEW[1] + 1])
    padded[:, 60:] *= 1e4
    fit, plain = fit_glm(padded, OUTCOMES[kind], weights), fit_glm(FEW[:, :60], OUTCOMES[kind].take(np.arange(60)))
    assert_allclose(fit.parameters, np.pad(plain.parameters, ((0, 0), (0, 2))), atol=1e-8)
    assert np.isnan(fit.standard_errors[:, -2:]).all()


def test_no_terms_and_no_intercept():
    outcome, none = OUTCOMES["count"], np.empty((0, 70))
    assert fit_glm(none, outcome).intercepts == pytest.approx(np.log(outcome.observed.sum() / outcome.exposure.sum()))
    assert fit_glm(none, OUTCOMES["survival"]).degrees_of_freedom == 0
    through_zero = fit_glm(FEW, OUTCOMES["continuous"], intercept=False)
    assert_allclose(through_zero.coefficients[0], np.linalg.lstsq(FEW.T, SHEET["y"])[0])


@pytest.mark.parametrize(
    "outcome",
    [
        classes_of([0, 0, 0, 0, 1, 1, 1, 1]),
        classes_of([0, 1, 0, 1, 1, 1, 1, 1]),
        classes_of([0, 1, 0, 1, 2, 2, 2, 2]),
        Count(np.array([3.0, 1, 2, 4, 0, 0, 0, 0]), exposure=np.ones(8)),
        Survival(np.arange(8.0), np.ones(8, int), np.full(8, -np.inf)),
    ],
)
def test_separation_is_found_and_the_prior_then_balances_the_score(outcome):
    term = np.repeat([[-1.0, 1.0]], 4, axis=1)
    assert fit_glm(term, outcome).separated
    fit = fit_finite(Likelihood(outcome, np.ones(8)), term)
    assert fit.separated
    assert_allclose(outcome.derivatives(fit.scores, np.ones(8))[0] @ term.T, fit.coefficients / PRIOR_SD**2, atol=1e-6)
