"""The runs of neighbouring features that the fused lasso would gain most from."""

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, kernel


@kernel
def best_runs(pulls: Doubles2, links: Doubles1, l1: float, fusion: float, gains: Doubles2, ends: Doubles2) -> None:
    """Kadane's scan. `links[j]` is 1 if features j - 1 and j are neighbours, and 0 at both ends.

    A run gains its sum of pulls, less `l1` for each feature and `fusion` for each link that it cuts. The best run of
    each excursion is written at its first feature, into `gains`, which must start at zero.
    """
    for row in range(len(pulls)):
        total, first = -np.inf, 0
        for feature in range(pulls.shape[1]):
            if not links[feature] or total < -fusion:
                total, first = -fusion * links[feature], feature
            total += pulls[row, feature] - l1
            gain = total - fusion * links[feature + 1]
            if gain > gains[row, first]:
                gains[row, first], ends[row, first] = gain, feature + 1
