"""One step down the elastic-net path, for a batch of fits that share a matrix.

Each fit is a proximal Newton method on a small working set of features. Coefficients belong to standardised
features, but no standardised matrix exists: centres and scales are applied as rows are read. The caller multiplies
all fits' residuals by the whole matrix at once, and `renew_working_sets` then finds what the working sets missed.
"""

import numpy as np

from oncosieve.core.cox import factor_hessian, has_delayed_entry, sweep_risk_sets
from oncosieve.core.families import COX, TIME_ORDER
from oncosieve.core.jit import (
    Doubles1,
    Doubles2,
    Doubles3,
    Indices1,
    Indices3,
    Longs1,
    Longs2,
    Singles1,
    Singles2,
    Singles3,
    Values,
    helper,
    kernel,
)
from oncosieve.core.least_squares import add_centred, centred_dot, descend
from oncosieve.core.losses import derivatives, loss

MOST_NEWTON_STEPS = 2000
# Keeps Newton steps finite where fitted probabilities reach 0 or 1. It alters the route, not the optimum.
LEAST_CURVATURE = 1e-6


@helper
def _extrapolate(members: Indices1, coefficients: Singles1, previous: Singles1, stride: float) -> None:
    """Guess the next solution from the last two. The path is smooth, so little is left to correct."""
    for feature in members:
        now = coefficients[feature]
        guess = now + stride * (now - previous[feature])
        coefficients[feature] = guess if guess * now > 0 else 0.0
        previous[feature] = now


@helper
def _find_movers(
    values: Values,
    centres: Singles1,
    inverse_scales: Singles1,
    factors: Singles1,
    l1: float,
    l2: float,
    members: Indices1,
    coefficients: Singles1,
    residual: Singles1,
    movers: Indices1,
) -> tuple[int, float]:
    """List the members that are, or ought to be, nonzero. Also gives the worst breach of optimality."""
    count, worst = 0, 0.0
    for feature in members:
        pull = centred_dot(values, feature, centres[feature], residual) * inverse_scales[feature]
        coefficient, factor = coefficients[feature], factors[feature]
        if coefficient == 0:
            breach = abs(pull) - l1 * factor
        else:
            breach = abs(pull - factor * (l2 * coefficient + (l1 if coefficient > 0 else -l1)))
        worst = max(worst, breach)
        if coefficient != 0 or breach > 0:
            movers[count] = feature
            count += 1
    return count, worst


@helper
def _weighted_rows(
    values: Values,
    centres: Singles1,
    movers: Indices1,
    residual: Doubles1,
    curvature: Doubles1,
    rows: Singles2,
    misfit: Singles1,
    means: Singles1,
) -> float:
    """Write the Newton step as least squares, under a diagonal Hessian. Gives the step of the intercept alone.

    Centring on the curvature-weighted `means` uncouples the intercept from the features.
    """
    samples, total_curvature = len(residual), curvature.sum()
    shares, roots = np.empty(samples, np.float32), np.empty(samples, np.float32)
    shift = residual.sum() / total_curvature
    for sample in range(samples):
        root = np.sqrt(curvature[sample])
        shares[sample], roots[sample] = curvature[sample] / total_curvature, root
        misfit[sample] = residual[sample] / root - shift * root if root > 0 else 0.0
    for slot in range(len(movers)):
        feature = movers[slot]
        mean = means[slot] = centres[feature] + centred_dot(values, feature, centres[feature], shares)
        for sample in range(samples):
            rows[slot, sample] = (values[feature, sample] - mean) * roots[sample]
    return float(shift)


