"""A Newton step on a few features, written as the least-squares problem that `least_squares` solves.

Each function fills in one output's misfit, and the rows of its `features`, which belong to standardised values.
"""

import numpy as np

from oncosieve.core.cox import factor_hessian, risk_set_means, sweep_risk_sets
from oncosieve.core.families import TIME_ORDER
from oncosieve.core.jit import Doubles1, Doubles2, Indices1, Singles1, Singles2, Values, helper
from oncosieve.core.least_squares import centred_dot

# Both keep steps finite where the likelihood is flat. They alter the route, not the optimum.
LEAST_CURVATURE = 1e-6
COUNTERED_SHARE = 1 - 1e-5


@helper
def weighted_rows(
    values: Values,
    features: Indices1,
    scales: Singles1,
    weights: Doubles1,
    residual: Doubles1,
    curvature: Doubles1,
    means: Singles1,
    rows: Singles2,
    misfit: Singles1,
) -> None:
    """Under a diagonal Hessian. The last row is the intercept's.

    `means` move from the centres to the curvature-weighted means, which uncouples the intercept from the features.
    """
    samples, last, total = len(weights), len(features), 0.0
    shares, roots = np.empty(samples, np.float32), rows[last]
    for sample in range(samples):
        shares[sample] = max(curvature[sample], LEAST_CURVATURE * weights[sample])
        roots[sample] = np.sqrt(shares[sample])
        misfit[sample] = np.float32(residual[sample]) / max(roots[sample], np.float32(1e-30))
        total += shares[sample]
    for slot in range(last):
        feature, scale = features[slot], scales[slot]
        mean = means[slot] = means[slot] + centred_dot(values, feature, means[slot], shares) / np.float32(total)
        for sample in range(samples):
            rows[slot, sample] = (values[feature, sample] - mean) * scale * roots[sample]


@helper
def class_counter_rows(weights: Doubles1, expected: Doubles1, rows: Singles2, counter_rows: Singles2) -> None:
    """A sample's Hessian in its logits is diag(p) - pp'. `rows` hold the first term, and these the second."""
    roots = np.empty(len(weights), np.float32)
    for sample in range(len(weights)):
        roots[sample] = np.sqrt(COUNTERED_SHARE * expected[sample] / max(weights[sample], 1e-300))
    for slot in range(len(rows)):
        for sample in range(len(weights)):
            counter_rows[slot, sample] = rows[slot, sample] * roots[sample]


@helper
def nested_risk_set_rows(
    values: Values,
    features: Indices1,
    scales: Singles1,
    data: Doubles2,
    cause: int,
    weights: Doubles1,
    scores: Doubles1,
    residual: Doubles1,
    means: Singles1,
    rows: Singles2,
    misfit: Singles1,
) -> None:
    """Under the full Hessian of Cox's likelihood, when everyone is followed from the start."""
    samples, count = len(residual), len(features)
    risks, exposed = np.empty(samples), np.empty(samples)
    shares, roots = np.empty(samples, np.float32), np.empty(samples, np.float32)
    sweep_risk_sets(data, cause, weights, scores, risks, exposed)
    factor_hessian(data[TIME_ORDER], risks, exposed, residual, shares, roots, misfit)
    # A running mean waits on its last value, so a few features run side by side.
    running = np.empty(8, np.float32)
    for first in range(0, count, 8):
        for lane in range(8):
            running[lane] = 0
        for place in range(samples):
            sample = np.uint32(data[TIME_ORDER, place])
            for lane in range(min(8, count - first)):
                slot = np.uint32(first + lane)
                gap = (values[features[slot], sample] - means[slot]) * scales[slot] - running[lane]
                rows[slot, sample] = gap * roots[sample]
                running[lane] += gap * shares[sample]


@helper
def delayed_risk_set_rows(
    values: Values,
    features: Indices1,
    scales: Singles1,
    data: Doubles2,
    cause: int,
    weights: Doubles1,
    scores: Doubles1,
    means: Singles1,
    counter_rows: Singles2,
) -> None:
    """With delayed entry, the Hessian is the diagonal of expected events less these: each event's risk-set mean."""
    samples = len(weights)
    risks, terms = np.empty(samples), np.empty(samples)
    sweep_risk_sets(data, cause, weights, scores, risks, terms)
    for slot in range(len(features)):
        scale = scales[slot] * np.sqrt(COUNTERED_SHARE)
        for sample in range(samples):
            terms[sample] = risks[sample] * (values[features[slot], sample] - means[slot]) * scale
        risk_set_means(data, cause, weights, risks, terms, counter_rows[slot])
