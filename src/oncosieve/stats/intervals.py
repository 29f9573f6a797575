"""95% score intervals. Each holds the values that a test at that value would not reject."""

import math
from collections.abc import Callable

from oncosieve.data.arrays import Floats

Z = 1.959963984540054
# A resampled AUC varies most near chance, where the fits chase noise. These factors on its variance were set by
# simulation. Each value is tested with its own factor, so a lucky estimate cannot narrow the test of chance.
NO_SIGNAL, CLEAR_SIGNAL, HALFWAY_Z = 3.0, 1.1, 4.0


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
    auc: float, positives: float, negatives: float, resampled: bool = False, pairs: float = math.inf, curves: int = 1
) -> tuple[float, float]:
    """Newcombe's (2006) method 5: Hanley and McNeil's variance, made symmetric in the two classes.

    Resamples that form only so many `pairs` add the variance of drawing them. A mean over several `curves` varies
    less, though each mistake shows in two of them.
    """
    others, unformed = (positives + negatives) / 2 - 1, resampled * max(1 / pairs - 1 / (positives * negatives), 0)

    def independent(value: float) -> float:
        shape = (1 - value) / (2 - value) + value / (1 + value)
        return value * (1 - value) * (1 + others * shape) / (positives * negatives)

    def variance(value: float) -> float:
        squared_z = max(value - 0.5, 0) ** 2 / independent(0.5)
        inflation = CLEAR_SIGNAL + (NO_SIGNAL - CLEAR_SIGNAL) / (1 + squared_z / HALFWAY_Z**2) if resampled else 1
        return (inflation * independent(value) + value * (1 - value) * unformed) * min(2 / curves, 1)

    return _score_interval(auc, variance)


def tail_allowance(values: Floats) -> float:
    """Student's t over Z, squared, on Satterthwaite's degrees of freedom, which are few if a few values dominate."""
    squares = (values - values.mean()) ** 2
    if not (fourths := float(squares @ squares)):
        return 1.0
    return (1 + (Z * Z + 1) / 4 * fourths / (2 * float(squares.sum()) ** 2)) ** 2


def mean_loss(
    estimate: float, losses: Floats, bad_miss: float, inflation: float = 1.0, most: float = math.inf
) -> tuple[float, float]:
    """For the mean of independent losses whose variance grows in proportion to it.

    The proportion is estimated as if one more sample had been a `bad_miss`. Otherwise a cohort that happened to
    hold no confident mistake would claim that none can occur.
    """
    dispersion = (inflation * float(losses.var()) * len(losses) + bad_miss**2) / (float(losses.sum()) + bad_miss)
    slope = dispersion / len(losses)
    return _score_interval(estimate, lambda value: slope * value, min(most, 2 * (estimate + Z * Z * slope)))
