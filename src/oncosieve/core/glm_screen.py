"""One small regression for each feature: linear, logistic, Poisson or Cox."""

import math
from typing import Any

import numpy as np

from oncosieve.core.cox_screen import partial_likelihood, tie_shares
from oncosieve.core.families import BINOMIAL, COX, POISSON
from oncosieve.core.jit import Doubles1, Doubles2, Indices1, Indices2, Singles2, Values, helper, kernel

MOST_STEPS, ALIASED, NUDGE = 100, 1e-9, 1e-5
SCORES, RESIDUALS, WEIGHTS, SPARE = range(4)


@helper
def _dot(first: Doubles1, second: Doubles1) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@helper
def _evaluate(model: Any, size: int, point: Doubles1, gradient: Doubles1, factor: Doubles2) -> tuple[float, float]:
    """The log-likelihood of the first `size` terms, and Firth's penalty.

    `factor` gets the information's Cholesky factor, with a column of zeros for a term that repeats earlier ones.
    """
    family, terms, data, used, risk_sets, events, gone, work, means = model
    scores, residuals, weights, spare = work[SCORES], work[RESIDUALS], work[WEIGHTS], work[SPARE]
    scores.fill(0.0)
    for term in range(size):
        for sample in range(len(used)):
            scores[sample] += point[term] * terms[term, sample]
    likelihood, penalty = 0.0, 0.0
    if family == COX:
        likelihood = partial_likelihood(terms[:size], scores, used, risk_sets, events, gone, residuals, weights, means)
    else:
        product = 1.0
        for sample in range(len(used)):
            score, observed = scores[sample], data[0, sample]
            if family == BINOMIAL:
                odds = math.exp(-abs(score))
                share = 1 / (1 + odds)
                mean, weight, own = (share if score > 0 else odds * share), odds * share * share, -max(score, 0.0)
                product *= share if used[sample] else 1.0
                if product < 1e-100:  # one logarithm for many samples
                    likelihood, product = likelihood + math.log(product), 1.0
            elif family == POISSON:
                mean = data[1, sample] * math.exp(score)
                weight, own = mean, -mean
            else:
                mean, weight, own = score, 1.0, -score * score / 2
            likelihood += used[sample] * (observed * score + own)
            residuals[sample], weights[sample] = used[sample] * (observed - mean), used[sample] * weight
        likelihood += math.log(product)
    for term in range(size):
        gradient[term] = _dot(terms[term], residuals)
        for sample in range(len(used)):
            spare[sample] = terms[term, sample] * weights[sample]
        for other in range(term + 1):
            whole = _dot(spare, terms[other])
            left = whole - _dot(means[term], means[other]) - _dot(factor[term, :other], factor[other, :other])
            if other < term:
                factor[term, other] = left / factor[other, other] if factor[other, other] else 0.0
            else:
                factor[term, term] = math.sqrt(left) if left > ALIASED * whole else 0.0
        penalty += math.log(factor[term, term]) if factor[term, term] else 0.0
    return likelihood, penalty


@helper
def _maximise(
    model: Any, size: int, free: int, firth: bool, steps: int, point: Doubles1, factor: Doubles2
) -> tuple[float, float, float]:
    """Newton's method on the first `free` terms. Gives the maximum, and the last one's first score and last step."""
    gradient, step, pull = np.zeros(size), np.zeros(size), np.zeros(size)
    best, first_score = -np.inf, 0.0
    for iteration in range(steps + 1):
        for term in range(free if firth else 0):
            point[term] += NUDGE
            above = _evaluate(model, size, point, gradient, factor)[1]
            point[term] -= 2 * NUDGE
            pull[term] = (above - _evaluate(model, size, point, gradient, factor)[1]) / (2 * NUDGE)
            point[term] += NUDGE
        value, penalty = _evaluate(model, size, point, gradient, factor)
        value += penalty if firth else 0.0
        if not best - 1e-9 <= value < np.inf:
            for term in range(free):
                step[term] /= 2
                point[term] -= step[term]
            continue
        best, gain = value, 0.0
        for term in range(free):
            left = gradient[term] + pull[term] - _dot(factor[term, :term], step)
            step[term] = left / factor[term, term] if factor[term, term] else 0.0
            gain += step[term] ** 2
            first_score = first_score if iteration else step[term]
        for term in range(free - 1, -1, -1):
            for later in range(term + 1, free):
                step[term] -= factor[later, term] * step[later]
            step[term] = step[term] / factor[term, term] if factor[term, term] else 0.0
            point[term] += step[term]
        if gain < 1e-8:
            return best + gain / 2, first_score, step[free - 1] if free else 0.0
    return best, first_score, np.inf


