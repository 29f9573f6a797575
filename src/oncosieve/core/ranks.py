"""Ranks with ties, and values by rank."""

import numpy as np

from oncosieve.core.jit import Doubles1, Indices2, Longs2, Singles2, Values, kernel

LARGEST = 2**31 - 1


@kernel
def pack_with_places(rows: Values, keys: Longs2) -> None:
    """Each key's high half sorts as its value does, with gaps last. Its low half is its place in the row."""
    patterns = rows.view(np.int32)
    for row in range(len(rows)):
        for place in range(rows.shape[1]):
            pattern = np.int64(patterns[row, place])
            size = pattern & LARGEST
            order = LARGEST if size > 0x7F800000 else -size if pattern < 0 else size  # above infinity is NaN
            keys[row, place] = order << 32 | place


@kernel
def doubled_midranks(keys: Longs2, out: Indices2) -> None:
    """From sorted keys, twice each value's mean rank in its row, counted from zero, so that ties stay whole numbers.

    A missing value gets twice the row's length less one, which no rank reaches.
    """
    length = keys.shape[1]
    for row in range(len(keys)):
        first = 0
        while first < length:
            order, last = keys[row, first] >> 32, first
            while last + 1 < length and keys[row, last + 1] >> 32 == order:
                last += 1
            rank = 2 * length - 1 if order == LARGEST else first + last
            for place in range(first, last + 1):
                out[row, np.uint32(keys[row, place])] = rank
            first = last + 1


@kernel
def values_at_ranks(ranks: Indices2, stretches: Doubles1, reference: Doubles1, out: Singles2) -> None:
    """Interpolate `reference`, whose last value is repeated, at each doubled rank times its column's stretch."""
    missing = 2 * len(ranks) - 1
    for row in range(len(ranks)):
        for column in range(len(stretches)):
            rank = ranks[row, column]
            if rank == missing:
                out[row, column] = np.nan
            else:
                place = rank * stretches[column]
                below = np.uint32(place)
                low = reference[below]
                out[row, column] = low + (place - below) * (reference[below + np.uint32(1)] - low)
