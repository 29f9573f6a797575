"""Negative log-likelihoods and their derivatives. `data` is as `families` describes; scores are outputs x samples."""

import math

import numpy as np

from oncosieve.core.cox import sweep_risk_sets
from oncosieve.core.families import BINOMIAL, COX, FIRST_CAUSE, GAUSSIAN, MULTINOMIAL, POISSON
from oncosieve.core.jit import Doubles1, Doubles2, helper, kernel


@helper
def _largest(scores: Doubles2, sample: int) -> float:
    largest = scores[0, sample]
    for output in range(1, len(scores)):
        largest = max(largest, scores[output, sample])
    return float(largest)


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
            own, odds = (largest := _largest(scores, sample)), 0.0
            for output in range(len(scores)):
                odds += math.exp(scores[output, sample] - largest)
                own -= data[output, sample] * scores[output, sample]
            own += math.log(odds)
        total += weights[sample] * own
    return total


@helper
def derivatives(
    family: int, data: Doubles2, weights: Doubles1, scores: Doubles2, residuals: Doubles2, curvatures: Doubles2
) -> None:
    """Fill in minus the gradient in each score, and the curvature.

    For Cox and for several classes, that is the expected count: a diagonal that bounds the Hessian from above.
    """
    outputs, samples = scores.shape
    if family == COX:
        for cause in range(outputs):
            sweep_risk_sets(data, cause, weights, scores[cause], residuals[cause], curvatures[cause])
            for sample in range(samples):
                curvatures[cause, sample] *= residuals[cause, sample]
                residuals[cause, sample] = (
                    weights[sample] * data[FIRST_CAUSE + cause, sample] - curvatures[cause, sample]
                )
        return
    for sample in range(samples):
        weight = weights[sample]
        if weight == 0:
            for output in range(outputs):
                residuals[output, sample] = curvatures[output, sample] = 0.0
        elif family == MULTINOMIAL:
            largest, total = _largest(scores, sample), 0.0
            for output in range(outputs):
                curvatures[output, sample] = math.exp(scores[output, sample] - largest)
                total += curvatures[output, sample]
            for output in range(outputs):
                curvatures[output, sample] *= weight / total
                residuals[output, sample] = weight * data[output, sample] - curvatures[output, sample]
        else:
            if family == GAUSSIAN:
                mean, variance = scores[0, sample], 1.0
            elif family == POISSON:
                mean = variance = data[1, sample] * math.exp(scores[0, sample])
            else:
                mean = 1 / (1 + math.exp(-scores[0, sample]))
                variance = mean * (1 - mean)
            residuals[0, sample], curvatures[0, sample] = weight * (data[0, sample] - mean), weight * variance


@kernel
def total_loss(family: int, data: Doubles2, weights: Doubles1, scores: Doubles2) -> float:
    return loss(family, data, weights, scores)


@kernel
def all_derivatives(
    family: int, data: Doubles2, weights: Doubles1, scores: Doubles2, residuals: Doubles2, curvatures: Doubles2
) -> None:
    """The curvature of a class's logit is its own second derivative here."""
    derivatives(family, data, weights, scores, residuals, curvatures)
    if family == MULTINOMIAL:
        for output in range(len(scores)):
            for sample in range(len(weights)):
                curvatures[output, sample] *= max(1 - curvatures[output, sample] / max(weights[sample], 1e-300), 0.0)
