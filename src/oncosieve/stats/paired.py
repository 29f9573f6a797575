"""Differences between models that predicted the same samples, with 95% intervals.

Each model's own interval already allows for skew, few samples and cross-validation. Zou's (2008) method joins two of
them, given the correlation of the estimates, which a jackknife over patients supplies for any metric.
"""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from oncosieve.data.arrays import Floats, Ints
from oncosieve.stats.metrics import Estimate, Scored, measure

MOST_GROUPS = 20
# Without it the intervals are too narrow, since the correlation is itself an estimate. Cross-validation also varies
# with the training sets, which the jackknife holds still, and which two models share less than they do test samples.
DOUBT, MOST_CV_CORRELATION = 1.3, 0.9


def some_rows(scored: Scored, rows: Ints) -> Scored:
    arrays: dict[str, Any] = {
        each.name: array[rows] for each in fields(scored) if isinstance(array := getattr(scored, each.name), np.ndarray)
    }
    return replace(scored, prediction=scored.prediction.take(rows), outcome=scored.outcome.take(rows), **arrays)


def _left_out(scored: Scored, metrics: Collection[str], costs: Floats | None) -> Floats:
    """Metrics x groups of patients: the estimate without each group."""
    units = np.unique(scored.units, return_inverse=True)[1]
    groups = np.random.default_rng(0).permutation(units.max() + 1)[units] % MOST_GROUPS
    if not groups.any():
        return np.empty((len(metrics), 0))
    parts = (measure(some_rows(scored, np.flatnonzero(groups != group)), costs) for group in range(groups.max() + 1))
    return np.array([[part[metric].estimate for metric in metrics] for part in parts]).T


def _difference(ours: Estimate, theirs: Estimate, replicates: Floats, resampled: bool) -> Estimate:
    replicates = replicates[:, np.isfinite(replicates).all(axis=0)]
    correlation = 0.0
    if replicates.size and np.ptp(replicates, axis=1).min() > 1e-12 * np.abs(replicates).max():
        correlation = float(np.asarray(np.corrcoef(replicates))[0, 1])
        correlation = min(correlation, 1 - DOUBT * (1 - correlation), MOST_CV_CORRELATION if resampled else 1)

    def joined(first: float, second: float) -> float:
        return float(np.sqrt(np.maximum(first**2 + second**2 - 2 * max(correlation, -1) * first * second, 0)))

    difference = ours.estimate - theirs.estimate
    return Estimate(
        difference,
        difference - joined(ours.estimate - ours.lower, theirs.upper - theirs.estimate),
        difference + joined(ours.upper - ours.estimate, theirs.estimate - theirs.lower),
    )


def differences(
    ours: Scored, rivals: Mapping[str, Scored], costs: Floats | None = None
) -> dict[str, dict[str, Estimate]]:
    """For each rival and metric, ours minus the rival's."""
    own, found = measure(ours, costs), {}
    own_replicates = _left_out(ours, own, costs)
    for name, rival in rivals.items():
        if np.array_equal(rival.prediction.values, ours.prediction.values):
            found[name] = dict.fromkeys(own, Estimate(0.0, 0.0, 0.0))
            continue
        theirs, pairs = measure(rival, costs), np.stack([own_replicates, _left_out(rival, own, costs)], axis=1)
        found[name] = {
            metric: _difference(own[metric], theirs[metric], replicates, ours.resampled)
            for metric, replicates in zip(own, pairs, strict=True)
        }
    return found