@helper
def _risk_set_rows(
    values: Values,
    centres: Singles1,
    movers: Indices1,
    data: Doubles2,
    cause: int,
    weights: Doubles1,
    scores: Doubles1,
    residual: Doubles1,
    rows: Singles2,
    misfit: Singles1,
) -> None:
    """Write the Newton step as least squares, under the full Hessian of Cox's likelihood."""
    samples = len(residual)
    risks, exposed, order = np.empty(samples), np.empty(samples), data[TIME_ORDER].astype(np.uint32)
    shares, roots = np.empty(samples, np.float32), np.empty(samples, np.float32)
    sweep_risk_sets(data, cause, weights, scores, risks, exposed)
    factor_hessian(data[TIME_ORDER], risks, exposed, residual, shares, roots, misfit)
    for slot in range(len(movers)):
        feature, mean = movers[slot], np.float32(0)
        for place in range(samples):
            gap = (values[feature, order[place]] - centres[feature]) - mean
            rows[slot, place] = gap * roots[place]
            mean += gap * shares[place]


@helper
def _penalty(
    factors: Singles1,
    l1: float,
    l2: float,
    movers: Indices1,
    coefficients: Singles1,
    changes: Singles1,
    step: float,
) -> float:
    total = 0.0
    for slot in range(len(movers)):
        size = abs(coefficients[movers[slot]] + step * changes[slot])
        total += factors[movers[slot]] * size * (l1 + 0.5 * l2 * size)
    return total


@kernel
def solve(
    values: Values,
    family: int,
    data: Doubles2,
    weights: Doubles2,
    centres: Singles2,
    inverse_scales: Singles2,
    factors: Singles1,
    working: Indices3,
    sizes: Longs2,
    coefficients: Singles3,
    previous: Singles3,
    intercepts: Doubles2,
    previous_intercepts: Doubles2,
    scores: Doubles3,
    fits: Longs1,
    l1: float,
    l2_by_fit: Doubles1,
    stride: float,
    tolerances: Doubles1,
    residuals: Singles3,
) -> int:
    """Solve `fits` on their working sets, and fill in their residuals. Gives how many did not converge.

    `stride` is the step just taken in the penalty, relative to the one before; negative for a repeated solve.
    """
    outputs, samples = scores.shape[1:]
    exact_cox = family == COX and not has_delayed_entry(data)
    residual, curvature, before = np.empty(samples), np.empty(samples), np.empty(samples)
    direction, misfit = np.empty(samples, np.float32), np.empty(samples, np.float32)
    movers, changes = np.empty(sizes.max(), np.uint32), np.empty(sizes.max(), np.float32)
    failures = 0
    for row in range(len(fits)):
        fit = fits[row]
        l2, tolerance = l2_by_fit[fit], tolerances[fit]
        centre, inverse_scale, weight, score = centres[fit], inverse_scales[fit], weights[fit], scores[fit]
        for output in range(outputs):
            members, own = working[fit, output, : sizes[fit, output]], coefficients[fit, output]
            if stride >= 0:
                _extrapolate(members, own, previous[fit, output], stride)
                now = intercepts[fit, output]
                intercepts[fit, output] += stride * (now - previous_intercepts[fit, output])
                previous_intercepts[fit, output] = now
            direction[:] = 0
            for feature in members:
                if own[feature] != 0:
                    add_centred(values, feature, centre[feature], own[feature] * inverse_scale[feature], direction)
            for sample in range(samples):
                score[output, sample] = intercepts[fit, output] + direction[sample]

        current = np.nan
        settled = 0  # outputs in a row that needed no step
        for turn in range(MOST_NEWTON_STEPS * outputs):
            output = turn % outputs
            members, own = working[fit, output, : sizes[fit, output]], coefficients[fit, output]
            derivatives(family, data, weight, score, output, residual, curvature)
            # Residuals that sum to zero make the caller's product blind to the features' means.
            imbalance, centred = residual.sum(), residuals[row, output]
            for sample in range(samples):
                centred[sample] = residual[sample] - imbalance * weight[sample]
                curvature[sample] = max(curvature[sample], LEAST_CURVATURE * weight[sample])
            count, worst = _find_movers(values, centre, inverse_scale, factors, l1, l2, members, own, centred, movers)
            if max(worst, abs(imbalance)) <= tolerance:
                settled += 1
                if settled == outputs:
                    break
                continue
            settled = 0
            moving = movers[:count]
            rows, means = np.empty((count, samples), np.float32), centre[moving]
            if exact_cox:
                shift = 0.0
                _risk_set_rows(values, centre, moving, data, output, weight, score[output], residual, rows, misfit)
            else:
                shift = _weighted_rows(values, centre, moving, residual, curvature, rows, misfit, means)
            solution, accuracy = own[moving], max(0.5 * tolerance, 0.02 * worst)
            descend(rows, inverse_scale[moving], misfit, solution, factors[moving], l1, l2, accuracy)
            direction[:] = shift
            for slot in range(count):
                feature = moving[slot]
                changes[slot] = solution[slot] - own[feature]
                if changes[slot] != 0:
                    per_unit = changes[slot] * inverse_scale[feature]
                    add_centred(values, feature, means[slot], per_unit, direction)
                    shift -= per_unit * (means[slot] - centre[feature])
            if np.isnan(current):
                current = loss(family, data, weight, score)
            # The slack is the rounding of single-precision steps, below which a rise means nothing.
            penalty = _penalty(factors, l1, l2, moving, own, changes, 0.0)
            ceiling = current + penalty + 1e-7 * (abs(current) + penalty)
            for sample in range(samples):
                before[sample] = score[output, sample]
            step = 2.0
            while step > 1e-6:
                step /= 2
                for sample in range(samples):
                    score[output, sample] = before[sample] + step * direction[sample]
                current = loss(family, data, weight, score)
                if current + _penalty(factors, l1, l2, moving, own, changes, step) <= ceiling:
                    break
            intercepts[fit, output] += step * shift
            for slot in range(count):
                own[moving[slot]] += step * changes[slot]
        if family == COX:  # it has no intercept, and fits are comparable only when centred alike
            for output in range(outputs):
                for sample in range(samples):
                    score[output, sample] -= intercepts[fit, output]
                intercepts[fit, output] = 0.0
        failures += settled < outputs
    return failures