@helper
def _load(rows: Values, used: Doubles1, terms: Doubles2) -> tuple[float, float]:
    """Mark the samples with all their values, and scale each row to within 1 of 0. Gives the count and last scale."""
    used.fill(1.0)
    for row in rows:
        for sample in range(len(used)):
            used[sample] = used[sample] if row[sample] == row[sample] else 0.0
    count, reach = _dot(used, used), 0.0
    for row in range(len(rows)):
        for sample in range(len(used)):
            terms[row, sample] = rows[row, sample] if used[sample] else 0.0
        mean, reach = _dot(terms[row], used) / max(count, 1.0), 0.0
        for sample in range(len(used)):
            terms[row, sample] -= mean * used[sample]
            reach = max(reach, abs(terms[row, sample]))
        inverse = 1 / reach if reach else 0.0
        for sample in range(len(used)):
            terms[row, sample] *= inverse
    return count, reach


@kernel
def fit_each(
    family: int,
    values: Values,
    terms: Doubles2,
    data: Doubles2,
    risk_sets: Indices2,
    events: Indices1,
    start: Doubles1,
    exact: bool,
    out: Doubles2,
) -> None:
    """Each fit puts its own rows of `values` after the first `len(start)` of `terms`, and tests the last.

    Its row of `out` gets the coefficient, its standard error, the score statistic, the likelihood ratio, whether
    Firth's penalty was needed, Pearson's statistic and its degrees of freedom. Unless `exact`, the coefficient is
    one step from zero. The row is left alone if the term carries no information.
    """
    (size, samples), shared = terms.shape, len(start)
    width, used, work = size - shared, np.ones(samples), np.empty((4, samples))
    point, factor, means = np.zeros(size), np.zeros((size, size)), np.zeros((size, len(events)))
    everyone = tie_shares(used, risk_sets, events)
    model = (family, terms, data, used, risk_sets, events, everyone, work, means)
    plain, penalised, steps = family < 0, family >= 0, MOST_STEPS * (size > 0)  # not literals, which each compile anew
    without_gaps = _maximise(model, shared, shared, plain, steps, start, factor)[0]
    for fit in range(len(out)):
        count, scale = _load(values[fit * width : (fit + 1) * width], used, terms[shared:])
        gone = everyone if count == samples else tie_shares(used, risk_sets, events)
        model, null = (family, terms, data, used, risk_sets, events, gone, work, means), without_gaps
        for term in range(size):
            point[term] = start[term] if term < shared else 0.0
        if count < samples or width > 1:
            null = _maximise(model, size - 1, size - 1, plain, steps, point, factor)[0]
        best, score, step = _maximise(model, size, size, plain, steps * exact, point, factor)
        if not point[-1] and not factor[-1, -1]:
            continue
        # On the way to infinity the gains vanish while the steps stay long.
        separated = exact and (abs(step) > 0.05 or not factor[-1, -1])
        if separated:
            point.fill(0.0)
            null = _maximise(model, size, size - 1, penalised, steps, point, factor)[0]
            best = _maximise(model, size, size, penalised, steps, point, factor)[0]
        pearson = 0.0
        for sample in range(samples if family != COX else 0):
            pearson += work[RESIDUALS, sample] ** 2 / work[WEIGHTS, sample] if work[WEIGHTS, sample] else 0.0
        for term in range(size):
            count -= factor[term, term] > 0
        out[fit, 0], out[fit, 1], out[fit, 2] = point[-1] / scale, 1 / (factor[-1, -1] * scale), score
        out[fit, 3], out[fit, 4], out[fit, 5], out[fit, 6] = max(2 * (best - null), 0.0), separated, pearson, count


@kernel
def score_each(values: Values, null: Singles2, out: Doubles2) -> None:
    """Each feature's score and its variance under one null model, with a gap at the feature's mean.

    The rows of `null` are the model's weights, its residuals, and its orthonormal terms times the weights' roots.
    """
    samples, zero = values.shape[1], np.float32(0)
    centred = np.empty(samples, np.float32)
    for feature in range(len(values)):
        row, total, count, whole = values[feature], zero, zero, zero
        for sample in range(samples):
            total += row[sample] if row[sample] == row[sample] else zero
            count += np.float32(row[sample] == row[sample])
        mean = total / count
        for sample in range(samples):
            centred[sample] = row[sample] - mean if row[sample] == row[sample] else zero
            whole += centred[sample] * centred[sample] * null[0, sample]
        left = np.float64(whole)
        for term in range(1, len(null)):
            product = zero
            for sample in range(samples):
                product += centred[sample] * null[term, sample]
            if term == 1:
                out[0, feature] = product
            else:
                left -= product * product
        out[1, feature] = left if left > 1e-4 * whole else 0.0
