"""The best knot of each variable under each parent term, by running sums down its sorted values (Friedman 1991)."""

import math

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, Indices2, Longs1, helper, kernel

ALIASED = 1e-7
CHANCE = 0.05
"""Of following a run of errors of one sign, which sets how far knots stay from the ends and from one another."""


@helper
def _left_over(one: Doubles2, row: int, other: Doubles2, other_row: int, first: int, last: int, total: float) -> float:
    """What is left of the product of two columns once the model's terms are taken out of them."""
    for place in range(np.uint64(first + 1), np.uint64(last)):
        total -= one[row, place] * other[other_row, place]
    return total


@kernel
def best_knots(
    values: Doubles2,
    orders: Indices2,
    parent: Doubles1,
    rows: Doubles2,
    curvatures: Doubles2,
    wanted: Longs1,
    found: Doubles2,
) -> None:
    """Score statistics for adding parent x variable together with parent x hinge, summed over the outputs.

    `orders` run from the largest value down. For each sample and output, `rows` holds the residual and then the
    weighted, orthonormal terms. For the variables `wanted`, fills in a row of `found`: what the hinge adds to the
    line's statistic, the sample at its knot (-1 if there is none), and the line's statistic (0 if already in).
    """
    samples, width = rows.shape
    outputs = curvatures.shape[1]
    each, inside = width // outputs, np.count_nonzero(parent)
    span = max(int(-math.log2(-math.log(1 - CHANCE) / (len(values) * inside)) / 2.5), 1)
    margin = int(3 - math.log2(CHANCE / len(values))) * (2 if inside < samples else 1)
    members, knots = np.empty(samples + 1, np.uint32), np.empty(samples // span + 1, np.int64)
    sums, hinges = np.empty((2, width)), np.empty((len(knots), width))
    moments, products = np.empty((outputs, 3)), np.empty((len(knots), outputs, 2))
    gains = np.empty(len(knots))
    for variable in wanted:
        x, count = values[variable], 0
        for sample in orders[variable]:
            members[count] = sample
            count += parent[sample] != 0
        sums[:], moments[:] = 0.0, 0.0
        count, due, lowest = 0, margin, x[members[inside - 1]]
        for rank in range(inside):
            sample = members[rank]
            value, height = x[sample], parent[sample]
            if due <= rank < inside - margin and lowest < value < x[members[rank - 1]]:
                for column in range(width):
                    hinges[count, column] = sums[1, column] - value * sums[0, column]
                for output in range(outputs):
                    with_line = moments[output, 2] - value * moments[output, 1]
                    products[count, output, 0] = with_line
                    products[count, output, 1] = with_line - value * (moments[output, 1] - value * moments[output, 0])
                knots[count], count, due = sample, count + 1, rank + span
            for column in range(width):
                part = height * rows[sample, column]
                sums[0, column] += part
                sums[1, column] += part * value
            for output in range(outputs):
                part = height * height * curvatures[sample, output]
                moments[output, 0] += part
                moments[output, 1] += part * value
                moments[output, 2] += part * value * value

        gains[:], line_gain = 0.0, 0.0
        for output in range(outputs):
            first, last = output * each, (output + 1) * each
            line = _left_over(sums, 1, sums, 1, first, last, moments[output, 2])
            inverse = 1 / line if line > ALIASED * moments[output, 2] else 0.0
            line_gain += sums[1, first] ** 2 * inverse
            for knot in range(count):
                shared = _left_over(hinges, knot, sums, 1, first, last, products[knot, output, 0])
                own = _left_over(hinges, knot, hinges, knot, first, last, products[knot, output, 1])
                own -= shared * shared * inverse
                if own > ALIASED * products[knot, output, 1]:
                    gains[knot] += (hinges[knot, first] - shared * inverse * sums[1, first]) ** 2 / own
        best, gain = -1, 0.0
        for knot in range(count):
            if gains[knot] > gain:
                best, gain = knots[knot], gains[knot]
        found[variable, 0], found[variable, 1], found[variable, 2] = gain, best, line_gain
