"""The path solver's optimality conditions, and its awkward inputs."""

from dataclasses import replace

import numpy as np
import pytest

from oncosieve.core.families import CONCAVE_BRIDGE, CONVEX_BRIDGE, ELASTIC_NET, MCP, SCAD
from oncosieve.data.cohort import ONLY_LAYER
from oncosieve.data.kinds import ALL_OUTCOMES
from oncosieve.data.quantities import Continuous
from oncosieve.data.survival import Survival
from oncosieve.fitting.path import STEP, PenalizedPath, Shape
from tests.studies import block_of, classes_of, simulated

KINDS = (*ALL_OUTCOMES, "delayed", "competing")
PENALTIES = {
    "lasso": (1.0, Shape()),
    "net": (0.3, Shape()),
    "ridge": (0.0, Shape()),
    "scad": (1.0, Shape(SCAD, 3.7)),
    "mcp": (1.0, Shape(MCP, 3.0)),
    "root": (1.0, Shape(CONCAVE_BRIDGE, 0.5)),
    "between": (0.0, Shape(CONVEX_BRIDGE, 1.4)),
}
FIRST = np.arange(1)


def problem(kind, samples, features, seed=0):
    cohort, random = (
        simulated(kind if kind in ALL_OUTCOMES else "survival", samples, features, 1, seed),
        np.random.default_rng(seed),
    )
    outcome = cohort.outcome
    if kind == "delayed":
        outcome = replace(outcome, entry=outcome.time * random.random(samples) * (random.random(samples) < 0.5) - 0.005)
    if kind == "competing":
        outcome = replace(outcome, status=outcome.status * random.integers(1, 3, samples), causes=2)
    return cohort.blocks[ONLY_LAYER].values, outcome


def slopes_of(shape, l1, l2, unit, sizes):
    """The penalties' derivatives, as their papers give them."""
    code, bend = shape
    if code in (ELASTIC_NET, CONVEX_BRIDGE):
        return l1 + l2 * sizes ** (bend - 1)
    if code == MCP:
        return np.maximum(l1 - unit * sizes / bend, 0)
    if code == SCAD:
        return np.where(unit * sizes <= l1, l1, np.maximum(bend * l1 - unit * sizes, 0) / (bend - 1))
    landing = 2 * l1 * (1 - bend) / (2 - bend) / unit
    with np.errstate(divide="ignore"):
        return unit * landing ** (2 - bend) / (2 * (1 - bend)) * bend * sizes ** (bend - 1)


def breach(path, values, outcome, weights, penalty, name, factors):
    """The worst breach of the optimality conditions, over all features and in double precision."""
    (mixing, shape), shares = PENALTIES[name], weights / weights.sum()
    rows, found, intercepts = path.solution(0)
    scores = found @ values[rows] + intercepts[:, None]
    np.testing.assert_allclose(path.scores[0], scores, atol=1e-4 * max(1, np.abs(scores).max()))
    centred = values - (values @ shares)[:, None]
    sds, coefficients = np.sqrt(centred**2 @ shares), np.zeros((outcome.outputs, len(values)))
    coefficients[:, rows] = found * sds[rows]
    residuals = outcome.derivatives(scores, shares)[0]
    pulls = residuals @ centred.T / np.maximum(sds, 1e-9)
    unit = outcome.derivatives(0 * scores + outcome.null_scores(weights)[:, None], shares)[1].sum(axis=1).mean()
    l2 = penalty * (1 - mixing) / (outcome.spread(weights) ** (shape.bend - 1) if outcome.kind == "continuous" else 1)
    slopes = np.nan_to_num(slopes_of(shape, penalty * mixing, l2, unit, np.abs(coefficients)), posinf=1e30) * factors
    breaches = np.where(coefficients == 0, np.abs(pulls) - slopes, np.abs(pulls - slopes * np.sign(coefficients)))
    return max(breaches.max(), np.abs(residuals.sum(axis=1)).max())


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("seed", "samples", "features"), [(0, 50, 1), (1, 90, 12), (2, 45, 200)])
def test_optimality_conditions_hold_down_the_path(kind, name, seed, samples, features):
    (values, outcome), random = problem(kind, samples, features, seed), np.random.default_rng(seed)
    values = block_of(np.vstack([values, values[-1], np.full(samples, 7.1)]) if seed else values).values
    weights = random.choice([0.0, 1, 2], samples, p=[0.1, 0.7, 0.2])
    factors = (np.arange(len(values)) != 2).astype(np.float32)
    path = PenalizedPath(values, outcome, weights[None], PENALTIES[name][0], factors, shape=PENALTIES[name][1])
    for penalty in path.entry_levels[0] / (PENALTIES[name][0] or 1) * STEP ** np.array([0, 3, 15, 40, 99]):
        path.descend(penalty, FIRST)
        if not path.ended[0]:  # a stall would have warned
            allowed = 3e-3 * penalty if PENALTIES[name][0] else 1e-4 * outcome.spread(weights)
            assert breach(path, values, outcome, weights, penalty, name, factors) < allowed
    assert len(path.solution(0)[0]) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_gradient_is_that_of_the_loss(kind):
    outcome, random = problem(kind, 30, 1)[1], np.random.default_rng(1)
    (scores, direction), weights = random.standard_normal((2, outcome.outputs, 30)), random.integers(0, 3, 30) * 1.0
    rise = outcome.deviance(scores + 1e-5 * direction, weights) - outcome.deviance(scores - 1e-5 * direction, weights)
    expected = -(outcome.derivatives(scores, weights)[0] * direction).sum()
    assert rise * weights.sum() / 4e-5 == pytest.approx(expected, rel=1e-5)


