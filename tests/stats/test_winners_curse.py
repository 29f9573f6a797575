import numpy as np
import pytest
from scipy.special import ndtri

from oncosieve.stats.winners_curse import _log_passing_jointly, correct

FIRST, SECOND, SE = 0.04771727, 0.03581301, 0.006568299


@pytest.mark.parametrize("sign", [1, -1])
def test_matches_the_winnerscurse_package(sign):
    assert correct(sign * FIRST, SE, 5e-8).estimate == pytest.approx(sign * 0.04709173, abs=2e-5)
    both = correct([[sign * FIRST], [sign * SECOND]], SE, [5e-8, 1])
    assert both.estimate == pytest.approx(sign * 0.04041517, abs=2e-5)
    assert both.weighted == pytest.approx(sign * 0.04165997, abs=2e-5)


def test_without_selection_it_is_the_usual_interval():
    found = correct([2.0, -0.5], 0.5, 1)
    np.testing.assert_allclose(found[1:4], np.add.outer([0, -0.979982, 0.979982], [2, -0.5]), atol=1e-5)


def test_the_chance_of_passing_three_stages_matches_simulation():
    added, cuts = np.array([[0.2], [0.3], [0.5]]), np.array([[1.0], [1.8], [2.5]])
    sums = np.random.default_rng(0).normal(1.5 * added, np.sqrt(added), (3, 400_000)).cumsum(axis=0)
    passed = (np.abs(sums) / np.sqrt(added.cumsum(axis=0)) > cuts).all(axis=0).mean()
    assert np.exp(_log_passing_jointly(np.array([1.5]), added.cumsum(axis=0), cuts)) == pytest.approx(passed, rel=0.02)


@pytest.mark.parametrize(("alphas", "joint"), [([1e-4], True), ([0.01, 1e-5], True), ([0.01, 0.01], False)])
def test_intervals_cover_selected_effects_and_the_bias_falls(alphas, joint):
    truth, stages = 2.4, np.arange(1, len(alphas) + 1)[:, None]
    draws = np.random.default_rng(1).normal(truth, 1, (len(alphas), 20_000))
    z = draws.cumsum(axis=0) / np.sqrt(stages) if joint else draws
    chosen = draws[:, (np.abs(z) > -ndtri(np.array(alphas)[:, None] / 2)).all(axis=0)][:, :400]
    found = correct(chosen, 1, alphas, joint)
    assert 0.92 < np.mean((found.lower < truth) & (truth < found.upper)) < 0.99
    assert abs(found.estimate.mean() - truth) < 0.4 * (found.naive.mean() - truth)
