"""One pass over each feature's observed values, with each sample counted as often as its weight says."""

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, Singles1, Values, kernel


@kernel
def moments(values: Values, weights: Doubles1, out: Doubles2) -> None:
    """The rows of `out` get the total weight, the mean and the sum of squares about it."""
    for row in range(len(values)):
        observed, total, squares = 0.0, 0.0, 0.0
        for sample in range(len(weights)):
            value, weight = np.float64(values[row, sample]), weights[sample]
            observed += weight if value == value else 0.0
            total += weight * (value if value == value else 0.0)
        mean = total / observed
        for sample in range(len(weights)):
            gap = values[row, sample] - mean
            squares += weights[sample] * (gap * gap if gap == gap else 0.0)
        out[0, row], out[1, row], out[2, row] = observed, mean, squares


@kernel
def reaching(values: Values, weights: Singles1, thresholds: Singles1, out: Doubles1) -> None:
    """The total weight of the samples whose value is at least their own threshold."""
    for row in range(len(values)):
        total = np.float32(0)
        for sample in range(len(weights)):
            weight = weights[sample]
            total += weight if values[row, sample] >= thresholds[sample] else np.float32(0)
        out[row] = total
