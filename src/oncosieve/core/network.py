"""Sorting many columns at once with Batcher's merge exchange.

A sorting network makes the same comparisons whatever the data, so one vector instruction serves all the columns and
no branch is ever mispredicted.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from oncosieve.core.jit import Indices1, Indices2, helper

LANES = 16


@intrinsic  # type: ignore[untyped-decorator]
def _order_rows(_context: Any, keys: Any, upper: Any, lower: Any) -> Any:
    """Leave the lane-wise minimum of two rows in the first and the maximum in the second."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        row_type = ir.VectorType(ir.IntType(32), LANES)
        rows = builder.bitcast(data, row_type.as_pointer())
        places = [builder.gep(rows, [index], source_etype=row_type) for index in arguments[1:]]
        first, second = (builder.load(place, align=4, typ=row_type) for place in places)
        in_order = builder.icmp_unsigned("<", first, second)
        builder.store(builder.select(in_order, first, second), places[0], align=4)
        builder.store(builder.select(in_order, second, first), places[1], align=4)

    return types.void(keys, types.uint64, types.uint64), generate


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
    """Sort each of the `LANES` columns of `keys` by a planned network."""
    for index in range(count):
        _order_rows(keys, pairs[index] >> 16, pairs[index] & 0xFFFF)
