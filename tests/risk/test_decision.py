"""The locked decision rule."""

from dataclasses import replace

import numpy as np
import pytest

from oncosieve.errors import InputError
from oncosieve.models.decision import DecisionRule
from oncosieve.models.locked import load_model, save_model
from oncosieve.stats.resampling import cross_validation, whole_cohort
from oncosieve.study.config import parse_study
from tests.studies import classes_of, recipe_of, simulated, write_study


def recipe_with(method="lasso", **rule):
    return recipe_of({"method": method}).model_copy(update={"decision": DecisionRule(**rule)})


def learned(codes, scores=None, **rule):
    scores = np.zeros(len(codes)) if scores is None else scores
    return DecisionRule(**rule).learn(classes_of(codes), scores[None], np.ones(len(codes)))


def test_costs_and_prevalence_give_the_bayes_threshold():
    assert learned([0, 1], costs={"b": {"a": 4}}).threshold == pytest.approx(1 / 5)
    response = learned([0, 0, 0, 1], costs={"B": {"A": 4}}, prevalence=0.02)
    at_threshold = response.columns(np.array([[1 - response.threshold], [response.threshold]]))
    assert at_threshold["population_risk"] == pytest.approx(1 / 5)
    assert response.columns(np.array([[0.75], [0.25]]))["population_risk"] == pytest.approx(0.02)


def test_several_classes_are_called_at_the_least_expected_cost():
    response = learned([0, 1, 2], costs={"C": {"A": 10, "B": 10}})
    values = response.decided(np.array([[0.6, 0.3, 0.1], [0.6, 0.39, 0.01]]).T)
    assert response.columns(values)["predicted"].tolist() == ["C", "A"]
    assert response.score(values).tolist() == [0.1, 0.6]


@pytest.mark.parametrize(("aim", "code"), [("sensitivity", 1), ("specificity", 0)])
def test_a_target_is_met_on_average_by_new_samples(aim, code):
    random, codes, met = np.random.default_rng(0), np.arange(40) % 2, []
    for _ in range(400):
        response = learned(codes, random.standard_normal(40) + codes, **{aim: 0.9})
        met.append(np.mean(response.predicted(response.values(random.standard_normal((1, 200)) + code)) == code))
    assert np.mean(met) == pytest.approx(0.9, abs=0.012)


def test_each_fold_calls_by_a_threshold_that_its_test_samples_did_not_touch():
    cohort, recipe = simulated(signal=0.8), recipe_with(sensitivity=0.9)
    plan = cross_validation(cohort, 5, 1, 1)
    fitted = list(recipe.fit_and_test(cohort, plan))
    thresholds = [model.response.threshold for model, _ in fitted]
    assert len(set(thresholds)) == 5
    for (_, prediction), threshold in zip(fitted, thresholds, strict=True):
        calls = cohort.outcome.response.predicted(prediction.values)
        np.testing.assert_array_equal(calls, prediction.score > threshold)
    flipped = replace(cohort, outcome=classes_of(cohort.outcome.codes ^ plan[0].test))
    before, after = (recipe.fit(each, plan[0]).response.threshold for each in (cohort, flipped))
    assert before == after == pytest.approx(thresholds[0], rel=1e-4)


@pytest.mark.parametrize(("aim", "call"), [("sensitivity", "B"), ("specificity", "A")])
def test_an_empty_model_meets_its_target_after_locking(aim, call, tmp_path):
    cohort = simulated(samples=47)
    save_model(recipe_with("baseline", **{aim: 0.8}).fit(cohort, whole_cohort(cohort, 5, 1)), tmp_path / "model.zip")
    assert set(load_model(tmp_path / "model.zip").predict(cohort.blocks).columns()["predicted"]) == {call}


def test_costs_must_name_classes_and_punish_errors():
    assert DecisionRule(costs={True: {False: 3}}).cost_matrix(("No", "Yes")).tolist() == [[0, 1], [3, 0]]
    with pytest.raises(InputError, match="'Z', which is not a class"):
        learned([0, 1], costs={"Z": {"A": 2}})
    with pytest.raises(InputError, match="must cost more"):
        learned([0, 1], costs={"B": {"B": 2}})


@pytest.mark.parametrize(
    ("kind", "risk", "message"),
    [
        ("binary", {"primary": "laso"}, "Did you mean 'lasso'"),
        ("binary", {"sensitivity": 0.9, "specificity": 0.9}, "Keep one"),
        ("multiclass", {"sensitivity": 0.9}, "takes no `risk.sensitivity`"),
        ("survival", {"costs": {"A": {"B": 2}}}, "takes no `risk.costs`"),
    ],
)
def test_settings_that_cannot_apply_are_refused(kind, risk, message, tmp_path):
    with pytest.raises(InputError, match=message):
        parse_study(write_study(tmp_path, simulated(kind), risk=risk))
