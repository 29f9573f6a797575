"""Step functions whose bins are chosen by penalized least squares."""

import numpy as np

from oncosieve.data.arrays import Floats, Ints

MOST_BINS, MOST_KNOTS, LEAST_IN_BIN = 30, 200, 5


def regressogram(marker: Floats, responses: Floats, weights: Floats, adaptive: bool) -> tuple[Floats, Ints]:
    """The bins' edges, and each sample's bin. Responses x samples share their bins.

    Weights are positive and add up to the number of independent samples. A regular bin costs twice the residual
    variance, as in Mallows' Cp. An adaptive one costs log n times that, for having been placed by the data.
    """
    order = np.argsort(marker, kind="stable")
    ordered, own = marker[order], weights[order]
    values = responses[:, order] - np.average(responses, axis=1, weights=weights)[:, None]
    # Neighbours have nearly the same mean, so their differences estimate the noise without any choice of bins.
    noise = np.square(np.diff(values)).sum(axis=0) @ (1 / (1 / own[1:] + 1 / own[:-1])) / max(len(own) - 1, 1)
    penalty = 2 * noise * len(own) / own.sum()
    totals, sums = np.append(0, own.cumsum()), np.pad((values * own).cumsum(axis=1), ((0, 0), (1, 0)))

    def explained(starts: Ints, ends: Ints) -> Floats:
        squares = np.square(sums[:, ends] - sums[:, starts]).sum(axis=0)
        return np.asarray(squares / np.maximum(totals[ends] - totals[starts], 1e-300))

    if adaptive:
        places = np.append(0, np.flatnonzero(np.diff(ordered)) + 1)
        places = np.append(places[:: -(-len(places) // MOST_KNOTS)], len(own))
        gains, before = np.zeros(len(places)), np.zeros(len(places), np.int64)
        cost = penalty * np.log(max(own.sum(), np.e))
        for end in range(1, len(places)):  # the best partition of each prefix, by dynamic programming
            options = gains[:end] + explained(places[:end], places[end : end + 1]) - cost
            options[places[end] - places[:end] < LEAST_IN_BIN] = -np.inf
            gains[end], before[end] = options.max(), options.argmax()
        knots, end = [], before[-1]
        while end:
            knots.append((ordered[places[end] - 1] + ordered[places[end]]) / 2)
            end = before[end]
        edges = np.array([ordered[0], *knots[::-1], ordered[-1]])
    else:

        def regular(bins: int) -> Floats:
            """The outer bins widen until they hold a few samples, or an outlier would get a step of its own."""
            knots = np.linspace(ordered[0], ordered[-1], bins + 1)[1:-1]
            below = ordered.searchsorted(knots)
            return np.array([ordered[0], *knots[np.minimum(below, len(own) - below) >= LEAST_IN_BIN], ordered[-1]])

        def gain(edges: Floats) -> float:
            bounds = np.array([0, *ordered.searchsorted(edges[1:-1]), len(own)])
            return float(explained(bounds[:-1], bounds[1:]).sum() - penalty * (len(edges) - 1))

        most = min(max(len(own) // LEAST_IN_BIN, 1), MOST_BINS)
        edges = max(map(regular, range(1, most + 1)), key=gain)
    return edges, edges[1:-1].searchsorted(marker, "right")
