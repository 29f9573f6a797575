"""Penalized least squares by coordinate descent with Anderson's acceleration, in single precision.

A coefficient has a row, which acts on the misfit of its output. Where the Hessian is a difference of two sums of
squares, it also has a counter-row, which acts on a misfit that is subtracted.
"""

import numpy as np

from oncosieve.core.families import CONVEX_BRIDGE, ELASTIC_NET
from oncosieve.core.jit import Doubles1, Doubles2, Indices1, Indices2, Singles1, Singles2, Values, helper
from oncosieve.core.penalties import Penalty, bent_size, cost

MOST_SWEEPS = 500
MEMORY = 4
"""Sweeps between extrapolations."""
MOST_DROPS = 10


@helper
def centred_dot(values: Values, row: int, centre: np.float32, vector: Singles1) -> np.float32:
    total = np.float32(0)
    for sample in range(len(vector)):
        total += (values[row, sample] - centre) * vector[sample]
    return total


@helper
def add_centred(values: Values, row: int, centre: np.float32, times: np.float32, vector: Singles1) -> None:
    for sample in range(len(vector)):
        vector[sample] += (values[row, sample] - centre) * times


@helper
def _dot(left: Singles2, row: int, right: Singles2, other: int) -> np.float32:
    total = np.float32(0)
    for column in range(left.shape[1]):
        total += left[row, column] * right[other, column]
    return total


@helper
def _subtract(rows: Singles2, row: int, times: np.float32, misfits: Singles2, target: int) -> None:
    for column in range(rows.shape[1]):
        misfits[target, column] -= times * rows[row, column]


@helper
def total_cost(penalty: Penalty, factors: Singles1, coefficients: Singles1) -> float:
    total = 0.0
    for slot in range(len(factors)):
        if factors[slot] != 0 and coefficients[slot] != 0:
            total += abs(factors[slot]) * cost(penalty, np.float64(abs(coefficients[slot])))
    return total


@helper
def _blend(steps: Singles2) -> Doubles1:
    """The weights, summing to one, of the shortest combination of `steps`."""
    system = np.ones((MEMORY, MEMORY + 1))
    for row in range(MEMORY):
        for column in range(MEMORY):
            system[row, column] = _dot(steps, row, steps, column) * (1 + 1e-6 * (row == column))
    for pivot in range(MEMORY):
        for row in range(MEMORY):
            ratio = system[row, pivot] / system[pivot, pivot] if row != pivot else 0.0
            for column in range(MEMORY + 1):
                system[row, column] -= ratio * system[pivot, column]
    weights, total = np.empty(MEMORY), 0.0
    for row in range(MEMORY):
        weights[row] = system[row, MEMORY] / system[row, row]
        total += weights[row]
    for row in range(MEMORY):
        weights[row] /= total
    return weights


@helper
def _leap(
    rows: Singles2,
    targets: Indices2,
    misfits: Singles2,
    outputs: int,
    coefficients: Singles1,
    factors: Singles1,
    penalty: Penalty,
    steps: Singles2,
) -> None:
    """Jump to where the last few sweeps are heading, if that is lower. No penalized coefficient crosses zero."""
    count, weights = len(coefficients), _blend(steps)
    guess, changes = np.empty(count, np.float32), np.zeros(misfits.shape, np.float32)
    for slot in range(count):
        now = coefficients[slot]
        then, blended = np.float64(now), 0.0
        for sweep in range(MEMORY - 1, -1, -1):
            blended += weights[sweep] * then
            then -= steps[sweep, slot]
        guess[slot] = blended if blended * now > 0 or factors[slot] == 0 else 0.0
        for side in range(len(targets)):
            _subtract(rows, side * count + slot, guess[slot] - now, changes, targets[side, slot])
    rise = total_cost(penalty, factors, guess) - total_cost(penalty, factors, coefficients)
    for target in range(len(misfits)):
        growth = _dot(changes, target, misfits, target) + 0.5 * _dot(changes, target, changes, target)
        rise += np.float64(growth if target < outputs else -growth)
    if rise < 0:
        for slot in range(count):
            coefficients[slot] = guess[slot]
        for target in range(len(misfits)):
            _subtract(changes, target, np.float32(-1), misfits, target)


@helper
def _solve_positive(system: Doubles2, free: Doubles1, found: Doubles1) -> None:
    """By Cholesky's method on the lower triangle. `found` starts as the right side, and ends as 0 where not `free`."""
    size = len(found)
    factor, inverses = np.zeros((size, size)), np.zeros(size)
    for row in range(size):
        for column in range(row + 1):
            left = system[row, column]
            for inner in range(column):
                left -= factor[row, inner] * factor[column, inner]
            if column < row:
                factor[row, column] = left * inverses[column]
                found[row] -= factor[row, column] * found[column]
            elif left > 1e-10 * system[row, row]:  # otherwise it repeats earlier rows
                inverses[row] = free[row] / np.sqrt(left)
        found[row] *= inverses[row]
    for row in range(size - 1, -1, -1):
        found[row] *= inverses[row]
        for column in range(row):
            found[column] -= factor[row, column] * found[row]


