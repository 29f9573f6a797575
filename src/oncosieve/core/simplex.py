"""The dual simplex method on a dense tableau, for programmes so small that a general solver is all overhead.

Each unknown and each row's value is a variable with a convex, piecewise linear cost: absolute values and two-sided
bounds then need no rows or columns of their own. A basic variable is assigned to a piece of its cost. Any other sits on
a corner, and has a price between the slopes on either side. Piece k lies between corners k - 1 and k.
"""

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, kernel

SLACK, LEAST_PIVOT = 1e-9, 1e-9


@kernel
def least_norm(matrix: Doubles2, lows: Doubles1, highs: Doubles1, primal: Doubles1, dual: Doubles1) -> bool:
    """Minimise the sum of |x|, with x followed by `matrix @ x` between `lows` and `highs`. Gives whether it finished.

    Overwrites the matrix. A row's `dual` is positive at its upper bound.
    """
    rows, columns = matrix.shape
    corners, slopes = np.empty((columns + rows, 3)), np.empty((columns + rows, 4))
    for variable in range(columns + rows):
        low, high, is_row = lows[variable], highs[variable], variable >= columns
        corners[variable, 0], corners[variable, 2] = low, high
        corners[variable, 1] = high if is_row else min(max(low, 0.0), high)
        slopes[variable, 0], slopes[variable, 3] = -np.inf, np.inf
        slopes[variable, 1] = 0.0 if is_row else -1.0
        slopes[variable, 2] = np.inf if is_row else 1.0
    outside, inside, places = np.arange(columns), np.arange(columns, columns + rows), np.ones(columns + rows, np.int64)
    prices, values, line = np.zeros(columns), np.zeros(rows), np.empty(columns)
    for row in range(rows):
        for column in range(columns):
            values[row] += matrix[row, column] * corners[column, 1]

    for _ in range(100 * rows + 1):
        leaving, steepest, excess = -1, 0.0, 0.0
        for row in range(rows):
            variable, piece = inside[row], places[inside[row]]
            beyond = values[row] - min(max(values[row], corners[variable, piece - 1]), corners[variable, piece])
            if abs(beyond) > SLACK:
                length = 1.0
                for column in range(columns):
                    length += matrix[row, column] ** 2
                if beyond**2 > steepest * length:
                    leaving, steepest, excess = row, beyond**2 / length, beyond
        if leaving < 0:
            for column in range(columns):
                variable = outside[column]
                if variable < columns:
                    primal[variable] = corners[variable, places[variable]]
                else:
                    dual[variable - columns] = prices[column]
            for row in range(rows):
                variable = inside[row]
                if variable < columns:
                    primal[variable] = values[row]
                else:
                    dual[variable - columns] = 0.0
            return True

        # The leaver's price moves toward its next slope, until another's reaches a slope first.
        sign = 1 if excess > 0 else -1
        leaver, piece = inside[leaving], places[inside[leaving]]
        entering, least = -1, abs(slopes[leaver, piece + sign] - slopes[leaver, piece])
        for column in range(columns):
            variable, rate = outside[column], sign * matrix[leaving, column]
            if abs(rate) > LEAST_PIVOT:
                price, corner = prices[column], places[variable]
                room = price - slopes[variable, corner] if rate > 0 else slopes[variable, corner + 1] - price
                ratio = (max(room, 0.0) + 1e-12) / abs(rate)  # the slack settles near ties for the larger pivot
                if ratio < least:
                    entering, least = column, ratio
        if least == np.inf:
            return False
        for column in range(columns):
            prices[column] -= least * sign * matrix[leaving, column]
        if entering < 0:
            places[leaver] += sign
            continue

        pivot, entrant = matrix[leaving, entering], outside[entering]
        values[leaving] = corners[entrant, places[entrant]] - excess / pivot
        prices[entering] = slopes[leaver, piece] + least * sign
        places[entrant] += sign * pivot < 0
        places[leaver] -= sign < 0
        inside[leaving], outside[entering], matrix[leaving, entering] = entrant, leaver, -1.0
        for column in range(columns):
            line[column] = matrix[leaving, column] = -matrix[leaving, column] / pivot
        for row in range(rows):
            if row != leaving:
                times, matrix[row, entering] = matrix[row, entering], 0.0
                values[row] -= times * excess / pivot
                for column in range(columns):
                    matrix[row, column] += times * line[column]
    return False