def test_a_late_entrant_of_huge_risk_does_not_swamp_earlier_risk_sets():
    # Two pairs that are never at risk together, so each is a logistic comparison.
    outcome = Survival(np.array([1.0, 2, 4, 5]), np.array([1, 0, 1, 0]), np.array([0.0, 0, 3, 3]))
    for gap in (-60, 60):
        scores, share = np.array([[1.0, 0, gap + 1, gap]]), 1 / (1 + np.e)
        assert outcome.deviance(scores, np.ones(4)) == pytest.approx(-np.log(1 - share))
        np.testing.assert_allclose(outcome.derivatives(scores, np.ones(4))[0][0], [share, -share] * 2)


@pytest.mark.parametrize("seed", range(3))
def test_short_windows_of_follow_up_do_not_stall_the_dense_end(seed):
    values, outcome = problem("survival", 150, 600, seed)
    time = outcome.time + 0.01 * np.random.default_rng(seed).random(150)
    outcome, weights = replace(outcome, time=time, entry=0.5 * time), np.ones(150)
    path = PenalizedPath(values, outcome, weights[None], 1.0)
    path.descend(penalty := 0.005 * path.entry_levels[0], FIRST)
    assert not path.ended[0]
    assert breach(path, values, outcome, weights, penalty, "lasso", 1) < 0.02 * penalty


@pytest.mark.parametrize("kind", ["continuous", "count"])
def test_nearly_collinear_products_converge_at_the_least_penalty(kind):
    values, outcome = problem(kind, 90, 8)
    values = block_of(np.vstack([values, *(values[row:] * values[row] for row in range(8))])).values
    path, weights = PenalizedPath(values, outcome, np.ones((1, 90)), 1.0), np.ones(90)
    path.descend(penalty := 1e-4 * path.entry_levels[0], FIRST)
    assert not path.ended[0]
    assert breach(path, values, outcome, weights, penalty, "lasso", 1) < 0.05 * penalty


def test_competing_causes_are_separate_regressions():
    values, outcome = problem("competing", 80, 20)
    paths = [
        PenalizedPath(values, each, np.ones((1, 80)), 1.0, tolerance=1e-5)
        for each in (outcome, *(replace(outcome, status=1 * (outcome.status == code), causes=1) for code in (1, 2)))
    ]
    for path in paths:
        path.descend(0.03, FIRST)
    np.testing.assert_allclose(paths[0].scores[0], [path.scores[0, 0] for path in paths[1:]], atol=1e-3)


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_of_the_outcome_do_not_matter(name, unit):
    (values, outcome), (mixing, shape), scores = problem("continuous", 60, 15), PENALTIES[name], []
    for scale in (1, unit):
        path = PenalizedPath(
            values, Continuous((outcome.observed + 1e6) * scale), np.ones((1, 60)), mixing, shape=shape
        )
        path.descend(0.5 * scale, FIRST)
        scores.append(path.scores / scale - 1e6)
    np.testing.assert_allclose(*scores, atol=0.01)


@pytest.mark.parametrize("mean", [0.2, 1e7])
def test_rare_and_huge_counts(mean):
    values, outcome = problem("count", 80, 30)
    observed = np.random.default_rng(0).poisson(outcome.observed / outcome.observed.mean() * mean)
    outcome, weights = replace(outcome, observed=observed * 1.0, exposure=outcome.exposure * 1e-6), np.ones(80)
    path = PenalizedPath(values, outcome, weights[None], 1.0)
    path.descend(penalty := path.entry_levels[0] / 50, FIRST)
    assert breach(path, values, outcome, weights, penalty, "lasso", 1) < 3e-3 * penalty


@pytest.mark.parametrize("name", PENALTIES)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("free", [False, True])
def test_separable_classes_give_finite_scores_that_separate_them(name, classes, free):
    codes, (mixing, shape) = np.arange(30) % classes, PENALTIES[name]
    values = block_of(np.random.default_rng(0).standard_normal((5, 30)) + 20 * codes * np.eye(5, 1)).values
    path = PenalizedPath(values, classes_of(codes), np.ones((1, 30)), mixing, np.arange(5) >= free, shape=shape)
    path.descend(1e-4, FIRST)
    assert np.isfinite(path.scores).all()
    np.testing.assert_array_equal(path.scores[0].argmax(axis=0) if classes > 2 else path.scores[0, 0] > 0, codes)


@pytest.mark.parametrize("name", ["lasso", "net", "mcp"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_fit_is_blind_to_its_batch_and_to_held_out_samples(kind, name):
    (values, outcome), (mixing, shape) = problem(kind, 60, 300), PENALTIES[name]
    weights = np.not_equal.outer(np.arange(5), np.arange(60) % 5) * 1.0
    altered, shuffled = values.copy(), np.arange(60)
    altered[:, ::5], shuffled[::5] = values[::-1, ::5] * 1000 - 7, shuffled[::5][::-1].copy()
    solutions = []
    for matrix, observed, batch in [
        (values, outcome, weights),
        (values, outcome, weights[:1]),
        (block_of(altered).values, outcome.take(shuffled), weights * weights[0]),
    ]:
        path = PenalizedPath(matrix, observed, batch, mixing, shape=shape)
        for level in range(-80, 55 if kind != "continuous" else 0):
            path.descend(STEP**level, np.arange(len(batch)))
        solutions.append(path.solution(0))
    assert len(solutions[0][0]) > 1
    np.testing.assert_equal(solutions[1], solutions[0])
    np.testing.assert_equal(solutions[2], solutions[0])
