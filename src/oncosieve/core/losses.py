"""Negative log-likelihoods and their derivatives. `data` is as `families` describes; scores are outputs x samples."""

import math

import numpy as np

from oncosieve.core.cox import sweep_risk_sets
from oncosieve.core.families import BINOMIAL, COX, FIRST_CAUSE, GAUSSIAN, POISSON
from oncosieve.core.jit import Doubles1, Doubles2, helper, kernel


@helper
def _log_sum_exp(scores: Doubles2, sample: int) -> float:
    largest = scores[0, sample]
    for output in range(1, len(scores)):
        largest = max(largest, scores[output, sample])
    total = 0.0
    for output in range(len(scores)):
        total += math.exp(scores[output, sample] - largest)
    return float(largest + math.log(total))


@helper
def loss(family: int, data: Doubles2, weights: Doubles1, scores: Doubles2) -> float:
    """The weighted sum: half the deviance. A sample of weight zero is never read."""
    total = 0.0
    if family == COX:
        risks, exposed = np.empty(len(weights)), np.empty(len(weights))
        for cause in range(len(scores)):
            total += sweep_risk_sets(data, cause, weights, scores[cause], risks, exposed)
        return total
    for sample in range(len(weights)):
        if weights[sample] == 0:
            continue
        observed, score = data[0, sample], scores[0, sample]
        if family == BINOMIAL:
            own = max(score, 0.0) + math.log(1 + math.exp(-abs(score))) - observed * score
        elif family == GAUSSIAN:
            own = 0.5 * (observed - score) ** 2
        elif family == POISSON:
            own = data[1, sample] * math.exp(score) - observed
            if observed > 0:
                own += observed * (math.log(observed / data[1, sample]) - score)
        else:
            own = _log_sum_exp(scores, sample)
            for output in range(len(scores)):
                own -= data[output, sample] * scores[output, sample]
        total += weights[sample] * own
    return total


@helper
def derivatives(
    family: int,
    data: Doubles2,
    weights: Doubles1,
    scores: Doubles2,
    output: int,
    residual: Doubles1,
    curvature: Doubles1,
) -> None:
    """Fill in minus the gradient, and the second derivative, with respect to one output's scores.

    For Cox, the curvature is the expected number of events: a diagonal that bounds the Hessian from above.
    """
    if family == COX:
        sweep_risk_sets(data, output, weights, scores[output], residual, curvature)
        for sample in range(len(weights)):
            curvature[sample] *= residual[sample]
            residual[sample] = weights[sample] * data[FIRST_CAUSE + output, sample] - curvature[sample]
        return
    for sample in range(len(weights)):
        if weights[sample] == 0:
            residual[sample] = curvature[sample] = 0.0
            continue
        if family == GAUSSIAN:
            mean, variance = scores[0, sample], 1.0
        elif family == POISSON:
            mean = variance = data[1, sample] * math.exp(scores[0, sample])
        else:
            odds_against = math.exp(-scores[0, sample]) if family == BINOMIAL else 0.0
            for other in range(len(scores)):
                if other != output:
                    odds_against += math.exp(scores[other, sample] - scores[output, sample])
            mean = 1 / (1 + odds_against)
            variance = mean * (1 - mean)
        residual[sample] = weights[sample] * (data[output, sample] - mean)
        curvature[sample] = weights[sample] * variance


@kernel
def total_loss(family: int, data: Doubles2, weights: Doubles1, scores: Doubles2) -> float:
    return loss(family, data, weights, scores)


@kernel
def all_derivatives(
    family: int, data: Doubles2, weights: Doubles1, scores: Doubles2, residuals: Doubles2, curvatures: Doubles2
) -> None:
    for output in range(len(scores)):
        derivatives(family, data, weights, scores, output, residuals[output], curvatures[output])
