"""Negative log-likelihoods and their derivatives. Targets and scores are outputs x samples."""

import math

from oncosieve.core.families import BINOMIAL
from oncosieve.core.jit import Doubles1, Doubles2, Doubles3, Longs1, helper, kernel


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
def loss(family: int, targets: Doubles2, weights: Doubles1, scores: Doubles2) -> float:
    """The weighted sum. A sample of weight zero is never read."""
    total = 0.0
    for sample in range(len(weights)):
        if weights[sample] == 0:
            continue
        if family == BINOMIAL:
            score = scores[0, sample]
            own = max(score, 0.0) + math.log(1 + math.exp(-abs(score)))
        else:
            own = _log_sum_exp(scores, sample)
        for output in range(len(scores)):
            own -= targets[output, sample] * scores[output, sample]
        total += weights[sample] * own
    return total


@helper
def derivatives(
    family: int,
    targets: Doubles2,
    weights: Doubles1,
    scores: Doubles2,
    output: int,
    residual: Doubles1,
    curvature: Doubles1,
) -> None:
    """Fill in minus the gradient, and the second derivative, with respect to one output's scores."""
    for sample in range(len(weights)):
        if weights[sample] == 0:
            residual[sample] = curvature[sample] = 0.0
            continue
        odds_against = 0.0
        if family == BINOMIAL:
            odds_against = math.exp(-scores[0, sample])
        else:
            for other in range(len(scores)):
                if other != output:
                    odds_against += math.exp(scores[other, sample] - scores[output, sample])
        mean = 1 / (1 + odds_against)
        residual[sample] = weights[sample] * (targets[output, sample] - mean)
        curvature[sample] = weights[sample] * mean * (1 - mean)


@kernel
def losses(family: int, targets: Doubles2, scores: Doubles3, fits: Longs1, weights: Doubles2, out: Doubles1) -> None:
    """The loss of `scores[fits[row]]` under each row of `weights`."""
    for row in range(len(fits)):
        out[row] = loss(family, targets, weights[row], scores[fits[row]])
