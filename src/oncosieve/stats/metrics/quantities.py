"""Metrics for continuous and count outcomes."""

from typing import cast

import numpy as np

from oncosieve.data.arrays import Floats
from oncosieve.data.quantities import Continuous
from oncosieve.stats.intervals import Z, tail_allowance
from oncosieve.stats.metrics.scored import UNDEFINED, Estimate, Scored


def _margin(scored: Scored, relative: Floats, least_variance: float) -> float:
    """The factor by which a ratio is uncertain, from each row's influence on its logarithm."""
    by_unit = scored.by_unit(relative)
    variance = max(float(by_unit.var()) * tail_allowance(by_unit), least_variance)
    variance *= scored.inflation(relative) / len(by_unit)
    return float(np.exp(Z * np.sqrt(variance)))


def mean_loss(scored: Scored, losses: Floats, of_normal: float, lift: float = 1.0) -> Estimate:
    """A small sample understates the losses' relative variance, so it is taken as at least that `of_normal` errors."""
    if (mean := scored.mean(losses)) == 0:
        return Estimate(0.0, 0.0, 0.0)
    margin = _margin(scored, losses / mean, least_variance=of_normal)
    return Estimate(mean, lift * mean / margin**lift, lift * mean * margin**lift)


def r2(scored: Scored, outcome: Continuous, losses: Floats) -> Estimate:
    """The share of the deviance about the best constant that the predictions remove."""
    null = outcome.unit_deviances(outcome.response.values(outcome.null_scores(scored.row_weights)))
    if scored.mean(null) <= 0 or np.ptp(outcome.levels) == 0:
        return UNDEFINED
    if (left := scored.mean(losses) / scored.mean(null)) == 0:
        return Estimate(1.0, 1.0, 1.0)
    # Near-constant predictions have next to no influence, yet another sample could have given a different model.
    margin = _margin(
        scored,
        losses / scored.mean(losses) - null / scored.mean(null),
        least_variance=(10 if scored.resampled else 4) / scored.patients(),
    )
    return Estimate(1 - left, 1 - left * margin, 1 - left / margin)


def measure(scored: Scored) -> dict[str, Estimate]:
    outcome, predicted = cast(Continuous, scored.outcome), scored.prediction.score
    deviances, misses = outcome.unit_deviances(predicted), outcome.observed - outcome.expected(predicted)
    # Bonett's (2006) factor for the spread of errors: a sample that lacks large ones has both a low mean and a narrow
    # margin. The inflation of a resampled variance already allows for that.
    lift = 1.0 if scored.resampled else 1 / (1 - Z / max(scored.patients(), 3))
    found = {
        "r2": r2(scored, outcome, deviances),
        "deviance": mean_loss(scored, deviances, of_normal=2.0),
        "mse": mean_loss(scored, misses**2, of_normal=2.0, lift=lift),
        "mae": mean_loss(scored, np.abs(misses), of_normal=np.pi / 2 - 1, lift=lift),
    }
    return {name: found[name] for name in (*outcome.metrics, "mae")}
