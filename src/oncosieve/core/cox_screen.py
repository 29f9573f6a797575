"""One Cox model for each feature, with Efron's ties, delayed entry and strata."""

import math

import numpy as np

from oncosieve.core.jit import Doubles1, Longs1, Values, helper, kernel

MOST_STEPS = 25


@helper
def _likelihood(
    values: Doubles1, slope: float, times: Doubles1, entries: Doubles1, events: Doubles1, leavers: Longs1, ends: Longs1
) -> tuple[float, float, float]:
    """The log partial likelihood, its gradient, and the information."""
    likelihood, gradient, information, first = 0.0, 0.0, 0.0, 0
    for end in ends:
        risk0, risk1, risk2, leaver = 0.0, 0.0, 0.0, first
        while first < end:
            time, ties, tied0, tied1, tied2 = times[first], 0, 0.0, 0.0, 0.0
            while leaver < end and entries[leavers[leaver]] >= time:
                value = values[leavers[leaver]]
                risk = math.exp(slope * value)
                risk0, risk1, risk2, leaver = risk0 - risk, risk1 - risk * value, risk2 - risk * value**2, leaver + 1
            while first < end and times[first] == time:
                value = values[first]
                risk = math.exp(slope * value) if slope else 1.0
                risk0, risk1, risk2 = risk0 + risk, risk1 + risk * value, risk2 + risk * value**2
                if events[first]:
                    ties, tied0, tied1, tied2 = ties + 1, tied0 + risk, tied1 + risk * value, tied2 + risk * value**2
                    likelihood, gradient = likelihood + slope * value, gradient + value
                first += 1
            for tie in range(ties):
                gone = tie / ties
                total = risk0 - gone * tied0
                mean = (risk1 - gone * tied1) / total
                likelihood, gradient = likelihood - math.log(total), gradient - mean
                information += (risk2 - gone * tied2) / total - mean * mean
    return likelihood, gradient, information


@kernel
def fit_each(
    values: Values,
    order: Longs1,
    times: Doubles1,
    entries: Doubles1,
    events: Doubles1,
    leavers: Longs1,
    ends: Longs1,
    slopes: Doubles1,
    errors: Doubles1,
) -> None:
    """Fill in each feature's log hazard ratio and its standard error; 0 and infinity if it carries no information.

    `order` lists the samples by stratum and then by falling time, and the other arrays follow it. `leavers` are
    places in it, by stratum and then by falling entry. Strata end at `ends`.
    """
    row = np.empty(len(order))
    for feature in range(len(values)):
        for place in range(len(order)):
            row[place] = values[feature, order[place]] - np.float64(values[feature, order[0]])
        mean, sd = row.mean(), row.std()
        for place in range(len(order)):
            row[place] = (row[place] - mean) / sd if sd else 0.0
        slope = 0.0
        best, gradient, information = _likelihood(row, slope, times, entries, events, leavers, ends)
        slopes[feature], errors[feature] = 0.0, np.inf
        if not information > 1e-10:
            continue
        step = gradient / information
        for _ in range(MOST_STEPS):
            trial, gradient, curvature = _likelihood(row, slope + step, times, entries, events, leavers, ends)
            if not (trial >= best - 1e-9 and curvature > 0):
                step /= 2
                continue
            slope, best, information, step = slope + step, trial, curvature, gradient / curvature
            if abs(step) < 1e-6:
                slope += step
                break
        slopes[feature], errors[feature] = slope / sd, 1 / (sd * math.sqrt(information))