@helper
def _solve_for_signs(
    rows: Singles2, targets: Indices2, misfits: Singles2, coefficients: Singles1, factors: Singles1, penalty: Penalty
) -> None:
    """Go straight to the elastic net's minimum for the present signs, leaving behind whatever reaches zero."""
    count, size, active = len(coefficients), 0, np.empty(len(coefficients), np.uint32)
    for slot in range(count):
        active[size] = slot
        size += coefficients[slot] != 0 or factors[slot] == 0
    system, vectors = np.zeros((size, size)), np.zeros((4, size))
    pulls, now, free, step = vectors[0], vectors[1], vectors[2], vectors[3]
    for row in range(size):
        slot = active[row]
        now[row], free[row], system[row, row] = coefficients[slot], 1.0, abs(factors[slot]) * penalty[2]
        pulls[row] = -abs(factors[slot]) * (np.sign(now[row]) * penalty[1] + now[row] * penalty[2])
        for side in range(len(targets)):
            own, sign = side * count + slot, 1 - 2 * side
            pulls[row] += sign * _dot(rows, own, misfits, targets[side, slot])
            for column in range(row + 1):
                other, product = side * count + active[column], 0.0
                for sample in range(rows.shape[1] * (targets[side, slot] == targets[side, active[column]])):
                    product += np.float64(rows[own, sample]) * rows[other, sample]
                system[row, column] += sign * product
    for _ in range(MOST_DROPS):
        share, dropped = 1.0, -1
        for row in range(size):
            step[row] = pulls[row]
        _solve_positive(system, free, step)
        for row in range(size):
            if factors[active[row]] != 0 and now[row] * (now[row] + share * step[row]) < 0:
                share, dropped = -now[row] / step[row], row
        for row in range(size):
            now[row] += share * step[row]
            pulls[row] *= 1 - share
        if dropped < 0:
            break
        now[dropped] = free[dropped] = 0.0
    for row in range(size):
        slot = active[row]
        change, coefficients[slot] = np.float32(now[row]) - coefficients[slot], now[row]
        for side in range(len(targets)):
            _subtract(rows, side * count + slot, change, misfits, targets[side, slot])


@helper
def _shuffle(order: Indices1, sweep: int) -> None:
    """Fisher and Yates's, by a generator that depends on nothing but `sweep`, so that fits repeat exactly."""
    state = sweep + 1
    for place in range(1, len(order)):
        state = state * 48271 % 2147483647
        other = state * (place + 1) >> 31
        order[place], order[other] = order[other], order[place]


@helper
def descend(
    rows: Singles2,
    targets: Indices2,
    misfits: Singles2,
    outputs: int,
    coefficients: Singles1,
    factors: Singles1,
    one_sided: bool,
    penalty: Penalty,
    tolerance: float,
) -> None:
    """Update `coefficients` and `misfits` until no gradient is off by more than `tolerance`.

    Counter-rows, if any, follow the rows. `targets` names the misfit of each; those past `outputs` are subtracted.
    """
    count, countered = len(coefficients), len(targets) == 2
    shape, l1, l2 = penalty[0], np.float32(penalty[1]), np.float32(penalty[2])
    norms, steps = np.empty(count, np.float32), np.empty((MEMORY, count), np.float32)
    order = np.empty(count, np.uint32)
    for slot in range(count):
        order[slot], norms[slot] = slot, _dot(rows, slot, rows, slot)
        if countered:
            norms[slot] -= _dot(rows, count + slot, rows, count + slot)
    for sweep in range(MOST_SWEEPS):
        worst, remembered = np.float32(0), sweep % MEMORY
        if shape == CONVEX_BRIDGE and count > rows.shape[1]:
            # In a fixed order, thousands of correlated features each undo the last one's move.
            _shuffle(order, sweep)
        for place in range(count):
            slot = int(order[place])
            old, factor, stiffness = coefficients[slot], abs(factors[slot]), norms[slot]
            target = _dot(rows, slot, misfits, targets[0, slot]) + stiffness * old
            if countered:
                target -= _dot(rows, count + slot, misfits, targets[1, slot])
            if stiffness <= 0:
                size, target = abs(old), old
            elif one_sided and target * factors[slot] < 0:
                size = np.float32(0)
            elif shape == ELASTIC_NET:
                stiffness += l2 * factor
                size = max(abs(target) - l1 * factor, np.float32(0)) * (np.float32(1) / stiffness)
            else:
                size = np.float32(
                    bent_size(penalty, float(factor), float(abs(target)), float(stiffness), float(abs(old)))
                )
            coefficients[slot] = size if target > 0 else -size
            change = steps[remembered, slot] = coefficients[slot] - old
            if change != 0:
                _subtract(rows, slot, change, misfits, targets[0, slot])
                if countered:
                    _subtract(rows, count + slot, change, misfits, targets[1, slot])
                worst = max(worst, abs(change) * stiffness)
        if worst <= tolerance:
            break
        # Nearly collinear features need thousands of sweeps. Wait until those so far have cost as much as a solve.
        if shape == ELASTIC_NET and (sweep + 1) % (MEMORY * (4 + count // 6)) == 0:
            _solve_for_signs(rows, targets, misfits, coefficients, factors, penalty)
        elif remembered == MEMORY - 1:
            _leap(rows, targets, misfits, outputs, coefficients, factors, penalty, steps)
