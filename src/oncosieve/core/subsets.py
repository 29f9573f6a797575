"""The best subset for least squares, by branch and bound."""

import numpy as np

from oncosieve.core.jit import Doubles1, Doubles2, Doubles3, Longs1, helper, kernel

MOST_BOUNDED = 40  # among more candidates, bounds cost more than they save


@helper
def _eliminate(products: Doubles2, pivot: int, first: int, stop: int, aliased: float, left: Doubles2) -> None:
    """Regress the terms from `first` to `stop`, and the outcome, which is last, on the pivot."""
    inverse = 1 / products[pivot, pivot] if products[pivot, pivot] > aliased else 0.0
    last = len(products) - 1
    for place in range(first, stop + 1):
        row = place if place < stop else last
        times = products[row, pivot] * inverse
        for column in range(first, stop):
            left[row, column] = products[row, column] - times * products[pivot, column]
        left[row, last] = products[row, last] - times * products[pivot, last]


@helper
def _bound(products: Doubles2, first: int, aliased: float, scratch: Doubles2, bounds: Doubles1) -> None:
    """For each candidate, the sum of squares left by it and all later ones together."""
    last = len(products) - 1
    for pivot in range(last - 1, first - 1, -1):
        _eliminate(products if pivot == last - 1 else scratch, pivot, first, pivot, aliased, scratch)
        bounds[pivot] = scratch[last, last]


@kernel
def best_subset(stack: Doubles3, aliased: float, best: Longs1) -> None:
    """`stack[0]` holds the cross-products of the terms, the strongest first, and the outcome; the rest is room.

    It has a layer for each member of `best`.
    """
    size, terms = len(best), stack.shape[1] - 1
    chosen, bounds = np.full(size, -1), np.full((size, terms), -np.inf)
    depth, least = 0, np.inf
    while depth >= 0:
        products = stack[depth]
        chosen[depth] += 1
        term = chosen[depth]
        if term > terms - size + depth or bounds[depth, term] >= least:
            depth -= 1
        elif depth == size - 1:
            for term in range(chosen[depth], terms):
                left = products[terms, terms]
                if products[term, term] > aliased:
                    left -= products[term, terms] ** 2 / products[term, term]
                if left < least - 1e-12:
                    least, chosen[depth] = left, term
                    best[:] = chosen
            depth -= 1
        else:
            depth += 1
            chosen[depth], bounds[depth] = term, -np.inf
            if depth == size - 1:  # the last choice reads only the diagonal and the outcome's column
                inverse = 1 / products[term, term] if products[term, term] > aliased else 0.0
                for row in range(term + 1, terms + 1):
                    times = products[term, row] * inverse
                    stack[depth, row, row] = products[row, row] - times * products[term, row]
                    stack[depth, row, terms] = products[terms, row] - times * products[term, terms]
            else:
                _eliminate(products, term, term + 1, terms, aliased, stack[depth])
                if terms - term <= MOST_BOUNDED:
                    _bound(stack[depth], term + 1, aliased, stack[depth + 1], bounds[depth])
