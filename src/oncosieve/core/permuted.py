"""Tallies over statistics that were recomputed under permutations."""

import numpy as np

from oncosieve.core.jit import Indices1, Indices2, Longs1, Longs2, kernel

DROPPED_BITS = 13  # leaves bins a thousandth wide


@kernel
def tally(null: Indices2, observed: Indices1, maxima: Indices1, reached: Longs2, pooled: Longs1) -> None:
    """Statistics are the bits of single-precision numbers, which sort as their sizes do once the sign is gone.

    Features come weakest first, and `maxima` carries each permutation's largest so far. A feature's row of `reached`
    gains the number of permutations in which it, and in which that maximum, is at least the observed statistic.
    """
    unsigned, shift = np.uint32(0x7FFFFFFF), np.uint32(DROPPED_BITS)
    for feature in range(len(null)):
        row, own, largest = null[feature], 0, 0
        for draw in range(len(row)):
            size = np.uint32(row[draw] & unsigned)
            maxima[draw] = max(maxima[draw], size)
            own += size >= observed[feature]
            largest += maxima[draw] >= observed[feature]
        for draw in range(len(row)):
            pooled[np.uint32(row[draw] & unsigned) >> shift] += 1
        reached[feature, 0] += own
        reached[feature, 1] += largest
