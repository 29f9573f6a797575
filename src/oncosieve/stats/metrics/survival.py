"""Metrics for survival. Censoring is taken to be independent of the features."""

from typing import cast

import numpy as np

from oncosieve.data.arrays import Floats, chunks
from oncosieve.data.survival import Survival, SurvivalResponse
from oncosieve.stats import intervals
from oncosieve.stats.kaplan_meier import KaplanMeier
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate, Scored


def concordance(scored: Scored, weights: Floats) -> Estimate:
    """Among pairs within a fit where one has the event while the other is at risk, how often it scored higher.

    `weights` are those of each sample's pairs as the earlier one. Tied scores count half; tied events are no pair.
    """
    outcome, scores = cast(Survival, scored.outcome), scored.prediction.score
    concordant, pairs = np.zeros((2, len(scores)))
    for rows in scored.by_fit():
        events = rows[(outcome.status[rows] == 1) & (weights[rows] > 0)]
        for part in chunks(len(events), len(rows)):
            first, when = events[part], outcome.time[events[part], None]
            later = (outcome.time[rows] > when) | ((outcome.time[rows] == when) & (outcome.status[rows] != 1))
            later &= outcome.entry[rows] < when
            pairs[first] = later.sum(axis=1)
            concordant[first] = (later * (1 + np.sign(scores[first, None] - scores[rows]))).sum(axis=1) / 2
    if not pairs.any():
        return UNDEFINED
    estimate = float(concordant @ weights / (pairs @ weights))
    # With three comparators for each patient, the variance under no signal is Kendall's when nobody is censored,
    # and Mann and Whitney's when events are rare.
    events_count = scored.patients(np.where(outcome.status == 1, weights, 0) > 0)
    return Estimate(estimate, *intervals.newcombe(estimate, events_count, 3 * scored.patients(), scored.auc_inflation))


def at_horizon(scored: Scored, horizon: float, risks: Floats, curve: KaplanMeier) -> tuple[Estimate, Estimate]:
    """The cumulative/dynamic AUC and the Brier score, weighted for censoring. A competing event is a control."""
    outcome = cast(Survival, scored.outcome)
    followed = outcome.followed_beyond(horizon)
    weights = np.where(outcome.time <= horizon, curve.event_masses(outcome), 0)
    weights[followed] = curve.free_at(horizon) / followed.sum()
    cases = (outcome.status == 1) & (outcome.time <= horizon)
    auc = UNDEFINED
    if (area := scored.area(risks, cases, weights)) is not None:
        sizes = scored.patients(weights * cases), scored.patients(weights * ~cases)
        auc = Estimate(area, *intervals.newcombe(area, *sizes, scored.auc_inflation))
    return auc, scored.mean_loss(len(weights) * weights * (cases - risks) ** 2, bad_miss=0.8, most=1.0)


def measure(scored: Scored) -> dict[str, Estimate]:
    outcome, response = cast(Survival, scored.outcome), cast(SurvivalResponse, scored.prediction.response)
    curve = KaplanMeier.of(outcome)
    supported = [horizon for horizon in outcome.horizons if outcome.supports(horizon)]
    # Uno's C stops at the last supported horizon, beyond which its weights run wild.
    uno_weights = curve.event_masses(outcome) ** 2 * (outcome.time <= max(supported, default=-1))
    found = {"c_index": concordance(scored, np.ones(len(outcome.time))), "uno_c": concordance(scored, uno_weights)}
    for horizon, risks in zip(outcome.horizons, response.incidence(scored.prediction.values), strict=True):
        both = at_horizon(scored, horizon, risks, curve) if horizon in supported else (UNDEFINED, UNDEFINED)
        found[f"auc_{horizon:g}"], found[f"brier_{horizon:g}"] = both
    return found
