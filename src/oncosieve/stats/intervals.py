"""95% score intervals. Each holds the values that a test at that value would not reject."""

import math
from collections.abc import Callable

from oncosieve.data.arrays import Floats

Z = 1.959963984540054


def _crossing(rejects: Callable[[float], bool], inside: float, outside: float) -> float:
    if inside == outside:
        return inside
    for _ in range(50):
        middle = (inside + outside) / 2
        inside, outside = (inside, middle) if rejects(middle) else (middle, outside)
    return inside


def _score_interval(estimate: float, variance: Callable[[float], float], most: float = 1.0) -> tuple[float, float]:
    def rejects(value: float) -> bool:
        return (estimate - value) ** 2 > Z * Z * variance(value)

    return _crossing(rejects, estimate, 0.0), _crossing(rejects, estimate, most)


def wilson(proportion: float, trials: float) -> tuple[float, float]:
    return _score_interval(proportion, lambda value: value * (1 - value) / trials)


def newcombe(
    auc: float, positives: float, negatives: float, inflation: float = 1.0, pairs: float = math.inf
) -> tuple[float, float]:
    """Newcombe's (2006) method 5: Hanley and McNeil's variance, made symmetric in the two classes.

    Comparing only so many of all the `pairs` adds the variance of drawing them.
    """
    others, unformed = (positives + negatives) / 2 - 1, max(1 / pairs - 1 / (positives * negatives), 0)

    def variance(value: float) -> float:
        shape = (1 - value) / (2 - value) + value / (1 + value)
        return value * (1 - value) * (inflation * (1 + others * shape) / (positives * negatives) + unformed)

    return _score_interval(auc, variance)


def mean_loss(
    estimate: float, losses: Floats, bad_miss: float, inflation: float = 1.0, most: float = math.inf
) -> tuple[float, float]:
    """For the mean of independent losses whose variance grows in proportion to it.

    The proportion is estimated as if one more sample had been a `bad_miss`. Otherwise a cohort that happened to
    hold no confident mistake would claim that none can occur.
    """
    dispersion = (float(losses.var()) * len(losses) + bad_miss**2) / (float(losses.sum()) + bad_miss)
    slope = inflation * dispersion / len(losses)
    return _score_interval(estimate, lambda value: slope * value, min(most, 2 * (estimate + Z * Z * slope)))
