"""Rediscovery, small sets, interactions and EBarrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from oncosieve.errors import InputError
from oncosieve.screen.ebarrays import class_sums, expression_patterns, fit_mixture, log_marginal, patterns_of
from oncosieve.screen.interactions import find_interactions
from oncosieve.screen.rediscovery import bootstrap_ranks, by_test, rates, rediscover
from oncosieve.screen.sets import held_out_losses, rank_sets
from oncosieve.screen.settings import EBarrays, Interactions, Rediscovery, Sets
from tests.screen.screens import screen_of
from tests.studies import block_of, classes_of, cohort_of, simulated


def test_both_rediscovery_rates_follow_their_definitions():
    kth, top = rates(np.array([[2.0, 1, 9, 3], [1, 3.5, 2, 4]]))
    assert kth.tolist() == [[0, 1, 0, 1], [1, 0, 1, 1]]
    assert_allclose(top, [[0, 1, 2 / 3, 3 / 4], [1, 1 / 2, 2 / 3, 1]])


def test_bootstrap_ranks_match_scipy_whole_and_in_pieces():
    cohort = simulated()
    (screen, _), values, random = screen_of(cohort, "t"), cohort.blocks["features"].values, np.random.default_rng(0)
    designs = [screen.design, *(screen.design.bootstrap(random) for _ in range(5))]
    sizes = np.abs(
        [stats.ttest_ind(*(values[:, d.samples[d.outcome.codes == k]] for k in (0, 1)), axis=1)[0] for d in designs]
    )
    for count in (1, 3):
        pieces = np.array_split(np.arange(60), count)
        leaders, ranks = bootstrap_ranks(values.__getitem__, pieces, by_test(screen, screen.layers[0], "t"), designs, 9)
        assert leaders.tolist() == np.argsort(-sizes[0])[:9].tolist()
        assert_allclose(ranks, stats.rankdata(-sizes[1:], axis=1)[:, leaders])


@pytest.mark.parametrize(("kind", "test"), [("binary", "moderated_t"), ("survival", "cox")])
def test_real_leaders_are_rediscovered_more_often_than_noise(kind, test):
    screen, tests = screen_of(simulated(kind, samples=80, features=200, signal=2.5), test)
    curves, ranks = rediscover(screen, tests, Rediscovery(draws=20, top=10, rank_by=[test, "forest"], trees=100), 1)
    sixth = curves["k"] == 6
    assert (curves["top_lower"][sixth] > 1.5 * curves["top_rate_on_noise"][sixth]).all()
    assert set(ranks["feature"][ranks["rank"] <= 6]) == {f"g{row:04}" for row in range(6)}


def test_set_errors_match_scikit_learn():
    cohort = simulated("multiclass", samples=90, signal=1)
    values, codes, held = cohort.blocks["features"].values, cohort.outcome.codes, np.arange(90) % 2 == 0
    balanced = np.concatenate([np.flatnonzero((codes == code) & ~held)[:10] for code in range(3)])
    held = ~np.isin(np.arange(90), balanced)
    sets = np.array([[0, 1, 7], [2, 5, 9], [3, 4, 8]])
    for rows, errors in zip(sets, held_out_losses(values, codes, held, sets)[0], strict=True):
        model = LinearDiscriminantAnalysis().fit(values[rows][:, ~held].T, codes[~held])
        assert errors == np.sum(model.predict(values[rows][:, held].T) != codes[held])


def test_on_noise_the_best_set_looks_good_but_its_nested_error_does_not():
    tables = [
        rank_sets(*screen_of(simulated(samples=40, features=1000, signal=0, seed=seed), "t"), Sets(sizes=3, among=8), 1)
        for seed in range(6)
    ]
    assert np.mean([table["error"][0] for table in tables]) < 0.2
    assert np.mean([table["nested_error"][0] for table in tables]) > 0.4


def test_two_steps_find_planted_interactions_and_keep_the_others_null():
    random = np.random.default_rng(0)
    snps, treated = random.binomial(2, 0.4, (400, 1500)), random.integers(0, 2, 1500)
    odds = np.exp(-1.6 + 1.0 * snps[0] * treated + 0.7 * snps[1] * snps[2])
    screen, tests = screen_of(cohort_of(snps, classes_of(random.random(1500) < odds / (1 + odds))), "trend")
    exposure = block_of(np.where(np.arange(1500) < 20, np.nan, treated)[None])
    exposure.features[0] = "arm"
    table = find_interactions(screen, tests, Interactions(columns="arm", pairs=True, among=25), {"arm": exposure})
    found = {
        frozenset(pair) for *pair, p in zip(*map(table.get, ("feature", "partner", "p_holm")), strict=True) if p < 0.05
    }
    assert found == {frozenset(("g0000", "arm")), frozenset(("g0001", "g0002"))}
    assert len(table["p_value"]) == 25 + 300 and np.mean(table["p_value"] < 0.05) < 0.09


def test_marginal_densities_match_integration():
    logs = np.array([0.3, 1.1, 0.8])
    [[sums]] = class_sums(logs[None], np.zeros(3, int)).T
    normal = integrate.quad(lambda mean: stats.norm.pdf(logs, mean, 0.5).prod() * stats.norm.pdf(mean, 1, 2), -9, 9)[0]
    assert np.exp(log_marginal("lognormal", [1, 0.25, 4], sums)) == pytest.approx(normal)

    def given_rate(rate):
        densities = stats.gamma.pdf(np.exp(logs), 5, scale=1 / rate) * np.exp(logs)
        return densities.prod() * stats.gamma.pdf(rate, 2, scale=1 / 0.7)

    assert np.exp(log_marginal("gamma", [0.7, 5, 2], sums)) == pytest.approx(integrate.quad(given_rate, 0, 30)[0])


@pytest.mark.parametrize("model", ["lognormal", "gamma"])
def test_the_mixture_recovers_its_parameters_and_calibrated_posteriors(model):
    random, codes = np.random.default_rng(1), np.arange(12) % 3
    truth = random.choice(3, 3000, p=[0.7, 0.2, 0.1])
    groups = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 2]])[truth][:, codes]
    if model == "gamma":
        expected, rates = [40, 10, 1.5], np.take_along_axis(random.gamma(1.5, 1 / 40, (3000, 3)), groups, 1)
        logs = np.log(random.gamma(10, 1 / rates))
    else:
        expected, logs = [6, 0.09, 1], random.normal(np.take_along_axis(random.normal(6, 1, (3000, 3)), groups, 1), 0.3)
    patterns = patterns_of({"third": [["c"]], "all": [["A"], ["B"]]}, "ABC")
    mixture = fit_mixture(class_sums(logs, codes), list(patterns.values()), model)
    assert_allclose(mixture.parameters, expected, 0.08)
    assert_allclose(mixture.shares, [0.7, 0.2, 0.1], atol=0.025)
    assert np.mean(mixture.posterior.argmax(axis=0) == truth) == pytest.approx(
        mixture.posterior.max(0).mean(), abs=0.02
    )
    table, _ = expression_patterns(
        *screen_of(cohort_of(logs / np.log(2), classes_of(codes)), "f"), EBarrays(model=model)
    )
    found = np.array([int(name[1:]) for name in table["feature"][table["q_value"] <= 0.05]])
    assert 0.02 < np.mean(truth[found] == 0) < 0.08 and np.median(table["cv"]) == pytest.approx(0.31, abs=0.03)


@pytest.mark.parametrize("patterns", [{"x": [["D"]]}, {"x": [["A"], ["A"]]}, {"x": [["A"]], "y": [["B", "C"]]}])
def test_unclear_patterns_are_refused(patterns):
    with pytest.raises(InputError, match=r"screen\.ebarrays\.patterns"):
        patterns_of(patterns, "ABC")
