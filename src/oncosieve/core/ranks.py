"""Ranks with ties, from a sorting order."""

import numpy as np

from oncosieve.core.jit import Indices2, Longs2, Values, kernel


@kernel
def doubled_midranks(rows: Values, order: Longs2, out: Indices2) -> None:
    """Twice each value's mean rank in its row, counted from zero, so that ties stay whole numbers.

    A missing value gets twice the row's length less one, which no rank reaches.
    """
    length = rows.shape[1]
    for row in range(len(rows)):
        first = 0
        while first < length:
            value, last = rows[row, order[row, first]], first
            while last + 1 < length and rows[row, order[row, last + 1]] == value:
                last += 1
            rank = 2 * length - 1 if np.isnan(value) else first + last
            for place in range(first, last + 1):
                out[row, order[row, place]] = rank
            first = last + 1
