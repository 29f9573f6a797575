"""The dual simplex method on a dense tableau, for programmes so small that a general solver is all overhead."""

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, kernel

SLACK, LEAST_PIVOT = 1e-9, 1e-9


@kernel
def least_sum(matrix: Doubles2, bounds: Doubles1, primal: Doubles1, dual: Doubles1) -> bool:
    """Minimise the sum of x >= 0 subject to `matrix @ x <= bounds`. Overwrites both. Gives whether it finished."""
    rows, columns = matrix.shape
    costs, outside, inside = np.ones(columns), np.arange(columns), columns + np.arange(rows)
    finished = False
    for _ in range(50 * rows):
        leaving, steepest = -1, 0.0
        for row in range(rows):
            if bounds[row] < -SLACK:
                length = 1.0
                for column in range(columns):
                    length += matrix[row, column] ** 2
                if bounds[row] ** 2 > steepest * length:
                    leaving, steepest = row, bounds[row] ** 2 / length
        if leaving < 0:
            finished = True
            break
        entering, least = -1, np.inf
        for column in range(columns):
            # The slack settles near ties for the larger pivot.
            if matrix[leaving, column] < -LEAST_PIVOT:
                ratio = (max(costs[column], 0.0) + 1e-12) / -matrix[leaving, column]
                if ratio < least:
                    entering, least = column, ratio
        if entering < 0:
            break
        pivot, matrix[leaving, entering] = matrix[leaving, entering], 1.0
        matrix[leaving] /= pivot
        bounds[leaving] /= pivot
        line = matrix[leaving].copy()
        for row in range(rows):
            if row != leaving and matrix[row, entering] != 0:
                times, matrix[row, entering] = matrix[row, entering], 0.0
                for column in range(columns):
                    matrix[row, column] -= times * line[column]
                bounds[row] -= times * bounds[leaving]
        times, costs[entering] = costs[entering], 0.0
        costs -= times * line
        inside[leaving], outside[entering] = outside[entering], inside[leaving]
    primal[:], dual[:] = 0.0, 0.0
    for row in range(rows):
        if inside[row] < columns:
            primal[inside[row]] = bounds[row]
    for column in range(columns):
        if outside[column] >= columns:
            dual[outside[column] - columns] = costs[column]
    return finished
