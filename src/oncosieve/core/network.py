"""Sorting many columns at once with Batcher's merge exchange.

A sorting network makes the same comparisons whatever the data, so one vector instruction serves all the columns and
no branch is ever mispredicted.
"""

from oncosieve.core.jit import Indices2, helper
from oncosieve.core.lanes import order_rows


@helper
def sort_columns(keys: Indices2, length: int) -> None:
    """Sort the first `length` rows of each column."""
    top = 1
    while 2 * top < length:
        top *= 2
    bit = top
    while bit:
        ceiling, start, distance = top, 0, bit
        while True:
            row = start
            while row + distance < length:
                order_rows(keys, row, row + distance)
                row = ((row | bit) + 1) & ~bit | start  # the next row whose `bit` is as in `start`
            if ceiling == bit:
                break
            ceiling, start, distance = ceiling // 2, bit, ceiling - bit
        bit //= 2
