import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.fitting.calibration import calibrate
from oncosieve.models.svm.svm import Svm
from tests.studies import batch_of, classes_of, simulated


@pytest.mark.parametrize(("kernel", "cost"), [("linear", 0.003), ("linear", 5), ("gaussian", 0.5), ("gaussian", 30)])
def test_decision_values_match_scikit_learn(kernel, cost, monkeypatch):
    monkeypatch.setattr("oncosieve.models.svm.svm.TOLERANCE", 1e-7)
    cohort, weights = simulated(samples=70, features=12, signal=0.7), np.arange(70) % 3 * 1.0
    values, used = cohort.blocks[ONLY_LAYER].values, weights > 0
    sweep = Svm(kernel=kernel, cost=cost).sweep(batch_of(cohort, weights))
    scores, (rows, predictor) = sweep.advance(0, np.arange(1))[0], sweep.freeze(0)()

    repeated = np.repeat(values.T, weights.astype(int), axis=0)
    x = (values.T - repeated.mean(axis=0)) / repeated.std(axis=0)
    peer = SVC(kernel=kernel.replace("gaussian", "rbf"), C=cost, gamma=1 / 12, tol=1e-8)
    expected = peer.fit(x[used], cohort.outcome.codes[used], weights[used]).decision_function(x)
    np.testing.assert_allclose(scores[0], expected, atol=1e-3)
    np.testing.assert_allclose(predictor.scores(values[rows]), scores, atol=1e-3)


def test_calibration_is_logistic_regression_on_platts_targets():
    random = np.random.default_rng(0)
    codes = (np.arange(60) < 20).astype(int)
    scores = codes + random.standard_normal(60)
    targets = np.where(codes, 21 / 22, 1 / 42)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(
        np.tile(scores, 2)[:, None], np.repeat([1, 0], 60), [*targets, *(1 - targets)]
    )
    found = calibrate(classes_of(codes), scores[None], np.ones(60))
    np.testing.assert_allclose([found.slope, *found.offsets], [*peer.coef_[0], *peer.intercept_], rtol=1e-4)
    backwards = calibrate(classes_of(codes), -scores[None], np.ones(60))
    np.testing.assert_allclose([backwards.slope, *backwards.offsets], [0, np.log(20 / 40)])
