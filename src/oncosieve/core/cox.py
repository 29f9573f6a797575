"""Cox's partial likelihood with Efron's ties and delayed entry. Tied events share their mean weight, as in `coxph`."""

import math

import numpy as np

from oncosieve.core.families import ENTRY, ENTRY_ORDER, FIRST_CAUSE, TIME, TIME_ORDER
from oncosieve.core.jit import Doubles1, Doubles2, Singles1, helper

LEAST_REMAINDER = 1e-6
"""Late entrants can outweigh all the others. A difference below this share of what was subtracted is summed anew."""


@helper
def _sum_at_risk(data: Doubles2, time: float, terms: Doubles1) -> float:
    total = 0.0
    for sample in range(len(terms)):
        if data[ENTRY, sample] < time <= data[TIME, sample]:
            total += terms[sample]
    return total


@helper
def risk_set_means(
    data: Doubles2, cause: int, weights: Doubles1, risks: Doubles1, terms: Doubles1, means: Singles1
) -> None:
    """For each event, its risk set's mean times the root of its weight. `terms` are values times `risks`."""
    samples, events = len(weights), data[FIRST_CAUSE + cause]
    at_risk, summed, departed, first, leaver = 0.0, 0.0, 0.0, 0, 0
    while first < samples:
        time, last = data[TIME, int(data[TIME_ORDER, first])], first
        ties, tied_weight, tied_risk, tied_sum = 0, 0.0, 0.0, 0.0
        while leaver < samples and data[ENTRY, int(data[ENTRY_ORDER, leaver])] >= time:
            sample = int(data[ENTRY_ORDER, leaver])
            at_risk, summed, departed = at_risk - risks[sample], summed - terms[sample], departed + risks[sample]
            leaver += 1
        while last < samples and data[TIME, int(data[TIME_ORDER, last])] == time:
            sample = int(data[TIME_ORDER, last])
            at_risk, summed, last = at_risk + risks[sample], summed + terms[sample], last + 1
            if events[sample] and weights[sample]:
                ties, tied_weight = ties + 1, tied_weight + weights[sample]
                tied_risk, tied_sum = tied_risk + risks[sample], tied_sum + terms[sample]
        if ties and at_risk < LEAST_REMAINDER * departed:
            at_risk, summed, departed = _sum_at_risk(data, time, risks), _sum_at_risk(data, time, terms), 0.0
        tie = 0
        for place in range(first, last):
            sample = int(data[TIME_ORDER, place])
            means[sample] = 0
            if events[sample] and weights[sample]:
                mean = (summed - tied_sum * tie / ties) / (at_risk - tied_risk * tie / ties)
                means[sample], tie = mean * math.sqrt(tied_weight / ties), tie + 1
        first = last


@helper
def sweep_risk_sets(
    data: Doubles2, cause: int, weights: Doubles1, scores: Doubles1, risks: Doubles1, exposed: Doubles1
) -> float:
    """Gives minus the log partial likelihood.

    Fills in each sample's weighted relative risk, and the baseline hazard to which it was exposed: their product is
    its expected number of events.
    """
    samples, events = len(weights), data[FIRST_CAUSE + cause]
    largest = -np.inf
    for sample in range(samples):
        if weights[sample] > 0:
            largest = max(largest, scores[sample])
    for sample in range(samples):
        # The floor keeps every risk set's total above zero.
        risks[sample] = weights[sample] * math.exp(max(scores[sample] - largest, -300.0)) if weights[sample] else 0.0

    # Latest time first. `jumps` holds each time's hazard at the place where its ties end.
    jumps, left_at = np.zeros(samples), np.full(samples, samples)
    loss, at_risk, departed, first, leaver = 0.0, 0.0, 0.0, 0, 0
    while first < samples:
        time, last = data[TIME, int(data[TIME_ORDER, first])], first
        ties, tied_weight, tied_risk = 0, 0.0, 0.0
        while leaver < samples and data[ENTRY, int(data[ENTRY_ORDER, leaver])] >= time:
            left_at[int(data[ENTRY_ORDER, leaver])] = first
            at_risk -= risks[int(data[ENTRY_ORDER, leaver])]
            departed += risks[int(data[ENTRY_ORDER, leaver])]
            leaver += 1
        while last < samples and data[TIME, int(data[TIME_ORDER, last])] == time:
            sample = int(data[TIME_ORDER, last])
            at_risk += risks[sample]
            if events[sample] and weights[sample]:
                ties, tied_weight, tied_risk = ties + 1, tied_weight + weights[sample], tied_risk + risks[sample]
                loss -= weights[sample] * (scores[sample] - largest)
            last += 1
        if ties and at_risk < LEAST_REMAINDER * departed:
            at_risk, departed = _sum_at_risk(data, time, risks), 0.0
        spared = 0.0  # a tied event is at risk for only a part of the tie
        for tie in range(ties):
            total = at_risk - tied_risk * tie / ties
            loss += tied_weight / ties * math.log(total)
            jumps[last - 1] += tied_weight / ties / total
            spared += tied_weight / ties / total * tie / ties
        for place in range(first, last):
            sample = int(data[TIME_ORDER, place])
            exposed[sample] = -spared * events[sample]
        first = last

    hazards = np.zeros(samples + 1)
    for place in range(samples - 1, -1, -1):
        hazards[place] = hazards[place + 1] + jumps[place]
    for place in range(samples):
        sample = int(data[TIME_ORDER, place])
        hazard = hazards[place] - hazards[left_at[sample]]
        if hazard < LEAST_REMAINDER * hazards[left_at[sample]]:
            hazard = 0.0
            for earlier in range(place, left_at[sample]):
                hazard += jumps[earlier]
        exposed[sample] += hazard
    return loss


@helper
def has_delayed_entry(data: Doubles2) -> bool:
    return bool(data[ENTRY, int(data[ENTRY_ORDER, 0])] > -np.inf)


@helper
def factor_hessian(
    order: Doubles1,
    risks: Doubles1,
    exposed: Doubles1,
    residual: Doubles1,
    shares: Singles1,
    roots: Singles1,
    misfit: Singles1,
) -> None:
    """Write the Newton step as least squares, for nested risk sets. `order` has the latest time first.

    The Hessian is a sum of variances over the risk sets. Each grows by Welford's update as a sample joins, so the
    sum is that of squares of root x (value - the risk-weighted mean of the samples before it). `shares` update that
    mean. A diagonal Hessian would stall once a few samples dominate each risk set, as at the dense end of a path.
    """
    total, pull = 0.0, 0.0
    for place in range(len(order)):
        sample = int(order[place])
        share = risks[sample] / (total + risks[sample]) if risks[sample] else 0.0
        root = math.sqrt(max(total * share * exposed[sample], 0.0))
        shares[sample], roots[sample] = share, root
        # Residuals sum to zero, so those of the samples still to come are minus those so far.
        misfit[sample] = (residual[sample] - share * (pull + residual[sample])) / root if root > 1e-15 else 0.0
        total, pull = total + risks[sample], pull + residual[sample]
