"""Sorting many columns at once with Batcher's merge exchange.

A sorting network makes the same comparisons whatever the data, so one vector instruction serves all the columns and
no branch is ever mispredicted.
"""

from oncosieve.core.jit import Indices1, Indices2, helper
from oncosieve.core.lanes import order_rows


@helper
def most_comparisons(length: int) -> int:
    depth = 1
    while 1 << depth < length:
        depth += 1
    return length * depth * (depth + 1) // 4 + 1


@helper
def plan_network(length: int, pairs: Indices1) -> int:
    """List the comparisons that sort `length` rows, each packed as two 16-bit row numbers. Gives their count."""
    top = 1
    while 2 * top < length:
        top *= 2
    count, bit = 0, top
    while bit:
        ceiling, start, distance = top, 0, bit
        while True:
            for run in range(start, length - distance, 2 * bit):
                for row in range(run, min(run + bit, length - distance)):
                    pairs[count] = row << 16 | (row + distance)
                    count += 1
            if ceiling == bit:
                break
            ceiling, start, distance = ceiling // 2, bit, ceiling - bit
        bit //= 2
    return count


@helper
def sort_columns(keys: Indices2, pairs: Indices1, count: int) -> None:
    """Sort each column of `keys` by a planned network."""
    for index in range(count):
        order_rows(keys, pairs[index] >> 16, pairs[index] & 0xFFFF)
