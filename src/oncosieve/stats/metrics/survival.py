"""Metrics for survival. Censoring is taken to be independent of the features."""

from typing import cast

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.data.survival import Survival, SurvivalResponse
from oncosieve.stats import intervals
from oncosieve.stats.kaplan_meier import KaplanMeier, supported_horizons
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate, Scored


def _running_weight_below(ranks: Ints, changes: Floats) -> Floats:
    """At each step, the sum of the changes so far at lower ranks, and half of those at its own.

    Two ranks first differ in one bit, so a running sum for each bit counts each pair once. Every rank's changes sum
    to zero, which spares restarting the sums.
    """
    below, order = np.empty(len(ranks)), np.argsort(ranks, kind="stable")
    below[order] = changes[order].cumsum() / 2
    for bit in range(int(ranks.max()).bit_length()):
        order = order[np.argsort((ranks[order] >> (bit + 1)) * len(order) + order, kind="stable")]  # merges sorted runs
        high = (ranks[order] >> bit) & 1
        below[order] += high * (changes[order] * (1 - high)).cumsum()
    return below


def event_pairs(scored: Scored) -> tuple[Floats, Floats, Floats]:
    """For each event, the weight of those in its fit who are still at risk; of those, the weight scored lower; and
    their number. Tied scores count half, tied events are no pair, and a competing event censors."""
    outcome, weights = cast(Survival, scored.outcome), scored.row_weights
    events, everyone = np.flatnonzero(outcome.status == 1), np.arange(len(weights))
    # Backwards in time: an event is compared, and a sample joins the risk set at its time and leaves at its entry.
    rows = np.concatenate([events, everyone, everyone])
    signs = np.repeat([0, 1, -1], [len(events), len(everyone), len(everyone)])
    times = np.concatenate([outcome.time[events], outcome.time, outcome.entry])
    turns = np.where(signs == 0, 1, 2 * ((signs == 1) & (outcome.status[rows] == 1)))
    order = np.lexsort((turns, -times, scored.fits[rows]))
    rows, signs = rows[order], signs[order]
    ranks, changes = np.unique(scored.prediction.score, return_inverse=True)[1][rows], signs * weights[rows]
    found = np.zeros((3, len(weights)))
    running = np.array([changes.cumsum(), _running_weight_below(ranks, changes), signs.cumsum()])
    found[:, rows[signs == 0]] = running[:, signs == 0]
    return found[0] * (found[2] > 0), found[1] * (found[2] > 0), found[2]


def concordance(scored: Scored, pairs: tuple[Floats, Floats, Floats], weights: Floats) -> Estimate:
    """How often the earlier event scored higher. `weights` are those of each sample's pairs as the earlier one."""
    at_risk, lower, count = pairs
    if not (total := scored.mean(at_risk * weights)):
        return UNDEFINED
    estimate = float(np.clip(scored.mean(lower * weights) / total, 0, 1))
    # With three comparators for each patient, the variance under no signal is Kendall's when nobody is censored,
    # and Mann and Whitney's when events are rare.
    sizes = scored.patients((scored.outcome.strata == 1) & (weights > 0)), 3 * scored.patients()
    return Estimate(estimate, *intervals.newcombe(estimate, *sizes, scored.resampled, count[weights > 0].sum()))


def at_horizon(scored: Scored, horizon: float, risks: Floats, curve: KaplanMeier) -> tuple[Estimate, Estimate]:
    """The cumulative/dynamic AUC and the Brier score, weighted for censoring. A competing event is a control."""
    outcome = cast(Survival, scored.outcome)
    weights = curve.masses_at(outcome, horizon, scored.row_weights)
    cases = (outcome.status == 1) & (outcome.time <= horizon)
    auc = UNDEFINED
    if (area := scored.area(risks, cases, weights)) is not None:
        sizes = scored.patients(weights * cases), scored.patients(weights * ~cases)
        pairs = scored.pairs(cases, ~cases & (weights > 0))
        auc = Estimate(area, *intervals.newcombe(area, *sizes, scored.resampled, pairs))
    losses, worst = scored.row_weights.sum() * weights * (cases - risks) ** 2, max(risks.max(), 1 - risks.min()) ** 2
    return auc, scored.mean_loss(losses, bad_miss=min(0.8, worst), most=1.0)


def measure(scored: Scored) -> dict[str, Estimate]:
    outcome, response = cast(Survival, scored.outcome), cast(SurvivalResponse, scored.prediction.response)
    curve, pairs = KaplanMeier.of(outcome, scored.row_weights), event_pairs(scored)
    supported = supported_horizons(outcome, scored.units)
    # Uno's C stops at the last supported horizon, beyond which its weights run wild.
    uno_weights = curve.event_masses(outcome) ** 2 * (outcome.time <= max(supported, default=-1))
    found = {
        "c_index": concordance(scored, pairs, np.ones(len(outcome.time))),
        "uno_c": concordance(scored, pairs, uno_weights),
    }
    for horizon, risks in zip(outcome.horizons, response.incidence(scored.prediction.values), strict=True):
        both = at_horizon(scored, horizon, risks, curve) if horizon in supported else (UNDEFINED, UNDEFINED)
        found[f"auc_{horizon:g}"], found[f"brier_{horizon:g}"] = both
    return {name: found[name] for name in outcome.metrics}