@kernel
def renew_working_sets(
    pulls: Singles3,
    inverse_scales: Singles2,
    factors: Singles1,
    working: Indices3,
    sizes: Longs2,
    coefficients: Singles3,
    previous: Singles3,
    fits: Longs1,
    entry_levels: Doubles1,
    reach: float,
    missed: Longs1,
) -> None:
    """Keep the features whose pull is within `reach` of the entry level (the strong rule).

    `missed` counts those outside the old working set that are past the entry level: the fit is not yet optimal.
    """
    outputs, features = pulls.shape[1:]
    words = np.zeros(features // 8 + 1, np.uint64)
    flags = words.view(np.uint8)
    for row in range(len(fits)):
        fit = fits[row]
        cutoff = np.float32(reach * entry_levels[row])
        missed[row] = 0
        for output in range(outputs):
            pull, inverse_scale, members = pulls[row, output], inverse_scales[fit], working[fit, output]
            for feature in range(features):
                flags[feature] = abs(pull[feature]) * inverse_scale[feature] > cutoff * factors[feature]
            for feature in members[: sizes[fit, output]]:
                if flags[feature] or coefficients[fit, output, feature] != 0:
                    flags[feature] = 2
                else:
                    previous[fit, output, feature] = 0
            size = 0
            for word in range(len(words)):
                if words[word] == 0:  # nearly all are, so eight features are passed at once
                    continue
                for feature in range(8 * word, 8 * word + 8):
                    if flags[feature]:
                        members[size] = feature
                        size += 1
                        strength = abs(pull[feature]) * inverse_scale[feature]
                        missed[row] += flags[feature] == 1 and strength > entry_levels[row] * factors[feature]
            sizes[fit, output] = size
