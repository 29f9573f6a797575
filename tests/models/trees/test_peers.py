"""Against rpart, ranger, gbm and scikit-learn."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

from oncosieve.data.arrays import as_names
from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.data.quantities import Continuous, Count
from oncosieve.data.survival import Survival
from oncosieve.models.registry import parse_learner
from oncosieve.models.trees.cart import Cart
from tests.studies import ROOT, batch_of, classes_of, cohort_of, simulated

PEERS = json.loads((ROOT / "tests/reference/trees/peers.json").read_text())
X, Y = np.array(PEERS["x"]), {name: np.array(column, float) for name, column in PEERS["y"].items()}
TRAIN, FIRST = np.arange(200), np.arange(1)
OUTCOMES = {
    "continuous": Continuous(Y["continuous"]),
    "binary": classes_of(Y["binary"]),
    "count": Count(Y["count"], exposure=Y["exposure"]),
    "survival": Survival(Y["time"], Y["status"].astype(int), np.full(500, -np.inf)),
}


def grown(cohort, **settings):
    sweep = Cart(min_leaf=15, min_complexity=1e-6, **settings).sweep(batch_of(cohort, np.ones(200)))
    sweep.advance(sweep.levels(0)[-1], FIRST)
    return sweep


def assert_same_leaves(cohort, name, **settings):
    rows, tree = grown(cohort, **settings).freeze(0)()
    ours, theirs = tree.leaves(cohort.blocks[ONLY_LAYER].values[rows]), np.array(PEERS["leaves"][name])
    assert len(set(theirs)) > 1
    np.testing.assert_array_equal(np.equal.outer(ours, ours), np.equal.outer(theirs, theirs))


@pytest.mark.parametrize(
    ("split", "kind", "depth"),
    [
        ("squared_error", "continuous", 3),
        ("gini", "binary", 2),
        ("entropy", "binary", 2),
        ("poisson_deviance", "count", 2),
        ("exponential_deviance", "survival", 1),
    ],
)
def test_leaves_match_rpart(split, kind, depth):
    assert_same_leaves(cohort_of(X[:, TRAIN], OUTCOMES[kind].take(TRAIN)), split, split=split, depth=depth)


def test_surrogates_place_samples_as_in_rpart():
    cohort = cohort_of(np.array(PEERS["gappy"], float), OUTCOMES["continuous"].take(TRAIN))
    assert_same_leaves(cohort, "gaps", depth=2)


def test_subsets_of_a_category_match_rpart():
    stage = np.array(PEERS["stage"])
    values = np.vstack([X[:, TRAIN], np.equal.outer(np.arange(1, 6), stage)])
    cohort = cohort_of(values, Continuous(Y["continuous"][TRAIN] + 2 * np.isin(stage, [1, 4])))
    block = replace(cohort.blocks[ONLY_LAYER], annotation={"category": as_names([""] * 6 + ["stage"] * 5)})
    assert_same_leaves(replace(cohort, blocks={ONLY_LAYER: block}), "category", depth=3)


def test_pruning_matches_rparts_table():
    [tree] = grown(cohort_of(X[:, TRAIN], OUTCOMES["continuous"].take(TRAIN)))._trees
    assert [sum(tree.pruned(1.0001 * each).values()) for each in PEERS["complexities"]] == PEERS["splits"]


@pytest.mark.parametrize(("method", "kind"), [(m, kind) for m, kinds in PEERS["accuracy"].items() for kind in kinds])
def test_as_accurate_as_ranger_and_gbm(method, kind):
    settings = {"trees": 300, "choose_trees": False} if method == "gradient_boosting" else {}
    outcome, test = OUTCOMES[kind], np.arange(200, 500)
    sweep = parse_learner({"method": method, **settings}).sweep(batch_of(cohort_of(X, outcome), np.arange(500) < 200))
    scores, theirs = sweep.advance(0, FIRST)[0][:, test], PEERS["accuracy"][method][kind]
    if kind == "survival":
        time, risk = Y["time"][test], scores[0]
        pairs = (time[:, None] < time) & (Y["status"][test, None] == 1)
        assert (risk[:, None] > risk)[pairs].mean() > theirs - 0.015
    else:
        observed = Y[kind][test] / (Y["exposure"][test] if kind == "count" else 1)
        assert np.mean((outcome.response.values(scores)[-1] - observed) ** 2) < 1.1 * theirs


def test_permutation_importance_matches_ranger():
    cohort = cohort_of(X[:, TRAIN], OUTCOMES["continuous"].take(TRAIN))
    sweep = parse_learner({"method": "random_forest", "trees": 2000}).sweep(batch_of(cohort, np.ones(200)))
    sweep.advance(0, FIRST)
    sweep.details(0)
    ours = sweep.freeze(0)()[1].feature_columns()["permutation"]
    np.testing.assert_allclose(ours, PEERS["importance"], rtol=0.1, atol=0.03)


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_adaboost_matches_scikit_learn(kind):
    cohort = simulated(kind, samples=150, features=8, signal=0.7)
    settings = {"trees": 12, "choose_trees": False, "shrinkage": 0.7, "subsample": 1, "min_leaf": 1}
    sweep = parse_learner({"method": "adaboost", **settings}).sweep(batch_of(cohort, np.ones(150)))
    [ours], values = sweep.advance(0, FIRST), cohort.blocks[ONLY_LAYER].values.T
    peer = AdaBoostClassifier(n_estimators=12, learning_rate=0.7).fit(values, cohort.outcome.codes)
    calls = np.array([tree.predict(values) for tree in peer.estimators_])
    votes = np.array([peer.estimator_weights_ @ (calls == code) for code in peer.classes_])
    np.testing.assert_allclose(ours, np.diff(votes, axis=0) if kind == "binary" else votes, atol=1e-4)
